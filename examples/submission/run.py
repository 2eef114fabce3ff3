"""A complete submission: the loan book's signed validation report and its model documentation. All data is synthetic.

Usage: python examples/submission/run.py [OUTPUT_DIRECTORY [FORMATS]]
"""

import sys
from pathlib import Path

import govreport

EXAMPLE_DIRECTORY = Path(__file__).parent
SIGN_OFFS = [
    {"role": "Validator", "name": "Model Validation", "date": "2027-01-15"},
    {"role": "Approver", "name": "Model Risk Committee", "date": "2027-01-22"},
]


def write_submission(output_directory="report/submission", formats="html,pdf"):
    results = govreport.validate(EXAMPLE_DIRECTORY.parent / "loan_book/model.yaml", as_of="2026-12-31")
    draft = results.with_notes(EXAMPLE_DIRECTORY / "notes.yaml")
    signed = draft.with_notes({"results": draft.record.results_id, "sign_offs": SIGN_OFFS})
    paths = signed.write(output_directory, formats, style=EXAMPLE_DIRECTORY / "style.yaml")
    return paths + govreport.document(signed, output_directory, formats)


if __name__ == "__main__":
    print(*write_submission(*sys.argv[1:]), sep="\n")
