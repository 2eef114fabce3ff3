"""The exit codes, error messages and output files of the command line."""

import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from helpers.fixtures import AS_OF, SPEC, make_loan_frame, run_cli

import govreport
from govreport.storage.output_directory import OutputDirectory

DEV_FRAME, VAL_FRAME = make_loan_frame(2000), make_loan_frame(2000, 1)
OUTPUT_DIRECTORY = Path("out")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    write_spec()
    DEV_FRAME.to_csv("dev.csv", index=False)
    VAL_FRAME.to_csv("val.csv", index=False)


def write_spec(**changes):
    Path("model.yaml").write_text(json.dumps(SPEC | changes, indent=1))


def run_validate(*options):
    """Run `validate` with default options. `options` come last, so they override the defaults."""
    defaults = "--dev", "dev.csv", "--out", OUTPUT_DIRECTORY, "--format", "json", "--as-of", AS_OF
    return run_cli("validate", "model.yaml", *defaults, *options)


def read_results():
    def reject_constant(constant):
        pytest.fail(f"results.json contains {constant}, which is not valid JSON")

    return json.loads((OUTPUT_DIRECTORY / "results.json").read_text(), parse_constant=reject_constant)


def read_output_files():
    return {path.name: path.read_bytes() for path in OUTPUT_DIRECTORY.iterdir()}


@pytest.fixture
def existing_output_files():
    """The files of a completed run, by name, with stubs for its reports."""
    assert run_validate("--val", "val.csv").code == 0
    stubs = dict.fromkeys(("report.html", "report.pdf"), b"stub")
    OutputDirectory(OUTPUT_DIRECTORY, force=False).write_documents(govreport.load(OUTPUT_DIRECTORY).record, stubs)
    return read_output_files()


def assert_input_error(result, *expected_substrings):
    """Assert exit code 2, and a cause and a remedy on stderr that contain `expected_substrings`."""
    assert (result.code, result.out) == (2, "")
    cause, remedy = result.err.splitlines()
    assert cause.startswith("Error: ")
    assert remedy
    for substring in expected_substrings:
        assert substring in result.err


def test_results_json_has_documented_keys():
    write_spec(
        grade={"scale": {"A": 0.1, "B": 1}},
        challengers={"true": {"column": "pd", "kind": "probability"}},
        segments="channel",
    )
    make_loan_frame(2000, 2, lift=1).to_csv("oot.csv", index=False)
    assert run_validate("--val", "val.csv", "--oot", "2026=oot.csv").code == 0
    results = read_results()
    model, sample = results["model"], results["samples"]["2026"]
    documented_keys = [
        ([results], "format status model samples checks findings"),
        ([model["intercept"]], "estimate std_error wald_chi2 p_value"),
        (model["coefficients"], "predictor level estimate std_error wald_chi2 p_value odds_ratio"),
        ([model["fit"]], "minus_2_log_likelihood aic bic"),
        ([model["global_tests"][name] for name in ("likelihood_ratio", "score", "wald")], "chi2 df p_value"),
        (results["samples"].values(), "rows_read rows_used events auc auc_std_error ks psi csi"),
        ([sample["concordance"]], "concordant discordant tied"),
        ([sample["hosmer_lemeshow"]], "chi2 df p_value"),
        (sample["grades"], "grade jeffreys_p binomial_p"),
        ([sample["challengers"]["true"]], "auc p_value"),
        (results["checks"], "id sample subject value interval status reason"),
        (results["findings"], "id check state"),
    ]
    for entries, names in documented_keys:
        assert entries, names
        assert all(set(names.split()) <= set(entry) for entry in entries), names
    assert (results["format"], results["status"], list(results["samples"])) == (2, "red", ["dev", "val", "2026"])
    assert model["predictors"] == list(sample["csi"]) == ["x", "z", "channel"]
    assert [row["level"] for row in model["coefficients"]] == [None, None, "broker", "web"]
    assert sum(sample["concordance"].values()) == sample["events"] * (2000 - sample["events"])
    assert {check["status"] for check in results["checks"]} <= {"green", "amber", "red", "not_assessed", "info"}
    assert set(read_output_files()) == {"results.json", "notes.yaml", ".govreport.json"}


def test_undefined_metrics_are_null():
    VAL_FRAME.assign(bad=0).to_csv("val.csv", index=False)
    assert run_validate("--val", "val.csv").code == 0
    assert [read_results()["samples"]["val"][name] for name in ("auc", "auc_std_error", "ks")] == [None] * 3


