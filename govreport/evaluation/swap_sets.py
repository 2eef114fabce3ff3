"""The rows on which the model and a challenger disagree at the cut-off, when both flag the same share."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from govreport.array_types import FloatArray, IntArray, NumericArray
from govreport.evaluation.challengers import ChallengerPair
from govreport.evaluation.records import SwapSet, SwapSets
from govreport.stats.frequency_table import EVENT, Weights, compute_totals, count_outcomes

_SET_COUNT = 4


@dataclass(frozen=True)
class SwapCutoffs:
    """Internal scores. A row is flagged if its score is at least the cut-off."""

    model: float
    challenger: float

    @classmethod
    def from_pair(cls, pair: ChallengerPair, model_cutoff: float) -> Self:
        """Choose the challenger's cut-off whose flagged weight is nearest to the model's."""
        flagged_weight = pair.model.counts.row_counts[pair.model.labeled_table.keys >= model_cutoff].sum()
        candidates = np.append(pair.challenger.labeled_table.keys, np.inf)
        flagged_weights = np.append(pair.challenger.counts.row_counts[::-1].cumsum()[::-1], 0)
        share_gaps = np.abs(flagged_weights - flagged_weight) / (flagged_weights[0] or 1)
        return cls(
            model_cutoff, float(candidates[share_gaps.round(12).argmin()])
        )  # rounding noise must not break a tie

    def aggregate_rows(
        self, model_scores: FloatArray, challenger_scores: FloatArray, outcomes: IntArray, weights: Weights
    ) -> NumericArray:
        """Return a `sums` array with one column per field of `SwapSets`. Those of batches merge by addition."""
        set_indices = (model_scores >= self.model) + 2 * (challenger_scores >= self.challenger)
        return count_outcomes(set_indices, _SET_COUNT, outcomes, weights)


def build_swap_sets(sums: NumericArray, weight_scale: float, rows_per_id: float) -> SwapSets:
    weights, squared_weights = compute_totals(sums)
    effective_counts = np.divide(weights**2.0, squared_weights, out=np.zeros(_SET_COUNT), where=squared_weights > 0)
    neither, model_only, challenger_only, both = (
        SwapSet(
            row_count=weight * weight_scale,
            events=events * weight_scale,
            effective_row_count=effective_count / rows_per_id,
        )
        for weight, events, effective_count in zip(weights, sums[EVENT], effective_counts, strict=True)
    )
    return SwapSets(neither=neither, model_only=model_only, challenger_only=challenger_only, both=both)
