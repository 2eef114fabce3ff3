"""Assigning a status to each measurement, under a policy."""

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import Any, Literal

from govreport.base_record import Status
from govreport.checks.definition import INFINITE_VALUE, CheckCatalog, CheckMetadata, Measurement
from govreport.checks.thresholds import (
    describe_limit_breach,
    get_rule_bounds,
    is_breached,
    is_interval_past_threshold,
    is_p_value_within_noise,
)
from govreport.config.policy import Limit, Policy, Rule
from govreport.formatting import format_near_thresholds, format_number, format_sentence

_MIN_DISPLAYED_P = 0.0001  # a smaller p is displayed as a bound
COUNT_TOLERANCE = 1e-9  # for floating-point error in a weighted count
_MAX_INTERVAL_RATIO = 1e6  # keeps a widened ratio finite


class CheckResult(Measurement):
    status: Status
    computed_status: Status  # before any override
    role: Literal["primary", "supporting", "info"]
    reason: str  # `status_reason`, then `detail`; for a failed flag, `detail` alone
    status_reason: str
    within_noise: bool = False
    is_on_watch: bool = False  # within noise, short of the red limit, and not yet seen on other data
    invalidated_by: str = ""  # the id of the breached validity check that keeps this one from being green
    streak: int = 0  # consecutive reviews that found it past a limit
    is_escalated: bool = False
    override: str = ""
    waiver: str = ""  # who accepted the breach, until when and why

    @property
    def is_breach(self) -> bool:
        return self.computed_status in ("amber", "red")

    def to_measurement(self) -> Measurement:
        return Measurement(**_get_measurement_fields(self))


def _get_measurement_fields(measurement: Measurement) -> dict[str, Any]:
    return {name: getattr(measurement, name) for name in Measurement.model_fields}


def format_check_value(measurement: Measurement, metadata: CheckMetadata, policy: Policy) -> str:
    if measurement.value == INFINITE_VALUE:
        return "unbounded"
    bounds = get_rule_bounds(policy.get_rule(metadata.id))
    return format_near_thresholds(measurement.value, metadata.number_format, bounds)


def has_too_few_events(measurement: Measurement, policy: Policy) -> bool:
    return measurement.effective_minority_count < policy.min_events - COUNT_TOLERANCE


def _describe_too_few_events(policy: Policy) -> str:
    return f"there are fewer than {policy.min_events} events or non-events"


def is_within_noise(rule: Rule, measurement: Measurement, metadata: CheckMetadata) -> bool:
    """Return whether sampling noise alone could explain a breach of `rule`."""
    is_proven = is_interval_past_threshold(rule, measurement, metadata)
    return not is_proven or is_p_value_within_noise(rule, measurement, metadata)


def describe_noise(measurement: Measurement, metadata: CheckMetadata) -> str:
    """Return a clause on why a breach for which `is_within_noise` holds is unconfirmed."""
    if metadata.number_format == "p":
        return "chance could explain that, among the many tests of a run"
    if all(map(math.isnan, measurement.interval)):
        return "there is no interval to confirm it"
    if not all(map(math.isfinite, measurement.interval)):
        return "its interval reaches the passing side"
    low, high = (format_number(bound, metadata.number_format) for bound in measurement.interval)
    return f"its interval ({low} to {high}) reaches the passing side"


def assign_status(measurement: Measurement, metadata: CheckMetadata, policy: Policy) -> CheckResult:
    rule = policy.get_rule(metadata.id)
    if metadata.number_format == "p" and "p_below" in metadata.conditions and math.isnan(measurement.p_value):
        # A format 1 measurement has no adjusted p, and must not turn green for that reason when it is regraded.
        measurement = measurement.replace_fields(p_value=measurement.value)
    status, explanation = _compute_status(measurement, metadata, policy)
    within_noise = status == "amber" and is_within_noise(rule, measurement, metadata)
    if within_noise and policy.red_needs_evidence and has_too_few_events(measurement, policy):
        status, explanation, within_noise = "not_assessed", _describe_too_few_events(policy), False
    if within_noise:
        explanation += f", but {describe_noise(measurement, metadata)}"
    status_reason = format_sentence(explanation)
    reason = status_reason
    if measurement.detail and not math.isnan(measurement.value):
        is_failed_flag = metadata.number_format == "flag" and status in ("amber", "red")
        reason = measurement.detail if is_failed_flag else f"{status_reason} {measurement.detail}"

    role = rule.role
    if measurement.not_applicable_reason:
        role = "info"
    elif measurement.is_segment and role == "primary":
        role = "supporting"
    return CheckResult(
        status=status,
        computed_status=status,
        role=role,
        reason=reason,
        status_reason=status_reason,
        within_noise=within_noise,
        is_on_watch=within_noise
        and policy.red_needs_evidence
        and not metadata.invalidates
        and not is_breached(rule.red, measurement),
        **_get_measurement_fields(measurement),
    )


