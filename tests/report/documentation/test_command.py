import pytest
from helpers.comparison import run_validation
from helpers.fixtures import SCORE_COLUMN_SPEC, make_loan_frame, run_cli

import govreport


@pytest.fixture
def run_directory(tmp_path):
    run_validation(SCORE_COLUMN_SPEC, make_loan_frame(500)).write(tmp_path / "run", "json")
    return tmp_path / "run"


def test_command_writes_beside_the_run_and_protects_edits(run_directory):
    assert run_cli("document", run_directory, "--format", "html").code == 0
    path = run_directory / "model_documentation.html"
    assert "Implementation specification" in path.read_text("utf-8")
    path.write_text("edited")
    assert run_cli("document", run_directory, "--format", "html").code == 2
    assert path.read_text() == "edited"


def test_workbook_format_is_rejected(run_directory, tmp_path):
    with pytest.raises(govreport.InputError) as error:
        govreport.document(run_directory, tmp_path / "out", "xlsx")
    assert error.value.code == "unknown_format"
    assert not (tmp_path / "out").exists()
