import math

import numpy as np
import pytest
from helpers.frequency_tables import (
    SURVEY_CORRECTION,
    WEIGHT_SCALES,
    compute_std_error,
    flatten_estimate,
    make_frequency_weighted_table,
    make_repeated_row_table,
    make_sampling_weighted_table,
    make_sampling_weights,
    make_table_from_counts,
    make_table_from_rows,
)
from pytest import approx
from scipy import stats

from govreport.stats.confusion_matrix import compute_confusion_matrix

TABLE = make_table_from_counts([1, 2, 3], [70, 15, 5], [10, 12, 18])
RATE_NAMES = ["accuracy", "precision", "recall", "specificity", "false_positive_rate", "false_negative_rate", "f1"]


def compute_wilson_estimate(success_count, trial_count):
    return (
        success_count / trial_count,
        *stats.binomtest(success_count, trial_count).proportion_ci(method="wilson"),
    )


def test_score_equal_to_cutoff_is_predicted_positive():
    matrix = compute_confusion_matrix(TABLE, 2)
    assert (matrix.true_positives, matrix.false_positives) == (30, 20)
    assert (matrix.false_negatives, matrix.true_negatives) == (10, 70)


@pytest.mark.parametrize(
    ("name", "success_count", "trial_count"),
    list(zip(RATE_NAMES[:6], [100, 30, 30, 70, 20, 10], [130, 50, 40, 90, 90, 40], strict=True)),
)
def test_rates_match_scipys_wilson_intervals(name, success_count, trial_count):
    assert flatten_estimate(getattr(compute_confusion_matrix(TABLE, 2), name)) == approx(
        compute_wilson_estimate(success_count, trial_count)
    )


def test_f1_is_the_harmonic_mean_with_the_interval_of_the_jaccard_share():
    f1 = compute_confusion_matrix(TABLE, 2).f1
    assert f1.value == approx(stats.hmean([30 / 50, 30 / 40]))
    assert [bound / (2 - bound) for bound in f1.interval] == approx(compute_wilson_estimate(30, 60)[1:])


def test_precision_is_nan_without_predicted_positives():
    with np.errstate(invalid="ignore"):
        matrix = compute_confusion_matrix(TABLE, 4)
    assert math.isnan(matrix.precision.value)
    assert flatten_estimate(matrix.recall) == approx(compute_wilson_estimate(0, 40))
    assert matrix.f1.value == 0


def test_weighted_precision_matches_survey():
    precision = compute_confusion_matrix(make_sampling_weighted_table(), -1).precision
    # svyratio(~I(y * (s >= -1)), ~as.numeric(s >= -1), d); Wilson's interval is slightly narrower
    assert precision.value == approx(0.3550561797753)
    assert compute_std_error(precision) * SURVEY_CORRECTION == approx(0.0344209918698, rel=0.01)


def test_perfect_recall_interval_ignores_non_event_weights():
    outcomes = np.repeat([0, 0, 1], 30)
    table = make_table_from_rows(np.repeat([1, 2, 2], 30), outcomes, make_sampling_weights(np.where(outcomes, 1.0, 20)))
    assert flatten_estimate(compute_confusion_matrix(table, 2).recall) == approx(compute_wilson_estimate(30, 30))


def test_frequency_weights_equal_repeated_rows():
    assert compute_confusion_matrix(make_frequency_weighted_table(), -1) == compute_confusion_matrix(
        make_repeated_row_table(), -1
    )


@pytest.mark.parametrize("scale", WEIGHT_SCALES)
def test_results_are_invariant_to_sampling_weight_scale(scale):
    scaled, unscaled = (
        compute_confusion_matrix(make_sampling_weighted_table(scale), -1),
        compute_confusion_matrix(make_sampling_weighted_table(), -1),
    )
    for name in RATE_NAMES:
        assert flatten_estimate(getattr(scaled, name)) == approx(flatten_estimate(getattr(unscaled, name)))


def test_perfect_recall_interval_uses_unweighted_event_count():
    table = make_table_from_rows(
        [2] * 8 + [1] * 20, [1] * 8 + [0] * 20, make_sampling_weights(np.array([5.0] * 8 + [3.0] * 20))
    )
    assert compute_confusion_matrix(table, 2).recall.interval == approx(
        tuple(stats.binomtest(8, 8).proportion_ci(method="wilson"))
    )
