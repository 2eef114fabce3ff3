"""Event rates by score group, and tests of their rank ordering."""

from collections.abc import Sequence

import numpy as np
from scipy import special, stats

from govreport.array_types import IntArray, NumericArray
from govreport.base_record import NAN, Interval, NullableFloat, Record, divide_or_nan
from govreport.stats.frequency_table import ClassCounts, FrequencyTable, sum_between
from govreport.stats.inference import adjust_holm, estimate_proportions


class ScoreGroup(Record):
    min_score: NullableFloat = NAN
    max_score: NullableFloat = NAN
    row_count: NullableFloat
    events: NullableFloat
    expected: NullableFloat
    effective_row_count: NullableFloat  # the count of unweighted, independent rows that gives the same variance
    rate_interval: Interval

    @property
    def rate(self) -> float:
        return divide_or_nan(self.events, self.row_count)

    @property
    def predicted(self) -> float:
        return divide_or_nan(self.expected, self.row_count)


class Reversal(Record):
    """The group at index `position` has a higher event rate than the next, riskier group."""

    position: int
    p_value: NullableFloat
    adjusted_p: NullableFloat


def build_score_groups(counts: ClassCounts, expected_events: NumericArray) -> list[ScoreGroup]:
    """Return one group per bin of `counts`, without score ranges."""
    event_rates = counts.events / counts.row_counts
    effective_counts = counts.row_counts / counts.compute_design_effects(event_rates)
    rate_estimates = estimate_proportions(event_rates * effective_counts, effective_counts)
    return [
        ScoreGroup(
            row_count=row_count,
            events=event_count,
            expected=expected_count,
            effective_row_count=effective_count,
            rate_interval=rate_estimate.interval,
        )
        for row_count, event_count, expected_count, effective_count, rate_estimate in zip(
            counts.row_counts, counts.events, expected_events, effective_counts, rate_estimates, strict=True
        )
    ]


def split_scores(table: FrequencyTable, expected_events: NumericArray, split_indices: IntArray) -> list[ScoreGroup]:
    """Group the keys of `table`, starting a new group at each of `split_indices`. `expected_events` is by key."""
    counts = ClassCounts.from_sums(sum_between(table.sums, split_indices))
    groups = build_score_groups(counts, sum_between(expected_events, split_indices))
    return [
        group.replace_fields(min_score=float(scores[0]), max_score=float(scores[-1]))
        for group, scores in zip(groups, np.split(table.keys, split_indices), strict=True)
    ]


def find_reversals(groups: list[ScoreGroup]) -> list[Reversal]:
    """Run one-sided Fisher tests on adjacent `groups`, ordered by ascending risk, Holm-adjusted over all pairs."""
    event_rates = np.array([group.rate for group in groups])
    reversal_indices = np.flatnonzero(event_rates[:-1] > event_rates[1:] + 1e-12)
    if not len(reversal_indices):
        return []
    effective_counts = np.array([group.effective_row_count for group in groups])
    row_counts = np.round(effective_counts)
    event_counts = np.round(event_rates * effective_counts)
    p_values = stats.hypergeom.sf(
        event_counts[:-1] - 1, row_counts[:-1] + row_counts[1:], event_counts[:-1] + event_counts[1:], row_counts[:-1]
    )
    adjusted_p_values = adjust_holm(p_values)
    return [
        Reversal(position=int(index), p_value=p_values[index], adjusted_p=adjusted_p_values[index])
        for index in reversal_indices
    ]


def compute_trend_p_value(groups: Sequence[ScoreGroup]) -> float:
    """Return the one-sided Cochran-Armitage p that the event rate rises over `groups`, scored by their mid-ranks."""
    row_counts = np.array([group.row_count for group in groups])
    event_counts = np.array([group.events for group in groups])
    if len(groups) < 2 or not 0 < event_counts.sum() < row_counts.sum():
        return NAN
    event_rate = event_counts.sum() / row_counts.sum()
    centred_ranks = (row_counts.cumsum() - row_counts / 2) / row_counts.sum() - 0.5
    effective_counts = np.array([group.effective_row_count for group in groups])
    variance = event_rate * (1 - event_rate) * ((centred_ranks * row_counts) ** 2 / effective_counts).sum()
    return float(special.ndtr(-(centred_ranks @ event_counts) / np.sqrt(variance)))
