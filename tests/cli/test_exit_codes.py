import subprocess
import sys
from unittest import mock

import pytest
import typer

from govreport import api
from govreport.__main__ import run_main


@pytest.mark.parametrize(
    ("error", "expected_code", "expected_message"),
    [
        (MemoryError(), 3, "out of memory"),
        (ZeroDivisionError("planted"), 3, "ZeroDivisionError: planted"),
        (BaseException("panic"), 3, "panic"),
        (SystemExit(1), 3, ""),
        (SystemExit("from a user check"), 3, "from a user check"),
        (typer.Abort(), 3, "Aborted"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_unexpected_failure_does_not_exit_1(error, expected_code, expected_message, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["govreport", "verify", "report.pdf"])
    monkeypatch.setattr(api, "verify", mock.Mock(side_effect=error))
    with pytest.raises(SystemExit) as exit_info:
        run_main()
    assert exit_info.value.code == expected_code
    assert expected_message in capsys.readouterr().err


@pytest.mark.parametrize(("error_name", "expected_code"), [("KeyboardInterrupt", 130), ("ImportError", 3)])
def test_failure_during_imports_does_not_exit_1(error_name, expected_code, tmp_path):
    (tmp_path / "pydantic.py").write_text(f"raise {error_name}")
    process = subprocess.run([sys.executable, "-m", "govreport", "schema"], cwd=tmp_path, capture_output=True)
    assert process.returncode == expected_code
