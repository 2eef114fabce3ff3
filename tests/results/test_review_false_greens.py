"""Inputs for which a review must not report a failing model as green."""

import pytest
from helpers.fixtures import get_check, make_loan_frame
from helpers.reviews import (
    DATED_SPEC,
    get_finding,
    get_summary_text,
    make_baseline,
    make_cohort,
    make_development_sample,
    make_green_review,
    make_red_review,
    make_unlabeled_cohort,
    run_review,
)

import govreport


@pytest.mark.parametrize(("drift", "check_id"), [({"lift": 0.7}, "observed_expected"), ({"shift": 1}, "psi")])
def test_red_intermediate_cohort_is_reported(drift, check_id):
    cohorts = [make_cohort("2025Q1"), make_cohort("2025Q2", **drift), make_cohort("2025Q3")]
    results = run_review(make_baseline(), "2025Q3", *cohorts)
    assert (results.status, get_check(results, check_id, "2025Q2").status) == ("amber", "red")
    assert results.record.recommendation.reason.startswith("an earlier cohort of this extract is red")
    assert "Red earlier in this extract" in get_summary_text(results)
    assert check_id in set(results.findings.check)

    # A cumulative extract reports it once.
    later = run_review(results, "2025Q4", *cohorts, make_loan_frame(3000, 5).assign(opened="2025-10-15"))
    assert later.status == "green"
    assert all(finding.closure_proposed for finding in later.record.findings if finding.check == check_id)


def test_cohort_with_few_events_does_not_supersede_red_cohort():
    results = run_review(
        make_green_review(), "2025Q3", make_cohort("2025Q2", lift=0.7), make_cohort("2025Q3").head(110)
    )
    assert (results.status, results.record.focus.judged) == ("red", "2025Q2 to 2025Q3")
    cleared = run_review(
        make_green_review(),
        "2025Q4",
        make_cohort("2025Q2", lift=0.7),
        make_cohort("2025Q3"),
        make_cohort("2025Q4").head(110),
    )
    assert cleared.status == "amber"


def test_old_cohort_restated_to_red_is_reported():
    results = run_review(make_green_review(), "2025Q2", make_cohort("2025Q1", lift=0.7), make_cohort("2025Q2"))
    assert results.status == "amber"
    assert get_finding(results).evidence.startswith("On 2025Q1")


def test_undersized_cohort_is_not_selected_as_newest():
    results = run_review(make_green_review(), "2025Q3", make_cohort("2025Q2", shift=1), make_cohort("2025Q3").head(12))
    assert (results.status, get_check(results, "psi", "2025Q2").status) == ("red", "red")
    assert "set aside: 2025Q3 (12 observations)" in get_summary_text(results)
    assert "Restated" not in get_summary_text(run_review(results, "2025Q3"))


def test_undersized_resubmission_does_not_replace_red_cohort():
    results = run_review(make_red_review(), "2025Q3", make_cohort("2025Q2").head(12), make_unlabeled_cohort("2025Q3"))
    [entry] = [entry for entry in results.record.history if entry.name == "2025Q2"]
    assert (results.status, entry.figures.scored_row_count) == ("red", 3000)


def test_breach_is_carried_forward_until_outcomes_arrive():
    results = run_review(
        run_review(make_red_review(), "2025Q3", make_unlabeled_cohort("2025Q3")),
        "2025Q4",
        make_unlabeled_cohort("2025Q4"),
    )
    assert (results.status, get_check(results, "observed_expected", "2025Q2").carried) == ("red", True)
    assert not get_finding(results).closure_proposed
    assert "carried over" in get_summary_text(results)


def test_green_outcome_status_is_not_carried_past_newer_mature_cohort():
    results = run_review(make_green_review(), "2025Q2", make_unlabeled_cohort("2025Q2"))
    assert results.status == "not_assessed"
    assert "its outcomes were not supplied" in get_summary_text(results)


def test_older_outcomes_do_not_replace_missing_outcomes():
    assert (
        run_review(make_green_review(), "2025Q2", make_cohort("2025Q1"), make_unlabeled_cohort("2025Q2")).status
        == "not_assessed"
    )