def test_python_api_matches_cli_and_writes_no_files():
    results = govreport.validate(SPEC, DEV_FRAME, VAL_FRAME, as_of=AS_OF)
    assert sorted(path.name for path in Path().iterdir()) == ["dev.csv", "model.yaml", "val.csv"]
    run_validate("--val", "val.csv")
    columns = ["id", "sample", "subject", "value", "status", "reason"]
    pd.testing.assert_frame_equal(results.checks[columns], pd.DataFrame(read_results()["checks"])[columns])


@pytest.mark.parametrize(
    ("unlabeled_share", "expected_status", "expected_codes"),
    [(0, "green", [0, 0, 0]), (0.1, "amber", [0, 0, 1]), (0.3, "red", [0, 1, 1]), (1, "not_assessed", [0, 1, 1])],
)
def test_fail_on_sets_exit_code_from_status(unlabeled_share, expected_status, expected_codes):
    frame = make_loan_frame(4000, 1)
    unlabeled_count = int(len(frame) * unlabeled_share)
    pd.concat([frame[:unlabeled_count].assign(bad=None), frame[unlabeled_count:]]).to_csv("val.csv", index=False)
    option_sets = [], ["--fail-on", "red"], ["--fail-on", "amber"]
    exit_codes = [run_validate("--val", "val.csv", *options).code for options in option_sets]
    assert (exit_codes, read_results()["status"]) == (expected_codes, expected_status)


def test_results_are_written_when_fail_on_is_met():
    assert (run_validate("--fail-on", "red").code, read_results()["status"]) == (1, "not_assessed")


@pytest.mark.parametrize("spec_changes", [{}, {"id": "id"}])
def test_holdout_is_stratified_deterministic_and_independent_of_row_order(spec_changes):
    write_spec(**spec_changes)
    assert run_validate("--holdout", 0.3).code == 0
    first_results = read_results()
    event_count = DEV_FRAME.bad.sum()
    dev, val = first_results["samples"]["dev"], first_results["samples"]["val"]
    assert (val["events"], val["rows_used"]) == (round(0.3 * event_count), 600)
    assert (dev["events"], dev["rows_used"]) == (event_count - val["events"], 1400)
    run_validate("--holdout", 0.3)
    assert read_results() == first_results
    DEV_FRAME.sort_values("x").to_csv("dev.csv", index=False)
    run_validate("--holdout", 0.3)
    assert read_results()["samples"]["val"]["concordance"] == val["concordance"]
    assert read_results()["model"]["intercept"] == pytest.approx(first_results["model"]["intercept"])


