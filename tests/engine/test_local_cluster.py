import subprocess
import sys

SCRIPT_WITHOUT_MAIN_GUARD = """
import os
from govreport.engine.dask_engine import open_dask_engine

with open("executions.txt", "a") as file:
    file.write("executed\\n")
expected_environment = dict(os.environ)
with open_dask_engine(None) as engine:
    assert engine.submit_task(os.getpid)() != os.getpid()
assert dict(os.environ) == expected_environment
"""


def test_script_without_main_guard_runs_once_and_keeps_its_environment(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT_WITHOUT_MAIN_GUARD)
    process = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (process.returncode, process.stderr) == (0, "")
    assert (tmp_path / "executions.txt").read_text() == "executed\n"
