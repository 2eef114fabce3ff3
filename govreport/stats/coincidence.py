"""Tests of whether equal rows are more frequent, or agree more in their outcome, than independent rows would."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

_MAX_CHANCE_CONCORDANCE = 0.85
_DEFICIT_P_VALUE = 0.01


def compute_excess_p_value(lower_count: int, middle_count: int, upper_count: int, ratio: float) -> float:
    """Test three Poisson counts for `E(middle_count) > ratio * sqrt(E(lower_count) * E(upper_count))`.

    The test is exact, conditional on the sufficient statistics. With a `ratio` of 2, it is the one-sided exact test
    of Hardy-Weinberg equilibrium.
    """
    shifts = np.arange(-min(lower_count, upper_count), middle_count // 2 + 1)
    counts = np.array([lower_count + shifts, middle_count - 2 * shifts, upper_count + shifts])
    log_weights = counts[1] * math.log(ratio) - special.gammaln(counts + 1).sum(axis=0)
    weights = np.exp(log_weights - log_weights.max())
    return float(weights[shifts <= 0].sum() / weights.sum())


class OutcomeAgreement(NamedTuple):
    """The outcomes within groups of equal rows. Copies always agree, and chance matches seldom share the rare class."""

    minority_group_count: int  # groups in which every row has the minority outcome
    mixed_group_count: int  # groups that have both outcomes
    minority_rate: float  # in the whole sample; 0 without outcomes

    @property
    def chance_mixed_rate(self) -> float:
        """The probability that two independent rows have different outcomes."""
        return 2 * self.minority_rate * (1 - self.minority_rate)

    def compute_p_value(self) -> float:
        """Test for more agreement than a strong model produces among independent rows with equal predictors."""
        concordance = min(0.5 + self.minority_rate, _MAX_CHANCE_CONCORDANCE)
        trial_count = self.minority_group_count + self.mixed_group_count
        return float(special.bdtr(self.mixed_group_count, trial_count, 1 - concordance))

    def has_disagreement(self, chance_group_count: float = 0) -> bool:
        """Return whether mixed groups, beyond those that `chance_group_count` explains, outnumber minority groups."""
        return self.mixed_group_count - chance_group_count * self.chance_mixed_rate > self.minority_group_count

    def has_minority_deficit(self, group_count: float) -> bool:
        """Return whether `group_count` groups hold significantly less than half their share of the minority class."""
        return bool(special.pdtr(self.minority_group_count, group_count * self.minority_rate / 2) < _DEFICIT_P_VALUE)
