import subprocess
import sys


def test_rows_can_be_read_before_the_statistical_libraries_are_imported():
    script = "import sys, govreport.pipeline; print(*sorted({'scipy', 'statsmodels'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
