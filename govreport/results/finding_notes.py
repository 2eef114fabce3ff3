"""Applying what people wrote about findings."""

from govreport.config.notes import FindingNote
from govreport.errors import InputError, suggest_closest_name
from govreport.formatting import format_list
from govreport.results.finding_causes import assign_cause
from govreport.results.finding_edits import resolve_edit
from govreport.results.finding_record import Finding
from govreport.results.finding_wording import get_finding_wording
from govreport.results.findings import SEVERITIES, reraise_finding
from govreport.results.run import Run


def apply_finding_notes(run: Run, source_name: str) -> list[Finding]:
    # A finding that follows a closure in this run's notes is derived again, since the closure may have been withdrawn.
    all_findings = [*run.findings, *run.waived_findings]
    closable_ids = {finding.id for finding in all_findings if not finding.closed_earlier}
    findings = {finding.id: finding for finding in all_findings if finding.follows not in closable_ids}
    for finding in list(findings.values()):
        closure = None if finding.closed_earlier else run.notes.findings.get(finding.id, FindingNote()).closed
        if closure and finding.status in ("amber", "red") and max(closure.on, finding.raised) < run.as_of:
            recurrence = reraise_finding(finding, findings, run.as_of)
            findings[recurrence.id] = recurrence

    for finding_id, note in run.notes.findings.items():
        if finding_id in findings:
            if findings[finding_id].check and note.evidence:
                cause = f"the finding {finding_id!r} comes from a check, which gives its `evidence`"
                remedy = "Write a `response`, or give a finding of your own another id."
                raise InputError(source_name, cause, remedy, code="computed_finding_edited")
        elif note.title:
            findings[finding_id] = Finding(
                id=finding_id, check=None, key=finding_id, title="", severity="medium", evidence="", raised=run.as_of
            )
        elif any(value for _, value in note):
            suggestion = suggest_closest_name(finding_id, findings) if findings else ""
            remedy = f"{suggestion} For a finding of your own, add a `title`.".strip()
            raise InputError(source_name, f"there is no finding {finding_id!r}", remedy, code="unknown_finding")

    updated = [_apply_finding_note(finding, run) for finding in findings.values()]
    return sorted(updated, key=lambda finding: (finding.state != "open", SEVERITIES.index(finding.severity)))


def _apply_finding_note(finding: Finding, run: Run) -> Finding:
    if finding.closed_earlier:  # a later breach has its own finding
        return finding
    note = run.notes.findings.get(finding.id, FindingNote())
    if finding.check is None:
        finding = finding.replace_fields(
            title=note.title or finding.title,
            evidence=note.evidence or finding.evidence,
            severity=note.severity or finding.severity,
        )
    else:
        finding = _apply_edit(assign_cause(finding, run), note, run)
    wording = get_finding_wording(finding)
    return finding.replace_fields(
        impact=note.impact or wording.impact,
        action=note.action or wording.action,
        owner=note.owner,
        due=note.due,
        response=note.response,
        closed=note.closed,
        state="closed" if note.closed else "open",
        age_days=(run.as_of - finding.raised).days,
        overdue=not note.closed and note.due is not None and note.due < run.as_of,
    )


def _apply_edit(finding: Finding, note: FindingNote, run: Run) -> Finding:
    """Set the `title` and `severity` of a computed finding. A lapsed edit can still raise the severity."""
    if not (finding.computed_title or note.title or note.severity):  # a format 1 run keeps its digest
        return finding
    computed_title = finding.computed_title or finding.title
    computed_severity = finding.computed_severity or finding.severity
    title = f"{computed_title}: {format_list(finding.subjects, 4)}" if finding.subjects else computed_title
    severity = note.severity or computed_severity
    edit = resolve_edit(finding, note, run)
    if edit and edit.is_lapsed:
        severity = min(severity, computed_severity, key=SEVERITIES.index)
    else:
        title = note.title or title
    return finding.replace_fields(
        title=title, severity=severity, computed_title=computed_title, computed_severity=computed_severity, edit=edit
    )
