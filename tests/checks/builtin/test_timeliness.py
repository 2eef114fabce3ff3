"""Each fault is planted in synthetic loans whose model is known."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers.fixtures import EQUATION, get_check, make_loan_frame
from helpers.reviews import get_summary_text

from govreport import review, validate
from govreport.evaluation.outcome_timing_records import MonthOutcomes, OutcomeCandidate, OutcomeTiming

UNDATED_SPEC = {"model": "Timing", "target": "bad", "equation": EQUATION}
POINTS_SPEC = {"model": "Timing", "target": "bad", "score": {"column": "x", "kind": "points", "higher_is": "riskier"}}
SPECS = {
    "undated": UNDATED_SPEC,
    "dated": UNDATED_SPEC | {"date": "day"},
    "horizon": UNDATED_SPEC | {"date": "day", "target": {"column": "bad", "horizon_months": 6}},
    "annual": UNDATED_SPEC | {"date": "day", "model": {"name": "Timing", "review_every_months": 24}},
    "points": POINTS_SPEC | {"date": "day"},
}


def make_period(period, row_count=2400, event_shares=1.0):
    """Return loans dated in `period`. In each month, only its entry of `event_shares` of the events is recorded."""
    period = pd.Period(period)
    rng = np.random.default_rng(period.ordinal + 1000)
    days = pd.DatetimeIndex(rng.choice(pd.date_range(period.start_time, period.end_time), row_count))
    frame = make_loan_frame(row_count, period.ordinal).assign(day=days)
    month_indices = days.month - period.start_time.month
    is_recorded = rng.random(row_count) < np.broadcast_to(event_shares, month_indices.max() + 1)[month_indices]
    return frame.assign(bad=frame.bad * is_recorded)


DEV = make_period("2024", 6000)


@cache
def make_baseline(kind):
    return validate(SPECS[kind], DEV, as_of="2024-12-31")


def list_breaches(results, check_id):
    return [check for check in results.record.checks if check.id == check_id and check.is_breach]


def validate_year(frame, kind="dated", **spec):
    return validate(SPECS[kind] | spec, DEV, oot=frame, as_of="2026-12-31")


@pytest.mark.parametrize(
    ("kind", "as_of", "expected_months"),
    [
        ("dated", "2025-09-29", 0),
        ("dated", "2026-03-31", 6),
        ("horizon", "2026-03-31", 0),
        ("horizon", "2027-03-31", 12),
    ],
)
def test_age_is_compared_with_review_period_lag_and_horizon(kind, as_of, expected_months):
    # The rows end on 2025-03-31. Three months of review period and three of lag are allowed, plus the horizon.
    results = review(make_baseline(kind), make_period("2025Q1"), as_of=as_of)
    assert get_check(results, "freshness").value == expected_months
    assert (results.record.recommendation.cause == "stale_data") == bool(expected_months)
    assert not expected_months or results.status != "green"


def test_validation_has_no_freshness_check():
    assert "freshness" not in set(validate_year(make_period("2025")).checks.id)


@pytest.mark.parametrize("kind", ["dated", "undated"])
@pytest.mark.parametrize(
    ("change", "is_stale"),
    [
        (lambda frame: frame, True),
        (lambda frame: frame.iloc[::-1], True),
        (lambda frame: frame.drop(index=frame.bad.idxmax()), True),
        (lambda frame: frame.drop(columns="bad"), True),
        (lambda frame: frame.assign(bad=frame.bad.mask(frame.index < 10, 1)), False),
        (lambda frame: frame.assign(x=frame.x + 0.1), False),
    ],
    ids=["same", "reordered", "less_a_row", "less_outcomes", "new_events", "new_values"],
)
def test_repeated_extract_is_stale_unless_restated(kind, change, is_stale):
    frame = make_period("2025Q1")
    first = review(make_baseline(kind), frame, as_of="2025-03-31")
    assert bool(list_breaches(review(first, change(frame), as_of="2025-06-30"), "freshness")) == is_stale


@pytest.mark.parametrize("kind", ["dated", "undated"])
def test_new_outcomes_and_same_date_rerun_are_not_stale(kind):
    frame = make_period("2025Q1")
    first = review(make_baseline(kind), frame.drop(columns="bad"), as_of="2025-03-31")
    second = review(first, frame, as_of="2025-06-30")
    assert not list_breaches(second, "freshness")
    assert not list_breaches(review(second, frame, as_of="2025-06-30", policy="classic"), "freshness")


def test_older_undated_extract_is_stale_also_in_same_date_rerun():
    results = review(make_baseline("undated"), make_period("2025Q1"), as_of="2025-03-31")
    results = review(results, make_period("2025Q2"), as_of="2025-06-30")
    for as_of in ("2025-06-30", "2025-09-30"):
        [breach] = list_breaches(review(results, make_period("2025Q1"), as_of=as_of), "freshness")
        assert "repeats 2025-03-31" in breach.summary


def test_further_part_of_cohort_is_not_stale():
    frame = make_period("2025Q1")
    first = review(make_baseline("dated"), frame[frame.day < "2025-02"], as_of="2025-01-31")
    assert not list_breaches(review(first, frame[frame.day.dt.month == 2], as_of="2025-02-28"), "freshness")


@pytest.mark.parametrize("kind", ["dated", "points"])
@pytest.mark.parametrize(
    "event_shares",
    [[1] * 9 + [0] * 3, [1] * 11 + [0], [1] * 4 + [0] + [1] * 7, [1] * 6 + [0.9, 0.75, 0.6, 0.45, 0.3, 0.15]],
    ids=["last_quarter", "last_month", "interior_month", "unseasoned"],
)
def test_shortfall_in_validation_gives_incomplete_outcomes(kind, event_shares):
    results = validate_year(make_period("2025", 7200, event_shares), kind)
    [breach] = list_breaches(results, "outcome_completeness")
    assert (breach.sample, results.record.recommendation.cause) == ("oot", "incomplete_outcomes")
    assert "Confirm" in breach.summary
    assert len(breach.summary) < 250


@pytest.mark.parametrize("event_shares", [1, 0.5, [1] * 3 + [0.5] * 9, 0.8 + 0.2 * np.sin(np.arange(12) * np.pi / 6)])
def test_level_shift_and_seasonality_are_not_incomplete_outcomes(event_shares):
    results = validate_year(make_period("2025", 20_000, event_shares), "horizon")
    assert not list_breaches(results, "outcome_completeness")


def test_undated_sample_is_compared_with_baseline():
    assert list_breaches(validate_year(make_period("2025", 6000, 0.4), "undated"), "outcome_completeness")


def list_chain_breaches(frames):
    """Review one frame per quarter from 2025Q1, and return whether each review breaches `outcome_completeness`."""
    results, breaches = make_baseline("dated"), []
    for frame, quarter in zip(frames, pd.period_range("2025Q1", periods=len(frames), freq="Q"), strict=True):
        results = review(results, frame, as_of=quarter.end_time.date())
        breaches.append(bool(list_breaches(results, "outcome_completeness")))
    return breaches


@pytest.mark.parametrize(
    ("later_frames", "expected_breaches"),
    [
        ([make_period("2025Q2").drop(columns="bad")], [True]),
        ([make_period("2025Q1")], [False]),
        ([make_period("2025Q2"), make_period("2025Q3")], [True, False]),
        ([make_period("2025Q2", event_shares=0.3), make_period("2025Q3", event_shares=0.3)], [True, False]),
    ],
    ids=["no_outcomes", "restated", "recovered", "level_shift"],
)
def test_shortfall_persists_until_restated_or_settled(later_frames, expected_breaches):
    assert list_chain_breaches([make_period("2025Q1", event_shares=0.3), *later_frames]) == [True, *expected_breaches]


def test_restatement_that_loses_events_is_incomplete():
    frames = [make_period("2025Q1", 6000), make_period("2025Q1", 6000, 0.68)]
    assert list_chain_breaches(frames) == [False, True]


def make_excess_cohort(*, has_lost_events):
    """Return 2025Q1 with excess events or, if `has_lost_events`, with the excess recorded as non-events."""
    frame = make_period("2025Q1", 6000)
    is_excess = np.random.default_rng(0).random(len(frame)) < 0.9 * frame.pd / (1 - frame.pd)
    return frame if has_lost_events else frame.assign(bad=frame.bad | is_excess)


def test_retry_does_not_confirm_lost_events():
    results = review(make_baseline("dated"), make_excess_cohort(has_lost_events=False), as_of="2025-03-31")
    assert results.status == "red"
    for _ in range(3):
        results = review(results, make_excess_cohort(has_lost_events=True), as_of="2025-06-30")
        [breach] = list_breaches(results, "outcome_completeness")
        assert "waiver" in breach.summary
        assert len(breach.summary) < 250
        assert not any(finding.closure_proposed for finding in results.record.findings)


@pytest.mark.parametrize(
    ("later_frames", "expected_breaches"),
    [
        ([make_excess_cohort(has_lost_events=False)], [False]),
        (
            [make_excess_cohort(has_lost_events=True).drop(columns="bad"), make_excess_cohort(has_lost_events=True)],
            [True] * 2,
        ),
        ([make_period("2025Q2"), make_period("2025Q3")], [True, False]),
    ],
    ids=["restored", "no_outcomes", "two_later_cohorts"],
)
def test_lost_events_are_breach_until_restored_or_superseded(later_frames, expected_breaches):
    frames = [make_excess_cohort(has_lost_events=False), make_excess_cohort(has_lost_events=True), *later_frames]
    assert list_chain_breaches(frames) == [False, True, *expected_breaches]


def test_fall_that_leaves_an_excess_is_not_incomplete():
    frame = make_period("2025", 7200)
    extra_event_rate = np.where(frame.day < "2025-10", 0.7, 0.15)
    frame["bad"] |= np.random.default_rng(0).random(len(frame)) < extra_event_rate
    assert not list_breaches(validate_year(frame), "outcome_completeness")


def test_mature_cohort_without_outcomes_blocks_for_a_year_then_is_named():
    results = review(make_baseline("horizon"), make_period("2025Q1").drop(columns="bad"), as_of="2025-03-31")
    assert not list_breaches(results, "outcome_completeness")
    results = review(results, make_period("2025Q2"), as_of="2025-12-31")
    [breach] = list_breaches(results, "outcome_completeness")
    assert "2025Q1 (2,400 rows)" in breach.summary
    results = review(results, make_period("2026Q2"), as_of="2026-12-31")
    assert not list_breaches(results, "outcome_completeness")
    assert "2025Q1" in get_check(results, "outcome_completeness", "2025Q1").reason


@pytest.mark.parametrize(("as_of", "is_breach"), [("2026-03-31", False), ("2026-06-30", True)])
def test_blank_months_of_validation_are_breach_once_mature(as_of, is_breach):
    frame = make_period("2025")
    frame["bad"] = frame.bad.mask(frame.day >= "2025-12")
    breaches = list_breaches(validate(SPECS["horizon"], DEV, oot=frame, as_of=as_of), "outcome_completeness")
    assert ["2025-12" in breach.summary for breach in breaches] == [True] * is_breach


@pytest.mark.parametrize(
    ("as_of", "expected_cause"), [("2025-06-30", "insufficient_evidence"), ("2026-06-30", "incomplete_outcomes")]
)
def test_stability_only_review_is_kept_for_twelve_months(as_of, expected_cause):
    results = review(make_baseline("annual"), make_period("2025Q1").drop(columns="bad"), as_of=as_of)
    assert results.record.recommendation.cause == expected_cause


def test_stability_only_chain_is_breach_once_oldest_cohort_is_twelve_months_old():
    frames = [
        make_period(quarter, 600).drop(columns="bad") for quarter in pd.period_range("2025Q1", "2026Q2", freq="Q")
    ]
    assert list_chain_breaches(frames) == [False] * 4 + [True] * 2


def test_cohort_is_not_called_mature_without_horizon():
    results = review(make_baseline("dated"), make_period("2025Q1").drop(columns="bad"), as_of="2025-03-31")
    assert "its outcomes were not supplied" in get_summary_text(results)
    assert "is mature" not in get_summary_text(results)


@pytest.mark.parametrize(
    ("kind", "as_of", "is_breach"),
    [("dated", "2025-03-31", True), ("horizon", "2025-03-31", False), ("horizon", "2025-09-30", True)],
)
def test_blank_outcome_column_is_breach_once_mature(kind, as_of, is_breach):
    results = review(make_baseline(kind), make_period("2025Q1").assign(bad=np.nan), as_of=as_of)
    assert [len(check.summary) < 250 for check in list_breaches(results, "outcome_completeness")] == [True] * is_breach
    assert (results.record.recommendation.cause == "incomplete_outcomes") == is_breach


@pytest.mark.parametrize("kind", ["dated", "undated"])
@pytest.mark.parametrize(("column", "values"), [("BadFlag", ["N", "Y"]), ("y", [0, 1]), ("y", [False, True])])
def test_renamed_outcome_is_named(kind, column, values, tmp_path):
    frame = make_period("2025Q1")
    frame[column] = np.array(values)[frame.pop("bad")]
    frame.to_csv(tmp_path / "extract.csv", index=False)
    results = review(make_baseline(kind), tmp_path / "extract.csv", as_of="2025-03-31")
    [breach] = list_breaches(results, "outcome_completeness")
    assert repr(column) in breach.summary
    assert results.record.recommendation.cause == "incomplete_outcomes"


def test_other_columns_and_immature_cohorts_are_not_renamed_outcome():
    def add_flag(frame):
        return frame.assign(is_owner=frame.id % 2)

    frame = make_period("2025Q1")
    baseline = validate(SPECS["dated"], add_flag(DEV), as_of="2024-12-31")
    extract = (
        add_flag(frame)
        .drop(columns="bad")
        .assign(bad_probability=frame.pd, tier=frame.id % 2 + 1, tags=[[1]] * len(frame))
    )
    assert not list_breaches(review(baseline, extract, as_of="2025-03-31"), "outcome_completeness")
    immature = review(make_baseline("horizon"), frame.rename(columns={"bad": "bad_flag"}), as_of="2025-03-31")
    assert not list_breaches(immature, "outcome_completeness")


def test_months_equal_grouped_sums_and_omit_small_months():
    frame = make_period("2025Q1").assign(weight=lambda frame: 1 + frame.id % 3)
    frame = pd.concat([frame[frame.day < "2025-03"], frame[frame.day >= "2025-03"].head(4)])
    spec = SPECS["dated"] | {"weight": {"column": "weight", "kind": "frequency"}}
    months = validate(spec, frame, as_of="2025-03-31").record.baseline.sample.outcome_timing.months
    # pandas is the reference. March's four rows count towards February.
    sums = frame[["bad", "pd"]].mul(frame.weight, axis=0).groupby(frame.day >= "2025-02").sum()
    assert list(months) == ["2025-01", "2025-02"]
    assert np.allclose([(month.observed, month.expected) for month in months.values()], sums)


def test_merge_part_adds_months():
    month = MonthOutcomes(labeled_row_count=10, observed=2, expected=1.5)
    candidates = [OutcomeCandidate(column="y")]
    first = OutcomeTiming(months={"2025-01": month}, unlabeled_months={"2025-02": 7, "2025-03": 5})
    second = OutcomeTiming(
        months={"2025-01": month, "2025-02": month}, unlabeled_months={"2025-03": 6}, outcome_candidates=candidates
    )
    expected = OutcomeTiming(
        months={"2025-01": MonthOutcomes(labeled_row_count=20, observed=4, expected=3), "2025-02": month},
        unlabeled_months={"2025-03": 11},
        outcome_candidates=candidates,
    )
    assert first.merge_part(second) == second.merge_part(first) == expected


def test_shortfall_of_one_month_persists_in_later_reviews():
    frames = [make_period("2025Q1", event_shares=[1, 1, 0.2]), make_period("2025Q2").drop(columns="bad")]
    assert list_chain_breaches(frames) == [True, True]
