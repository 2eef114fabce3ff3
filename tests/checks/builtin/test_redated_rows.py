"""Copies under new dates are breaches. The same accounts with new outcomes are not."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers.fixtures import EQUATION, get_check, make_loan_frame

from govreport import review, validate
from govreport.evaluation.row_hashing import mix_bits
from govreport.stats.outcome_buckets import OutcomeBuckets
from govreport.stats.row_keys import RowKeys, create_keys
from govreport.stats.row_matching import HashSet

SPEC = {"model": "Snapshots", "target": "bad", "equation": EQUATION, "id": "id", "date": "day"}
FIRST_DATE, SECOND_DATE = "2025-03-31", "2025-06-30"
DEV = make_loan_frame(6000).assign(day="2024-12-31")
FIRST_QUARTER = make_loan_frame(3000, 1).assign(day=FIRST_DATE)


@cache
def make_first_review():
    return review(validate(SPEC, DEV, as_of="2024-12-31"), FIRST_QUARTER, as_of=FIRST_DATE)


def run_second_quarter(command, frame):
    frame = frame.assign(day=SECOND_DATE)
    if command == "validate":
        return validate(SPEC, DEV, oot=frame, as_of=SECOND_DATE)
    return review(make_first_review(), frame, as_of=SECOND_DATE)


def redraw_outcomes(frame, redrawn_share=1.0):
    rng = np.random.default_rng(7)
    outcomes = (rng.random(len(frame)) < frame.pd).astype(int)
    return frame.assign(bad=frame.bad.mask(rng.random(len(frame)) < redrawn_share, outcomes))


@pytest.mark.parametrize("command", ["validate", "review"])
@pytest.mark.parametrize(("copied_count", "new_count"), [(1500, 0), (4500, 0), (3000, 3000)])
def test_redated_development_rows_overlap(command, copied_count, new_count):
    results = run_second_quarter(command, pd.concat([DEV[:copied_count], make_loan_frame(new_count, 2)]))
    check = get_check(results, "overlap")
    assert (check.value, check.status) == (pytest.approx(copied_count / (copied_count + new_count), abs=0.06), "red")
    assert results.record.recommendation.cause == "overlap"


@pytest.mark.parametrize("row_count", [3000, 2999, 2200])
def test_redated_cohort_is_stale(row_count):
    check = get_check(run_second_quarter("review", FIRST_QUARTER[:row_count]), "freshness")
    assert check.is_breach
    assert "repeats 2025Q1" in check.summary


@pytest.mark.parametrize("command", ["validate", "review"])
@pytest.mark.parametrize("redrawn_share", [1, 0.3])
@pytest.mark.parametrize("frame", [DEV, DEV[:5000], FIRST_QUARTER, FIRST_QUARTER[:2900]])
def test_accounts_with_new_outcomes_are_no_breach(command, redrawn_share, frame):
    checks = run_second_quarter(command, redraw_outcomes(frame, redrawn_share)).record.checks
    assert not [check for check in checks if check.id in ("overlap", "freshness") and check.is_breach]


@pytest.mark.parametrize("command", ["validate", "review"])
def test_matches_with_few_events_are_inconclusive(command):
    frame = pd.concat([DEV[DEV.bad == 0][:1000], DEV[DEV.bad == 1][:3]])
    check = get_check(run_second_quarter(command, frame), "overlap")
    assert check.status == "info"
    assert "cannot tell" in check.reason


@pytest.mark.parametrize("event_rate", [0.02, 0.5, 0.98])
def test_stored_bucket_counts_determine_no_outcome(event_rate):
    hashes = mix_bits(np.arange(20_000, dtype=np.uint64))
    outcomes = np.random.default_rng(0).random(len(hashes)) < event_rate
    outcomes[hashes < 2**60], outcomes[hashes >= 15 * 2**60] = False, True  # buckets with only one outcome
    hash_set = HashSet.from_groups(RowKeys.from_keys(create_keys(hashes, outcomes)).group_rows())
    buckets = OutcomeBuckets.create_clipped(hash_set, 1024)
    row_counts = np.bincount((hashes >> (64 - buckets.prefix_bit_count)).astype(int))
    assert row_counts.mean() >= 32
    assert np.all((buckets.counts > 0) & (buckets.counts < row_counts))


def test_stored_hashes_are_independent_of_outcomes():
    samples = {"true": FIRST_QUARTER, "redrawn": redraw_outcomes(FIRST_QUARTER)}
    results = validate(SPEC, DEV, oot=samples, as_of=FIRST_DATE).record.samples
    assert results["true"].row_reuse.undated.sketch == results["redrawn"].row_reuse.undated.sketch
