"""Tests of whether outcomes are separated too well: by a score, by one predictor, or by a group of its bins."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from govreport.array_types import FloatArray
from govreport.base_record import NAN

PLAUSIBLE_AUC = 0.9
_MIN_MINORITY_COUNT_PER_BIN = 2  # with fewer, ordering the bins by their own event rates overfits
_MIN_GROUP_SHARE = 0.1  # of the rows of the group's outcome
_MIN_TAIL_SHARE = 0.025  # the same, for a tail that is compared with the model
_BOUNDARY_SHARE = 0.1  # of all rows: the most of a group that is assumed to resemble the adjacent rows
_PLAUSIBLE_ODDS_RATIO = 10  # between adjacent bins
_PLAUSIBLE_OVERPREDICTION = 2  # of a model in a predictor's tail
_MIN_PREDICTED_RATE_RATIO = 0.15  # to the overall event rate; below it, the model already expects a nearly pure tail


def compute_high_auc_p_value(auc: float, non_event_count: float, event_count: float) -> float:
    """Return the one-sided p of `auc` against `PLAUSIBLE_AUC`, with Hanley and McNeil's variance under that null."""
    if not (non_event_count > 0 and event_count > 0):
        return NAN
    null = PLAUSIBLE_AUC
    minority_count, majority_count = sorted([non_event_count, event_count])
    variance = (
        null * (1 - null)
        + (minority_count - 1) * (2 * null**2 / (1 + null) - null**2)
        + (majority_count - 1) * (null / (2 - null) - null**2)
    ) / (minority_count * majority_count)
    return float(special.ndtr((null - auc) / math.sqrt(variance)))


class PureGroup(NamedTuple):
    """The bins `start` to `stop - 1`, in which one outcome is nearly absent."""

    start: int
    stop: int
    lacks_events: bool  # otherwise it lacks non-events
    deficit: float  # 1 minus the ratio of the absent outcome's rate in the group to its rate in all rows
    p_value: float


@dataclass(frozen=True)
class BinnedOutcomes:
    """One predictor's weighted counts by bin. The first `ordered_bin_count` bins are ranges in ascending order."""

    non_events: FloatArray
    events: FloatArray
    expected_events: FloatArray  # by the model; NaN if it gives no probability
    ordered_bin_count: int
    effective_counts: tuple[float, float]  # of non-events and events, allowing for weights and clusters
    single_value_bins: Collection[int] = ()  # such as a spike at zero, within which the event rate has no trend

    def compute_auc(self) -> float:
        """Return the AUC of the bins' event rates, or NaN if there are too few outcomes for the number of bins."""
        row_counts = self.non_events + self.events
        is_occupied = row_counts > 0
        if not min(self.effective_counts) >= _MIN_MINORITY_COUNT_PER_BIN * max(int(is_occupied.sum()), 1):
            return NAN
        order = np.argsort(self.events[is_occupied] / row_counts[is_occupied])
        non_events, events = self.non_events[is_occupied][order], self.events[is_occupied][order]
        return float(events @ (non_events.cumsum() - non_events / 2) / (events.sum() * non_events.sum()))

    def iter_pure_groups(self, min_deficit: float) -> Iterator[PureGroup]:
        """Yield each tail and unordered bin that is large enough, and has a deficit of at least `min_deficit`."""
        row_counts = self.non_events + self.events
        for start, stop in self._iter_candidate_groups():
            for lacks_events in (False, True) if self.ordered_bin_count else (False,):
                present, absent = (self.non_events, self.events) if lacks_events else (self.events, self.non_events)
                share = present[start:stop].sum() / present.sum()
                if share < _MIN_TAIL_SHARE:
                    continue
                deficit = 1 - absent[start:stop].sum() / absent.sum() * row_counts.sum() / row_counts[start:stop].sum()
                if deficit < min_deficit:
                    continue
                p_value = self._compute_step_p_value(start, stop, lacks_events) if share >= _MIN_GROUP_SHARE else 1.0
                if lacks_events:
                    p_value = min(p_value, self._compute_shortfall_p_value(start, stop))
                yield PureGroup(start, stop, lacks_events, float(deficit), p_value)

    def compute_expected_events(self, start: int, stop: int) -> float:
        """Return the events that the model predicts for the bins, after scaling its total to the observed total."""
        total = self.expected_events.sum()
        return float(self.expected_events[start:stop].sum() * self.events.sum() / total) if total > 0 else NAN

    def _iter_candidate_groups(self) -> Iterator[tuple[int, int]]:
        occupied = np.flatnonzero(self.non_events + self.events).tolist()
        for index in occupied:
            if index >= self.ordered_bin_count:
                yield index, index + 1
            else:
                yield 0, index + 1
                if index != occupied[0]:
                    yield index, self.ordered_bin_count

    def _compute_step_p_value(self, start: int, stop: int, lacks_events: bool) -> float:
        """Test whether the absent outcome's odds fall by more than `_PLAUSIBLE_ODDS_RATIO` at the group's boundary.

        A strong predictor approaches a pure tail gradually, while a consequence of the outcome has a step.
        """
        non_events = self.non_events * self.effective_counts[0] / self.non_events.sum()
        events = self.events * self.effective_counts[1] / self.events.sum()
        row_counts, absent = non_events + events, events if lacks_events else non_events
        occupied = np.flatnonzero(row_counts[: self.ordered_bin_count])
        adjacent = occupied[occupied >= stop] if start == 0 else occupied[occupied < start][::-1]
        is_tail = start < self.ordered_bin_count and len(adjacent) > 0
        trial_count = row_counts[start:stop].sum()
        if not (is_tail and adjacent[0] in self.single_value_bins):
            trial_count = min(trial_count, _BOUNDARY_SHARE * row_counts.sum())
        absent_count = absent[start:stop].sum()
        if absent_count >= trial_count:
            return 1.0
        if is_tail:
            adjacent = adjacent[: row_counts[adjacent].cumsum().searchsorted(trial_count / 2) + 1]
        else:
            adjacent = np.delete(np.arange(len(row_counts)), slice(start, stop))
        odds = absent[adjacent].sum() / ((row_counts - absent)[adjacent].sum() + 1) / _PLAUSIBLE_ODDS_RATIO
        # The binomial distribution function, for counts that need not be integers.
        return float(special.betainc(trial_count - absent_count, absent_count + 1, 1 / (1 + odds)))

    def _compute_shortfall_p_value(self, start: int, stop: int) -> float:
        """Test whether the model overpredicts the group's events by more than `_PLAUSIBLE_OVERPREDICTION`."""
        expected = self.compute_expected_events(start, stop)
        row_counts = self.non_events + self.events
        expected_at_overall_rate = self.events.sum() * row_counts[start:stop].sum() / row_counts.sum()
        if not expected >= _MIN_PREDICTED_RATE_RATIO * expected_at_overall_rate:
            return 1.0
        scale = self.effective_counts[1] / self.events.sum()
        # The Poisson distribution function, for counts that need not be integers.
        observed = self.events[start:stop].sum()
        return float(special.gammaincc(observed * scale + 1, expected * scale / _PLAUSIBLE_OVERPREDICTION))
