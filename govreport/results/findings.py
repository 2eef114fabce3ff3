"""Findings: raised by breaches, and carried forward until a person closes them."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from itertools import chain, count

from govreport.base_record import Status
from govreport.checks.definition import CheckCatalog, CheckMetadata
from govreport.checks.overall_status import STATUS_SEVERITY, get_effective_status, get_worst_status
from govreport.checks.sample_names import describe_sample
from govreport.checks.status import CheckResult
from govreport.checks.validity import find_validity_breaches
from govreport.config.notes import Severity
from govreport.formatting import format_list
from govreport.results.finding_record import Finding
from govreport.results.finding_wording import prefix_sentence

SEVERITIES: list[Severity] = ["high", "medium", "low"]
_SEVERITY_BY_STATUS: dict[Status, Severity] = {"red": "high", "amber": "medium"}


def update_findings(
    previous_findings: Sequence[Finding],
    checks: Iterable[CheckResult],
    catalog: CheckCatalog,
    as_of: date,
    partial_samples: Collection[str] = (),
) -> list[Finding]:
    """Update `previous_findings` from `checks`, and add a finding for each new breach that has no open one.

    No closure is proposed during a validity breach, or from a check on one of `partial_samples`.
    """
    checks_by_key: dict[str, list[CheckResult]] = {}
    for check in checks:
        checks_by_key.setdefault(get_finding_key(check, catalog[check.id]), []).append(check)

    findings = []
    for finding in previous_findings:
        if finding.state == "closed":
            findings.append(finding.replace_fields(closed_earlier=True))
        else:
            new_checks = [check for check in checks_by_key.get(finding.key, []) if finding.check and not check.carried]
            findings.append(_apply_checks(finding, new_checks, catalog))

    open_keys = {finding.key for finding in previous_findings if finding.state == "open" and finding.check}
    for key, key_checks in checks_by_key.items():
        if key in open_keys or not any(
            check.is_breach and not (check.carried or check.is_on_watch) for check in key_checks
        ):
            continue
        closed_findings = [finding for finding in previous_findings if finding.key == key]
        finding = Finding(
            id=_create_finding_id(key, {finding.id for finding in findings}),
            check=key_checks[0].id,
            key=key,
            is_segment=key_checks[0].is_segment,
            title="",
            severity="low",
            evidence="",
            raised=as_of,
            follows=max(closed_findings, key=lambda closed: closed.raised).id if closed_findings else None,
        )
        findings.append(_apply_checks(finding, key_checks, catalog))
    all_checks = list(chain.from_iterable(checks_by_key.values()))
    if find_validity_breaches(all_checks, catalog):
        return _withhold_closures(findings, all_checks, catalog)
    return _withhold_closures(findings, [check for check in all_checks if check.sample in partial_samples], catalog)


def _withhold_closures(
    findings: Iterable[Finding], checks: Iterable[CheckResult], catalog: CheckCatalog
) -> list[Finding]:
    """Return `findings`, without the closure proposals that rest on any of `checks`."""
    keys = {get_finding_key(check, catalog[check.id]) for check in checks}
    return [
        finding.replace_fields(status="not_assessed") if finding.closure_proposed and finding.key in keys else finding
        for finding in findings
    ]


def reraise_finding(finding: Finding, used_ids: Collection[str], as_of: date) -> Finding:
    """Return a new finding for a breach that recurred after `finding` was closed."""
    return finding.replace_fields(
        id=_create_finding_id(finding.key, used_ids), raised=as_of, follows=finding.id, edit=None
    )


def list_finding_breaches(finding: Finding, checks: Iterable[CheckResult], catalog: CheckCatalog) -> list[CheckResult]:
    return [
        check
        for check in checks
        if check.id == finding.check and check.is_breach and get_finding_key(check, catalog[check.id]) == finding.key
    ]


def select_worst_breach(breaches: Sequence[CheckResult], metadata: CheckMetadata) -> CheckResult:
    def get_priority(check: CheckResult) -> tuple[float, ...]:
        magnitude = abs(check.value) if metadata.merges_findings else 0
        return STATUS_SEVERITY[check.computed_status], not check.within_noise, magnitude

    return max(reversed(breaches), key=get_priority)  # ties go to the last, which is the most recent sample


def get_finding_key(check: CheckResult, metadata: CheckMetadata) -> str:
    if check.is_segment:
        return f"{check.id} by segment"
    return check.id if check.subject is None or metadata.merges_findings else f"{check.id} {check.subject}"


def _create_finding_id(key: str, used_ids: Collection[str]) -> str:
    """Derive the id from `key`, so that a rerun gives the ids that the notes refer to."""
    stem = "F-" + re.sub(r"[\W_]+", "-", key).strip("-")[:60]
    if stem not in used_ids:
        return stem
    return next(f"{stem}-{number}" for number in count(2) if f"{stem}-{number}" not in used_ids)


def _apply_checks(finding: Finding, checks: Sequence[CheckResult], catalog: CheckCatalog) -> Finding:
    """Return `finding` with the status of `checks` and, if any is a breach, its evidence. The severity never falls."""
    breaches = [check for check in checks if check.is_breach]
    if not breaches:
        return finding.replace_fields(
            status=get_worst_status(check.computed_status for check in checks) if checks else None
        )
    metadata = catalog[breaches[0].id]
    worst = select_worst_breach(breaches, metadata)
    location = describe_sample(worst.sample or "", is_review=True)
    if len({check.subject for check in breaches}) > 1 and worst.subject:
        location += f" ({worst.subject})"
    evidence = prefix_sentence(f"on {location}", worst.reason)
    if other_samples := format_list(
        describe_sample(check.sample, is_review=True)
        for check in breaches
        if check.sample and check.sample != worst.sample
    ):
        evidence += f" Also breached on {other_samples}."
    severity = _SEVERITY_BY_STATUS.get(get_effective_status(worst, ignore_override=True), "low")
    return finding.replace_fields(
        status=worst.computed_status,
        subjects=list(dict.fromkeys(check.subject for check in (worst, *breaches) if check.subject)),
        computed_severity=min(finding.computed_severity or finding.severity, severity, key=SEVERITIES.index),
        evidence=evidence,
    )
