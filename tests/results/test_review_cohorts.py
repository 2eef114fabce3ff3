"""Cohort selection, history and escalation in a review, and its agreement with a validation."""

import pandas as pd
import pytest
from helpers.fixtures import SPEC, get_check, make_loan_frame
from helpers.reviews import (
    DATED_SPEC,
    UNDATED_SPEC,
    get_summary_text,
    get_table_cells,
    make_baseline,
    make_cohort,
    make_development_sample,
    make_green_review,
    make_red_review,
    make_unlabeled_cohort,
    run_review,
)
from pytest import approx

import govreport
from govreport.report.builder import build_document
from govreport.report.chart_elements import Chart


def list_cohort_names(results):
    return [entry.name for entry in results.record.history if entry.role == "oot"]


@pytest.mark.parametrize(
    "spec", [SPEC | {"date": "opened", "id": "id", "segments": ["channel"]}, DATED_SPEC, UNDATED_SPEC]
)
def test_review_metrics_equal_direct_validation(spec, tmp_path):
    cohort_frame = make_cohort("2025Q2", shift=0.4, lift=0.2)
    direct = govreport.validate(spec, make_development_sample(), oot={"2025Q2": cohort_frame}, as_of="2025-06-30")
    govreport.validate(spec, make_development_sample(), as_of="2024-12-31").write(tmp_path / "first", "json")
    run_review(tmp_path / "first", "2025Q1").write(tmp_path / "second", "json")
    results = govreport.review(tmp_path / "second", {"2025Q2": cohort_frame}, as_of="2025-06-30")

    actual, expected = results.to_dict(), direct.to_dict()
    # A review measures overlap on the stored sketch of the development rows, and a validation on all of them.
    ignored_fields = {"cohorts": None, "id_statistics": None, "row_reuse": None}
    assert actual["samples"]["2025Q2"] | ignored_fields == expected["samples"]["2025Q2"] | ignored_fields
    assert (actual["model"], actual["baseline"]) == (expected["model"], expected["baseline"])

    def index_checks(run):
        return {
            (check["id"], check["subject"]): check | {"streak": 0, "summary": ""}
            for check in run["checks"]
            if check["sample"] == "2025Q2" and check["id"] not in ("overlap", "freshness", "outcome_completeness")
        }

    assert index_checks(actual) == index_checks(expected) != {}
    assert actual["previous"]["digest"] == govreport.load(tmp_path / "second").record.digest


@pytest.mark.parametrize(
    ("frequency", "expected"),
    [("month", ["2025-01", "2025-04"]), ("quarter", ["2025Q1", "2025Q2"]), ("year", ["2025"])],
)
def test_rows_are_grouped_by_cohort_frequency(frequency, expected):
    spec = DATED_SPEC | {"date": {"column": "opened", "cohorts": frequency}}
    first = govreport.validate(spec, make_development_sample(), as_of="2024-12-31")
    assert list(run_review(first, "2025Q4", make_cohort("2025Q1"), make_cohort("2025Q2")).record.samples) == expected


def test_outcome_checks_use_newest_mature_cohort():
    results = run_review(
        make_baseline("lagged"),
        "2025Q3",
        make_cohort("2025Q1"),
        make_cohort("2025Q2", lift=2),
        make_cohort("2025Q3", lift=2),
    )
    assert (get_check(results, "auc").sample, get_check(results, "psi").sample, results.status) == (
        "2025Q1",
        "2025Q3",
        "green",
    )
    assert [sample.events is None for sample in results.record.samples.values()] == [False, True, True]
    assert "Outcomes tested on: 2025Q1" in get_summary_text(results)
    assert get_check(results, "psi").sample == "2025Q3"


@pytest.mark.parametrize(("as_of", "expected_status"), [("2025-09-29", "not_assessed"), ("2025-09-30", "green")])
def test_cohort_matures_at_last_day_plus_horizon(as_of, expected_status):
    assert govreport.review(make_baseline("lagged"), make_cohort("2025Q1"), as_of=as_of).status == expected_status


@pytest.mark.parametrize("spec_name", ["undated", "dated", "lagged"])
def test_review_without_target_column_checks_stability(spec_name):
    results = run_review(make_baseline(spec_name), "2025Q1", make_unlabeled_cohort("2025Q1"))
    assert (results.status, results.recommendation, get_check(results, "psi").status) == (
        "not_assessed",
        "keep",
        "green",
    )
    assert [section.key for section in build_document(results.record).sections][:6] == [
        "summary", "scope", "findings", "trends", "data", "stability",
    ]  # fmt: skip


def test_resubmitted_cohort_is_completed_then_restated():
    first = run_review(make_baseline("lagged"), "2025Q1", make_unlabeled_cohort("2025Q1"))
    second = run_review(first, "2025Q3", make_cohort("2025Q1"), make_unlabeled_cohort("2025Q3"))
    assert list_cohort_names(second) == ["2025Q1", "2025Q3"]
    assert "Outcomes have arrived for 2025Q1" in get_summary_text(second)
    assert "Restated" not in get_summary_text(second)

    third = run_review(second, "2025Q3", make_cohort("2025Q1", lift=0.7), make_unlabeled_cohort("2025Q3"))
    previous, current = (f"{get_check(results, 'observed_expected').value:.2f}" for results in (second, third))
    assert (list_cohort_names(third), third.status) == (list_cohort_names(second), "red")
    assert "Restated: 2025Q1." in get_summary_text(third)
    assert ["2025Q1", "Observed / expected", previous, current] in get_table_cells(third, "Restated")


def test_unlabeled_resubmission_keeps_known_outcomes():
    results = run_review(make_red_review(), "2025Q2", make_unlabeled_cohort("2025Q2"))
    assert results.record.history[-1].figures.observed == make_red_review().record.samples["2025Q2"].events
    assert (results.status, results.record.history[-1].restated_from) == ("red", None)


