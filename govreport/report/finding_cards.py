"""The card of one open item of the findings."""

import re
from collections.abc import Callable, Iterator, Sequence

from govreport.base_record import Status
from govreport.config.notes import FindingNote, Severity
from govreport.formatting import format_count, format_date, format_list
from govreport.report.context import ReportContext
from govreport.report.document import FindingCard
from govreport.report.finding_evidence import describe_item_evidence
from govreport.report.finding_items import CAUSE_LABELS, FindingItem, format_computed_title
from govreport.results.finding_record import Finding, FindingEdit

_TONE_BY_SEVERITY: dict[Severity, Status] = {"high": "red", "medium": "amber", "low": "not_assessed"}
_MARKDOWN_SYNTAX = re.compile(r"[\\`*]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")


def build_finding_card(context: ReportContext, item: FindingItem, section_name: str) -> FindingCard:
    """`section_name` names the section that has the item's figures, and may be empty."""
    findings, lead = item.findings, item.findings[0]
    first_raised = min(findings, key=lambda finding: finding.raised)
    age_text = format_count(first_raised.age_days, "day") if first_raised.age_days else "new"
    facts = {
        "Cause": CAUSE_LABELS[item.cause] if item.cause else "",
        "Id" if len(findings) == 1 else "Ids": ", ".join(map(_format_id, findings)),
        "Raised": f"{format_date(first_raised.raised)} ({age_text})",
        "Owner": "; ".join(_list_values(findings, lambda finding: finding.owner or "")) or "not assigned",
        "Due": "; ".join(_list_values(findings, _format_due_date)) or "not set",
        "Section": section_name,
    }

    def get_note(finding: Finding) -> FindingNote:
        return context.run.notes.findings.get(finding.id, FindingNote())

    def join_markdown(get_text: Callable[[Finding], str]) -> str:
        return "\n\n".join(_list_values(findings, get_text))

    passages = {
        "Evidence": _escape_markdown(describe_item_evidence(context, item)) if lead.check else lead.evidence,
        "Why it matters": join_markdown(lambda finding: get_note(finding).impact) or lead.impact,
        "Recommended action": join_markdown(lambda finding: get_note(finding).action) or lead.action,
        "Validator's assessment": "\n\n".join(
            " ".join(_iter_edit_sentences(context, item, finding, finding.edit)) for finding in findings if finding.edit
        ),
        "Response": join_markdown(lambda finding: finding.response),
    }
    return FindingCard(
        item.title,
        item.severity.capitalize(),
        _TONE_BY_SEVERITY[item.severity],
        [(label, value) for label, value in facts.items() if value],
        [(label, text) for label, text in passages.items() if text],
    )


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))


def _format_id(finding: Finding) -> str:
    return f"{finding.id} (after {finding.follows})" if finding.follows else finding.id


def _format_due_date(finding: Finding) -> str:
    return f"{format_date(finding.due)}{', OVERDUE' if finding.overdue else ''}" if finding.due else ""


def _list_values(findings: Sequence[Finding], get_value: Callable[[Finding], str]) -> list[str]:
    """Return the distinct non-empty values. If there are several, each is followed by the ids that have it."""
    ids_by_value: dict[str, list[str]] = {}
    for finding in findings:
        if value := get_value(finding):
            ids_by_value.setdefault(value, []).append(finding.id)
    if len(ids_by_value) == 1:
        return list(ids_by_value)
    return [f"{value.strip()} ({', '.join(ids)})" for value, ids in ids_by_value.items()]


def _iter_edit_sentences(
    context: ReportContext, item: FindingItem, finding: Finding, edit: FindingEdit
) -> Iterator[str]:
    """Yield Markdown that sets a person's title and severity beside the computed ones."""
    finding_id = _escape_markdown(finding.id)
    if edit.is_lapsed:
        changes = [f"titled “{_escape_markdown(edit.title)}”"] if edit.title else []
        changes += [f"rated {edit.severity}"] if edit.severity else []
        yield (
            f"{finding_id} was {' and '.join(changes)} on the results of {format_date(edit.as_of)}. The breach has "
            "since worsened or changed, so that assessment has lapsed and must be renewed."
        )
    elif edit.title == item.title:
        yield f"The computed title of {finding_id} is “{_escape_markdown(format_computed_title(context, [finding]))}”."
    elif edit.title:
        yield f"{finding_id} is titled “{_escape_markdown(edit.title)}”."
    if finding.severity == finding.computed_severity:
        if edit.severity and not edit.is_lapsed:
            yield f"The computed severity of {finding_id} is confirmed. {edit.reason}".strip()
        return
    yield f"{finding_id} is rated {finding.severity}; its computed severity is {finding.computed_severity}."
    if finding.severity != item.severity:
        ids = format_list(other.id for other in item.findings if other.severity == item.severity)
        yield f"The item remains {item.severity} because of {_escape_markdown(ids)}."
    if edit.reason:
        yield f"Reason: {edit.reason}"
    else:
        yield "No separate reason was given; see the response." if finding.response else "No reason was given."
