"""Gain, lift and classification rates when the riskiest rows are flagged. An undefined ratio is NaN."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from govreport.base_record import divide_or_nan
from govreport.stats.discrimination import RocCurve


@dataclass(frozen=True)
class GainsRow:
    """The statistics of flagging one score group and all riskier groups. Only `lift` is of that group alone."""

    flagged_share: float
    recall: float  # the cumulative gain
    precision: float
    false_positive_rate: float
    f1: float
    lift: float
    cumulative_lift: float

    @property
    def ks(self) -> float:
        return abs(self.recall - self.false_positive_rate)


def compute_gains_table(
    row_counts: Sequence[float], event_counts: Sequence[float], *, total_row_count: float, total_event_count: float
) -> list[GainsRow]:
    """Return one row per score group. `row_counts` and `event_counts` are by group, riskiest first."""
    event_rate = divide_or_nan(total_event_count, total_row_count)
    total_non_event_count = total_row_count - total_event_count
    table = []
    for row_count, event_count, flagged_count, true_positives in zip(
        row_counts, event_counts, accumulate(row_counts), accumulate(event_counts), strict=True
    ):
        precision = divide_or_nan(true_positives, flagged_count)
        table.append(
            GainsRow(
                flagged_share=divide_or_nan(flagged_count, total_row_count),
                recall=divide_or_nan(true_positives, total_event_count),
                precision=precision,
                false_positive_rate=divide_or_nan(flagged_count - true_positives, total_non_event_count),
                f1=divide_or_nan(2 * true_positives, flagged_count + total_event_count),
                lift=divide_or_nan(divide_or_nan(event_count, row_count), event_rate),
                cumulative_lift=divide_or_nan(precision, event_rate),
            )
        )
    return table


def compute_flagged_shares(curve: RocCurve, event_rate: float) -> list[float]:
    """Return the share of all rows at or above each score of `curve`."""
    return [
        event_rate * event_share + (1 - event_rate) * non_event_share
        for event_share, non_event_share in zip(curve.events, curve.non_events, strict=True)
    ]


def find_ks_index(curve: RocCurve) -> int:
    """Return the first index of `curve` at which the two classes' shares differ most."""
    return max(range(len(curve.events)), key=lambda index: abs(curve.events[index] - curve.non_events[index]))
