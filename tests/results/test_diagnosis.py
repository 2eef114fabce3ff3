"""The cause and the recommendation for samples that each have one known fault."""

import numpy as np
import pandas as pd
import pytest
from helpers.fixtures import EQUATION, SCORE_COLUMN_SPEC, SPEC, get_check, make_loan_frame
from helpers.reviews import get_summary_text, make_baseline, make_cohort
from scipy.special import expit, logit

from govreport import review, validate

DEV = make_loan_frame(8000)
VALIDATION = make_loan_frame(8000, 1)


def resample_outcomes(frame, log_odds):
    return frame.assign(bad=(np.random.default_rng(9).random(len(frame)) < expit(log_odds)).astype(int))


def make_nonlinear_outcomes(frame):
    """Draw outcomes from an increasing step function of the score, which linear recalibration cannot fit."""
    return resample_outcomes(frame, np.where(frame.pd > frame.pd.quantile(0.7), 0.5, -3.0))


def make_graded_frame(*grades):
    """Expand each of `grades`, a tuple of probability, row count and event count, to rows."""
    rows = [
        (probability, int(index < event_count))
        for probability, row_count, event_count in grades
        for index in range(row_count)
    ]
    return pd.DataFrame(rows, columns=["pd", "bad"])


def assert_recommendation(results, status, action, code):
    assert (results.status, results.recommendation, results.record.recommendation.code) == (status, action, code)


def test_correct_model_is_kept():
    results = validate(SPEC, DEV, VALIDATION)
    assert_recommendation(results, "green", "keep", "green")
    for check_id in ("observed_expected", "calibration_slope"):
        assert get_check(results, check_id, "dev").status == "info"
    assert [sample.hosmer_lemeshow.df for sample in results.record.samples.values()] == [8, 10]


def test_development_sample_alone_is_not_assessed():
    assert_recommendation(validate(SPEC, DEV), "not_assessed", "investigate", "not_assessed")


def test_unlabeled_sample_is_not_assessed():
    results = validate(SPEC, DEV, oot=VALIDATION.assign(bad=np.nan))
    assert_recommendation(results, "not_assessed", "investigate", "not_assessed")
    assert (get_check(results, "psi").status, results.record.samples["oot"].events) == ("green", None)


def test_amber_within_noise_is_on_watch():
    results = validate(SPEC, DEV, oot=make_loan_frame(8000, 1, lift=0.2))
    assert_recommendation(results, "amber", "keep", "on_watch")
    assert "observed_expected" not in set(results.findings.check)


def test_amber_beyond_noise_is_investigated():
    results = validate(SPEC, make_loan_frame(40_000), oot=make_loan_frame(40_000, 1, lift=0.22))
    assert_recommendation(results, "amber", "investigate", "level_amber")


@pytest.mark.parametrize(("role", "lift"), [("val", -0.7), ("oot", 0.7)])
def test_shifted_intercept_is_recalibrated(role, lift):
    results = validate(SPEC, DEV, **{role: make_loan_frame(8000, 1, lift=lift)})
    assert_recommendation(results, "red", "recalibrate", "calibration_red")
    assert results.record.recommendation.cause == "level_shift"


@pytest.mark.parametrize("frame", [make_loan_frame(8000, 1, lift=-0.7), VALIDATION.assign(bad=0)])
def test_out_of_time_shortfall_is_never_recalibrated(frame):
    results = validate(SPEC, DEV, oot=frame)
    assert_recommendation(results, "red", "investigate", "outcome_completeness")
    assert results.record.recommendation.cause == "incomplete_outcomes"


def test_miscalibration_with_untested_ranking_is_investigated():
    assert_recommendation(validate(SPEC, DEV, VALIDATION.assign(bad=0)), "red", "investigate", "ranking_untested")


def test_nonlinear_miscalibration_is_investigated():
    assert_recommendation(
        validate(SPEC, DEV, oot=make_nonlinear_outcomes(VALIDATION)), "red", "investigate", "calibration_unrepaired"
    )


def test_nonlinear_miscalibration_with_population_shift_is_redeveloped():
    assert_recommendation(
        validate(SPEC, DEV, make_nonlinear_outcomes(make_loan_frame(8000, 1, shift=1))),
        "red",
        "redevelop",
        "shifted_and_unrepaired",
    )


def test_population_shift_alone_is_investigated():
    assert_recommendation(
        validate(SPEC, DEV, oot=make_loan_frame(8000, 1, shift=1)), "red", "investigate", "stability_red"
    )


def test_red_discrimination_is_redeveloped():
    results = validate(SPEC, DEV, oot=resample_outcomes(VALIDATION, -1.2 + 0.3 * logit(VALIDATION.pd)))
    assert_recommendation(results, "red", "redevelop", "ranking_lost")


def test_red_validity_check_leads_over_an_amber_one():
    duplicated = pd.concat([VALIDATION, VALIDATION[:2000]], ignore_index=True)
    results = validate(SPEC, DEV, duplicated.assign(x=duplicated.x.mask(duplicated.id % 20 == 0, -999)))
    assert (get_check(results, "duplicate_rows", "val").status, results.record.recommendation.cause) == (
        "amber",
        "sentinel_values",
    )
    assert "The data also fails: Duplicate rows" in get_summary_text(results)


