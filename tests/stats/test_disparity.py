"""The comparisons of a group with a reference group agree with R, SciPy and statsmodels."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

from govreport.stats.disparity import (
    Proportion,
    ScoreSums,
    compute_fisher_p,
    compute_rate_difference,
    compute_rate_ratio,
    compute_relative_calibration,
    compute_standardised_difference,
)
from govreport.stats.proxy_detection import CrossValidation

# Approvals in the Boston HMDA data of Munnell and others (1996).
GROUP, REFERENCE = Proportion(rate=243 / 339, row_count=339), Proportion(rate=1852 / 2041, row_count=2041)


def sum_scores(scores):
    return ScoreSums(
        weight=len(scores), squared_weight=len(scores), score_sum=scores.sum(), squared_score_sum=scores @ scores
    )


def test_rate_comparisons_match_reference_values():
    ratio = compute_rate_ratio(GROUP, REFERENCE)
    assert ratio.value == pytest.approx(0.789966360213307)  # R
    assert compute_fisher_p(GROUP, REFERENCE) == pytest.approx(2.30289640964459e-19, rel=1e-6, abs=0)  # R fisher.test
    assert ratio.interval == pytest.approx(confint_proportions_2indep(243, 339, 1852, 2041, "log", "ratio"))
    expected_interval = confint_proportions_2indep(1852, 2041, 243, 339, "newcomb", "diff")
    assert compute_rate_difference(REFERENCE, GROUP).interval == pytest.approx(expected_interval)


@pytest.mark.parametrize("rate", [0, 1])
def test_ratio_interval_has_width_with_an_empty_cell(rate):
    ratio = compute_rate_ratio(Proportion(rate=rate, row_count=10), Proportion(rate=1, row_count=50))
    low, high = ratio.interval
    assert low <= ratio.value <= high
    assert high - low > 0.1


def test_standardised_difference_matches_welch_test():
    rng = np.random.default_rng(1)
    group, reference = rng.normal(590, 60, 40), rng.normal(610, 40, 300)
    std_deviation = np.concatenate([group, reference]).std(ddof=1)
    assert (sum_scores(group) + sum_scores(reference)).variance == pytest.approx(std_deviation**2)
    estimate, p_value = compute_standardised_difference(sum_scores(group), sum_scores(reference), std_deviation, (1, 1))
    expected = stats.ttest_ind(group, reference, equal_var=False)
    assert p_value == pytest.approx(expected.pvalue)
    assert estimate.interval == pytest.approx(np.array(expected.confidence_interval()) / std_deviation)


def test_relative_calibration_test_holds_its_level():
    rng = np.random.default_rng(2)
    p_values = [
        compute_relative_calibration(
            Proportion(rate=rng.binomial(300, 0.1) / 300, row_count=300),
            Proportion(rate=rng.binomial(3000, 0.05) / 3000, row_count=3000),
            predicted_ratio=2,
        )[1]
        for _ in range(1000)
    ]
    assert 0.02 < np.mean(np.array(p_values) < 0.05) < 0.06


def test_cross_validated_auc_does_not_reward_a_noise_input_with_many_bins():
    rng = np.random.default_rng(3)
    labels, ones = rng.random(4000) < 0.3, np.ones(4000)
    folds = CrossValidation.from_rows(labels, ones, ones)
    assert folds.estimate_auc([rng.integers(0, 500, 4000)]).value == pytest.approx(0.5, abs=0.04)
    # A binary input that equals the label with probability q has an AUC of q.
    assert folds.estimate_auc([(labels ^ (rng.random(4000) < 0.2)).astype(int)]).value == pytest.approx(0.8, abs=0.02)


def test_cross_validation_splits_the_copies_of_a_row():
    counts = np.array([8000.0, 2000, 2000, 8000])
    folds = CrossValidation.from_rows(np.array([False, False, True, True]), counts, counts)
    assert folds.estimate_auc([np.array([0, 1, 0, 1])]).value == pytest.approx(0.8, abs=0.01)
