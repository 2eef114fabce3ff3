import shutil

import pytest
from helpers.chapters import make_image, write_chapter_notes
from helpers.fixtures import AS_OF, SCORE_COLUMN_SPEC, make_loan_frame

import govreport
from govreport.errors import InputError, Notice
from govreport.results.chapter_outline import list_missing_chapters
from govreport.storage.output_directory import find_unapplied_notes

TEXT = "# Method\n\nThe AUC is {{ samples.oot.auc }}.  \nNext line.\n\n![Flow](flow.png)\n"
SIGN_OFFS = [{"role": "Validator", "name": "A. Person", "date": AS_OF}]


def run_validation(**options):
    return govreport.validate(SCORE_COLUMN_SPEC, make_loan_frame(), oot=make_loan_frame(seed=1), as_of=AS_OF, **options)


@pytest.fixture(scope="module")
def results():
    return run_validation()


@pytest.fixture
def draft(results, tmp_path):
    return results.with_notes(write_chapter_notes(tmp_path / "source", TEXT))


@pytest.fixture
def signed_notes_path(results, tmp_path):
    return write_chapter_notes(tmp_path / "source", TEXT, results=results.record.results_id, sign_offs=SIGN_OFFS)


def get_error(results, notes):
    with pytest.raises(InputError) as error:
        results.with_notes(notes)
    return error.value


def test_unknown_name_is_rejected_when_the_notes_are_applied(results):
    assert get_error(results, {"chapters": [{"title": "A", "text": "{{ samples.ot.auc }}"}]}).code == "unknown_result"


def test_outline_is_left_in_the_notes_and_kept_once_edited(results, tmp_path):
    results.write(tmp_path, "json")
    path = tmp_path / "notes.yaml"
    assert results.with_notes(path).record.notes.chapters == []
    edited_text = path.read_text().replace("Data lineage\n  text:", "Data lineage\n  text: From the ledger.")
    path.write_text(edited_text)
    assert find_unapplied_notes(tmp_path, results.record) == path
    updated = results.with_notes(path)
    updated.write(tmp_path, "json")
    assert path.read_text() == edited_text
    assert find_unapplied_notes(tmp_path, updated.record) is None
    assert len(list_missing_chapters(updated.record)) == 4


def test_chapters_round_trip_without_their_source_files(draft, signed_notes_path, tmp_path):
    signed = draft.with_notes(signed_notes_path)
    signed.write(tmp_path / "first", "json")
    shutil.rmtree(tmp_path / "source")
    stored_text = (tmp_path / "first/results.json").read_text()
    assert "soundness.md" not in stored_text
    assert str(tmp_path) not in stored_text
    govreport.load(tmp_path / "first").write(tmp_path / "second", "json")
    rerun = run_validation(notes=tmp_path / "second/notes.yaml")
    assert rerun.record.is_signed
    assert rerun.record.notes.chapters == signed.record.notes.chapters


@pytest.mark.parametrize(("name", "content"), [("soundness.md", b"Other"), ("flow.png", make_image(colour="blue"))])
def test_file_edited_after_the_sign_off_is_rejected(draft, signed_notes_path, name, content):
    signed = draft.with_notes(signed_notes_path)
    assert signed.record.is_signed
    (signed_notes_path.parent / name).write_bytes(content)
    assert get_error(signed, signed_notes_path).code == "chapters_changed"


def test_chapters_id_signs_exactly_one_content(results, signed_notes_path):
    id_line = f"chapters_id: '{results.with_notes(signed_notes_path).record.notes.chapters_id}'"
    signed_notes_path.write_text(f"{signed_notes_path.read_text()}{id_line}\n")
    assert results.with_notes(signed_notes_path).record.is_signed
    (signed_notes_path.parent / "soundness.md").write_text("Other")
    assert get_error(results, signed_notes_path).code == "chapters_changed"


def test_written_chapter_is_never_dropped_silently(draft, tmp_path):
    draft.write(tmp_path / "out", "json")
    assert draft.with_notes({"scope": "All"}).record.notes.chapters == draft.record.notes.chapters
    with pytest.raises(InputError, match="the chapter 'Soundness'"):
        draft.with_notes({"chapters": None}).write(tmp_path / "out", "json")
    with pytest.warns(Notice, match="carried over"):
        run_validation().write(tmp_path / "out", "json")
    assert govreport.load(tmp_path / "out").record.notes.chapters == draft.record.notes.chapters


@pytest.mark.parametrize("has_edited_notes", [False, True])
def test_obsolete_image_is_kept_only_for_edited_notes(draft, tmp_path, has_edited_notes):
    output_directory = tmp_path / "out"
    draft.write(output_directory, "json")
    [image_path] = output_directory.glob("image-*.png")
    if has_edited_notes:
        with (output_directory / "notes.yaml").open("a") as file:
            file.write("# Edited\n")
    notes = {"results": draft.record.results_id, "chapters": [{"title": "Soundness", "text": "No image"}]}
    draft.with_notes(notes).write(output_directory, "json")
    assert image_path.exists() == has_edited_notes


def test_review_shows_only_its_own_chapters(draft, tmp_path):
    draft.write(tmp_path / "out", "json")
    review = govreport.review(draft, make_loan_frame(seed=2), as_of="2027-03-31")
    assert review.record.notes.chapters == list_missing_chapters(review.record) == []
    review = review.with_notes({"chapters": [{"title": "Own", "text": "{{ latest.auc }}, {{ baseline.auc }}"}]})
    with pytest.warns(Notice, match="belong to an earlier run"):
        review = review.with_notes(tmp_path / "out/notes.yaml")
    assert [chapter.title for chapter in review.record.notes.chapters] == ["Own"]