def test_renamed_outcome_leads_over_the_age_of_the_extract():
    extract = make_cohort("2025Q1").rename(columns={"bad": "bad_flag"})
    results = review(make_baseline(), extract, as_of="2026-03-31")
    assert get_check(results, "freshness").is_breach
    assert (results.record.recommendation.cause, results.record.recommendation.code) == (
        "incomplete_outcomes",
        "outcome_renamed",
    )


def test_significant_amber_fall_with_a_flat_slope_is_not_recalibrated():
    policy = {"checks": {check_id: {"red": None} for check_id in ("gini_drop", "ks_drop", "auc", "ks")}}
    results = validate(SPEC, DEV, oot=resample_outcomes(VALIDATION, 0.5 * logit(VALIDATION.pd)), policy=policy)
    assert_recommendation(results, "red", "redevelop", "ranking_fading")


def test_misfit_on_development_alone_is_named():
    results = validate(
        SCORE_COLUMN_SPEC,
        resample_outcomes(DEV, 1 + 1.6 * logit(DEV.pd)),
        oot=resample_outcomes(VALIDATION, logit(VALIDATION.pd)),
        policy={"checks": {"gini_drop": {"role": "info"}, "ks_drop": {"role": "info"}}},
    )
    assert_recommendation(results, "red", "investigate", "development_misfit")


def test_ks_increase_under_classic_policy_is_investigated():
    dev = make_graded_frame((0.05, 1000, 80), (0.1, 1000, 100), (0.3, 1000, 270))
    val = make_graded_frame((0.05, 1000, 50), (0.1, 1000, 100), (0.3, 1000, 300))
    policy = {"extends": "classic", "checks": {"hosmer_lemeshow": {"role": "info"}}}
    results = validate(SCORE_COLUMN_SPEC, dev, val, policy=policy)
    assert get_check(results, "ks_drop").value == pytest.approx(1 - (300 / 450 - 700 / 2550) / (270 / 450 - 730 / 2550))
    assert_recommendation(results, "red", "investigate", "ranking_improved")


def test_wrong_coefficient_sign_is_redeveloped():
    spec = SPEC | {"predictors": SPEC["predictors"] | {"z": {"type": "numeric", "sign": "positive"}}}
    assert_recommendation(validate(spec, DEV, VALIDATION), "red", "redevelop", "specification_red")


def test_reversed_score_is_investigated():
    results = validate(SCORE_COLUMN_SPEC, *(frame.assign(pd=1 - frame.pd) for frame in (DEV, VALIDATION)))
    assert_recommendation(results, "red", "investigate", "score_reversed")
    assert "check the event's value" in get_check(results, "auc", "val").reason


def test_red_data_takes_precedence_over_red_discrimination():
    half_missing = resample_outcomes(VALIDATION, -2).assign(x=VALIDATION.x.where(VALIDATION.index % 2 == 0))
    assert_recommendation(validate(SPEC, DEV, oot=half_missing), "red", "investigate", "data_red")


def test_single_production_score_mismatch_is_investigated():
    validation = VALIDATION.assign(pd=VALIDATION.pd + 0.01 * (VALIDATION.index == 5))
    results = validate(SCORE_COLUMN_SPEC | {"equation": EQUATION}, DEV, validation)
    assert get_check(results, "implementation", "val").value == 1
    assert_recommendation(results, "red", "investigate", "implementation_red")


@pytest.mark.parametrize("minority_class", [0, 1])
@pytest.mark.parametrize(("minority_count", "expected"), [(19, "not_assessed"), (20, "green")])
def test_outcome_checks_require_twenty_minority_outcomes(minority_class, minority_count, expected):
    frame = make_graded_frame((0.01, 200, 2), (0.05, 100, 5), (0.25, 50, minority_count - 7))
    results = validate(SCORE_COLUMN_SPEC, val=frame if minority_class == 1 else 1 - frame)
    check_ids = ("auc", "ks", "rank_order", "observed_expected", "hosmer_lemeshow", "calibration_slope")
    assert {get_check(results, check_id).status for check_id in check_ids} == {expected}


def test_breach_on_a_single_event_is_not_assessed():
    single_event = VALIDATION[:20].sort_values("pd").assign(bad=np.arange(20) == 10).astype({"bad": int})
    results = validate(SCORE_COLUMN_SPEC, DEV, single_event)
    assert get_check(results, "auc", "val").value == pytest.approx(10 / 19)
    assert [get_check(results, check_id, "val").status for check_id in ("auc", "gini_drop")] == ["not_assessed"] * 2


def test_red_segment_makes_overall_status_amber():
    region = np.where(VALIDATION.index < 400, "north", "south")
    validation = VALIDATION.assign(
        region=region, bad=VALIDATION.bad.where(region == "south", VALIDATION.bad[::-1].to_numpy())
    )
    results = validate(SPEC | {"segments": "region"}, DEV.assign(region=region), validation)
    assert (get_check(results, "auc", "val", "region = north").status, results.status) == ("red", "amber")


def test_policy_file_sets_statuses(tmp_path):
    policy_path = tmp_path / "bank.yaml"
    policy_path.write_text("checks:\n  auc: {amber: {below: 0.95}, red: {below: 0.9}}\n")
    results = validate(SPEC, DEV, VALIDATION, policy=policy_path)
    assert results.record.policy.name == "bank"
    assert (get_check(results, "auc", "val").status, results.status) == ("red", "red")
