"""Adding up a cohort that arrives in parts, and pooling cohorts that have too few events.

The expected figures are those of one extract with the same rows, which the tests of each statistic cover.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers.fixtures import get_check, make_loan_frame
from helpers.reviews import (
    DATED_SPEC,
    get_finding,
    get_summary_text,
    make_baseline,
    make_cohort,
    make_development_sample,
    make_red_review,
    make_unlabeled_cohort,
    run_review,
)
from pytest import approx
from scipy.stats import mannwhitneyu

import govreport
from govreport.audit.input_lookup import DataDirectory
from govreport.audit.reproduction import reproduce_run
from govreport.audit.verification_result import Verification
from govreport.evaluation.cohort_part_records import MAX_CELL_COUNT, MIN_CELL_ROW_COUNT
from govreport.pipeline import configure_numerics
from govreport.results.cohort_assembly import MAX_STORED_PART_COUNT
from govreport.results.cohort_parts import CohortParts
from govreport.storage.results_json import serialize_run

MONTHS = ("2025-01", "2025-02", "2025-03")
PROBABILITY_SCORE = {"column": "score", "kind": "probability"}
SCORE_SPEC = {"model": "Test model", "target": "bad", "date": "opened"}


def make_month(month, row_count=1000, **drift):
    """Return loans that are opened on every day of `month`."""
    period = pd.Period(month, "M")
    frame = make_loan_frame(row_count, period.ordinal, **drift)
    days = pd.to_timedelta(np.arange(row_count) % period.days_in_month, "D")
    return frame.assign(opened=(period.start_time + days).strftime("%Y-%m-%d"))


def review_in_order(results, *frames, as_of="2025-03-31", **options):
    for frame in frames:
        results = govreport.review(results, frame, as_of=as_of, **options)
    return results


@cache
def make_january_review():
    return review_in_order(make_baseline(), make_month("2025-01", lift=1.2))


def list_statuses(results):
    checks = [check for check in results.record.checks if check.id != "weak_segment"]  # its search needs the rows
    return {(check.id, check.sample, check.subject): check.status for check in checks}


def remove_stored_parts(results, directory):
    """Return the path of `results` as format 1 loads: without stored parts."""
    path = directory / "results.json"
    path.write_bytes(serialize_run(results.record.replace_fields(cohort_parts=CohortParts())).content)
    return path


def assert_refused(previous, frame, expected_text):
    with pytest.raises(govreport.InputError, match=expected_text) as error:
        review_in_order(previous, frame)
    assert error.value.code == "partial_cohort"


@pytest.mark.parametrize("weight_kind", [None, "sampling", "frequency"])
def test_parts_add_up_to_one_extract(weight_kind):
    def add_columns(frame, mean_weight=1):
        grades = pd.cut(frame.pd, [0, 0.05, 0.2, 1], labels=["A", "B", "C"]).astype(str)
        return frame.assign(grade=grades, weight=(frame.index % 3 + 1) * mean_weight, z=frame.z.mask(frame.index < 9))

    spec = DATED_SPEC | {"segments": ["channel"], "grade": {"column": "grade", "order": ["A", "B", "C"]}}
    if weight_kind:
        spec |= {"weight": {"column": "weight", "kind": weight_kind}}
    baseline = govreport.validate(spec, add_columns(make_development_sample()), as_of="2024-12-31")
    frames = [
        add_columns(make_month(month, lift=lift, shift=lift / 3), index + 1)
        for index, (month, lift) in enumerate(zip(MONTHS, (1.2, 1.2, 0), strict=True))
    ]
    merged, whole = review_in_order(baseline, *frames), review_in_order(baseline, pd.concat(frames))
    actual, expected = merged.record.samples["2025Q1"], whole.record.samples["2025Q1"]

    def list_exact_values(sample):
        values = [sample.rows_read, sample.rows_used, sample.events, sample.excluded_share, *sample.csi.values()]
        for metrics in (sample, *sample.segments["channel"].values()):
            values += [metrics.observed, metrics.expected, metrics.psi, *metrics.psi_interval]
            values += metrics.observed_expected.interval
        for profile in sample.profiles.values():
            values += [*profile.events, *profile.expected, *profile.means, profile.information_value]
        for grade in sample.grades:
            values += [grade.row_count, grade.events, grade.expected, grade.share]
        return [*values, sample.confusion.true_positives, *sample.mean_contributions.values()]

    assert list_exact_values(actual) == approx(list_exact_values(expected), rel=1e-7, nan_ok=True)
    assert (actual.waterfall, actual.date_range) == (expected.waterfall, expected.date_range)
    assert actual.auc == approx(expected.auc, abs=0.001)
    assert actual.ks == approx(expected.ks, abs=0.01)
    assert actual.calibration_slope.value == approx(expected.calibration_slope.value, abs=0.01)
    assert list_statuses(merged) == list_statuses(whole)
    assert (merged.status, get_finding(merged).closure_proposed) == ("red", False)
    assert "2025Q1 was combined from 3 parts." in get_summary_text(merged)
    assert "Restated" not in get_summary_text(merged)


@pytest.mark.parametrize("score", [PROBABILITY_SCORE, {"column": "points", "kind": "points", "higher_is": "safer"}])
def test_auc_of_few_distinct_scores_is_exact(score):
    def add_scores(frame):
        return frame.assign(score=frame.pd.round(1) * 0.9 + 0.01, points=700 - 200 * frame.pd.round(1))

    baseline = govreport.validate(
        SCORE_SPEC | {"score": score}, add_scores(make_development_sample()), as_of="2024-12-31"
    )
    frames = [add_scores(make_month(month)) for month in MONTHS]
    rows = pd.concat(frames)
    actual = review_in_order(baseline, *frames).record.samples["2025Q1"].auc
    event_scores, non_event_scores = rows.score[rows.bad == 1], rows.score[rows.bad == 0]
    expected = mannwhitneyu(event_scores, non_event_scores).statistic / (len(event_scores) * len(non_event_scores))
    assert actual == approx(expected, abs=1e-12)  # SciPy's U over the number of pairs


@pytest.mark.parametrize("row_count", [5, 60, 5000])
def test_histogram_cells_are_bounded_groups(row_count):
    frame = make_month("2025-01", row_count)
    cells = review_in_order(make_baseline(), frame, as_of="2025-01-04").record.samples["2025Q1"].score_histogram.cells
    row_counts = np.add(cells.events, cells.non_events)
    assert len(row_counts) <= MAX_CELL_COUNT
    assert (row_counts >= min(MIN_CELL_ROW_COUNT, row_count)).all()
    assert row_counts.sum() == row_count


def test_covering_part_replaces_only_the_parts_that_it_covers():
    january, february, march = map(make_month, MONTHS)
    results = review_in_order(make_january_review(), february, march, pd.concat([january, february]))
    assert results.record.samples["2025Q1"].events == january.bad.sum() + february.bad.sum() + march.bad.sum()
    assert results.record.cohort_parts.merged["2025Q1"].part_count == 2
    assert "Restated: 2025Q1." in get_summary_text(results)

    whole = review_in_order(results, pd.concat([january, february, march]))
    assert (whole.record.cohort_parts.merged, whole.record.history[-1].restated_from) == ({}, None)


@pytest.mark.parametrize(
    ("january_rows", "expected_text"), [(slice(20, 25), "partly overlap"), (slice(0, 5), "lack most of them")]
)
def test_partial_overlap_is_refused(january_rows, expected_text):
    frame = pd.concat([make_month("2025-01")[january_rows], make_month("2025-02")])
    assert_refused(make_january_review(), frame, expected_text)


def test_few_rows_alone_do_not_replace_a_cohort():
    assert_refused(make_january_review(), make_month("2025-01").head(31), "too few to replace")


def test_part_without_outcomes_withholds_greens_until_they_arrive():
    january, february = make_cohort("2025Q1"), make_cohort("2025Q1").assign(opened="2025-02-15")[:2500]
    waiting = review_in_order(make_baseline(), january, february.drop(columns="bad"))
    assert (get_check(waiting, "auc").status, get_check(waiting, "excluded_rows").status) == ("not_assessed", "green")
    assert "15 February 2025 have no mature outcomes" in get_summary_text(waiting)

    completed = review_in_order(waiting, february)
    assert get_check(completed, "auc").status == "green"
    assert "Restated" not in get_summary_text(completed)
    resubmitted = review_in_order(completed, january.drop(columns="bad"))
    assert resubmitted.record.samples["2025Q1"].events == completed.record.samples["2025Q1"].events


def test_small_parts_are_added_and_are_not_lost_as_strays():
    results = review_in_order(
        make_january_review(),
        pd.concat([make_month("2025-02"), make_month("2025-04", 5)]),
        pd.concat([make_month("2025-03", 8), make_month("2025-05")]),
        as_of="2025-05-31",
    )
    assert {name: sample.rows_read for name, sample in results.record.samples.items()} == {
        "2025Q1": 2008,
        "2025Q2": 1005,
    }
    assert results.record.focus.strays == []


def test_cohort_begun_in_the_validation_is_continued_or_refused():
    def validate(frame):
        return govreport.validate(DATED_SPEC, make_development_sample(), oot=frame, as_of="2025-01-31")

    january, february = make_month("2025-01"), make_month("2025-02")
    assert review_in_order(validate(january), february).record.samples["2025Q1"].rows_read == 2000
    spanning = validate(pd.concat([make_month("2024-12"), january]))
    assert_refused(spanning, february, "can neither be added")
    assert review_in_order(spanning, pd.concat([january, february])).record.samples["2025Q1"].rows_read == 2000


def test_run_without_stored_parts_accepts_only_the_whole_cohort(tmp_path):
    previous = remove_stored_parts(make_january_review(), tmp_path)
    assert_refused(previous, make_month("2025-02"), "does not store")
    assert review_in_order(previous, pd.concat(map(make_month, MONTHS))).record.samples["2025Q1"].rows_read == 3000


def test_challenger_is_not_assessed_unless_a_part_breaches():
    def add_scores(frame, is_challenger_better=False):
        weak_scores = 1 / (1 + np.exp(2 - frame.x))
        return frame.assign(score=weak_scores, rival=frame.pd if is_challenger_better else weak_scores)

    spec = SCORE_SPEC | {"score": PROBABILITY_SCORE, "challengers": {"rival": PROBABILITY_SCORE | {"column": "rival"}}}
    baseline = govreport.validate(spec, add_scores(make_development_sample()), as_of="2024-12-31")
    for is_better, expected_status, expected_text in (
        (False, "not_assessed", "cannot be added"),
        (True, "amber", "alone"),
    ):
        frames = add_scores(make_month("2025-01", 2000), is_better), add_scores(make_month("2025-02"))
        check = get_check(review_in_order(baseline, *frames), "challenger", subject="rival")
        assert (check.status, expected_text in check.reason) == (expected_status, True)


def test_stored_parts_are_bounded():
    days = [frame for _, frame in make_month("2025-01").groupby("opened")][: MAX_STORED_PART_COUNT + 2]
    results = review_in_order(make_baseline(), *days)
    stored = results.record.cohort_parts.stored["2025Q1"]
    assert (len(stored.parts), stored.part_count) == (MAX_STORED_PART_COUNT, len(days))
    assert results.record.samples["2025Q1"].events == pd.concat(days).bad.sum()
    assert list(run_review(results, "2026Q1").record.cohort_parts.stored) == ["2026Q1"]


def make_small_cohort(quarter, event_count=8, row_count=60, **drift):
    """Return a cohort with exactly `event_count` events."""
    frame = make_loan_frame(1500, pd.Period(quarter, "Q").ordinal, **drift)
    rows = pd.concat([frame[frame.bad == 1][:event_count], frame[frame.bad == 0][: row_count - event_count]])
    return rows.assign(opened=f"{pd.Period(quarter, 'Q').start_time:%Y-%m-15}")


def review_small_cohorts(quarters, results=None, policy=None, **options):
    results = results or make_baseline()
    for quarter in quarters:
        results = run_review(results, quarter, make_small_cohort(quarter, **options), policy=policy)
    return results


def test_cohorts_are_pooled_until_they_have_enough_events():
    results = review_small_cohorts(["2025Q1", "2025Q2", "2025Q3", "2025Q4"])
    rows = pd.concat(map(make_small_cohort, ["2025Q2", "2025Q3", "2025Q4"]))
    check = get_check(results, "observed_expected")
    assert (check.sample, check.value) == ("2025Q2 to 2025Q4", approx(24 / rows.pd.sum()))
    assert check.status != "not_assessed"
    assert "Outcomes tested on: 2025Q2 to 2025Q4" in get_summary_text(results)
    assert get_check(results, "psi").sample == "2025Q4"

    carried = run_review(results, "2025Q4", make_small_cohort("2025Q4").drop(columns="bad"))
    assert (get_check(carried, "observed_expected").carried, carried.record.pool_name) == (True, check.sample)


def test_pool_spans_at_most_three_years():
    assert review_small_cohorts(["2025Q1", "2025Q2", "2028Q1"]).record.focus.pooled == ["2025Q2", "2028Q1"]


def test_proven_red_of_the_newest_cohort_survives_pooling():
    cohort = make_small_cohort("2025Q2", event_count=19, row_count=50)
    results = run_review(run_review(make_baseline(), "2025Q1", make_cohort("2025Q1").head(980)), "2025Q2", cohort)
    assert get_check(results, "observed_expected", "2025Q1 to 2025Q2").status == "green"
    assert (results.status, get_check(results, "observed_expected", "2025Q2").status) == ("red", "red")


def test_only_disjoint_pools_extend_a_streak():
    results, streaks = make_baseline(), []
    for quarter in ("2025Q1", "2025Q2", "2025Q3", "2025Q4"):
        results = review_small_cohorts([quarter], results, event_count=15, row_count=30)
        streaks.append(get_check(results, "observed_expected", results.record.focus.judged).streak)
    assert streaks == [1, 1, 2, 2]  # 2025Q1, then 2025Q2 to 2025Q3, are the disjoint samples


def test_invalid_cohort_enters_no_pool():
    results = run_review(make_baseline(), "2025Q1", make_development_sample().assign(opened="2025-01-15"))
    assert get_check(results, "overlap").status == "red"
    results = review_small_cohorts(["2025Q2"], results, row_count=100)
    assert (results.record.focus.pooled, get_check(results, "auc").status) == ([], "not_assessed")


def test_invalid_cohort_does_not_clear_an_earlier_red():
    results = run_review(make_red_review(), "2025Q3", make_development_sample().assign(opened="2025-07-15"))
    check = get_check(results, "observed_expected", "2025Q2")
    assert (check.status, check.carried) == ("red", True)


def test_resubmission_without_outcomes_does_not_clear_a_validity_breach():
    copy = make_development_sample().assign(opened="2025-01-15")
    results = run_review(run_review(make_baseline(), "2025Q1", copy), "2025Q1", make_unlabeled_cohort("2025Q1"))
    assert (get_check(results, "overlap").status, get_check(results, "auc").status) == ("red", "not_assessed")


def test_amber_validity_breach_of_a_superseded_cohort_is_reported():
    policy = {"checks": {"overlap": {"red": {"above": 1}}}}
    copy = make_development_sample().assign(opened="2025-01-15")
    results = run_review(make_baseline(), "2025Q2", copy, make_cohort("2025Q2"), policy=policy)
    assert (results.status, get_check(results, "overlap", "2025Q1").status) == ("amber", "amber")


def test_verify_reproduces_a_merged_and_pooled_review(tmp_path):
    results = review_small_cohorts(["2024Q4"])
    for month in MONTHS[:2]:
        make_month(month, 50).to_csv(tmp_path / f"{month}.csv", index=False)
        previous, results = results, review_in_order(results, tmp_path / f"{month}.csv")
    assert (results.record.pool_name, list(results.record.cohort_parts.merged)) == ("2024Q4 to 2025Q1", ["2025Q1"])
    for previous_run, expected_answer in ((previous.record, "reproduced"), (None, "partly reproduced")):
        verification = Verification("report.pdf")
        with configure_numerics():
            reproduce_run(results.record, DataDirectory(tmp_path), previous_run, [], verification)
        assert verification.answer == expected_answer
