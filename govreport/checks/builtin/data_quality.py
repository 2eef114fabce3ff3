"""Checks of whether a sample's rows can support the other checks."""

import math
from collections.abc import Iterator

lazy import numpy as np

from govreport.checks.definition import (
    CheckDefinition,
    CheckMetadata,
    Measurement,
)
from govreport.errors import format_quoted_list
from govreport.formatting import format_count, format_date, format_number
lazy from govreport.checks.context import CheckContext
lazy from govreport.evaluation.records import ExclusionCount, PredictorProfile
lazy from govreport.stats.inference import Estimate, estimate_proportions

_MAX_CHANCE_PROBABILITY = 0.001
_EXCLUSION_DESCRIPTIONS = {
    "filter": "outside the filter: {}",
    "future": "in a cohort that starts after the as-of date",
    "zero_weight": "weight is zero",
    "no_weight": "weight is missing",
    "missing": "{} is missing",
    "unseen": "{} has a level with no coefficient",
    "out_of_range": "{} is outside the range that the model accepts",
    "no_log": "{} has no logarithm",
    "no_score": "{} is missing",
    "no_date": "date is missing",
    "immature": "outcome is not mature yet",
    "no_outcome": "outcome is blank",
}


def describe_exclusion(exclusion: ExclusionCount) -> str:
    return _EXCLUSION_DESCRIPTIONS[exclusion.reason].format(exclusion.subject)


def create_exclusion_measurement(share: float, sample_name: str, detail: str) -> Measurement:
    summary = f"{format_number(share, 'percent')} of the rows in {sample_name} could not be used. {detail}"
    return Measurement(id=EXCLUDED_ROWS.id, sample=sample_name, value=share, detail=detail, summary=summary)


def measure_excluded_rows(context: CheckContext) -> Iterator[Measurement]:
    exclusions = [item for item in context.sample.waterfall if item.reason not in ("filter", "zero_weight", "immature")]
    detail = ""
    if largest := max(exclusions, key=lambda exclusion: exclusion.row_count, default=None):
        detail = f"The main cause, in {format_count(largest.row_count, 'row')}, is that {describe_exclusion(largest)}."
    measurement = create_exclusion_measurement(context.sample.excluded_share, context.sample_phrase, detail)
    yield measurement.replace_fields(sample=context.sample_name, baseline_value=context.baseline.sample.excluded_share)


EXCLUDED_ROWS = CheckDefinition(
    CheckMetadata(
        id="excluded_rows",
        title="Observations excluded",
        description="Share of in-scope observations that could not be used",
        value_label="the share of observations excluded",
        topic="data",
        scope="population",
        number_format="percent",
        max_threshold=1,
        affects_outcomes=True,
        is_trended=True,
    ),
    measure_excluded_rows,
)


def measure_time_order(context: CheckContext) -> Iterator[Measurement]:
    date_range, share = context.baseline.sample.date_range, context.sample.not_later_share
    if not context.is_baseline and date_range and not math.isnan(share):
        yield Measurement(value=share, detail=f"Development ends on {format_date(date_range[1])}.")


TIME_ORDER = CheckDefinition(
    CheckMetadata(
        id="time_order",
        title="Overlap in time",
        description="Share of observations dated on or before the end of the development sample",
        value_label="the share of observations not dated after development",
        topic="data",
        scope="population",
        number_format="percent",
        max_threshold=1,
        affects_outcomes=True,
    ),
    measure_time_order,
)


def _iter_profiles(context: CheckContext) -> Iterator[tuple[str, PredictorProfile, PredictorProfile]]:
    """Yield each predictor's name, its profile in the sample and its profile in the baseline."""
    if not context.is_baseline:
        for name, profile in context.sample.profiles.items():
            yield name, profile, context.baseline.sample.profiles[name]