def _compute_status(measurement: Measurement, metadata: CheckMetadata, policy: Policy) -> tuple[Status, str]:
    """Return the status and its explanation. rendering/xlsx/status_formulas.py states the same rules as formulas."""
    rule = policy.get_rule(metadata.id)
    if math.isnan(measurement.value):
        if measurement.not_applicable_reason:
            return metadata.inapplicable_status, measurement.not_applicable_reason
        return "not_assessed", measurement.not_assessed_reason
    if measurement.not_applicable_reason or rule.role == "info":
        return "info", f"not graded: {measurement.not_applicable_reason or 'the policy sets no threshold'}"

    number_format = metadata.number_format
    value_text = format_check_value(measurement, metadata, policy)
    if number_format == "p" and measurement.value < _MIN_DISPLAYED_P:
        value_text = f"less than {_MIN_DISPLAYED_P}"

    def describe_breach(level: str, limit: Limit | None) -> str:
        if number_format == "flag" or limit is None:
            return "the check fails"
        if measurement.value == INFINITE_VALUE:
            return f"{metadata.value_label} is unbounded, which breaches the {level} threshold"
        comparison = describe_limit_breach(limit, level, measurement.value, metadata)
        return f"{metadata.value_label} is {value_text}, {comparison}"

    is_past_red = is_breached(rule.red, measurement)
    too_few_events = has_too_few_events(measurement, policy)
    # With few events, or among many segments, chance alone would breach a limit that requires no evidence.
    is_always_red_suspended = is_past_red and (too_few_events or measurement.is_segment)
    if is_breached(rule.always_red, measurement) and not is_always_red_suspended:
        return "red", describe_breach("red", rule.always_red)
    if is_past_red:
        is_proven = not policy.red_needs_evidence or is_interval_past_threshold(rule, measurement, metadata)
        return "red" if is_proven else "amber", describe_breach("red", rule.red)
    if is_breached(rule.amber, measurement):
        return "amber", describe_breach("amber", rule.amber)
    if too_few_events:
        return "not_assessed", _describe_too_few_events(policy)
    if measurement.insufficient_evidence_reason:
        return "not_assessed", measurement.insufficient_evidence_reason
    if number_format == "flag":
        return "green", "the check passes"
    return "green", f"{metadata.value_label} is {value_text}, within the thresholds"


def assign_statuses(measurements: Iterable[Measurement], catalog: CheckCatalog, policy: Policy) -> list[CheckResult]:
    """Assign each status, after widening the intervals of one check's segments within a sample."""
    adjusted = dict(enumerate(measurements))
    families: dict[tuple[str, str | None], dict[int, Measurement]] = {}
    for index, measurement in adjusted.items():
        if measurement.is_segment and not measurement.carried and not math.isnan(measurement.value):
            families.setdefault((measurement.id, measurement.sample), {})[index] = measurement
    for (check_id, _), family in families.items():
        adjusted |= _widen_by_holm(family, catalog[check_id], policy)
    return [assign_status(measurement, catalog[measurement.id], policy) for measurement in adjusted.values()]


def _widen_by_holm(family: dict[int, Measurement], metadata: CheckMetadata, policy: Policy) -> dict[int, Measurement]:
    """Apply Holm's method to intervals: each round widens the remaining ones for the number that remain."""
    rule, quantile = policy.get_rule(metadata.id), NormalDist().inv_cdf
    widened: dict[int, Measurement] = {}
    remaining = list(family)
    while remaining:
        factor = quantile(1 - 0.025 / len(remaining)) / quantile(0.975)
        widened |= {index: _widen_interval(family[index], metadata, factor) for index in remaining}
        unproven = [index for index in remaining if not is_interval_past_threshold(rule, widened[index], metadata)]
        remaining = unproven if len(unproven) < len(remaining) else []
    return widened


def _widen_interval(measurement: Measurement, metadata: CheckMetadata, factor: float) -> Measurement:
    value = measurement.value
    if metadata.number_format == "ratio" and value > 0:  # on the log scale
        low, high = (value * min(bound / value, _MAX_INTERVAL_RATIO) ** factor for bound in measurement.interval)
    else:
        low, high = (max(value + (bound - value) * factor, 0) for bound in measurement.interval)
    if metadata.max_value is not None:
        high = min(high, metadata.max_value)
    return measurement.replace_fields(interval=(low, high))
