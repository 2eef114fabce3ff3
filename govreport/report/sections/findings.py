"""The section of findings, waivers and overrides."""

from collections.abc import Collection, Sequence

from govreport.checks.overall_status import get_worst_status
from govreport.formatting import format_count, format_date, format_list
from govreport.report.context import SECTION_KEY_BY_TOPIC, ReportContext, is_user_check
from govreport.report.document import (
    Cell,
    DocumentElement,
    MarkdownElement,
    Paragraph,
    Section,
    StatusCell,
    Table,
    TextCell,
)
from govreport.report.finding_cards import build_finding_card
from govreport.report.finding_items import FindingItem, list_finding_items
from govreport.report.sections.additional_checks import select_user_check_section
from govreport.report.sections.segments import SEGMENTS_SECTION_KEY
from govreport.results.finding_record import Finding
from govreport.results.findings import SEVERITIES
from govreport.results.waivers import is_covered

_SEVERITY_NOTE = (
    "Breaches that share a cause form one finding. The computed severity is high for a red primary test, medium for "
    "an amber primary or a red supporting test, and otherwise low. It does not fall, and a finding stays open until "
    "a person closes it."
)


def build_findings_section(context: ReportContext, section_keys: Collection[str]) -> Section:
    """`section_keys` identifies the sections to which a finding can refer."""
    open_items = [item for item in list_finding_items(context.run) if item.is_open]
    closed_findings = [finding for finding in context.run.findings if finding.closed and not finding.closed_earlier]
    elements: list[DocumentElement] = [
        *(
            build_finding_card(context, item, _select_section_key(context, item.findings[0], section_keys).capitalize())
            for item in open_items
        ),
        Paragraph(_SEVERITY_NOTE if any(item.cause for item in open_items) else "", "guide"),
        _build_waivers_table(context),
        _build_overrides_table(context),
        _build_closed_findings_table(closed_findings),
        *(
            MarkdownElement(f"Response to {finding.id}", finding.response)
            for finding in closed_findings
            if finding.response
        ),
    ]
    return context.build_section("findings", "Findings", _describe_open_items(open_items), None, elements)


def build_finding_status_cell(finding: Finding) -> StatusCell | None:
    if finding.status is None:
        return None
    return StatusCell(finding.status, aside="closure proposed" if finding.closure_proposed else "")


def _describe_open_items(items: Sequence[FindingItem]) -> str:
    if not items:
        return "No finding is open."
    severities = [item.severity for item in items]
    counts = format_list(
        f"{severities.count(severity)} {severity}" for severity in SEVERITIES if severity in severities
    )
    severity_text = f", of {severities[0]} severity" if len(set(severities)) == 1 else f": {counts} in severity"
    text = f"{format_count(len(items), 'finding')} {'is' if len(items) == 1 else 'are'} open{severity_text}."
    if proposed_count := sum(all(finding.closure_proposed for finding in item.findings) for item in items):
        text += f" Closure is proposed for {'it' if len(items) == 1 else proposed_count}, as the tests now pass."
    return text


def _select_section_key(context: ReportContext, finding: Finding, section_keys: Collection[str]) -> str:
    """Return the key of the section that displays the finding's check, or "" if there is none."""
    metadata = context.run.check_metadata.get(finding.check or "")
    if metadata is None:
        return ""
    if is_user_check(metadata.id):
        key = select_user_check_section(metadata, section_keys)
    elif finding.is_segment:
        key = SEGMENTS_SECTION_KEY
    else:
        key = metadata.section or SECTION_KEY_BY_TOPIC[metadata.topic]
    return key if key in section_keys and key.isalpha() else ""


def _build_closed_findings_table(findings: Sequence[Finding]) -> Table:
    rows: list[list[Cell]] = [
        [
            TextCell(finding.title, finding.id),
            format_date(finding.raised),
            f"{finding.closed.by}, {format_date(finding.closed.on)}",
            finding.closed.reason,
        ]
        for finding in findings
        if finding.closed
    ]
    return Table("Findings closed since the last run", ["Finding", "Raised", "Closed by", "Reason"], rows)


def _build_overrides_table(context: ReportContext) -> Table:
    rows: list[list[Cell]] = [
        [
            TextCell(context.format_check_title(check), context.get_sample_label(check.sample or "")),
            StatusCell(check.computed_status),
            StatusCell(check.status),
            check.override,
        ]
        for check in context.run.checks
        if check.override
    ]
    return Table("Lights that a person has overridden", ["Check", "Computed", "Shown", "By whom, and why"], rows)


def _build_waivers_table(context: ReportContext) -> Table:
    """One row per waiver, including one that has expired or covers no breach in this run."""
    run = context.run
    rows: list[list[Cell]] = []
    for waiver in run.notes.waivers:
        title = run.check_metadata[waiver.check].title if waiver.check in run.check_metadata else waiver.check
        breaches = [check for check in run.checks if is_covered(check, waiver, run.check_metadata)]
        subjects = format_list((context.format_subject(check) for check in breaches if check.subject), 4)
        rows.append(
            [
                TextCell(title, subjects or context.get_column_label(waiver.subject or "")),
                StatusCell(get_worst_status(check.computed_status for check in breaches)) if breaches else "No breach",
                TextCell(format_date(waiver.until), "expired" if waiver.until < run.as_of else ""),
                waiver.by,
                waiver.reason,
            ]
        )
    return Table("Waivers", ["Check", "Computed", "Until", "Granted by", "Reason"], rows)
