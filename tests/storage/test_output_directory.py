"""What a write may replace in its output directory, and what it must keep."""

import hashlib
import json
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest
from helpers.reviews import (
    DATED_SPEC,
    make_baseline,
    make_cohort,
    make_development_sample,
    make_green_review,
    make_red_review,
    read_directory_files,
    run_review,
)

import govreport
from govreport import InputError, Notice, api
from govreport.storage.directory_lock import lock_directory
from govreport.storage.file_ownership import RECORD_FILE_NAME
from govreport.storage.output_directory import OutputDirectory

FORMAT_1_DIRECTORY = Path(__file__).parent / "format_1"
NOTES = {"opinion": "Not fit.", "findings": {"MR-1": {"title": "No documentation", "severity": "high"}}}


@pytest.fixture(autouse=True)
def use_fast_renderers(monkeypatch):
    """Each rendered report is its run id."""
    monkeypatch.setattr(
        api, "render_run", lambda stored, formats, _: {f"report.{name}": stored.run.run_id.encode() for name in formats}
    )
    monkeypatch.setattr(api, "render_document", lambda _, formats, __: dict.fromkeys(formats, b"pack"))


@cache
def make_rerun():
    """Return the red review's quarter again, on data without drift."""
    return run_review(make_green_review(), "2025Q2")


def add_sign_offs(results, *roles):
    sign_offs = [{"role": role, "name": f"The {role}", "date": "2025-07-01"} for role in roles]
    return results.with_notes({"results": results.record.results_id, "sign_offs": sign_offs})


def assert_write_refused(results, directory, formats, expected_text, code="output_not_replaceable", **options):
    expected_files = read_directory_files(directory)
    with pytest.raises(InputError, match=expected_text) as error:
        results.write(directory, formats, **options)
    assert error.value.code == code
    assert read_directory_files(directory) == expected_files


def test_record_holds_the_digest_of_each_file(tmp_path):
    make_red_review().write(tmp_path, "html,docx")
    make_rerun().write(tmp_path, "html")
    files = read_directory_files(tmp_path)
    entries = json.loads(files.pop(RECORD_FILE_NAME))["files"]
    assert set(files) == {"report.html", "results.json", "notes.yaml"}
    assert [(entry["name"], entry["sha256"]) for entry in entries] == [
        (name, hashlib.sha256(content).hexdigest()) for name, content in sorted(files.items())
    ]


@pytest.mark.parametrize(
    ("name", "content", "expected_text"),
    [
        ("report.docx", b"edits", "edited since"),
        ("report.xlsx", b"a person's file", "no record"),
        ("report.pdf", b"%PDF /ByteRange", "digitally signed"),
    ],
)
def test_file_of_a_person_needs_force(tmp_path, name, content, expected_text):
    make_red_review().write(tmp_path, "html,pdf,docx")
    (tmp_path / name).write_bytes(content)
    make_red_review().write(tmp_path, "html")
    assert (tmp_path / name).read_bytes() == content
    assert_write_refused(make_red_review(), tmp_path, name.partition(".")[2], expected_text)
    assert_write_refused(make_rerun(), tmp_path, "html", expected_text)
    make_rerun().write(tmp_path, "html", force=True)
    assert not (tmp_path / name).exists()


def test_edited_portfolio_needs_force(tmp_path):
    govreport.portfolio([make_red_review()], tmp_path, "html,docx")
    govreport.portfolio([make_red_review()], tmp_path, "docx")
    (tmp_path / "portfolio.docx").write_text("edits")
    with pytest.raises(InputError, match="edited since"):
        govreport.portfolio([make_red_review()], tmp_path, "html")
    make_red_review().write(tmp_path, "json", force=True)
    assert (tmp_path / "portfolio.docx").read_text() == "edits"
    govreport.portfolio([make_red_review()], tmp_path, "html", force=True)
    assert [path.name for path in tmp_path.glob("portfolio.*")] == ["portfolio.html"]


def test_signed_off_report_is_not_removed(tmp_path):
    add_sign_offs(make_red_review(), "Validator").write(tmp_path, "pdf")
    expected_files = read_directory_files(tmp_path)
    govreport.load(tmp_path).write(tmp_path, "json")
    assert read_directory_files(tmp_path) == expected_files
    approved = add_sign_offs(make_red_review(), "Validator", "Approver")
    assert_write_refused(approved, tmp_path, "json", "signed-off report")
    approved.write(tmp_path, "pdf")
    assert govreport.load(tmp_path) == approved


