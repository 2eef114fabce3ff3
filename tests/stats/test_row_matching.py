"""Coincidence tests, row matching and copy detection, on integer row values with a known origin."""

import math
import pickle
from functools import reduce
from operator import add

import numpy as np
import pytest
from scipy import stats

from govreport.evaluation.row_hashing import mix_bits
from govreport.stats import row_keys
from govreport.stats.coincidence import OutcomeAgreement, compute_excess_p_value
from govreport.stats.copy_detection import detect_copies
from govreport.stats.frequency_table import UNKNOWN
from govreport.stats.row_keys import RowKeys, create_keys
from govreport.stats.row_matching import HashSet, RowMatches

ROW_COUNT = 5000
PATTERN_COUNTS = [20, 2000, 20_000, 200_000, 10**12]


def draw_keys(rng, pattern_count, row_count=ROW_COUNT, skew=2):
    """Return independent rows, whose event rate depends on their pattern and averages 5%."""
    positions = rng.random(row_count) ** skew
    outcomes = rng.random(row_count) < 0.15 * positions
    return create_keys(mix_bits((positions * pattern_count).astype(np.uint64)), outcomes)


def group_keys(*keys):
    return RowKeys.from_keys(np.concatenate(keys)).group_rows()


def estimate_overlap(sample_keys, reference_keys):
    matches = RowMatches.from_sets(*(HashSet.from_groups(group_keys(keys)) for keys in (sample_keys, reference_keys)))
    return matches.estimate_share(matches.is_match)


def test_mix_bits_is_splitmix64():
    # The first output of Vigna's splitmix64.c for the seed 0.
    assert mix_bits(np.zeros(1, np.uint64)).tolist() == [0xE220A8397B1DCDAF]


def test_excess_p_value_is_exact_hardy_weinberg_test():
    # By hand: 10 alleles of each type form 10 heterozygotes in 2 ** 10 of their C(20, 10) arrangements.
    assert compute_excess_p_value(0, 10, 0, 2) == pytest.approx(2**10 / math.comb(20, 10))
    # They form at least 8 in those, and in 2 ** 8 * 10! / (8! 1! 1!) more.
    assert compute_excess_p_value(1, 8, 1, 2) == pytest.approx((2**10 + 2**8 * 90) / math.comb(20, 10))


def test_agreement_p_value_matches_scipy():
    expected = stats.binomtest(12, 14, 0.55, alternative="greater").pvalue
    assert OutcomeAgreement(12, 2, 0.05).compute_p_value() == pytest.approx(expected)


@pytest.mark.parametrize("pattern_count", PATTERN_COUNTS)
def test_independent_rows_neither_overlap_nor_are_copies(pattern_count):
    rng = np.random.default_rng(0)
    for skew in (1, 2, 4) * 5:
        keys = draw_keys(rng, pattern_count, skew=skew)
        assert estimate_overlap(keys, draw_keys(rng, pattern_count)) == 0
        assert detect_copies(group_keys(keys), "content").copy_count == 0


def test_overlap_share_excludes_chance_matches():
    rng = np.random.default_rng(0)
    reference = draw_keys(rng, 50_000)
    sample = np.append(reference[:1500], draw_keys(rng, 50_000, 3500))
    assert estimate_overlap(sample, reference) == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize("pattern_count", PATTERN_COUNTS)
def test_repeated_sample_is_detected_for_any_pattern_count(pattern_count):
    keys = draw_keys(np.random.default_rng(0), pattern_count)
    copies = detect_copies(group_keys(keys, keys, keys), "content")
    assert copies.copy_count == pytest.approx(2 * ROW_COUNT)
    assert set(copies.get_multiplicities(keys)) == {3}


def test_copies_are_detected_without_outcomes():
    keys = create_keys(draw_keys(np.random.default_rng(0), 10**12), np.full(ROW_COUNT, UNKNOWN))
    assert detect_copies(group_keys(keys, keys[:500]), "content").copy_count == 500


def test_resampling_with_replacement_is_detected():
    rng = np.random.default_rng(0)
    keys = rng.choice(draw_keys(rng, 10**12), ROW_COUNT)
    assert detect_copies(group_keys(keys), "content").copy_count == ROW_COUNT - len(set(keys))


def test_subsampling_is_bounded_and_independent_of_batching(monkeypatch):
    monkeypatch.setattr(row_keys, "MAX_KEY_COUNT", 2000)
    rng = np.random.default_rng(0)
    originals = draw_keys(rng, 10**12, 10_000)
    keys = np.append(originals, originals[:5000])
    expected = group_keys(keys)
    batches = [RowKeys.from_keys(batch) for batch in np.split(rng.permutation(keys), [0, 10, 700, 9000])]
    actual = pickle.loads(pickle.dumps(reduce(add, batches))).group_rows()
    assert (actual.sampling_level, actual.hashes.tolist()) == (3, expected.hashes.tolist())
    copies = detect_copies(actual, "content")
    assert copies.copy_count == pytest.approx(5000, rel=0.15)
    assert copies.get_multiplicities(keys).mean() == pytest.approx(5 / 3, rel=0.1)
