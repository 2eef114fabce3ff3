"""Comparing a measurement with a policy's limit, and formatting the limit."""

import math

from govreport.checks.definition import CheckMetadata, Measurement
from govreport.config.policy import Limit, Rule
from govreport.formatting import NumberFormat, format_significant

_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
MIN_NOISE_P = 0.01
COMPARED_DECIMALS = 12  # floating-point error in later digits must not decide a status


def get_limit_bounds(limit: Limit | None) -> dict[str, float]:
    """Return the bounds of `limit`, keyed by the comparison that breaches each."""
    if limit is None:
        return {}
    bounds = {"<": limit.below, "≤": limit.at_most, ">": limit.above, "≥": limit.at_least}
    if limit.factor:  # beside `below` or `above`, the tighter bound applies
        bounds["<"] = max(1 / limit.factor, -math.inf if limit.below is None else limit.below)
        bounds[">"] = min(limit.factor, math.inf if limit.above is None else limit.above)
    return {operator: bound for operator, bound in bounds.items() if bound is not None}


def get_rule_bounds(rule: Rule) -> list[float]:
    return [bound for limit in (rule.amber, rule.red) for bound in get_limit_bounds(limit).values()]


def get_breach_direction(limit: Limit, value: float) -> int:
    """Return -1 if `value` is past a lower bound, 1 if it is past an upper bound, and otherwise 0."""
    bounds = {operator: round(bound, COMPARED_DECIMALS) for operator, bound in get_limit_bounds(limit).items()}
    value = round(value, COMPARED_DECIMALS) or value  # a tiny positive value still exceeds a bound of 0
    if value < bounds.get("<", -math.inf) or value <= bounds.get("≤", -math.inf):
        return -1
    if value > bounds.get(">", math.inf) or value >= bounds.get("≥", math.inf):
        return 1
    return 0


def is_breached(limit: Limit | None, measurement: Measurement) -> bool:
    if limit is None:
        return False
    conditions = []
    if get_limit_bounds(limit):
        conditions.append(get_breach_direction(limit, measurement.value) != 0)
    if limit.p_below is not None:
        conditions.append(measurement.p_value < limit.p_below)
    if limit.p_at_least is not None:
        conditions.append(measurement.p_value >= limit.p_at_least)
    if limit.misfit_above is not None:
        conditions.append(measurement.misfit > limit.misfit_above)
    if limit.reversals_above is not None:
        conditions.append(measurement.reversals > limit.reversals_above)
    return bool(conditions) and all(conditions)


def is_interval_past_threshold(rule: Rule, measurement: Measurement, metadata: CheckMetadata) -> bool:
    """Return whether the whole interval is past a limit. That holds for a value that has no sampling error."""
    limits = [limit for limit in (rule.amber, rule.red) if limit]
    if not limits or not get_limit_bounds(limits[0]):
        return True
    low, high = measurement.interval
    if math.isnan(low) and math.isnan(high):
        return not metadata.requires_interval
    return any(get_breach_direction(limit, low) == get_breach_direction(limit, high) != 0 for limit in limits)


def is_p_value_within_noise(rule: Rule, measurement: Measurement, metadata: CheckMetadata) -> bool:
    """Return whether a small p is one that chance readily gives among the many tests of a run."""
    if metadata.number_format != "p" or rule.amber is None or "above" in rule.amber.sides:
        return False
    return measurement.value >= MIN_NOISE_P or measurement.p_value >= MIN_NOISE_P


def format_limit(limit: Limit | None, metadata: CheckMetadata) -> str:
    if limit is None:
        return ""
    number_format = metadata.number_format
    bounds = get_limit_bounds(limit)
    if number_format == "flag":
        return "no" if "<" in bounds else "yes"
    prefix = f"p{_NO_BREAK_SPACE}" if number_format == "p" else ""
    bounds_text = " or ".join(
        f"{prefix}{operator}{_NO_BREAK_SPACE}{_format_bound(bound, number_format)}"
        for operator, bound in bounds.items()
    )
    if prefix and bounds == {"<": limit.p_below}:
        bounds_text = "p"  # it shares its bound with the adjusted p
    conditions = {
        f"{metadata.p_value_label}{_NO_BREAK_SPACE}<": limit.p_below,
        f"{metadata.p_value_label}{_NO_BREAK_SPACE}≥": limit.p_at_least,
        "misfit >": limit.misfit_above,
        "reversals >": limit.reversals_above,
    }
    condition_texts = [
        f"{label}{_NO_BREAK_SPACE}{_format_bound(bound, 'stat')}"
        for label, bound in conditions.items()
        if bound is not None
    ]
    return " and ".join(filter(None, [bounds_text, *condition_texts]))


def describe_limit_breach(limit: Limit, level: str, value: float, metadata: CheckMetadata) -> str:
    """Return a phrase such as "below the amber threshold of 0.70", for a `value` that breaches `limit`."""
    direction = get_breach_direction(limit, value)
    if not direction:  # `limit` has conditions only
        return f"which breaches the {level} threshold ({format_limit(limit, metadata)})"
    bounds = get_limit_bounds(limit)
    if direction < 0:
        side, bound = "below", max(bounds[operator] for operator in bounds.keys() & {"<", "≤"})
    else:
        side, bound = "above", min(bounds[operator] for operator in bounds.keys() & {">", "≥"})
    side = "at" if math.isclose(value, bound) else side
    return f"{side} the {level} threshold of {_format_bound(bound, metadata.number_format)}"


def _format_bound(bound: float, number_format: NumberFormat) -> str:
    if number_format in ("percent", "rate"):
        return format_significant(bound * 100, 3).replace("-", "−") + "%"
    text = format_significant(bound, 3).replace("-", "−")
    has_one_decimal = len(text.partition(".")[2]) == 1
    return f"{text}0" if has_one_decimal else text
