"""Waivers: breaches that a person has accepted until a date."""

from collections.abc import Iterable, Sequence
from datetime import date

from govreport.checks.definition import CheckCatalog
from govreport.checks.status import CheckResult
from govreport.config.notes import Waiver
from govreport.errors import InputError, suggest_closest_name
from govreport.formatting import format_date
from govreport.results.finding_record import Finding
from govreport.results.findings import get_finding_key
from govreport.results.run import Run


def apply_waivers(
    checks: Iterable[CheckResult], waivers: Sequence[Waiver], catalog: CheckCatalog, as_of: date, source_name: str
) -> list[CheckResult]:
    """Mark each breach that a waiver covers on `as_of`. What was not tested cannot be waived."""
    for waiver in waivers:
        if waiver.check not in catalog:
            cause, remedy = (
                f"a waiver names the unknown check {waiver.check!r}",
                suggest_closest_name(waiver.check, catalog),
            )
            raise InputError(source_name, cause, remedy, code="unknown_check")
    active_waivers = [waiver for waiver in waivers if waiver.until >= as_of]

    def describe_waiver(check: CheckResult) -> str:
        for waiver in active_waivers:
            if is_covered(check, waiver, catalog):
                return f"{waiver.by}, until {format_date(waiver.until)}: {waiver.reason}"
        return ""

    return [
        check if (text := describe_waiver(check)) == check.waiver else check.replace_fields(waiver=text)
        for check in checks
    ]


def is_covered(check: CheckResult, waiver: Waiver, catalog: CheckCatalog) -> bool:
    """A predictor's validity breach also shows in the score, so its waiver covers the breach that has no subject."""
    is_score_breach = check.subject is None and catalog[check.id].invalidates is not None
    return check.is_breach and waiver.check == check.id and (waiver.subject in (None, check.subject) or is_score_breach)


def list_inherited_waivers(run: Run) -> list[Waiver]:
    """Limit each waiver of a validity check to the predictors that it covered, so that it hides no later defect."""
    waivers = []
    for waiver in run.notes.waivers:
        subjects = [
            check.subject
            for check in run.checks
            if check.subject
            and run.check_metadata[check.id].invalidates
            and is_covered(check, waiver, run.check_metadata)
        ]
        waivers += [waiver.replace_fields(subject=subject) for subject in dict.fromkeys(subjects)] or [waiver]
    return waivers


def split_waived_findings(
    findings: Iterable[Finding], checks: Iterable[CheckResult], catalog: CheckCatalog, as_of: date
) -> tuple[list[Finding], list[Finding]]:
    """Return the findings that stand, and those that this run would have raised but for a waiver."""
    is_waived_by_key: dict[str, bool] = {}
    for check in checks:
        if check.is_breach:
            key = get_finding_key(check, catalog[check.id])
            is_waived_by_key[key] = is_waived_by_key.get(key, True) and bool(check.waiver)
    standing, waived = [], []
    for finding in findings:
        if finding.check and finding.raised == as_of and finding.state == "open" and is_waived_by_key.get(finding.key):
            waived.append(finding)
        else:
            standing.append(finding)
    return standing, waived
