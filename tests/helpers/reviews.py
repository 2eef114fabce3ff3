"""Dated cohorts, cached baseline and review runs, and accessors for their reports."""

from functools import cache

import pandas as pd

import govreport
from govreport.report.builder import build_document
from govreport.report.document import FactList, Paragraph, StatusBanner, Table
from helpers.fixtures import EQUATION, make_loan_frame

UNDATED_SPEC = {"model": {"name": "Test model", "id": "M-1"}, "target": {"column": "bad"}, "equation": EQUATION}
DATED_SPEC = UNDATED_SPEC | {"date": "opened"}
LAGGED_SPEC = DATED_SPEC | {"target": {"column": "bad", "horizon_months": 6}}
SPECS = {"undated": UNDATED_SPEC, "dated": DATED_SPEC, "lagged": LAGGED_SPEC}
_UNDRIFTED_LOANS = make_loan_frame(3000, 4)


def get_quarter_end(quarter):
    return pd.Period(quarter, "Q").end_time.date().isoformat()


def make_cohort(quarter, **drift):
    """Return loans opened in `quarter`. Without `drift` the rows are constant, so no status changes by chance."""
    frame = make_loan_frame(3000, 4, **drift) if drift else _UNDRIFTED_LOANS
    period = pd.Period(quarter, "Q")
    scale = 1 - period.ordinal * 2e-7  # differs by quarter, or `freshness` would report a copy under new dates
    return frame.assign(z=frame.z * scale, pd=frame.pd * scale, opened=f"{period.start_time:%Y-%m-15}")


def make_unlabeled_cohort(quarter, **drift):
    return make_cohort(quarter, **drift).drop(columns="bad")


@cache
def make_development_sample():
    return make_loan_frame(6000, 1).assign(opened="2023-11-15")


@cache
def make_baseline(kind="dated"):
    return govreport.validate(SPECS[kind], make_development_sample(), as_of="2024-12-31")


def run_review(previous, quarter, *frames, **options):
    """Review `frames` as of the end of `quarter`. The default is that quarter's cohort without drift."""
    return govreport.review(
        previous, pd.concat(frames or [make_cohort(quarter)]), as_of=get_quarter_end(quarter), **options
    )


@cache
def make_green_review():
    return run_review(make_baseline(), "2025Q1")


@cache
def make_red_review():
    return run_review(make_green_review(), "2025Q2", make_cohort("2025Q2", lift=0.7))


def get_finding(results, name="F-observed-expected"):
    [match] = [finding for finding in results.record.findings if finding.id == name]
    return match


def get_summary_text(results):
    lines = []
    for element in build_document(results.record).sections[0].blocks:
        if isinstance(element, FactList):
            lines += [f"{name}: {value}" for name, value in element.pairs]
        elif isinstance(element, Paragraph):
            lines.append(element.text)
        elif isinstance(element, StatusBanner):
            lines.append(element.reason)
    return "\n".join(lines)


def get_table_cells(document, caption):
    """Return the cell texts, by row, of the only table whose caption starts with `caption`."""
    document = build_document(document.record) if isinstance(document, govreport.Results) else document
    [table] = [
        element
        for element in document.iter_elements()
        if isinstance(element, Table) and element.caption.startswith(caption)
    ]
    return [[getattr(cell, "text", cell) for cell in row] for row in table.rows]


def read_directory_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}
