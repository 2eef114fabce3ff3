"""Exact copies within a sample, as distinct from independent rows that are equal by chance."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import special

from govreport.array_types import FloatArray, HashArray, IntArray
from govreport.stats.coincidence import OutcomeAgreement, compute_excess_p_value
from govreport.stats.frequency_table import EVENT, NON_EVENT, OUTCOME_COUNT
from govreport.stats.row_keys import STATE_BIT_COUNT, STATE_MASK, RowGroups, compute_minority_class

type RowIdentity = Literal["id and date", "id", "content"]  # the most specific columns that the hashes cover

_COPY_P_VALUE = 1e-3
_MAX_GROUP_SIZE = 50  # without an id, a larger group is a common pattern, such as every predictor missing
_MIN_DIVISIBLE_CELL_COUNT = 20
_MAX_CHANCE_REPEAT_SHARE = 0.05


@dataclass(frozen=True)
class Copies:
    """The copies among some rows. The defaults mean that there are none."""

    copy_count: float = 0.0  # rows other than the first of each group
    event_copy_count: float = 0.0
    is_conclusive: bool = True  # False if so many rows are equal by chance that copies would not stand out
    # The multiplicity of each of `hashes`. Any other row has the default multiplicity of its outcome code.
    hashes: HashArray = field(default_factory=lambda: np.zeros(0, np.uint64))
    multiplicities: IntArray = field(default_factory=lambda: np.zeros(0, int))
    default_multiplicities: FloatArray = field(default_factory=lambda: np.ones(OUTCOME_COUNT))
    mean_multiplicity: float = 1.0  # over rows

    def get_multiplicities(self, keys: HashArray) -> FloatArray:
        """Return the number of times that the row of each of `keys` occurs."""
        defaults: FloatArray = self.default_multiplicities[keys & STATE_MASK]
        if not len(self.hashes):
            return defaults
        hashes = keys >> STATE_BIT_COUNT
        indices = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        return np.where(self.hashes[indices] == hashes, self.multiplicities[indices], defaults)


def detect_copies(groups: RowGroups, identity: RowIdentity) -> Copies:
    """Return the copies in `groups`, if there is evidence that they are neither chance matches nor panel rows."""
    is_repeated = groups.sizes > 1
    if not is_repeated.any():
        return Copies()
    row_count, sampling_factor = int(groups.sizes.sum()), 1 << groups.sampling_level
    cell_counts = groups.outcome_counts[groups.outcome_counts > 0]
    if len(cell_counts) >= _MIN_DIVISIBLE_CELL_COUNT and (divisor := int(np.gcd.reduce(cell_counts))) > 1:
        return Copies(
            copy_count=row_count * sampling_factor * (1 - 1 / divisor),
            event_copy_count=int(groups.outcome_counts[EVENT].sum()) * sampling_factor * (1 - 1 / divisor),
            default_multiplicities=np.full(OUTCOME_COUNT, float(divisor)),
            mean_multiplicity=divisor,
        )

    is_candidate = is_repeated & (groups.sizes <= _MAX_GROUP_SIZE) if identity == "content" else is_repeated
    candidate_counts, candidate_sizes = groups.outcome_counts[:, is_candidate], groups.sizes[is_candidate]
    outcome_totals = groups.outcome_counts.sum(axis=1)
    minority, minority_rate = compute_minority_class(int(outcome_totals[NON_EVENT]), int(outcome_totals[EVENT]))
    agreement = OutcomeAgreement(
        minority_group_count=int(np.count_nonzero(candidate_counts[minority] == candidate_sizes)),
        mixed_group_count=int(np.count_nonzero(candidate_counts[[NON_EVENT, EVENT]].all(axis=0))),
        minority_rate=minority_rate,
    )
    is_uniform = candidate_counts.max(axis=0) == candidate_sizes
    if not (is_uniform.any() and _has_evidence_of_copies(groups, agreement, len(candidate_sizes), identity)):
        return Copies(is_conclusive=1 - len(cell_counts) / row_count <= _MAX_CHANCE_REPEAT_SHARE)

    counts, sizes = candidate_counts[:, is_uniform], candidate_sizes[is_uniform].astype(np.int64)
    copy_count = float((sizes - 1).sum())
    if identity == "content" and agreement.mixed_group_count:  # mixed pairs imply uniform pairs that are not copies
        chance_count = agreement.mixed_group_count * (1 / agreement.chance_mixed_rate - 1)
        copy_count = max(copy_count - chance_count, agreement.minority_group_count)
    event_copy_count = float((counts[EVENT] - 1).clip(min=0).sum()) * sampling_factor
    excess_by_outcome = counts @ (sizes - 1)
    mean_multiplicity = 1 + float(excess_by_outcome.sum()) / row_count
    if groups.sampling_level:  # most groups are unknown, so each row takes the mean of its class
        return Copies(
            copy_count=copy_count * sampling_factor,
            event_copy_count=event_copy_count,
            default_multiplicities=1 + excess_by_outcome / outcome_totals.clip(min=1),
            mean_multiplicity=mean_multiplicity,
        )
    return Copies(
        copy_count=copy_count,
        event_copy_count=event_copy_count,
        hashes=groups.hashes[is_candidate][is_uniform],
        multiplicities=sizes,
        mean_multiplicity=mean_multiplicity,
    )


def _has_evidence_of_copies(
    groups: RowGroups, agreement: OutcomeAgreement, group_count: int, identity: RowIdentity
) -> bool:
    if agreement.has_disagreement():
        return False
    if identity == "id and date":
        return True
    if identity == "id":  # without a date, a dormant account repeats its row but has no event
        return not agreement.has_minority_deficit(group_count)
    p_value_product = _test_group_sizes(groups.sizes) * agreement.compute_p_value()
    fisher_p_value = p_value_product - special.xlogy(p_value_product, p_value_product)
    return bool(fisher_p_value < _COPY_P_VALUE)


def _test_group_sizes(sizes: IntArray) -> float:
    """Return the p-value of the most excessive group size, with Bonferroni's correction.

    For independent rows from any distribution, `k! * f(k)` is log-convex, where `f(k)` is the expected number of
    groups of size `k`. Copying makes one size more frequent than its neighbours allow.
    """
    frequencies = np.bincount(sizes.clip(max=_MAX_GROUP_SIZE + 2), minlength=_MAX_GROUP_SIZE + 2).tolist()
    p_values = [
        compute_excess_p_value(frequencies[size - 1], frequencies[size], frequencies[size + 1], math.sqrt(1 + 1 / size))
        for size in range(2, _MAX_GROUP_SIZE + 1)
        if frequencies[size] > 1
    ]
    return min(min(p_values) * len(p_values), 1.0) if p_values else 1.0
