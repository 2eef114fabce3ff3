"""The committee pack, which compares the latest runs of many models."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from govreport.base_record import Status
from govreport.checks.overall_status import STATUS_SEVERITY
from govreport.errors import InputError, Parameter
from govreport.formatting import EMPTY_CELL, STATUS_LABELS, format_count, format_date, format_list, format_number
from govreport.report.chart_elements import Axis, Chart, Panel, Series
from govreport.report.cohort_timeline import get_date_unit, get_entry_ordinal
from govreport.report.context import build_run_status_cell, list_reported_topics
from govreport.report.decision_banner import (
    NO_DECISION_LABEL,
    describe_conflict,
    format_action_label_on,
    format_decision_label,
    get_decision_tone,
    iter_decision_alerts,
)
from govreport.report.document import (
    Cell,
    Document,
    DocumentElement,
    FactList,
    NumberCell,
    Paragraph,
    PreformattedCell,
    Section,
    StatusCell,
    Table,
    TextCell,
)
from govreport.report.finding_items import FindingItem, list_finding_items
from govreport.report.portfolio_entries import PortfolioEntry, list_portfolio_entries
from govreport.report.review_schedule import compute_next_review_date
from govreport.report.sections.findings import build_finding_status_cell
from govreport.report.trend_metrics import GINI_TREND, OBSERVED_EXPECTED_TREND, PSI_TREND
from govreport.results.findings import SEVERITIES
from govreport.results.run import Run

_COUNTED_STATUSES: tuple[Status, ...] = ("red", "amber", "not_assessed", "green")
_MAX_CHARTED_COHORTS = 12
_MAX_LISTED_FINDING_IDS = 3
_SHORT_RUN_ID_LENGTH = 8
_SIGN_OFF_LABELS = {"Draft": "unsigned", "Partly signed": "partly signed", "Signed off": "signed"}


class _OpenFinding(NamedTuple):
    model_name: str
    item: FindingItem
    due: date | None  # the earliest of its findings
    is_overdue: bool


def build_portfolio_document(runs: Iterable[Run], as_of: date) -> Document:
    supplied_runs = list(runs)
    if not supplied_runs:
        raise InputError(Parameter("runs"), "there is no run", "Give each model's latest run.", code="no_runs")
    entries = list_portfolio_entries(supplied_runs, as_of)
    latest_runs = [entry.run for entry in entries]
    open_findings = [item for run in latest_runs for item in _list_open_findings(run, as_of)]
    open_findings.sort(key=lambda finding: (not finding.is_overdue, SEVERITIES.index(finding.item.severity)))

    sections = [
        _build_decisions_section(entries, open_findings, as_of),
        _build_status_section(entries, as_of, len(supplied_runs) - len(entries)),
        _build_findings_section(open_findings, as_of),
        _build_trends_section(latest_runs),
    ]
    return Document(
        title="Model portfolio",
        kind="Committee pack",
        state=f"As of {format_date(as_of)}",
        footer=format_count(len(latest_runs), "model"),
        date=as_of.isoformat(),
        sections=[section for section in sections if section.blocks],
        contents=False,
    )


def _list_open_findings(run: Run, as_of: date) -> list[_OpenFinding]:
    open_findings = []
    for item in list_finding_items(run):
        if item.is_open:
            due = min((finding.due for finding in item.findings if finding.due), default=None)
            open_findings.append(_OpenFinding(run.spec.model.name, item, due, due is not None and due < as_of))
    return open_findings


def _build_decisions_section(
    entries: Sequence[PortfolioEntry], open_findings: Sequence[_OpenFinding], as_of: date
) -> Section:
    runs = [entry.run for entry in entries]
    facts = [
        ("As of", format_date(as_of)),
        ("Models", str(len(runs))),
        ("Open findings", str(len(open_findings))),
        ("Overdue findings", str(sum(item.is_overdue for item in open_findings))),
        *((STATUS_LABELS[status], str(sum(run.status == status for run in runs))) for status in _COUNTED_STATUSES),
    ]
    decisions = [(run.spec.model.name, standing) for run, standing in entries if standing]
    model_names_by_alert = {
        "Rejected": [name for name, standing in decisions if standing.is_rejection],
        "Approval expired": [name for name, standing in decisions if standing.is_expired(as_of)],
        "Reviews due": [run.spec.model.name for run in runs if compute_next_review_date(run) <= as_of],
        "With overdue findings": [item.model_name for item in open_findings if item.is_overdue],
    }
    alerts = [f"{label}: {format_list(names)}." for label, names in model_names_by_alert.items() if names]
    header = ["Model", "Tier", "Exposure", "Decision", "Decided", "Expires", "Computed status"]
    remark_rows = [row for entry in entries for row in _list_remark_rows(entry, as_of)]
    elements: list[DocumentElement] = [
        FactList(facts),
        Paragraph(" ".join(alerts), "alert"),
        Table("Decisions, by tier", header, [_build_decision_row(entry, as_of) for entry in entries]),
        Table("Conditions and exceptions", ["Model", "Type", "Detail"], remark_rows),
    ]
    return Section("summary", "Decisions", blocks=elements)


def _build_decision_row(entry: PortfolioEntry, as_of: date) -> list[Cell]:
    run, standing = entry
    model_card = run.spec.model
    decision_cells: list[Cell] = [NO_DECISION_LABEL, EMPTY_CELL, EMPTY_CELL]
    if standing:
        origin = standing.origin
        label = PreformattedCell(format_decision_label(standing, as_of))
        expiry_date = None if standing.is_rejection else standing.decision.expires
        decision_cells = [
            StatusCell(get_decision_tone(standing, as_of), label),
            TextCell(origin.as_of.isoformat(), _SIGN_OFF_LABELS[origin.sign_off_state]),
            TextCell(str(expiry_date or EMPTY_CELL), "EXPIRED" if standing.is_expired(as_of) else ""),
        ]
    return [
        TextCell(model_card.name, " · ".join(filter(None, [model_card.id, model_card.owner]))),
        str(model_card.tier or EMPTY_CELL),
        model_card.exposure or EMPTY_CELL,
        *decision_cells,
        build_run_status_cell(run),
    ]


def _list_remark_rows(entry: PortfolioEntry, as_of: date) -> list[list[Cell]]:
    run, standing = entry
    conditions, exceptions = [], list(iter_decision_alerts(run))
    if standing:
        conditions = standing.decision.conditions
        exceptions.insert(0, describe_conflict(standing, run.status, as_of))
        if standing.origin.precedes_baseline:
            exceptions.append("The decision predates the model's current baseline.")
        if standing != run.standing_decision:
            exceptions.append("The decision is recorded in another run, and the model's latest report lacks it.")
    texts_by_type = {"Condition": conditions, "Exception": exceptions}
    return [
        [run.spec.model.name, remark_type, " ".join(text.split())]
        for remark_type, texts in texts_by_type.items()
        for text in filter(None, texts)
    ]


def _build_status_section(entries: Sequence[PortfolioEntry], as_of: date, omitted_run_count: int) -> Section:
    header = ["Model", "Status", "Before", "Recommendation", "Open findings", "Last run", "Next review"]
    elements: list[DocumentElement] = [
        Table("Computed status and reviews", header, [_build_status_row(entry, as_of) for entry in entries]),
        _build_topic_table([entry.run for entry in entries]),
    ]
    if omitted_run_count:
        elements.append(Paragraph(f"{format_count(omitted_run_count, 'earlier run')} of these models left out."))
    return Section("status", "Status by model", blocks=elements)


def _build_status_row(entry: PortfolioEntry, as_of: date) -> list[Cell]:
    run, standing = entry
    decision_label = format_decision_label(standing, as_of) if standing and standing.forbids_use(as_of) else ""
    open_findings = _list_open_findings(run, as_of)
    overdue_count = sum(item.is_overdue for item in open_findings)
    review_date = compute_next_review_date(run)
    return [
        TextCell(run.spec.model.name, decision_label.upper()),
        build_run_status_cell(run),
        StatusCell(run.previous.status) if run.previous else EMPTY_CELL,
        format_action_label_on(run, standing, as_of),
        TextCell(str(len(open_findings)), f"{overdue_count} overdue" if overdue_count else ""),
        TextCell(run.as_of.isoformat(), f"{_SIGN_OFF_LABELS[run.sign_off_state]}, {run.run_id[:_SHORT_RUN_ID_LENGTH]}"),
        TextCell(review_date.isoformat(), "DUE" if review_date <= as_of else ""),
    ]


def _build_topic_table(runs: Sequence[Run]) -> Table:
    topics = list_reported_topics(*runs)
    rows: list[list[Cell]] = [
        [
            run.spec.model.name,
            *(StatusCell(run.get_topic_status(topic)) if run.list_checks(topic) else EMPTY_CELL for topic in topics),
        ]
        for run in runs
    ]
    note = "Each model's statuses are those of its own policy. A review does not test the specification again."
    return Table("Lights by area", ["Model", *map(str.capitalize, topics)], rows, note)


def _build_trends_section(runs: Sequence[Run]) -> Section:
    lead = "Each model is shown against its own limits, with 95% intervals."
    return Section("trends", "Trends", lead, blocks=list(_iter_trend_charts(runs)))


def _iter_trend_charts(runs: Sequence[Run]) -> Iterator[Chart]:
    for run in runs:
        entries = [entry for entry in run.history if entry.role == "oot"][-_MAX_CHARTED_COHORTS:]
        if len(entries) < 2:
            continue
        x_axis = Axis(date_unit=get_date_unit(entries))
        ordinals = [get_entry_ordinal(entry) for entry in entries]
        panels = []
        for metric in (GINI_TREND, OBSERVED_EXPECTED_TREND, PSI_TREND):
            estimates = [metric.get_estimate(entry.figures) for entry in entries]
            values = [estimate.value for estimate in estimates]
            if defined_values := [value for value in values if not math.isnan(value)]:
                intervals = [estimate.interval for estimate in estimates]
                series = Series(ordinals, values, "both", intervals=intervals)
                title = f"{metric.title}: {format_number(defined_values[-1], metric.number_format)}"
                panels.append(Panel(title, x_axis, Axis(), [series], metric.list_thresholds(run.policy)))
        yield Chart(run.spec.model.name, panels, across=3, height=100)


def _build_finding_row(open_finding: _OpenFinding, as_of: date) -> list[Cell]:
    model_name, item, due, is_overdue = open_finding
    worst_finding = max(item.findings, key=lambda finding: STATUS_SEVERITY[finding.status] if finding.status else -1)
    raised = min(finding.raised for finding in item.findings)
    return [
        model_name,
        TextCell(item.title, format_list(item.ids, _MAX_LISTED_FINDING_IDS)),
        item.severity.capitalize(),
        build_finding_status_cell(worst_finding) or EMPTY_CELL,
        NumberCell(max((as_of - raised).days, 0), "count"),
        format_list(finding.owner for finding in item.findings if finding.owner) or EMPTY_CELL,
        TextCell(str(due or EMPTY_CELL), "OVERDUE" if is_overdue else ""),
    ]


def _build_findings_section(open_findings: Sequence[_OpenFinding], as_of: date) -> Section:
    rows = [_build_finding_row(open_finding, as_of) for open_finding in open_findings]
    header = ["Model", "Finding", "Severity", "Now", "Days open", "Owner", "Due"]
    overdue_count = sum(item.is_overdue for item in open_findings)
    lead = f"{format_count(len(open_findings), 'finding')} open, {overdue_count or 'none'} overdue."
    table = Table("Open findings by cause, overdue and severe first", header, rows)
    return Section("findings", "Open findings", lead, blocks=[table])
