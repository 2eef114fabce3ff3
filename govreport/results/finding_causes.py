"""The cause of each computed finding, consistent with the run's diagnosis, and the title that follows from it."""

from collections.abc import Sequence

from govreport.checks.builtin.calibration import CALIBRATION_SLOPE, OBSERVED_EXPECTED
from govreport.checks.builtin.discrimination import AUC
from govreport.checks.builtin.stability import PSI
from govreport.checks.recommendation import Cause
from govreport.checks.status import CheckResult
from govreport.checks.validity import find_invalidating_check, find_validity_breaches
from govreport.results.diagnosis_signals import RANKING_TOPICS, Signals, is_fall
from govreport.results.finding_record import Finding
from govreport.results.finding_wording import CAUSE_WORDING, STANDALONE_WORDING, get_check_wording
from govreport.results.findings import list_finding_breaches, select_worst_breach
from govreport.results.run import Run

_FRACTION_NAMES = {1 / 10: "a tenth", 1 / 5: "a fifth", 1 / 4: "a quarter", 1 / 3: "a third"}
_FRACTION_TOLERANCE = 0.015
_MIN_RATIO_AS_MULTIPLE = 1.95


def assign_cause(finding: Finding, run: Run) -> Finding:
    """Return `finding` with its `cause` and `computed_title`. Without a breach in `run`, it keeps those that it has."""
    metadata = run.check_metadata.get(finding.check or "")
    if metadata is None or run.status_rules_version == 1:
        return finding
    wording = get_check_wording(metadata)
    cause, title = wording
    if breaches := list_finding_breaches(finding, run.checks, run.check_metadata):
        breach = select_worst_breach(breaches, metadata)
        cause = _find_defect_cause(finding, breach, run) or _find_model_cause(breach, run) or cause
        title = _format_breach_title(breach, cause) or title
    elif finding.cause:
        return finding
    return finding.replace_fields(cause=cause, computed_title=title)


def _find_defect_cause(finding: Finding, breach: CheckResult, run: Run) -> Cause | None:
    """Return the cause of the data defect that explains `breach`. No defect explains a finding that predates it."""
    catalog = run.check_metadata
    defects = [
        check
        for check in find_validity_breaches(run.checks, catalog)
        if catalog[check.id].invalidates != "run"  # stale data changes no statistic
    ]
    if catalog[breach.id].invalidates:
        return None
    defect = find_invalidating_check(breach, defects, catalog)
    if breach.subject:
        defect = next((check for check in defects if check.subject == breach.subject), defect)
    if defect is None and get_check_wording(catalog[breach.id]).cause == "population_shift":
        defect = _find_input_defect(breach, Signals(run).find_checks("red", "data"), run)
    if defect is None:
        return None
    cause = get_check_wording(catalog[defect.id]).cause
    return cause if finding.raised == run.as_of or finding.cause == cause else None


def _find_input_defect(shift: CheckResult, red_data_checks: Sequence[CheckResult], run: Run) -> CheckResult | None:
    """Return a defect in one input that explains the `shift` of that input or of the score."""
    for check in red_data_checks:
        is_defect = get_check_wording(run.check_metadata[check.id]).cause == "data_quality"
        is_related = check.sample == shift.sample and (check.subject == shift.subject or shift.id == PSI.id)
        if is_defect and check.subject and is_related:
            return check
    return None


def _find_model_cause(breach: CheckResult, run: Run) -> Cause | None:
    """Return the cause of `breach` where the diagnosis or another breach explains it."""
    if breach.id in STANDALONE_WORDING:
        return None
    topic, recommendation = run.check_metadata[breach.id].topic, run.recommendation
    if recommendation.check_index is not None and recommendation.cause != "none":
        lead = run.checks[recommendation.check_index]
        is_calibration_explained = (
            (run.check_metadata[lead.id].topic == "calibration" and lead.id not in STANDALONE_WORDING)
            or (recommendation.cause == "population_shift" and lead.sample == breach.sample)
            or (recommendation.cause == "overfit" and breach.id != OBSERVED_EXPECTED.id)
            or (recommendation.cause == "ranking_loss" and breach.id == CALIBRATION_SLOPE.id and breach.value < 1)
        )
        if (
            (lead.id, lead.is_segment) == (breach.id, breach.is_segment)
            and not (topic == "data" and lead.subject != breach.subject)
        ) or (
            (topic == "calibration" and is_calibration_explained)
            or (topic in RANKING_TOPICS and run.check_metadata[lead.id].topic in RANKING_TOPICS)
        ):
            return recommendation.cause
    if is_fall(breach) and breach.value > 0 and Signals(run).get_role(breach) == "val":
        return "overfit"
    if topic == "calibration":
        is_level_breached = any(
            check.id == OBSERVED_EXPECTED.id and check.is_breach and not (check.is_segment or check.is_on_watch)
            for check in run.checks
            if check.sample == breach.sample
        )
        if is_level_breached:
            return "level_shift"
        if breach.is_segment:
            return "misspecification"
    return None


def _format_breach_title(breach: CheckResult, cause: Cause) -> str:
    """Return a title that states the direction or size of `breach`, or "" if its check's title does."""
    if breach.id == OBSERVED_EXPECTED.id and not breach.is_segment:
        return f"The event rate runs {_describe_ratio(breach.value)} prediction"
    if breach.id == CALIBRATION_SLOPE.id:
        return f"Predictions are spread too {'widely' if breach.value < 1 else 'narrowly'}"
    if breach.id == AUC.id and breach.interval[1] < 0.5:
        return "The score ranks in reverse"
    if is_fall(breach) and breach.value < 0:
        return "Ranking is markedly stronger than in development"
    return CAUSE_WORDING[cause].title if is_fall(breach) and cause == "overfit" else ""


def _describe_ratio(ratio: float) -> str:
    """Return words such as "a third above" or "at 2.1 times" for observed / expected."""
    if ratio >= _MIN_RATIO_AS_MULTIPLE:
        return f"at {ratio:,.1f} times"
    gap = abs(ratio - 1)
    names = (name for fraction, name in _FRACTION_NAMES.items() if abs(gap - fraction) <= _FRACTION_TOLERANCE)
    return f"{next(names, f'{gap:.0%}')} {'above' if ratio > 1 else 'below'}"
