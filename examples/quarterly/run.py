"""Validate a model, then monitor it for six quarters.

Usage: .venv/bin/python examples/quarterly/run.py [DIRECTORY [FORMATS]]
"""

import sys
from pathlib import Path

import govreport

EXAMPLE_DIRECTORY = Path(__file__).parent
AS_OF_BY_QUARTER = {
    "2025Q1": "2025-03-31",  # no breach
    "2025Q2": "2025-06-30",  # drifting: new loans carry more debt
    "2025Q3": "2025-09-30",  # breached: their outcomes arrive
    "2025Q4": "2025-12-31",  # the findings get owners and dates, and Model Risk raises one of its own
    "2026Q1": "2026-03-31",  # recalibrated, which starts a new baseline
    "2026Q2": "2026-06-30",  # closed
}


def main(directory: str = "report/quarterly", formats: str = "html,pdf") -> None:
    latest_run_directory = Path(directory, "baseline")
    govreport.validate(EXAMPLE_DIRECTORY / "model.yaml", holdout=0.3, as_of="2024-12-31").write(
        latest_run_directory, formats
    )
    for quarter, as_of in AS_OF_BY_QUARTER.items():
        notes_path = EXAMPLE_DIRECTORY / "notes" / f"{quarter}.yaml"
        notes = notes_path if notes_path.exists() else None
        if quarter == "2026Q1":
            results = govreport.validate(
                EXAMPLE_DIRECTORY / "recalibrated.yaml", previous=latest_run_directory, as_of=as_of, notes=notes
            )
        else:
            results = govreport.review(
                latest_run_directory, EXAMPLE_DIRECTORY / "data" / f"{quarter}.csv", as_of=as_of, notes=notes
            )
        latest_run_directory = Path(directory, quarter)
        results.write(latest_run_directory, formats)
        open_finding_count = sum(results.findings.state == "open")
        print(f"{latest_run_directory}: {results.status}, {results.recommendation}, {open_finding_count} open")


if __name__ == "__main__":
    main(*sys.argv[1:])
