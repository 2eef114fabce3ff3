"""Comparisons of a group with a reference group, from sums that add up across samples."""

import math
from typing import Self

import numpy as np
from scipy import special
lazy from scipy import stats

from govreport.array_types import NumericArray
from govreport.base_record import NAN, Record, divide_or_nan
from govreport.stats.frequency_table import ClassCounts
from govreport.stats.inference import Z95, Estimate, compute_two_sided_p, estimate_proportions

_EMPTY_CELL_CORRECTION = 0.5
_MIN_RELATIVE_VARIANCE = 1e-13  # of the mean square; a smaller variance is rounding error


class RateSums(Record):
    """The sums of weights, and of squared weights, of the successes and failures of a proportion."""

    successes: float = 0.0
    failures: float = 0.0
    successes_squared: float = 0.0
    failures_squared: float = 0.0

    @classmethod
    def from_bins(cls, weights: NumericArray, squared_weights: NumericArray, *, success_index: int) -> Self:
        """Each array has two bins, of which `success_index` holds the successes."""
        return cls(
            successes=weights[success_index],
            failures=weights[1 - success_index],
            successes_squared=squared_weights[success_index],
            failures_squared=squared_weights[1 - success_index],
        )

    def __add__(self, other: RateSums) -> RateSums:
        return RateSums(**{name: value + getattr(other, name) for name, value in self})

    def rescale_weights(self, factor: float) -> RateSums:
        return RateSums(
            successes=self.successes * factor,
            failures=self.failures * factor,
            successes_squared=self.successes_squared * factor**2,
            failures_squared=self.failures_squared * factor**2,
        )

    @property
    def total(self) -> float:
        return self.successes + self.failures

    @property
    def rate(self) -> float:
        return divide_or_nan(self.successes, self.total)

    def to_class_counts(self) -> ClassCounts:
        """Return one bin in which a success is an event."""
        return ClassCounts(
            *np.array([[self.failures], [self.successes], [self.failures_squared], [self.successes_squared]])
        )

    def to_proportion(self, cluster_size: float) -> Proportion:
        """Return the rate, with the count of independent unweighted rows that gives it the same variance."""
        if not self.total:
            return Proportion(rate=NAN, row_count=0)
        [design_effect] = self.to_class_counts().compute_design_effects(np.array([self.rate]))
        return Proportion(rate=self.rate, row_count=self.total / (design_effect * cluster_size))


class Proportion(Record):
    rate: float
    row_count: float  # effective

    @property
    def cell_counts(self) -> tuple[float, float]:
        """The effective counts of successes and failures."""
        return self.rate * self.row_count, (1 - self.rate) * self.row_count

    def compute_estimate(self) -> Estimate:
        if not self.row_count:
            return Estimate()
        return estimate_proportions(np.array([self.rate * self.row_count]), np.array([self.row_count]))[0]


def compute_rate_ratio(group: Proportion, reference: Proportion, critical_value: float = Z95) -> Estimate:
    """Return `group.rate / reference.rate` with Katz's interval. If a cell is empty, that adds 0.5 to each cell."""
    if not (group.row_count and reference.rate > 0):
        return Estimate()
    cells = np.array([group.cell_counts, reference.cell_counts])
    if not cells.all():
        cells += _EMPTY_CELL_CORRECTION
    totals = cells.sum(axis=1)
    rates = cells[:, 0] / totals
    margin_factor = float(np.exp(critical_value * np.sqrt(((1 - rates) / (totals * rates)).sum())))
    ratio, centre = group.rate / reference.rate, rates[0] / rates[1]
    return Estimate(value=ratio, interval=(min(centre / margin_factor, ratio), max(centre * margin_factor, ratio)))


def compute_rate_difference(first: Proportion, second: Proportion) -> Estimate:
    """Return `first.rate - second.rate`, with Newcombe's interval."""
    (first_low, first_high), (second_low, second_high) = (item.compute_estimate().interval for item in (first, second))
    difference = first.rate - second.rate
    low = difference - math.hypot(first.rate - first_low, second_high - second.rate)
    high = difference + math.hypot(first_high - first.rate, second.rate - second_low)
    return Estimate(value=difference, interval=(low, high))


