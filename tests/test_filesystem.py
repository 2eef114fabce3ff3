"""Errors for output directories that cannot be written."""

import errno

import pytest

from govreport import InputError
from govreport.filesystem import create_write_error, require_writable_directory


@pytest.mark.parametrize("relative_path", ["report.pdf", "report.pdf/x", "report.pdf/x/y"])
def test_error_names_the_path_component_that_is_a_file(tmp_path, relative_path):
    file_path = tmp_path / "report.pdf"
    file_path.touch()
    with pytest.raises(InputError) as error_info:
        require_writable_directory(tmp_path / relative_path)
    error = error_info.value
    assert (error.code, error.parameter) == ("not_a_directory", "out")
    assert f"'{tmp_path / relative_path}': '{file_path}'" in error.cause


def test_writability_check_creates_nothing(tmp_path):
    require_writable_directory(tmp_path / "new" / "nested")
    assert list(tmp_path.iterdir()) == []


def test_write_error_includes_the_os_message(tmp_path):
    error = create_write_error(tmp_path, OSError(errno.ENOSPC, "No space left on device"))
    assert error.code == "unwritable_output"
    assert "No space left on device" in error.cause