def test_older_green_cohort_does_not_clear_breach():
    results = run_review(make_red_review(), "2025Q2", make_cohort("2025Q1"))
    assert (results.status, get_finding(results).closure_proposed) == ("red", False)
    assert "The data and stability results for 2025Q2 are carried over" in get_summary_text(results)


def test_unchanged_extract_is_not_assessed():
    results = run_review(make_green_review(), "2025Q2", make_cohort("2025Q1"))
    assert (results.status, run_review(results, "2025Q2", make_cohort("2025Q1")).status) == (
        "not_assessed",
        "not_assessed",
    )
    assert "The data is the same as in the last run." in get_summary_text(results)
    assert run_review(results, "2025Q2").status == "green"


def test_green_stability_status_is_not_carried_when_newer_cohort_is_due():
    first = run_review(
        make_baseline("lagged"), "2025Q2", make_unlabeled_cohort("2025Q1"), make_unlabeled_cohort("2025Q2")
    )
    results = run_review(first, "2025Q3", make_cohort("2025Q1"))
    assert (results.status, get_check(results, "auc").status) == ("not_assessed", "green")
    assert "no cohort after 2025Q2 was supplied" in get_summary_text(results)


def test_outcomes_for_events_only_make_excluded_rows_red():
    cohort = make_cohort("2025Q1")
    results = run_review(
        make_baseline("lagged"),
        "2025Q3",
        cohort.assign(bad=cohort.bad.where(cohort.bad == 1)),
        make_unlabeled_cohort("2025Q3"),
    )
    later = run_review(results, "2025Q4", make_unlabeled_cohort("2025Q4"))
    for review in (results, later):
        assert (get_check(review, "excluded_rows", "2025Q1").status, review.recommendation) == ("red", "investigate")


def test_undated_rows_are_counted_as_excluded():
    results = run_review(
        make_baseline(), "2025Q1", make_cohort("2025Q1"), make_cohort("2025Q1", lift=2).assign(opened=None)
    )
    assert (results.status, get_check(results, "excluded_rows", "the extract").value) == ("red", 0.5)


def test_summary_counts_rows_after_as_of_date():
    results = run_review(make_baseline(), "2025Q1", make_cohort("2025Q1"), make_cohort("2025Q2"))
    assert "dated after the as-of date: 3,000 observations" in get_summary_text(results)


def test_development_rows_in_extract_make_overlap_red():
    results = run_review(make_baseline("lagged"), "2025Q1", make_development_sample(), make_unlabeled_cohort("2025Q1"))
    assert (results.status, get_check(results, "overlap", "2023Q4").status) == ("red", "red")


def test_summary_states_date_of_stale_extract():
    assert "The newest row dates from 15 January 2025" in get_summary_text(
        run_review(make_baseline(), "2026Q4", make_cohort("2025Q1"))
    )


def test_summary_lists_changed_row_filter():
    results = run_review(make_red_review(), "2025Q3", spec=DATED_SPEC | {"where": {"channel": {"not": ["broker"]}}})
    assert "The spec has changed since the last run, in: where." in get_summary_text(results)


def test_shortfall_without_horizon_is_investigated():
    cohort = make_loan_frame(3000, 5, lift=-0.7).assign(opened="2025-04-15")
    results = run_review(make_green_review(), "2025Q2", cohort)
    assert (results.status, results.recommendation) == ("red", "investigate")
    assert results.record.recommendation.code == "shortfall_without_horizon"
    assert "no outcome horizon" in get_summary_text(results)
    assert (
        run_review(make_baseline("lagged"), "2025Q4", make_cohort("2025Q2", lift=-0.7)).recommendation == "recalibrate"
    )


def test_development_sample_alone_proposes_no_closure():
    results = govreport.validate(DATED_SPEC, make_development_sample(), previous=make_red_review(), as_of="2025-09-30")
    assert (get_check(results, "observed_expected").status, get_finding(results).closure_proposed) == ("green", False)