def test_undated_extracts_are_named_by_as_of_date():
    results = run_review(run_review(make_baseline("undated"), "2025Q1"), "2025Q2", make_cohort("2025Q2", lift=0.7))
    assert (list_cohort_names(results), results.status) == (["2025-03-31", "2025-06-30"], "red")
    later = run_review(
        run_review(results, "2025Q3", make_unlabeled_cohort("2025Q3")), "2025Q4", make_unlabeled_cohort("2025Q4")
    )
    assert (later.status, get_check(later, "observed_expected", "2025-06-30").carried) == ("red", True)


def test_trends_show_each_metric_and_its_changes():
    results = make_red_review()
    [section] = [section for section in build_document(results.record).sections if section.key == "trends"]
    [chart] = [element for element in section.blocks if isinstance(element, Chart)]
    panels = {panel.title: panel for panel in chart.panels}
    for title in ("Gini", "Observed / expected"):
        assert panels[title].thresholds
        assert all(low <= high for low, high in panels[title].series[0].intervals)
    assert len(panels) == 2

    current, previous, baseline = (
        frame.bad.sum() / frame.pd.sum()
        for frame in (make_cohort("2025Q2", lift=0.7), make_cohort("2025Q1"), make_development_sample())
    )
    [trend_cells] = [
        cells for title, _, *cells in get_table_cells(results, "The latest") if title == "Observed / expected"
    ]
    assert trend_cells == [
        f"{value:.2f}" for value in (current, previous, current - previous, baseline, current - baseline)
    ]
    assert [cohort for cohort, *_ in get_table_cells(results, "Status by cohort")] == ["2025Q1", "2025Q2"]
    assert "from green to red. By topic, calibration has moved from green to red" in get_summary_text(results)
    assert "red for 2 cohorts running" in get_summary_text(
        run_review(results, "2025Q3", make_cohort("2025Q3", lift=0.7))
    )


def test_dated_validation_has_same_trends_as_reviews():
    frame = pd.concat([make_cohort("2025Q1"), make_cohort("2025Q2", lift=0.7)])
    direct = govreport.validate(DATED_SPEC, make_development_sample(), oot=frame, as_of="2025-06-30")
    for actual, expected in zip(direct.record.history[1:], make_red_review().record.history[1:], strict=True):
        assert (actual.name, actual.figures.auc, actual.figures.psi) == approx(
            (expected.name, expected.figures.auc, expected.figures.psi)
        )
    assert len(get_table_cells(direct, "Status by cohort")) == 2


def test_migration_table_uses_previous_grade():
    def assign_grades(frame):
        return frame.assign(
            grade=frame.pd.gt(0.1).map({True: "B", False: "A"}),
            previous_grade=frame.x.gt(0).map({True: "B", False: "A"}),
        )

    spec = DATED_SPEC | {"grade": {"column": "grade", "order": ["A", "B"], "previous": "previous_grade"}}
    cohort_frame = assign_grades(make_loan_frame(1000, 9).assign(opened="2025-02-01"))
    results = run_review(
        govreport.validate(spec, assign_grades(make_development_sample()), as_of="2024-12-31"), "2025Q1", cohort_frame
    )
    shares = pd.crosstab(cohort_frame.previous_grade, cohort_frame.grade, normalize="index")
    expected_cells = shares.map("{:.1%}".format).to_numpy().tolist()
    assert [cells for _, _, *cells in get_table_cells(results, "Migration")] == expected_cells


def collect_psi_statuses(shifts, quarters=("2025Q1", "2025Q2", "2025Q3", "2025Q4")):
    """Run one review per entry of `shifts`, each following the last, and return their PSI statuses."""
    results = make_baseline()
    psi_statuses = []
    for quarter, shift in zip(quarters, shifts, strict=False):
        results = run_review(results, quarter, make_cohort(quarter, shift=shift), policy={"escalate_after": 3})
        psi_statuses.append(get_check(results, "psi").status)
    return psi_statuses


@pytest.mark.parametrize(
    ("shifts", "expected"),
    [
        ([0.5, 0.5, 0.5, 0.5], ["amber", "amber", "red", "red"]),
        ([0.5, 0.5, 0, 0.5], ["amber", "amber", "green", "amber"]),
        ([0.5, 1, 0.5], ["amber", "red", "red"]),
    ],
)
def test_consecutive_amber_is_escalated(shifts, expected):
    assert collect_psi_statuses(shifts) == expected


def test_repeated_cohort_is_not_escalated():
    assert collect_psi_statuses([0.5] * 3, ["2025Q1"] * 3) == ["amber"] * 3


def test_undated_extracts_with_same_name_are_escalated():
    results = make_baseline("undated")
    for shift in (0.5, 0.51):
        results = govreport.review(
            results, {"book": make_cohort("2025Q1", shift=shift)}, as_of="2025-03-31", policy={"escalate_after": 2}
        )
    assert get_check(results, "psi").status == "red"


def test_policy_change_lists_statuses_under_both_policies():
    first = run_review(make_green_review(), "2025Q2", make_cohort("2025Q2", shift=0.5))
    lenient = {"name": "lenient", "checks": {"psi": {"amber": {"at_least": 0.24}}}}
    results = run_review(first, "2025Q3", make_cohort("2025Q3", shift=0.51), policy=lenient)
    assert [[title, *cells] for title, _, _, *cells in get_table_cells(results, "Statuses under both")] == [
        ["Score PSI", "Amber", "Green"]
    ]
    assert "since the last run, which changes the status of 1 check." in get_summary_text(results)
    later = run_review(results, "2025Q4").record
    assert (later.policy.name, later.policy_change) == ("lenient", None)
