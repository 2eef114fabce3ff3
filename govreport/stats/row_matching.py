"""The share of one sample's rows that occur in another, beyond chance.

Only hashes that occur once in each sample count as matches. If rows are independent, the Cauchy-Schwarz inequality
bounds their expected number by `2 * sqrt(a * b)`, where `a` and `b` are the numbers of hashes that occur exactly twice
in one sample and not in the other. The bound holds however much the two populations differ.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from govreport.array_types import BoolArray, HashArray, IntArray
from govreport.base_record import NAN
from govreport.stats.coincidence import OutcomeAgreement, compute_excess_p_value
from govreport.stats.frequency_table import EVENT, NON_EVENT, UNKNOWN
from govreport.stats.row_keys import HASH_BIT_COUNT, RowGroups, compute_minority_class

REPEATED = 3  # the state of a hash that several rows have; the state of any other hash is its row's outcome code
ABSENT = 4
_MATCH_P_VALUE = 1e-4
_MIN_COMPARED_COUNT = 20
_MIN_DISTINCTIVE_SHARE = 0.85  # below it, chance matches can hide an overlap of a tenth


@dataclass(frozen=True)
class HashSet:
    """The distinct row hashes of a sample whose `sampling_level` highest bits are 0, cut to `bit_count` bits."""

    hashes: HashArray  # sorted
    states: IntArray
    sampling_level: int
    bit_count: int
    pair_count: int  # hashes that occur exactly twice, counted at `pair_sampling_level`
    pair_sampling_level: int
    pair_hashes: HashArray | None = None  # those hashes, unless the set comes from a stored sketch

    @classmethod
    def from_groups(cls, groups: RowGroups) -> Self:
        outcomes = groups.outcome_counts[EVENT] * EVENT + groups.outcome_counts[UNKNOWN] * UNKNOWN
        states = np.where(groups.sizes == 1, outcomes, REPEATED).astype(np.int8)
        pair_hashes, level = groups.hashes[groups.sizes == 2], groups.sampling_level
        return cls(groups.hashes, states, level, HASH_BIT_COUNT, len(pair_hashes), level, pair_hashes)

    def count_hashes(self, sampling_level: int) -> int:
        """Return the number of hashes at `sampling_level`. They are a prefix of `hashes`."""
        return int(self.hashes.searchsorted(np.uint64(1 << max(self.bit_count - sampling_level, 0))))

    def find_states(self, hashes: HashArray) -> IntArray:
        """Return the state of each of `hashes`, or ABSENT."""
        if not len(self.hashes):
            return np.full(len(hashes), ABSENT)
        indices = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        return np.where(self.hashes[indices] == hashes, self.states[indices], ABSENT)

    def drop_shared_pairs(self, other: HashSet) -> Self:
        """Count only the pairs that `other` lacks, which tightens the bound on chance matches."""
        if self.pair_hashes is None or other.pair_hashes is None:
            return self
        pair_hashes = self.pair_hashes[self.find_states(self.pair_hashes) != ABSENT]
        pair_count = int(np.count_nonzero(other.find_states(pair_hashes) == ABSENT))
        return replace(self, pair_count=pair_count, pair_sampling_level=self.sampling_level)

    def subsample_hashes(self, sampling_level: int, bit_count: int) -> Self:
        count = self.count_hashes(sampling_level)
        return replace(
            self,
            hashes=self.hashes[:count] >> np.uint64(self.bit_count - bit_count),
            states=self.states[:count],
            sampling_level=sampling_level,
            bit_count=bit_count,
        )

    def merge_disjoint(self, other: Self) -> Self:
        """Return the union with `other`, which has no row in common with `self`."""
        first, second = _align_sets(self, other)
        hashes = np.concatenate([first.hashes, second.hashes])
        states = np.concatenate([first.states, second.states])
        order = np.lexsort((states, hashes))
        pair_level = max(self.pair_sampling_level, other.pair_sampling_level)
        pair_count = sum(part.pair_count >> (pair_level - part.pair_sampling_level) for part in (self, other))
        return replace(
            first, hashes=hashes[order], states=states[order], pair_count=pair_count, pair_sampling_level=pair_level
        )


def _align_sets[Set: HashSet](first: Set, second: Set) -> tuple[Set, Set]:
    level, bit_count = max(first.sampling_level, second.sampling_level), min(first.bit_count, second.bit_count)
    return first.subsample_hashes(level, bit_count), second.subsample_hashes(level, bit_count)


@dataclass(frozen=True)
class RowMatches:
    """The comparison of `sample` with `reference`, at their common sampling level."""

    sample: HashSet
    reference: HashSet
    reference_states: IntArray  # for each hash of `sample`, its state in `reference`, or ABSENT

    @classmethod
    def from_sets(cls, sample: HashSet, reference: HashSet) -> Self:
        sample, reference = _align_sets(sample, reference)
        reference_states = reference.find_states(sample.hashes)
        return cls(sample.drop_shared_pairs(reference), reference.drop_shared_pairs(sample), reference_states)

    @property
    def is_comparable(self) -> BoolArray:
        """Whether each hash of `sample` occurs once there, and at most once in `reference`."""
        return np.asarray((self.sample.states != REPEATED) & (self.reference_states != REPEATED))

    @property
    def is_match(self) -> BoolArray:
        return np.asarray(self.is_comparable & (self.reference_states != ABSENT))

    @property
    def is_conclusive(self) -> bool:
        """Whether copied rows would stand out from the chance matches."""
        hash_count = len(self.sample.hashes)
        unmatched_count = np.count_nonzero(self.reference_states == ABSENT)
        comparable_count = np.count_nonzero(self.is_comparable)
        has_few_chance_matches = comparable_count - self.estimate_chance_count() >= _MIN_DISTINCTIVE_SHARE * hash_count
        return bool(
            (unmatched_count == hash_count >= _MIN_COMPARED_COUNT)
            or (has_few_chance_matches and comparable_count >= _MIN_COMPARED_COUNT)
        )

    def estimate_chance_count(self) -> float:
        """Return the upper bound on the expected number of matches between independent samples."""
        pair_product = self.sample.pair_count * self.reference.pair_count
        return self._chance_ratio * math.sqrt(pair_product) + self._collision_count

    def estimate_share(self, is_match: BoolArray) -> float:
        """Return the share of rows that match beyond chance, or 0 if the excess in `is_match` is not significant."""
        match_count = int(np.count_nonzero(is_match))
        excess_count = match_count - self.estimate_chance_count()
        if excess_count <= 0:
            return 0.0
        max_collision_count = math.ceil(special.pdtrik(1 - _MATCH_P_VALUE, self._collision_count))
        tested_count = max(match_count - max_collision_count, 0)
        pair_counts = self.sample.pair_count, self.reference.pair_count
        if (
            compute_excess_p_value(min(pair_counts), tested_count, max(pair_counts), self._chance_ratio)
            >= _MATCH_P_VALUE
        ):
            return 0.0
        return excess_count / (excess_count + int(np.count_nonzero(self.is_comparable)) - match_count)

    def count_outcome_agreement(self) -> OutcomeAgreement:
        """Count the matched pairs by outcome. A reference row without an outcome is taken to agree."""
        is_match, states = self.is_match, self.sample.states
        minority, minority_rate = compute_minority_class(
            int(np.count_nonzero(states == NON_EVENT)), int(np.count_nonzero(states == EVENT))
        )
        outcomes, reference_outcomes = states[is_match], self.reference_states[is_match]
        reference_outcomes = np.where(reference_outcomes == UNKNOWN, outcomes, reference_outcomes)
        is_labeled = outcomes != UNKNOWN
        return OutcomeAgreement(
            minority_group_count=int(np.count_nonzero((outcomes == minority) & (reference_outcomes == minority))),
            mixed_group_count=int(np.count_nonzero(is_labeled & (outcomes != reference_outcomes))),
            minority_rate=minority_rate * int(np.count_nonzero(is_labeled)) / max(len(outcomes), 1),
        )

    @property
    def _chance_ratio(self) -> float:
        pair_level = (self.sample.pair_sampling_level + self.reference.pair_sampling_level) / 2
        return math.pow(2, 1 + pair_level - self.sample.sampling_level)

    @property
    def _collision_count(self) -> float:
        """The expected number of different rows whose truncated hashes are equal."""
        slot_count = math.pow(2, self.sample.bit_count - self.sample.sampling_level)
        return len(self.sample.hashes) * len(self.reference.hashes) / slot_count


def estimate_union_share(sample: HashSet, references: Iterable[HashSet]) -> float:
    """Return the share of rows that occur in any of `references`, or NaN if it is unknown."""
    is_seen = np.zeros(len(sample.hashes), bool)
    shares = []
    # Each comparison covers a prefix of the previous one's hashes, so `is_seen` is complete for it.
    for reference in sorted(references, key=lambda reference: reference.sampling_level):
        matches = RowMatches.from_sets(sample, reference)
        is_match = matches.is_match
        share = matches.estimate_share(is_match & ~is_seen[: len(is_match)])
        if share:
            is_seen[: len(is_match)] |= is_match
        if matches.is_conclusive:
            shares.append(share)
    return min(sum(shares), 1.0) if shares else NAN