def is_period_level(context: CheckContext, predictor: str) -> bool:
    """Return whether `predictor` has one value per period, as a macroeconomic input does."""
    baseline = context.baseline.sample
    if predictor in (*context.spec.period_predictors, *baseline.outcome_timing.period_level_predictors):
        return True
    # A baseline of one period, or without dates, shows only that the predictor has one value per sample.
    profiles = (baseline.profiles[predictor], context.sample.profiles[predictor])
    return not context.is_baseline and _is_numeric(context, predictor) and all(item.is_constant for item in profiles)


def exempt_period_level(context: CheckContext, measurement: Measurement) -> Measurement:
    """Return `measurement`, which is not applicable if its subject is a period-level predictor."""
    if measurement.subject is None or not is_period_level(context, measurement.subject):
        return measurement
    reason = "it has one value per period, so its distribution is not comparable with development's"
    return measurement.replace_fields(not_applicable_reason=reason)


def _is_numeric(context: CheckContext, predictor: str) -> bool:
    return context.model.scorer.encoders[predictor].binning.cuts is not None


def _estimate_share(share: float, profile: PredictorProfile) -> Estimate:
    row_count = profile.distribution.effective_row_count
    return estimate_proportions(np.array([share * row_count]), np.array([row_count]))[0]


def measure_missing_change(context: CheckContext) -> Iterator[Measurement]:
    for name, profile, baseline in _iter_profiles(context):
        share, baseline_share = _get_missing_share(profile), _get_missing_share(baseline)
        variance = sum(
            _get_missing_share(side) * (1 - _get_missing_share(side)) / side.distribution.effective_row_count
            for side in (profile, baseline)
        )
        change = Estimate.from_std_error(abs(share - baseline_share), math.sqrt(variance), 0, 1)
        detail = (
            f"{context.get_predictor_label(name)} is missing in {format_number(share, 'percent')} of observations, "
            f"against {format_number(baseline_share, 'percent')} in development."
        )
        yield Measurement(subject=name, value=change.value, interval=change.interval, detail=detail)


def _get_missing_share(profile: PredictorProfile) -> float:
    return float(profile.distribution.shares[-1])  # the last bin holds the missing values


MISSING_CHANGE = CheckDefinition(
    CheckMetadata(
        id="missing_change",
        title="Change in missing rate",
        description="Absolute difference from the missing rate in development",
        value_label="the change in the missing rate",
        topic="data",
        scope="population",
        number_format="percent",
        max_threshold=1,
    ),
    measure_missing_change,
)


def measure_out_of_range(context: CheckContext) -> Iterator[Measurement]:
    for name, profile, _ in _iter_profiles(context):
        if _is_numeric(context, name):
            share = _estimate_share(profile.out_of_range_share, profile)
            yield exempt_period_level(context, Measurement(subject=name, value=share.value, interval=share.interval))


OUT_OF_RANGE = CheckDefinition(
    CheckMetadata(
        id="out_of_range",
        title="Outside development range",
        description="Share of observations below or above the development range",
        value_label="the share of observations outside the development range",
        topic="data",
        scope="population",
        number_format="percent",
        max_threshold=1,
    ),
    measure_out_of_range,
)


def measure_period_range(context: CheckContext) -> Iterator[Measurement]:
    for name, profile, _ in _iter_profiles(context):
        if is_period_level(context, name) and not math.isnan(share := profile.out_of_range_share):
            summary = (
                f"{context.get_predictor_label(name)} is outside its development range in "
                f"{format_number(share, 'percent')} of {context.sample_phrase}, so the model extrapolates. "
                f"Confirm its values and their unit."
            )
            yield Measurement(subject=name, value=share, detail="It has one value per period.", summary=summary)


PERIOD_RANGE = CheckDefinition(
    CheckMetadata(
        id="period_range",
        title="Period-level input out of range",
        description="Share of observations in periods outside the development range",
        value_label="the share of observations outside the development range",
        topic="data",
        scope="population",
        number_format="percent",
        max_threshold=1,
    ),
    measure_period_range,
)


