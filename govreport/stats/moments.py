"""Weighted means and variances that merge across batches."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from govreport.array_types import FloatArray
from govreport.stats.frequency_table import Weights


@dataclass(frozen=True)
class Moments:
    """Arrays have one element per variable. Batches are centred before merging, so values near 1e9 keep precision."""

    weight: float
    mean: FloatArray
    squared_deviation_sum: FloatArray

    @classmethod
    def from_values(cls, values: FloatArray, weights: Weights) -> Self:
        """`values` has shape (variable_count, row_count)."""
        variable_count, row_count = values.shape
        total_weight = float(weights.apply_weights(np.ones(row_count)).sum())
        if not total_weight:
            return cls(0, np.zeros(variable_count), np.zeros(variable_count))
        origin = values[:, 0]  # relative to the first row, a constant has an exact mean and a variance of exactly 0
        deviations = values - origin[:, None]
        mean_offset = weights.apply_weights(deviations).sum(axis=1) / total_weight
        deviations -= mean_offset[:, None]
        squared_deviation_sum = np.einsum("ij,ij->i", weights.apply_weights(deviations), deviations)
        return cls(total_weight, origin + mean_offset, squared_deviation_sum)

    def __add__(self, other: Moments) -> Moments:
        if not (self.weight and other.weight):
            return self if self.weight else other
        total_weight = self.weight + other.weight
        mean_difference = other.mean - self.mean
        between_batch_sum = mean_difference**2 * (self.weight * other.weight / total_weight)
        return Moments(
            total_weight,
            self.mean + mean_difference * (other.weight / total_weight),
            self.squared_deviation_sum + other.squared_deviation_sum + between_batch_sum,
        )

    @property
    def std_dev(self) -> FloatArray:
        return np.sqrt(self.squared_deviation_sum / self.weight)
