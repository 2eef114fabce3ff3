"""Classification counts and rates when scores at or above a cutoff are predicted to be events."""

import numpy as np

from govreport.base_record import NullableFloat, Record
from govreport.stats.frequency_table import ClassCounts, FrequencyTable
from govreport.stats.inference import Estimate, estimate_proportions


class ConfusionMatrix(Record):
    cutoff: NullableFloat
    true_positives: NullableFloat
    false_positives: NullableFloat
    false_negatives: NullableFloat
    true_negatives: NullableFloat
    accuracy: Estimate
    precision: Estimate
    recall: Estimate
    specificity: Estimate
    false_positive_rate: Estimate
    false_negative_rate: Estimate
    f1: Estimate


# Indicator vectors of the four cells.
_TN, _FP, _FN, _TP = np.eye(4, dtype=int)
# Each rate is successes / (successes + failures).
_SUCCESS_AND_FAILURE_CELLS = {
    "accuracy": (_TN + _TP, _FP + _FN),
    "precision": (_TP, _FP),
    "recall": (_TP, _FN),
    "specificity": (_TN, _FP),
    "false_positive_rate": (_FP, _TN),
    "false_negative_rate": (_FN, _TP),
    "jaccard": (_TP, _FP + _FN),  # F1 is a monotone function of the Jaccard index
}
_SUCCESS_CELLS = np.array([successes for successes, _ in _SUCCESS_AND_FAILURE_CELLS.values()])
_FAILURE_CELLS = np.array([failures for _, failures in _SUCCESS_AND_FAILURE_CELLS.values()])


def compute_confusion_matrix(table: FrequencyTable, cutoff: float) -> ConfusionMatrix:
    counts = ClassCounts.from_sums(table.sum_by_bin(np.array([np.nextafter(cutoff, -np.inf)])))
    true_negatives, false_positives = counts.non_events
    false_negatives, true_positives = counts.events
    rates = _estimate_rates(counts)
    jaccard = rates["jaccard"]
    f1, f1_lower, f1_upper = (2 * value / (1 + value) for value in (jaccard.value, *jaccard.interval))
    return ConfusionMatrix(
        cutoff=cutoff,
        true_negatives=true_negatives,
        false_positives=false_positives,
        false_negatives=false_negatives,
        true_positives=true_positives,
        accuracy=rates["accuracy"],
        precision=rates["precision"],
        recall=rates["recall"],
        specificity=rates["specificity"],
        false_positive_rate=rates["false_positive_rate"],
        false_negative_rate=rates["false_negative_rate"],
        f1=Estimate(value=f1, interval=(f1_lower, f1_upper)),
    )


def _estimate_rates(counts: ClassCounts) -> dict[str, Estimate]:
    """`counts` has two bins: below the cutoff, and at or above it."""
    weights = np.concatenate([counts.non_events, counts.events])
    squared_weights = np.concatenate([counts.non_events_squared, counts.events_squared])
    denominators = (_SUCCESS_CELLS + _FAILURE_CELLS) @ weights
    rates = _SUCCESS_CELLS @ weights / denominators
    # A negligible pseudocount gives each empty cell the mean weight of its class, which a rate of 0 or 1 depends on.
    pseudocounts = np.where(weights == 0, weights.sum() * 1e-20, 0)
    weights = weights + pseudocounts
    squared_weights = squared_weights + pseudocounts * np.repeat(counts.compute_mean_weights(), 2)
    counts_by_rate = ClassCounts(
        non_events=_FAILURE_CELLS @ weights,
        events=_SUCCESS_CELLS @ weights,
        non_events_squared=_FAILURE_CELLS @ squared_weights,
        events_squared=_SUCCESS_CELLS @ squared_weights,
    )
    effective_sizes = denominators / counts_by_rate.compute_design_effects(rates)
    estimates = estimate_proportions(rates * effective_sizes, effective_sizes)
    return dict(zip(_SUCCESS_AND_FAILURE_CELLS, estimates, strict=True))
