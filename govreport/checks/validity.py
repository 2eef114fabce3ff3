"""The effect of a breached validity check on the checks that depend on it."""

from collections.abc import Iterable, Sequence

from govreport.checks.definition import CheckCatalog, CheckMetadata
from govreport.checks.status import CheckResult

EXTRACT_NAME = "the extract"  # the `sample` of a check on the rows that a dated review assigns to no cohort


def is_validity_breach(check: CheckResult, metadata: CheckMetadata) -> bool:
    """Return whether `check` is a validity check that is amber or red after any override, and is not waived."""
    return metadata.invalidates is not None and check.status in ("amber", "red") and not check.waiver


def find_validity_breaches(checks: Iterable[CheckResult], catalog: CheckCatalog) -> list[CheckResult]:
    return [check for check in checks if is_validity_breach(check, catalog[check.id])]


def assign_breaches_to_cohorts(breaches: Iterable[CheckResult], cohort_names: Sequence[str]) -> list[CheckResult]:
    """Return `breaches`, with each one on this run's extract repeated for its `cohort_names`."""
    results = []
    for breach in breaches:
        if breach.sample != EXTRACT_NAME:
            results.append(breach)
        elif not breach.carried:
            results += [breach.replace_fields(sample=name) for name in cohort_names]
    return results


def find_invalidating_check(
    check: CheckResult, breaches: Iterable[CheckResult], catalog: CheckCatalog
) -> CheckResult | None:
    """Return the first of the validity `breaches` on which `check` depends. A data check depends on none."""
    metadata = catalog[check.id]
    if metadata.topic == "data":
        return None
    for breach in breaches:
        extent = catalog[breach.id].invalidates
        # A breach on an extract applies to the checks of that extract, which are carried together with it.
        is_same_sample = (
            breach.carried == check.carried if breach.sample == EXTRACT_NAME else breach.sample == check.sample
        )
        if extent == "run" or (is_same_sample and (extent == "sample" or metadata.scope == "outcome")):
            return breach
    return None


def invalidate_checks(
    checks: Iterable[CheckResult], breaches: Sequence[CheckResult], catalog: CheckCatalog
) -> list[CheckResult]:
    """Return `checks`, with each green one that depends on one of `breaches` not assessed. Breaches stay."""
    results = []
    for check in checks:
        breach = find_invalidating_check(check, breaches, catalog)
        results.append(invalidate_check(check, catalog[breach.id]) if breach else check)
    return results


def invalidate_check(check: CheckResult, validity_metadata: CheckMetadata) -> CheckResult:
    if check.computed_status != "green":
        return check
    reason = f"The data cannot support a pass ({validity_metadata.title.lower()})."
    return check.replace_fields(
        status="not_assessed",
        computed_status="not_assessed",
        status_reason=reason,
        reason=f"{reason} {check.detail}".strip(),
        invalidated_by=validity_metadata.id,
    )