def test_holdout_keeps_rows_with_same_id_in_one_sample():
    results = govreport.validate(SPEC | {"id": "id"}, DEV_FRAME.assign(id=DEV_FRAME.id // 4), holdout=0.3)
    assert results.checks.query("id == 'overlap'").value.tolist() == [0]


@pytest.mark.parametrize(
    ("file_name", "frame", "expected_substrings"),
    [
        ("val.csv", VAL_FRAME.rename(columns={"channel": "chanel"}), ["'channel'", "chanel"]),
        ("dev.csv", DEV_FRAME.drop(columns="bad"), ["'bad'"]),
        ("dev.csv", DEV_FRAME.assign(bad=DEV_FRAME.bad.mask(DEV_FRAME.index == 1500, 2)), ["'bad'", "'2'"]),
        ("val.csv", VAL_FRAME.assign(bad=VAL_FRAME.bad.mask(VAL_FRAME.index == 1500, 2)), ["'bad'", "'2'"]),
        ("val.csv", VAL_FRAME.assign(bad=VAL_FRAME.bad.replace(0, 2)), ["'bad'", "'2'"]),
        ("dev.csv", DEV_FRAME.assign(bad=0), ["single class"]),
        ("dev.csv", DEV_FRAME.assign(bad=1), ["single class"]),
        ("val.csv", VAL_FRAME[:0], ["no rows"]),
    ],
)
def test_invalid_data_is_rejected(existing_output_files, file_name, frame, expected_substrings):
    frame.to_csv(file_name, index=False)
    assert_input_error(run_validate("--val", "val.csv"), file_name, *expected_substrings)
    assert read_output_files() == existing_output_files


def test_unknown_spec_key_is_rejected_with_suggestion(existing_output_files):
    write_spec(segmnets="channel")
    assert_input_error(run_validate(), "model.yaml, line ", "'segmnets'", "'segments'")
    assert read_output_files() == existing_output_files


@pytest.mark.parametrize(
    ("arguments", "expected_substrings"),
    [
        (["--holdout", "30"], ["--holdout", "0.3"]),
        (["--holdout", "nan"], ["--holdout"]),
        (["--holdout", "0.00001"], ["--holdout"]),
        (["--holdout", "0.3", "--val", "val.csv"], ["--holdout", "'val'"]),
        (["--val", "a=val.csv", "--oot", "a=val.csv"], ["'a'"]),
        (["--val", "a=val.csv", "--val", "a =dev.csv"], ["'a'"]),
        (["--val", "absent.csv"], ["absent.csv"]),
        (["--as-of", "31/12/2026"], ["--as-of", "YYYY-MM-DD"]),
        (["--as-of", "2026-12-311"], ["--as-of", "YYYY-MM-DD"]),
        (["--format", "htm"], ["--format", "'htm'", "'html'"]),
        (["--policy", "clasic"], ["classic"]),
    ],
)
def test_invalid_options_are_rejected(arguments, expected_substrings):
    assert_input_error(run_validate(*arguments), *expected_substrings)
    assert not OUTPUT_DIRECTORY.exists()


def test_sample_paths_are_relative_to_spec_file(monkeypatch):
    Path("val.csv").rename("~val.csv")
    write_spec(samples={"dev": "dev.csv", "val": "~val.csv"})
    OUTPUT_DIRECTORY.mkdir()
    monkeypatch.chdir(OUTPUT_DIRECTORY)
    assert list(govreport.validate("../model.yaml").record.samples) == ["dev", "val"]


def test_dataframe_subclass_is_accepted_and_series_is_rejected():
    class Loans(pd.DataFrame):
        pass

    assert govreport.validate(SPEC, Loans(DEV_FRAME)).record.samples["dev"].rows_used == 2000
    with pytest.raises(govreport.InputError, match="Series"):
        govreport.validate(SPEC, DEV_FRAME.bad)


def make_failing_function(error_number):
    def raise_os_error(*_, **__):
        raise OSError(error_number, os.strerror(error_number))

    return raise_os_error


@pytest.mark.parametrize("output_path", ["out/report.pdf", "out/report.pdf/deeper"])
def test_output_path_through_file_is_rejected(existing_output_files, output_path):
    assert_input_error(run_validate("--out", output_path), "'out/report.pdf' is not a directory", "--out")
    assert read_output_files() == existing_output_files


def test_unwritable_output_directory_is_rejected(existing_output_files, monkeypatch):
    # The error is mocked because permission bits do not apply to root.
    monkeypatch.setattr("tempfile.TemporaryFile", make_failing_function(errno.EACCES))
    assert_input_error(run_validate(), "'out'", "Permission denied", "--out")
    assert read_output_files() == existing_output_files


def test_full_disk_preserves_existing_output(existing_output_files, monkeypatch):
    fsync_mocks = iter([lambda _: None, make_failing_function(errno.ENOSPC)])
    monkeypatch.setattr(os, "fsync", lambda descriptor: next(fsync_mocks)(descriptor))
    assert_input_error(run_validate(), "No space left")
    assert read_output_files() == existing_output_files


def test_full_disk_leaves_no_new_directory(monkeypatch):
    monkeypatch.setattr(os, "fsync", make_failing_function(errno.ENOSPC))
    assert_input_error(run_validate("--out", "out/a/b"), "No space left")
    assert not OUTPUT_DIRECTORY.exists()


def test_locked_file_preserves_existing_output(existing_output_files, monkeypatch):
    original_replace = Path.replace

    def replace_unless_locked(source, target):
        if target.name == "results.json":
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        return original_replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    assert_input_error(run_validate(), "Permission denied")
    assert read_output_files() == existing_output_files


def test_rerun_replaces_results_and_removes_stale_reports(existing_output_files):
    (OUTPUT_DIRECTORY / "memo.txt").write_text("mine")
    assert run_validate().code == 0
    assert (set(read_output_files()), list(read_results()["samples"])) == (
        {"results.json", "notes.yaml", ".govreport.json", "memo.txt"},
        ["dev"],
    )


def add_sign_off():
    notes = {
        "results": read_results()["results_id"],
        "sign_offs": [{"role": "Validator", "name": "A. Reader", "date": AS_OF}],
    }
    assert govreport.load(OUTPUT_DIRECTORY).with_notes(notes).write(OUTPUT_DIRECTORY, "json")


@pytest.mark.parametrize(
    ("apply_change", "arguments", "expected_substring"),
    [
        (lambda: write_spec(model="Another"), [], "'Test model'"),
        (lambda: write_spec(model={"name": "Test model", "version": "2"}), [], "version"),
        (lambda: None, ["--as-of", "2027-01-01"], AS_OF),
        (lambda: (OUTPUT_DIRECTORY / "results.json").write_text("{"), [], "results.json"),
        (lambda: (OUTPUT_DIRECTORY / "results.json").unlink(), [], "results.json"),
        (lambda: (OUTPUT_DIRECTORY / "report.pdf").write_text("%PDF /ByteRange"), [], "digitally signed"),
        (add_sign_off, [], "signed off"),
    ],
)
def test_replacing_protected_output_requires_force(existing_output_files, apply_change, arguments, expected_substring):
    apply_change()
    expected_files = read_output_files()
    assert_input_error(run_validate(*arguments), expected_substring, "--force")
    assert read_output_files() == expected_files
    assert (run_validate(*arguments, "--force").code, list(read_results()["samples"])) == (0, ["dev"])


def test_output_directory_is_locked_during_computation(monkeypatch):
    original_validate = govreport.api.validate

    def validate_beside_second_writer(*arguments, **options):
        results = original_validate(*arguments, **options)
        with ThreadPoolExecutor(1) as executor:
            assert executor.submit(results.write, OUTPUT_DIRECTORY, "json").exception().code == "output_locked"
        return results

    monkeypatch.setattr(govreport.api, "validate", validate_beside_second_writer)
    assert run_validate().code == 0


def test_force_preserves_edited_notes(existing_output_files):
    edited_notes = existing_output_files["notes.yaml"].replace(b"opinion:", b"opinion: Fit for use.")
    (OUTPUT_DIRECTORY / "notes.yaml").write_bytes(edited_notes)
    assert run_validate("--force").code == 0
    assert read_output_files()["notes.yaml"] == edited_notes
    assert read_results()["results_id"].encode() in read_output_files()["notes.new.yaml"]


def test_outputs_contain_no_row_ids_or_local_paths(tmp_path):
    write_spec(id="id", samples={"val": str(tmp_path / "val.csv")})
    Path("policy.yaml").write_text("min_events: 30")
    for name, frame in (("dev.csv", DEV_FRAME), ("val.csv", pd.concat([VAL_FRAME, VAL_FRAME[:9], DEV_FRAME[:9]]))):
        frame.assign(id="ACCT" + frame.id.astype(str)).to_csv(name, index=False)
    assert (
        run_validate("--dev", tmp_path / "dev.csv", "--policy", tmp_path / "policy.yaml", "--format", "html").code == 0
    )
    assert set(read_output_files()) == {"report.html", "results.json", "notes.yaml", ".govreport.json"}
    for name, content in read_output_files().items():
        for private_text in ("ACCT7", "ACCT14", tmp_path.name, sys.prefix):
            assert private_text.encode() not in content, name


@pytest.mark.parametrize(
    ("arguments", "expected_code"), [(["--help"], 0), (["validate", "model.yaml", "--dev", "dev.csv"], 2)]
)
def test_help_and_spec_errors_import_no_numerical_library(arguments, expected_code):
    write_spec(segmnets="channel")
    command = [sys.executable, "-X", "importtime", "-m", "govreport", *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    imported_modules = [line.rpartition("|")[2].strip() for line in process.stderr.splitlines()]
    imported_packages = {module.partition(".")[0] for module in imported_modules}
    assert process.returncode == expected_code
    assert "typer" in imported_packages
    assert not imported_packages & {"numpy", "pandas", "scipy", "statsmodels", "pyarrow", "matplotlib", "weasyprint"}


def test_user_text_is_printed_without_markup_or_control_codes():
    write_spec(model="[bold]Rate [/yr] :smile: \x1b[2J", predictors={"x [/yr]": "numeric"})
    assert_input_error(run_validate(), "x [/yr]")
    for name, frame in (("dev.csv", DEV_FRAME), ("val.csv", VAL_FRAME)):
        frame.rename(columns={"x": "x [/yr]"}).to_csv(name, index=False)
    result = run_validate("--val", "[red]=val.csv", "--out", "[/yr]")
    assert result.code == 0
    for text in ("[bold]Rate [/yr] :smile:", "(x [/yr])", "on [red]", str(Path("[/yr]/results.json"))):
        assert text in result.out
    assert "\x1b" not in result.out
