"""Separation of events from non-events by score. A higher score means a higher risk."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from govreport.array_types import FloatArray, NumericArray
from govreport.base_record import NAN, NullableFloat, Record, divide_or_nan
from govreport.stats.frequency_table import ClassCounts, ClassPair, FrequencyTable
from govreport.stats.inference import Z95, Estimate

CURVE_POINT_COUNT = 100


class Concordance(Record):
    """Counts of (event, non-event) pairs."""

    concordant: int | float
    discordant: int | float
    tied: int | float

    @property
    def pairs(self) -> float:
        return self.concordant + self.discordant + self.tied

    @property
    def auc(self) -> float:
        return divide_or_nan(self.concordant + self.tied / 2, self.pairs)

    @property
    def gamma(self) -> float:
        return divide_or_nan(self.concordant - self.discordant, self.concordant + self.discordant)

    def compute_tau_a(self, row_count: float) -> float:
        return divide_or_nan(self.concordant - self.discordant, row_count * (row_count - 1) / 2)


class RocCurve(Record):
    """The share of each class at or above each score, by descending score: the data for ROC, KS, gain and precision."""

    score: list[NullableFloat] = []
    events: list[NullableFloat] = []
    non_events: list[NullableFloat] = []


class KsStatistic(NamedTuple):
    value: float
    std_error: float


def estimate_ks_bias(std_error: float) -> float:
    """Return the upward bias of a maximum. It shrinks as row_count ** (-2 / 3), and is slightly less at a KS of 0.4."""
    return 2 * math.pow(std_error, 4 / 3)


def compute_ks_interval(ks: float, std_error: float) -> Estimate:
    """Return `ks` with a 95% interval whose lower bound allows for its upward bias."""
    margin = Z95 * std_error
    bias = estimate_ks_bias(std_error)
    return Estimate(value=ks, interval=(max(ks - margin - bias, 0), min(ks + margin, 1)))


@dataclass(frozen=True)
class Ranking:
    """A frequency table that has both classes, with the weight of each class at or below each score."""

    table: FrequencyTable
    counts: ClassCounts
    cumulative_non_events: NumericArray
    cumulative_events: NumericArray

    @classmethod
    def from_table(cls, table: FrequencyTable) -> Self | None:
        """Return None if `table` lacks either class."""
        counts = table.counts
        if not (counts.events.any() and counts.non_events.any()):
            return None
        return cls(table, counts, counts.non_events.cumsum(), counts.events.cumsum())

    @property
    def events(self) -> float:
        return float(self.cumulative_events[-1])

    @property
    def non_events(self) -> float:
        return float(self.cumulative_non_events[-1])

    def count_pairs(self) -> Concordance:
        events = self.counts.events.astype(self.cumulative_events.dtype)  # int32 products would overflow
        tied_count = (events @ self.counts.non_events).item()
        return Concordance(
            concordant=(events @ self.cumulative_non_events).item() - tied_count,
            discordant=(events @ (self.cumulative_non_events[-1] - self.cumulative_non_events)).item(),
            tied=tied_count,
        )

    def compute_placements(self) -> ClassPair[FloatArray]:
        """Return each class's placement value at each score: the share of the other class that is ranked correctly."""
        return ClassPair(
            non_events=np.asarray(1 - (self.cumulative_events - self.counts.events / 2) / self.events),
            events=np.asarray((self.cumulative_non_events - self.counts.non_events / 2) / self.non_events),
        )

    def compute_auc_std_error(self, auc: float) -> float:
        """Return the standard error of DeLong, DeLong and Clarke-Pearson (1988)."""
        variance = 0.0
        for placements, squared_weights, total_weight, effective_count in zip(
            self.compute_placements(),
            (self.counts.non_events_squared, self.counts.events_squared),
            (self.non_events, self.events),
            self.counts.compute_effective_counts(),
            strict=True,
        ):
            placements -= auc  # in place, since there can be one element per row
            placements *= placements
            bessel_correction = effective_count / (effective_count - 1) if effective_count > 1 + 1e-9 else NAN
            variance += (placements @ squared_weights) / total_weight**2 * bessel_correction
        return math.sqrt(variance)

    def find_ks_index(self) -> int:
        """Return the index of the lowest score at which the two CDFs differ most, within rounding error."""
        differences = np.abs(self.cumulative_non_events / self.non_events - self.cumulative_events / self.events)
        return int((differences >= differences.max() - 1e-12).argmax())

    def get_cumulative_shares(self, index: int) -> ClassPair[float]:
        return ClassPair(
            self.cumulative_non_events[index] / self.non_events, self.cumulative_events[index] / self.events
        )

    def compute_ks(self, index: int) -> KsStatistic:
        """Return the absolute difference between the two CDFs at the score at `index`."""
        shares = self.get_cumulative_shares(index)
        variance = sum(
            (squared_weights[: index + 1].sum() * (1 - share) ** 2 + squared_weights[index + 1 :].sum() * share**2)
            / total_weight**2
            for share, squared_weights, total_weight in zip(
                shares,
                (self.counts.non_events_squared, self.counts.events_squared),
                (self.non_events, self.events),
                strict=True,
            )
        )
        return KsStatistic(abs(shares.non_events - shares.events), math.sqrt(variance))

    def compute_curve(self, ks_index: int) -> RocCurve:
        """Return points at evenly spaced quantiles of both classes, and the point that attains the KS at `ks_index`."""
        shares = np.linspace(0, 1, CURVE_POINT_COUNT // 2, endpoint=False) + 1e-9
        quantile_indices = [
            cumulative_weights.searchsorted(shares * cumulative_weights[-1])
            for cumulative_weights in (self.cumulative_events, self.cumulative_non_events)
        ]
        required_indices = [0, min(ks_index + 1, len(self.table.keys) - 1)]
        indices = np.unique(np.concatenate([required_indices, *quantile_indices]))[::-1]
        events_below = self.cumulative_events[indices] - self.counts.events[indices]
        non_events_below = self.cumulative_non_events[indices] - self.counts.non_events[indices]
        return RocCurve(
            score=self.table.keys[indices].tolist(),
            events=(1 - events_below / self.events).tolist(),
            non_events=(1 - non_events_below / self.non_events).tolist(),
        )