def compute_fisher_p(group: Proportion, reference: Proportion) -> float:
    """Return the two-sided p of Fisher's exact test, on the effective counts rounded to integers."""
    if not (group.row_count and reference.row_count):
        return NAN
    return float(stats.fisher_exact(np.rint([group.cell_counts, reference.cell_counts]).astype(np.int64)).pvalue)


class ScoreSums(Record):
    """The weighted moments of a score."""

    weight: float = 0.0
    squared_weight: float = 0.0
    score_sum: float = 0.0
    squared_score_sum: float = 0.0

    def __add__(self, other: ScoreSums) -> ScoreSums:
        return ScoreSums(**{name: value + getattr(other, name) for name, value in self})

    def rescale_weights(self, factor: float) -> Self:
        values = {name: value * factor for name, value in self}
        return self.replace_fields(**values | {"squared_weight": self.squared_weight * factor**2})

    @property
    def mean(self) -> float:
        return divide_or_nan(self.score_sum, self.weight)

    @property
    def effective_row_count(self) -> float:
        return self.weight**2 / self.squared_weight if self.squared_weight else 0.0

    @property
    def variance(self) -> float:
        """The sample variance, with the divisor n - 1."""
        row_count = self.effective_row_count
        if row_count <= 1:
            return NAN
        mean_square = self.squared_score_sum / self.weight
        variance = mean_square - self.mean**2
        return variance * row_count / (row_count - 1) if variance > _MIN_RELATIVE_VARIANCE * mean_square else 0.0


def compute_standardised_difference(
    group: ScoreSums, reference: ScoreSums, std_deviation: float, cluster_sizes: tuple[float, float]
) -> tuple[Estimate, float]:
    """Return the difference of the means in units of `std_deviation`, and the two-sided p of Welch's t-test."""
    value = divide_or_nan(group.mean - reference.mean, std_deviation)
    row_counts = np.array([group.effective_row_count, reference.effective_row_count]) / cluster_sizes
    if math.isnan(value) or row_counts.min() <= 1:
        return Estimate(value=value), NAN
    variances = np.array([group.variance, reference.variance]) / row_counts
    if not variances.any():  # the score is constant within each group
        return Estimate(value=value, interval=(value, value)), float(math.isclose(group.mean, reference.mean))
    df = variances.sum() ** 2 / (variances**2 / (row_counts - 1)).sum()
    std_error = math.sqrt(variances.sum()) / std_deviation
    margin = special.stdtrit(df, 0.975) * std_error
    p_value = 2 * special.stdtr(df, -abs(value) / std_error)
    return Estimate(value=value, interval=(value - margin, value + margin)), float(p_value)


def compute_relative_calibration(
    group: Proportion, reference: Proportion, predicted_ratio: float
) -> tuple[Estimate, float]:
    """Return the group's observed / expected divided by the reference's, and the two-sided p that it is 1.

    `group` and `reference` are event rates, and `predicted_ratio` is the ratio of their mean predictions.
    """
    observed_ratio = compute_rate_ratio(group, reference)
    if math.isnan(observed_ratio.value) or not predicted_ratio > 0:
        return Estimate(), NAN
    low, high = (bound / predicted_ratio for bound in observed_ratio.interval)
    # This score test stays valid for a group with few events or none, which the interval's Wald test does not.
    event_count = group.cell_counts[0] + reference.cell_counts[0]
    reference_rate = event_count / (group.row_count * predicted_ratio + reference.row_count)
    group_rate = reference_rate * predicted_ratio
    variance = group_rate * max(1 - group_rate, 0) / group.row_count
    variance += predicted_ratio**2 * reference_rate * max(1 - reference_rate, 0) / reference.row_count
    gap = max(abs(group.rate - predicted_ratio * reference.rate) - _EMPTY_CELL_CORRECTION / group.row_count, 0)
    p_value = compute_two_sided_p(divide_or_nan(gap, math.sqrt(variance)))
    return Estimate(value=observed_ratio.value / predicted_ratio, interval=(low, high)), p_value
