"""The findings of a run, grouped by cause into the items that a reader sees."""

from collections.abc import Sequence
from dataclasses import dataclass

from govreport.checks.recommendation import Cause
from govreport.config.notes import Severity
from govreport.formatting import format_list
from govreport.report.context import ReportContext
from govreport.results.finding_record import Finding
from govreport.results.finding_wording import CAUSE_WORDING, CHECK_WORDING, get_check_wording, is_standalone
from govreport.results.findings import SEVERITIES
from govreport.results.run import Run

CAUSE_LABELS: dict[Cause, str] = {cause: wording.label for cause, wording in CAUSE_WORDING.items()}
_MAX_TITLE_SUBJECTS = 3
_UNGROUPED_CHECK_IDS = ("information_value", "replication", "grade_concentration")  # they explain no other breach


@dataclass(frozen=True)
class FindingItem:
    title: str
    severity: Severity  # the highest of its findings
    cause: Cause | None  # None for a person's own finding, and in a format 1 run
    findings: Sequence[Finding]  # the one that leads comes first

    @property
    def ids(self) -> list[str]:
        return [finding.id for finding in self.findings]

    @property
    def is_open(self) -> bool:
        return self.findings[0].state == "open"


def list_finding_items(run: Run) -> list[FindingItem]:
    """Return the open items, most severe first, then the closed ones. A finding with no cause is an item by itself."""
    groups: dict[tuple[str, bool, str], list[Finding]] = {}
    for finding in run.findings:
        groups.setdefault((finding.state, finding.closed_earlier, _get_group_key(finding, run)), []).append(finding)
    context = ReportContext(run)
    return sorted(
        (_build_item(context, findings) for findings in groups.values()),
        key=lambda item: (
            not item.is_open,
            SEVERITIES.index(item.severity),
            item.cause != run.recommendation.cause,
            all(finding.closure_proposed for finding in item.findings),
            not is_standalone(item.findings[0]),
        ),
    )


def _get_group_key(finding: Finding, run: Run) -> str:
    """The cause `misspecification` covers unrelated faults, so its findings are grouped only within a topic."""
    if finding.cause is None or is_standalone(finding):
        return f"id {finding.id}"
    metadata = run.check_metadata.get(finding.check or "")
    if finding.cause != "misspecification" or metadata is None:
        return finding.cause
    return f"check {metadata.id}" if metadata.id in _UNGROUPED_CHECK_IDS else f"topic {metadata.topic}"


def _build_item(context: ReportContext, findings: Sequence[Finding]) -> FindingItem:
    run, check_ids = context.run, list(CHECK_WORDING)
    findings = sorted(
        findings,
        key=lambda finding: (
            not _is_direct_evidence(finding, run),
            finding.closure_proposed,
            SEVERITIES.index(finding.computed_severity or finding.severity),
            finding.is_segment,
            check_ids.index(finding.check) if finding.check in check_ids else len(check_ids),
        ),
    )
    severity = min((finding.severity for finding in findings), key=SEVERITIES.index)
    return FindingItem(_select_title(context, findings, severity), severity, findings[0].cause, findings)


def _is_direct_evidence(finding: Finding, run: Run) -> bool:
    """Return whether the finding's check tests for its cause, and is not merely explained by it.

    Any breach is direct evidence of a misspecification, which has no test of its own.
    """
    metadata = run.check_metadata.get(finding.check or "")
    return metadata is None or finding.cause in ("misspecification", get_check_wording(metadata).cause)


def _select_title(context: ReportContext, findings: Sequence[Finding], severity: Severity) -> str:
    """A person's title for one finding names the item, unless another of its findings is more severe."""
    for finding in findings:
        highest_rank = min(map(SEVERITIES.index, (finding.severity, finding.computed_severity or finding.severity)))
        if finding.edit and finding.edit.title == finding.title and highest_rank <= SEVERITIES.index(severity):
            return finding.title
    lead = findings[0]
    if lead.cause is None:
        return lead.title
    if not _is_direct_evidence(lead, context.run):
        return CAUSE_WORDING[lead.cause].title
    similar = [finding for finding in findings if (finding.check, finding.is_segment) == (lead.check, lead.is_segment)]
    return format_computed_title(context, similar)


def format_computed_title(context: ReportContext, findings: Sequence[Finding]) -> str:
    """Return the title that `findings` of one check share, with the labels of their subjects."""
    lead = findings[0]
    labels = {
        check.subject: context.format_subject(check)
        for check in context.run.checks
        if check.id == lead.check and check.subject
    }
    subjects = [subject for finding in findings for subject in finding.subjects]
    text = format_list((labels.get(name) or context.get_column_label(name) for name in subjects), _MAX_TITLE_SUBJECTS)
    title = lead.computed_title.replace("event rate", context.event.rate) or lead.title
    return f"{title}: {text}" if text else title
