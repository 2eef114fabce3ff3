"""The reference from which a fall in Gini or KS is measured."""

from functools import cache

import numpy as np
import pytest
from helpers.fixtures import AS_OF, SCORE_COLUMN_SPEC, SPEC, get_check, make_loan_frame
from helpers.reviews import get_table_cells
from scipy import stats

import govreport
from govreport.formatting import format_number
from govreport.stats.fit_error import compute_shrinkage, count_selection_df, shrink_separation

NOISE_COLUMNS = [f"noise{index}" for index in range(40)]
NOISY_SPEC = SPEC | {"predictors": SPEC["predictors"] | dict.fromkeys(NOISE_COLUMNS, "numeric")}


def make_noisy_frame(row_count, seed):
    noise = np.random.default_rng([seed, 1]).normal(size=(len(NOISE_COLUMNS), row_count))
    return make_loan_frame(row_count, seed).assign(**dict(zip(NOISE_COLUMNS, noise, strict=True)))


def make_collapsed_frame():
    """Return loans in which `x` no longer predicts the outcome."""
    frame = make_loan_frame(3000, 2)
    return frame.assign(x=np.random.default_rng(0).permutation(frame.x))


@cache
def run_validation(holdout_row_count=None, policy="standard"):
    val = make_loan_frame(holdout_row_count, 1) if holdout_row_count else None
    return govreport.validate(
        SPEC, dev=make_loan_frame(), val=val, oot=make_collapsed_frame(), policy=policy, as_of=AS_OF
    )


def compute_binormal_gini(distance):
    return 2 * stats.norm.cdf(distance / 2**0.5) - 1


def test_shrinkage_scales_the_binormal_distance():
    assert shrink_separation(compute_binormal_gini(1.5), 0.8) == pytest.approx(compute_binormal_gini(1.2))
    assert shrink_separation(1, 0.8) == 1


@pytest.mark.parametrize(("chi2", "expected"), [(100, 0.9), (5, 0.5), (0, 1), (np.nan, 1)])
def test_shrinkage_is_bounded(chi2, expected):
    assert compute_shrinkage(chi2, 10) == expected


def test_selection_df_matches_scipy_truncated_mean():
    expected = sum(stats.chi2(df).expect(lb=stats.chi2.isf(0.05, df)) for df in (1, 4))
    assert count_selection_df([1, 4], 0.05) == pytest.approx(expected)
    assert count_selection_df([], 0.05) == 0


@pytest.mark.parametrize(
    ("holdout_row_count", "policy", "expected_reference"),
    [
        (None, "standard", "development less optimism"),
        (250, "standard", "development less optimism"),
        (3000, "standard", "the holdout"),
        (3000, "classic", "development"),
    ],
)
def test_collapse_is_red_and_the_report_agrees_on_the_reference(holdout_row_count, policy, expected_reference):
    results = run_validation(holdout_row_count, policy)
    check = get_check(results, "ks_drop", "oot")
    assert check.status == "red"
    assert f"({expected_reference})" in check.detail
    assert check.value == pytest.approx(1 - results.record.samples["oot"].ks / check.baseline_value)
    assert get_table_cells(results, "Discrimination, with")[-1][-1] == format_number(check.value, "percent")


def test_holdout_falls_from_development_and_later_data_from_the_holdout():
    results = run_validation(3000)
    dev, val, _ = results.record.samples.values()
    assert get_check(results, "gini_drop", "val").baseline_value == dev.gini_estimate.value
    assert get_check(results, "gini_drop", "oot").baseline_value == val.gini_estimate.value
    review = govreport.review(results, make_loan_frame(seed=3), as_of="2027-03-31")
    assert get_check(review, "gini_drop").baseline_value == val.gini_estimate.value


@pytest.mark.parametrize("selection", ["none", "forward"])
def test_optimism_accounts_for_most_of_the_fall_of_an_overfitted_model(selection):
    spec = NOISY_SPEC | {"selection": selection}
    unadjusted_drops, checks = [], []
    for seed in range(0, 16, 2):
        results = govreport.validate(
            spec, dev=make_noisy_frame(800, seed), oot=make_noisy_frame(4000, seed + 1), as_of=AS_OF
        )
        dev, oot = results.record.samples.values()
        unadjusted_drops.append(oot.compute_gini_drop(dev).value)
        checks.append(get_check(results, "gini_drop", "oot"))
    assert "red" not in {check.status for check in checks}
    assert abs(np.mean([check.value for check in checks])) < np.mean(unadjusted_drops) / 2


def test_woe_bins_count_as_parameters():
    spec = SPEC | {"predictors": {"x": {"type": "numeric", "bins": [-1, 0, 1], "coding": "woe"}}}
    results = govreport.validate(spec, dev=make_loan_frame(), oot=make_loan_frame(seed=1), as_of=AS_OF)
    run = results.record
    shrinkage = 1 - 3 / run.model.global_tests.likelihood_ratio.chi2  # four bins, less the intercept
    expected = 2 * stats.norm.cdf(shrinkage * stats.norm.ppf(run.baseline.sample.auc)) - 1
    assert get_check(results, "gini_drop", "oot").baseline_value == pytest.approx(expected)


def test_small_holdout_is_used_if_it_contradicts_development():
    dev = make_loan_frame()
    memorised_dev = dev.assign(pd=0.5 * dev.pd + 0.25 * dev.bad)
    results = govreport.validate(
        SCORE_COLUMN_SPEC, dev=memorised_dev, val=make_loan_frame(500, 1), oot=make_loan_frame(seed=2), as_of=AS_OF
    )
    assert get_check(results, "gini_drop", "val").status == "red"
    assert "(the holdout)" in get_check(results, "gini_drop", "oot").detail
    assert get_check(results, "gini_drop", "oot").status != "red"
