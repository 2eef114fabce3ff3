"""The stored results on protected attributes. Every comparison is derived from sums that add up."""

import math
from collections.abc import Iterator, Mapping
from typing import Self

from govreport.base_record import NAN, NO_INTERVAL, Interval, NullableFloat, Record, divide_or_nan
from govreport.stats.calibration import compute_observed_expected
from govreport.stats.disparity import (
    Proportion,
    RateSums,
    ScoreSums,
    compute_fisher_p,
    compute_rate_difference,
    compute_rate_ratio,
    compute_relative_calibration,
    compute_standardised_difference,
)
from govreport.stats.inference import Estimate

SMALL_GROUPS = "(small groups)"
_WEIGHTED_SUM_FIELDS = ("decisions", "scores", "outcomes", "false_positives", "false_negatives")


class ProxyResult(Record):
    """The out-of-sample AUC with which an input distinguishes a group from the reference group."""

    predictor: str | None  # None for all inputs together
    auc: Estimate
    reference_outcome_auc: NullableFloat = NAN  # with which it predicts the outcome within the reference group


class ProtectedGroup(Record):
    """The rows in scope that share a value of a protected attribute."""

    row_count: float = 0.0  # with frequency weights only
    account_count: float = 0.0  # distinct ids, plus the rows without one
    weight: float = 0.0
    cluster_size: float = 1.0  # the mean number of rows per id, which multiplies every variance
    decisions: RateSums = RateSums()  # a success is a favourable decision
    scores: ScoreSums = ScoreSums()  # of display scores
    outcomes: RateSums = RateSums()  # a success is an event
    expected: NullableFloat = 0.0  # events
    false_positives: RateSums = RateSums()  # of the non-events; a success is a score at or above the cut-off
    false_negatives: RateSums = RateSums()  # of the events; a success is a score below the cut-off
    # These three do not add up, so they are undefined for merged samples and for pooled groups.
    auc: Estimate = Estimate()
    calibration_slope: Estimate = Estimate()
    proxies: list[ProxyResult] = []

    def __add__(self, other: ProtectedGroup) -> ProtectedGroup:
        """Add the sums of `other`. The fields that do not add up keep the values of this group."""
        names = ("row_count", "account_count", "weight", "expected", *_WEIGHTED_SUM_FIELDS)
        sums = {name: getattr(self, name) + getattr(other, name) for name in names}
        cluster_size_sum = self.cluster_size * self.row_count + other.cluster_size * other.row_count
        return self.replace_fields(**sums, cluster_size=max(cluster_size_sum / max(sums["row_count"], 1), 1.0))

    def rescale_weights(self, factor: float) -> Self:
        sums = {name: getattr(self, name).rescale_weights(factor) for name in _WEIGHTED_SUM_FIELDS}
        return self.replace_fields(**sums, weight=self.weight * factor, expected=self.expected * factor)

    @property
    def favourable_rate(self) -> Proportion:
        return self.decisions.to_proportion(self.cluster_size)

    @property
    def event_rate(self) -> Proportion:
        return self.outcomes.to_proportion(self.cluster_size)

    @property
    def predicted_rate(self) -> float:
        return divide_or_nan(self.expected, self.outcomes.total)

    @property
    def observed_expected(self) -> Estimate:
        if math.isnan(self.predicted_rate):
            return Estimate()
        return compute_observed_expected(self.outcomes.to_class_counts(), self.expected, self.cluster_size)


class GroupComparison(Record):
    """A group against the reference group. Intervals and p-values are not adjusted for the number of groups."""

    attribute: str
    group: str
    reference: str
    adverse_impact_ratio: NullableFloat = NAN
    adverse_impact_interval: Interval = NO_INTERVAL
    adverse_impact_p: NullableFloat = NAN
    marginal_effect: NullableFloat = NAN  # the reference's favourable rate minus the group's, in percentage points
    marginal_effect_interval: Interval = NO_INTERVAL
    standardised_mean_difference: NullableFloat = NAN  # of display scores, by the standard deviation of all rows
    standardised_mean_difference_interval: Interval = NO_INTERVAL
    standardised_mean_difference_p: NullableFloat = NAN
    relative_calibration: Estimate = Estimate()  # the group's observed / expected, divided by the reference's
    relative_calibration_p: NullableFloat = NAN


class AttributeResult(Record):
    reference: str
    groups: dict[str, ProtectedGroup]  # by level; the reference group is absent if it has no rows
    unknown: ProtectedGroup = ProtectedGroup()  # the rows without a value
    unknown_share: NullableFloat = 0.0  # of the weight of the rows in scope
    pooled_group_count: int = 0  # the groups with too few rows to be named
    host: str | None = None  # the group whose sums include a remainder that is too small to be described

    def iter_comparisons(self, attribute: str) -> Iterator[GroupComparison]:
        reference = self.groups.get(self.reference, ProtectedGroup())
        std_deviation = math.sqrt(sum((group.scores for group in self.groups.values()), self.unknown.scores).variance)
        for level, group in self.groups.items():
            if level == self.reference:
                continue
            ratio = compute_rate_ratio(group.favourable_rate, reference.favourable_rate)
            effect = compute_rate_difference(reference.favourable_rate, group.favourable_rate)
            difference, difference_p = compute_standardised_difference(
                group.scores, reference.scores, std_deviation, (group.cluster_size, reference.cluster_size)
            )
            calibration, calibration_p = compute_relative_calibration(
                group.event_rate, reference.event_rate, divide_or_nan(group.predicted_rate, reference.predicted_rate)
            )
            yield GroupComparison(
                attribute=attribute,
                group=level,
                reference=self.reference,
                adverse_impact_ratio=ratio.value,
                adverse_impact_interval=ratio.interval,
                adverse_impact_p=compute_fisher_p(group.favourable_rate, reference.favourable_rate),
                marginal_effect=100 * effect.value,
                marginal_effect_interval=(100 * effect.interval[0], 100 * effect.interval[1]),
                standardised_mean_difference=difference.value,
                standardised_mean_difference_interval=difference.interval,
                standardised_mean_difference_p=difference_p,
                relative_calibration=calibration,
                relative_calibration_p=calibration_p,
            )


class FairnessResult(Record):
    """Fields of `SampleResult`, which inherits them."""

    fairness: list[GroupComparison] = []
    protected_attributes: dict[str, AttributeResult] = {}  # by column

    @staticmethod
    def from_attributes(attributes: Mapping[str, AttributeResult]) -> FairnessResult:
        comparisons = [item for column, result in attributes.items() for item in result.iter_comparisons(column)]
        return FairnessResult(fairness=comparisons, protected_attributes=dict(attributes))