def test_directory_of_release_0_1_0_loses_no_file(tmp_path):
    shutil.copy(FORMAT_1_DIRECTORY / "validation" / "results.json", tmp_path)
    for name in ("report.html", "report.docx"):
        (tmp_path / name).write_text("possibly edited")
    results = govreport.load(tmp_path)
    results.write(tmp_path, "json")
    assert_write_refused(results, tmp_path, "docx", "no record")
    with pytest.warns(Notice, match="copied to"):
        results.write(tmp_path, "html")
    assert (tmp_path / "report.html").read_text() == results.record.run_id
    assert [path.read_text() for path in (tmp_path / "superseded").iterdir()] == ["possibly edited"]
    assert (tmp_path / "report.docx").read_text() == "possibly edited"


@pytest.mark.parametrize("record", ["{", '{"files": [{"name": "../memo.txt", "sha256": "", "run_id": "other"}]}'])
def test_invalid_record_permits_no_removal(tmp_path, record):
    (tmp_path / "memo.txt").write_text("mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / RECORD_FILE_NAME).write_text(record)
    make_red_review().write(tmp_path / "out", "json", force=True)
    assert (tmp_path / "memo.txt").read_text() == "mine"


def test_further_document_belongs_to_its_run(tmp_path):
    def write_documentation(results):
        with lock_directory(tmp_path):
            OutputDirectory(tmp_path, force=False).write_documents(results.record, {path.name: b"text"})

    path = tmp_path / "model_documentation.html"
    make_red_review().write(tmp_path, "html")
    write_documentation(make_red_review())
    make_red_review().write(tmp_path, "pdf")
    with pytest.raises(InputError, match="another run"):
        write_documentation(make_rerun())
    assert path.exists() and (tmp_path / "report.html").exists()
    path.write_text("edits")
    assert_write_refused(make_rerun(), tmp_path, "html", "model_documentation.html")
    path.write_text("text")
    make_rerun().write(tmp_path, "html")
    assert not path.exists()


def test_identical_rerun_keeps_notes_and_sign_offs(tmp_path):
    signed = add_sign_offs(make_red_review().with_notes(NOTES), "Validator")
    signed.write(tmp_path, "json")
    with pytest.warns(Notice, match="carried over"):
        make_red_review().write(tmp_path, "json")
    assert govreport.load(tmp_path) == signed


@pytest.mark.parametrize("force", [False, True])
def test_rerun_on_other_data_keeps_notes_but_not_overrides(tmp_path, force):
    override = {"check": "observed_expected", "status": "green", "by": "Model Risk", "reason": "A one-off."}
    make_red_review().with_notes(NOTES | {"overrides": [override]}).write(tmp_path, "json")
    with pytest.warns(Notice, match="carried over"):
        run_review(make_green_review(), "2025Q2", make_cohort("2025Q2", lift=0.9)).write(tmp_path, "json", force=force)
    run = govreport.load(tmp_path).record
    assert (run.notes.opinion, run.notes_are_stale, run.status) == ("Not fit.", True, "red")
    assert "MR-1" in {finding.id for finding in run.findings}
    assert not any(check.override for check in run.checks)


def test_notes_that_cannot_be_kept_need_force(tmp_path):
    make_red_review().with_notes(NOTES).write(tmp_path, "json")
    assert_write_refused(make_red_review().with_notes({}), tmp_path, "json", "an opinion and the finding 'MR-1'")
    annotated = govreport.load(tmp_path).with_notes(NOTES | {"findings": {"F-observed-expected": {"owner": "Retail"}}})
    annotated.write(tmp_path, "json")
    assert_write_refused(make_rerun(), tmp_path, "json", "F-observed-expected")
    make_rerun().write(tmp_path, "json", force=True)
    assert govreport.load(tmp_path) == make_rerun()


def test_waiver_withdrawn_from_previous_run_is_not_carried_over(tmp_path):
    waiver = {"check": "observed_expected", "until": "2030-01-01", "by": "Model Risk", "reason": "Accepted."}
    previous = make_green_review().with_notes({"waivers": [waiver]})
    run_review(previous, "2025Q2", make_cohort("2025Q2", lift=0.7)).write(tmp_path, "json")
    assert_write_refused(make_red_review(), tmp_path, "json", "previous run has changed")


def test_review_does_not_replace_grandparent_of_same_date(tmp_path):
    baseline = govreport.validate(DATED_SPEC, make_development_sample(), as_of="2025-06-30")
    baseline.write(tmp_path, "json")
    parent = govreport.review(baseline, make_cohort("2025Q1"), as_of="2025-06-30")
    child = run_review(parent, "2025Q2")
    for descendant in (child, run_review(child, "2025Q3")):
        assert_write_refused(descendant, tmp_path, "json", "chain", "output_holds_previous_run", force=True)


def test_second_writer_is_refused_until_lock_is_released(tmp_path):
    results = make_baseline()
    with ThreadPoolExecutor(1) as executor:
        with lock_directory(tmp_path):
            results.write(tmp_path, "json")
            assert executor.submit(results.write, tmp_path, "html").exception().code == "output_locked"
        assert tmp_path / "report.html" in executor.submit(results.write, tmp_path, "html").result()


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_lock_of_killed_process_is_released(tmp_path):
    script = (
        "import pathlib, sys; from govreport.storage.directory_lock import lock_directory\n"
        "with lock_directory(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as process:
        process.stdout.readline()
        assert_write_refused(make_baseline(), tmp_path, "json", "another run", "output_locked")
        process.kill()
    assert process.returncode == -signal.SIGKILL
    make_baseline().write(tmp_path, "json")
    assert set(read_directory_files(tmp_path)) == {RECORD_FILE_NAME, "results.json", "notes.yaml"}


def test_every_intermediate_state_holds_one_run_and_is_recoverable(tmp_path, monkeypatch):
    """A copy of the directory after each rename is what a process killed at that point leaves."""
    directory, snapshots, original_replace = tmp_path / "out", [], Path.replace

    def replace_and_copy(source, target):
        original_replace(source, target)
        snapshots.append(shutil.copytree(directory, tmp_path / str(len(snapshots))))

    make_red_review().write(directory, "html,docx")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_and_copy)
        make_rerun().write(directory, "html")
    assert len(snapshots) > 5
    for snapshot in snapshots:
        run = govreport.load(snapshot).record
        assert {path.read_text() for path in snapshot.glob("report.*")} <= {run.run_id}
        assert all(run.results_id in path.read_text() for path in snapshot.glob("notes.yaml"))
        make_rerun().write(snapshot, "html")
        assert read_directory_files(snapshot) == read_directory_files(directory)


@pytest.mark.parametrize("rename_count", range(1, 8))
def test_interrupt_after_any_rename_is_rolled_back(tmp_path, monkeypatch, rename_count):
    targets, original_replace = [], Path.replace

    def replace_and_interrupt(source, target):
        targets.append(original_replace(source, target))
        if len(targets) == rename_count:
            raise KeyboardInterrupt

    make_red_review().write(tmp_path, "html")
    expected_files = read_directory_files(tmp_path)
    monkeypatch.setattr(Path, "replace", replace_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        make_rerun().write(tmp_path, "html")
    assert read_directory_files(tmp_path) == expected_files


def test_unrelated_hidden_directory_is_kept(tmp_path):
    (tmp_path / ".govreport-backup").mkdir()
    make_baseline().write(tmp_path, "json", force=True)
    assert (tmp_path / ".govreport-backup").is_dir()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_replaced_files_keep_their_modes(tmp_path):
    paths = make_red_review().write(tmp_path, "html")
    for path in paths:
        path.chmod(0o600)
    make_rerun().write(tmp_path, "html")
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o600}


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
@pytest.mark.filterwarnings("ignore:DSA is deprecated")  # raised by the import of pyHanko
def test_sign_keeps_mode_and_symlink(tmp_path, monkeypatch):
    monkeypatch.setattr(api, "sign_pdf", lambda content, *_: content + b"signature")
    path = Path(shutil.copy(FORMAT_1_DIRECTORY / "validation.pdf", tmp_path))
    path.chmod(0o600)
    (tmp_path / "latest.pdf").symlink_to(path)
    govreport.sign(tmp_path / "latest.pdf", "key.p12")
    assert path.read_bytes().endswith(b"signature")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert set(read_directory_files(tmp_path)) == {"latest.pdf", "validation.pdf"}
