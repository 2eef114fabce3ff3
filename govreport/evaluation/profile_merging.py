"""Adding up the distributions and predictor profiles of disjoint samples."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from govreport.array_types import FloatArray
from govreport.base_record import divide_or_nan
from govreport.evaluation.records import PredictorProfile
from govreport.stats.frequency_table import ClassCounts
from govreport.stats.stability import BinDistribution, compute_weights_of_evidence

type Scaled[Value] = Sequence[tuple[Value, float]]  # each part, with the factor that multiplies its weights


def compute_weighted_mean(values_and_weights: Iterable[tuple[float, float]]) -> float:
    """Ignore each NaN value. Return NaN if no weight remains."""
    pairs = [(value, weight) for value, weight in values_and_weights if not math.isnan(value)]
    return divide_or_nan(sum(value * weight for value, weight in pairs), sum(weight for _, weight in pairs))


def merge_distributions(parts: Scaled[BinDistribution]) -> BinDistribution:
    return BinDistribution(
        counts=_sum_bins([(part.counts, factor) for part, factor in parts]).tolist(),
        effective_row_count=_merge_effective_counts(
            [(sum(part.counts) * factor, part.effective_row_count) for part, factor in parts]
        ),
    )


def merge_profiles(parts: Scaled[PredictorProfile], regular_bin_count: int) -> PredictorProfile:
    """Return the profile of all of `parts`, without its CSI."""

    def sum_field(name: str) -> FloatArray:
        return _sum_bins([(getattr(part, name), factor) for part, factor in parts])

    class_names = ("non_events", "events")
    effective_counts, means, squared_counts = [], [], []
    for index, name in enumerate(class_names):
        counts = [np.array(getattr(part, name)) * factor for part, factor in parts]
        pairs = list(zip((part for part, _ in parts), counts, strict=True))
        effective_count = _merge_effective_counts([(bins.sum(), part.effective_counts[index]) for part, bins in pairs])
        effective_counts.append(effective_count)
        means.append(compute_weighted_mean((part.means[index], bins[:regular_bin_count].sum()) for part, bins in pairs))
        squared_counts.append(sum_field(name) * (sum_field(name).sum() / effective_count if effective_count else 0))
    non_events, events = map(sum_field, class_names)
    woe, information_value_terms = compute_weights_of_evidence(ClassCounts(non_events, events, *squared_counts))
    distribution = merge_distributions([(part.distribution, factor) for part, factor in parts])
    return PredictorProfile(
        distribution=distribution,
        non_events=non_events.tolist(),
        events=events.tolist(),
        woe=woe.tolist(),
        information_value=information_value_terms.sum(),
        effective_counts=(effective_counts[0], effective_counts[1]),
        scored_rows=sum_field("scored_rows").tolist(),
        scored_events=sum_field("scored_events").tolist(),
        expected=sum_field("expected").tolist(),
        means=(means[0], means[1]),
        is_constant=_is_constant([part for part, _ in parts], distribution, regular_bin_count),
        out_of_range_share=compute_weighted_mean(
            (part.out_of_range_share, sum(part.distribution.counts) * factor) for part, factor in parts
        ),
        log_magnitude=_merge_log_magnitudes(parts, regular_bin_count, distribution.effective_row_count),
        unseen_levels=dict(sum((Counter(part.unseen_levels) for part, _ in parts), Counter[str]()).most_common()),
    )


def _sum_bins(parts: Scaled[list[float]]) -> FloatArray:
    return np.asarray(np.sum([np.array(counts, float) * factor for counts, factor in parts], axis=0))


def _merge_effective_counts(weights_and_counts: Sequence[tuple[float, float]]) -> float:
    """Return Kish's effective size of the union, from each part's total weight and effective size."""
    squared_total = sum(weight**2 / count for weight, count in weights_and_counts if count)
    return sum(weight for weight, _ in weights_and_counts) ** 2 / squared_total if squared_total else 0.0


def _is_constant(parts: Sequence[PredictorProfile], distribution: BinDistribution, regular_bin_count: int) -> bool:
    """Parts that are each constant can differ in their value, which shows in the bin or in the mean of ln |x|."""
    parts = [part for part in parts if any(part.distribution.counts[:-1])]  # the last bin holds the missing values
    magnitudes = np.array([part.log_magnitude[0] for part in parts])
    return (
        all(part.is_constant for part in parts)
        and np.count_nonzero(distribution.counts[:regular_bin_count]) == 1
        and bool(np.allclose(magnitudes, magnitudes[0], rtol=1e-9, atol=1e-9, equal_nan=True))
    )


def _merge_log_magnitudes(
    parts: Scaled[PredictorProfile], regular_bin_count: int, effective_row_count: float
) -> tuple[float, float]:
    """Weight each part by its regular values, since the count of its nonzero values is not stored."""
    estimates = [
        (*part.log_magnitude, sum(part.distribution.counts[:regular_bin_count]) * factor)
        for part, factor in parts
        if not math.isnan(part.log_magnitude[0])
    ]
    mean = compute_weighted_mean((value, weight) for value, _, weight in estimates)
    within_variance = divide_or_nan(
        sum((std_error * weight) ** 2 for _, std_error, weight in estimates),
        sum(weight for *_, weight in estimates) ** 2,
    )
    between_variance = compute_weighted_mean(((value - mean) ** 2, weight) for value, _, weight in estimates)
    return mean, math.sqrt(within_variance + divide_or_nan(between_variance, effective_row_count))