def measure_unseen_levels(context: CheckContext) -> Iterator[Measurement]:
    for name, profile, _ in _iter_profiles(context):
        if not _is_numeric(context, name):
            unseen_bin = context.model.scorer.encoders[name].binning.regular_bin_count
            share = _estimate_share(profile.distribution.shares[unseen_bin], profile)
            detail = (
                f"The new levels include {format_quoted_list(profile.unseen_levels)}." if profile.unseen_levels else ""
            )
            yield Measurement(subject=name, value=share.value, interval=share.interval, detail=detail)


UNSEEN_LEVELS = CheckDefinition(
    CheckMetadata(
        id="unseen_levels",
        title="Unseen levels",
        description="Share of observations with a level that did not occur in development",
        value_label="the share of observations with a new level",
        topic="data",
        scope="population",
        number_format="percent",
        max_threshold=1,
    ),
    measure_unseen_levels,
)


def measure_constant(context: CheckContext) -> Iterator[Measurement]:
    for name, profile, baseline in _iter_profiles(context):
        recorded_row_count = profile.distribution.effective_row_count * (1 - _get_missing_share(profile))
        baseline_shares = baseline.distribution.shares[:-1]
        chance_probability = (baseline_shares.max() / baseline_shares.sum()) ** recorded_row_count
        became_constant = profile.is_constant and not baseline.is_constant
        is_stuck = became_constant and chance_probability < _MAX_CHANCE_PROBABILITY
        detail = (
            f"{context.get_predictor_label(name)} has a single value in {context.sample_phrase}." if is_stuck else ""
        )
        yield exempt_period_level(context, Measurement(subject=name, value=is_stuck, detail=detail, summary=detail))


CONSTANT = CheckDefinition(
    CheckMetadata(
        id="constant",
        title="Constant predictor",
        description="A predictor that varied in development has a single value, beyond chance",
        topic="data",
        scope="population",
        number_format="flag",
        max_threshold=1,
    ),
    measure_constant,
)


def measure_vanished(context: CheckContext) -> Iterator[Measurement]:
    for name, profile, baseline in _iter_profiles(context):
        is_all_missing = not profile.distribution.shares[:-1].any()
        chance_probability = _get_missing_share(baseline) ** profile.distribution.effective_row_count
        has_vanished = is_all_missing and chance_probability < _MAX_CHANCE_PROBABILITY
        detail = (
            f"{context.get_predictor_label(name)} is missing throughout {context.sample_phrase}."
            if has_vanished
            else ""
        )
        yield Measurement(subject=name, value=float(has_vanished), detail=detail, summary=detail)


VANISHED = CheckDefinition(
    CheckMetadata(
        id="vanished",
        title="Empty predictor",
        description="A predictor that was populated in development is always missing, beyond chance",
        topic="data",
        scope="population",
        number_format="flag",
        max_threshold=1,
    ),
    measure_vanished,
)


def measure_unit_change(context: CheckContext) -> Iterator[Measurement]:
    for name, profile, baseline in _iter_profiles(context):
        mean, std_error = profile.log_magnitude
        baseline_mean, baseline_std_error = baseline.log_magnitude
        log_ratio = Estimate.from_std_error(mean - baseline_mean, math.hypot(std_error, baseline_std_error))
        if not math.isnan(log_ratio.value):
            ratio, low, high = np.exp([log_ratio.value, *log_ratio.interval])
            yield exempt_period_level(context, Measurement(subject=name, value=ratio, interval=(low, high)))


UNIT_CHANGE = CheckDefinition(
    CheckMetadata(
        id="unit_change",
        title="Change of unit",
        description="Geometric mean of the absolute values, as a multiple of that in development",
        value_label="the ratio of typical values to those in development",
        topic="data",
        scope="population",
        number_format="ratio",
    ),
    measure_unit_change,
)
