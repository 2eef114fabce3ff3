"""The fall in AUC when the scores of a resample change, with a paired interval."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from govreport.array_types import FloatArray, IntArray
from govreport.stats.inference import Z95, Estimate

_RESULT_DECIMALS = 4  # further digits are the error of the draws
_TIE_DECIMALS = 9  # sums of the same contributions in another order must tie


def resample_systematically(weights: FloatArray, draw_count: int) -> IntArray:
    """Return `draw_count` ascending indices, each with a frequency within 1 of its share of `weights`."""
    cumulative_weights = np.cumsum(weights)
    offset = np.sqrt(0.5) - 0.2  # irrational, so that no draw is on the boundary between integer weights
    return np.searchsorted(cumulative_weights, (np.arange(draw_count) + offset) * cumulative_weights[-1] / draw_count)


@dataclass(frozen=True)
class ResampledAuc:
    """Equally weighted draws: the first half are non-events, and the second half are events."""

    scores: FloatArray  # by draw
    rows: IntArray  # the row of each draw
    inverse_sizes: FloatArray  # by row, 1 / the effective number of observations that it stands for
    design_effect: float = 1.0

    @cached_property
    def _placements(self) -> FloatArray:
        return _compute_placements(self.scores)

    def estimate_fall(self, changed_scores: FloatArray) -> Estimate:
        """Return AUC(`scores`) - AUC(`changed_scores`). A draw whose changed score is NaN keeps its score.

        The variance is DeLong's, with the draws of one observation as a cluster.
        """
        is_unscored = np.isnan(changed_scores)
        if is_unscored.all():
            return Estimate()
        differences = self._placements - _compute_placements(np.where(is_unscored, self.scores, changed_scores))
        fall = float(differences.mean())
        residuals = (differences - fall) / (len(differences) // 2)
        row_sums = np.bincount(self.rows, residuals, len(self.inverse_sizes))
        variance = self.inverse_sizes @ row_sums**2 + (1 - self.inverse_sizes[self.rows]) @ residuals**2
        margin = Z95 * float(np.sqrt(max(variance, 0) * self.design_effect))
        low, value, high = (round(fall + offset, _RESULT_DECIMALS) + 0.0 for offset in (-margin, 0, margin))
        return Estimate(value=value, interval=(low, high))


def _compute_placements(scores: FloatArray) -> FloatArray:
    """Return, for each draw, the share of the other outcome's draws with which it is ordered correctly."""
    class_size = len(scores) // 2
    distinct_scores, ranks = np.unique(scores.round(_TIE_DECIMALS), return_inverse=True)
    non_event_ranks, event_ranks = ranks[:class_size], ranks[class_size:]
    non_events, events = (np.bincount(item, minlength=len(distinct_scores)) for item in (non_event_ranks, event_ranks))
    events_above = class_size - events.cumsum() + events / 2
    non_events_below = non_events.cumsum() - non_events / 2
    return np.asarray(np.concatenate([events_above[non_event_ranks], non_events_below[event_ranks]]) / class_size)
