"""A person's title and severity for a computed finding. They hold until the breach is worse than the one they saw."""

import math

from govreport.checks.overall_status import STATUS_SEVERITY
from govreport.checks.status import CheckResult
from govreport.checks.thresholds import get_rule_bounds
from govreport.config.notes import FindingNote
from govreport.results.finding_record import BreachExtent, Finding, FindingEdit
from govreport.results.findings import SEVERITIES, list_finding_breaches, select_worst_breach
from govreport.results.run import Run

_MAX_EXCESS_GROWTH = 1.5  # a red breach is worse once its distance from the amber threshold grows by this factor


def resolve_edit(finding: Finding, note: FindingNote, run: Run) -> FindingEdit | None:
    """Return the edit that `note` makes. A change of `title`, `severity` or `reason` renews it for today's breach."""
    if not (note.title or note.severity):
        return None
    extent, edit = _measure_breach(finding, run), finding.edit
    if edit is None or (edit.title, edit.severity, edit.reason) != (note.title, note.severity, note.reason):
        return FindingEdit(title=note.title, severity=note.severity, reason=note.reason, as_of=run.as_of, breach=extent)
    return edit.replace_fields(is_lapsed=edit.is_lapsed or _is_worse(extent, edit.breach))


def _measure_breach(finding: Finding, run: Run) -> BreachExtent:
    severity = finding.computed_severity or finding.severity
    breaches = list_finding_breaches(finding, run.checks, run.check_metadata)
    if not breaches:
        return BreachExtent(severity=severity)
    worst = select_worst_breach(breaches, run.check_metadata[breaches[0].id])
    return BreachExtent(
        severity=severity,
        status=worst.computed_status,
        subjects=sorted({check.subject for check in breaches if check.subject}),
        excess=_compute_excess(worst, run),
    )


def _compute_excess(breach: CheckResult, run: Run) -> float:
    """Return the signed distance of `breach` from its nearest amber threshold, or its misfit if it has one."""
    if not math.isnan(breach.misfit):
        return breach.misfit
    rule = run.policy.get_rule(breach.id)
    bounds = get_rule_bounds(rule.replace_fields(red=None)) or get_rule_bounds(rule)
    return min((breach.value - bound for bound in bounds), key=abs, default=0)


def _is_worse(current: BreachExtent, edited: BreachExtent) -> bool:
    """A breach on a new subject, or in the opposite direction, also counts as worse."""
    return (
        SEVERITIES.index(current.severity) < SEVERITIES.index(edited.severity)
        or STATUS_SEVERITY[current.status] > STATUS_SEVERITY[edited.status]
        or not set(current.subjects) <= set(edited.subjects)
        or current.excess * edited.excess < 0
        or (current.status == "red" and abs(current.excess) > _MAX_EXCESS_GROWTH * abs(edited.excess))
    )
