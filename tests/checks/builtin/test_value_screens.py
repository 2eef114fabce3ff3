"""Each fault is planted in a known number of rows. Its sound look-alike must not breach."""

import pickle
from functools import reduce

import numpy as np
import pytest
from helpers.fixtures import AS_OF, EQUATION, SCORE_COLUMN_SPEC, SPEC, get_check, make_loan_frame
from scipy import stats
from scipy.special import expit

from govreport import review, validate
from govreport.engine.reduction import merge_aggregates
from govreport.evaluation.value_screen_records import ValueScreens
from govreport.stats.extreme_values import ExtremeValues
from govreport.stats.sentinel_detection import find_sentinels
from govreport.stats.separation import BinnedOutcomes, compute_high_auc_p_value

CHECK_IDS = {"exclusion_bias", "leakage", "sentinel_values", "degenerate_score"}
ROW_COUNT = 4000
DEV, VALIDATION = make_loan_frame(ROW_COUNT), make_loan_frame(ROW_COUNT, 1)
AMOUNTS = np.random.default_rng(2).lognormal(10, 0.5, 2000).round()
RATIOS = np.random.default_rng(3).uniform(5, 60, 2000).round(1)


def list_breaches(results):
    checks = results.record.checks
    return [(check.id, check.sample, check.subject) for check in checks if check.id in CHECK_IDS and check.is_breach]


def replace_values(frame, column, row_indices, value):
    return frame.assign(**{column: frame[column].mask(frame.index.isin(row_indices), value)})


def get_outcome_rows(frame, outcome, row_count):
    return frame.index[frame.bad == outcome][:row_count]


def validate_with_predictor(create_column, predictor="numeric"):
    rng = np.random.default_rng(4)
    spec = SPEC | {"predictors": SPEC["predictors"] | {"extra": predictor}}
    return validate(spec, *(frame.assign(extra=create_column(frame, rng)) for frame in (DEV, VALIDATION)))


def get_screens(results):
    return results.record.samples["val"].value_screens


@pytest.mark.parametrize(
    "spec", [SPEC, SCORE_COLUMN_SPEC, {"model": "Equation", "target": "bad", "equation": EQUATION}]
)
def test_sound_model_has_no_breach(spec):
    checks = validate(spec, DEV, VALIDATION).checks
    assert set(checks.status[checks.id.isin(CHECK_IDS)]) == {"green"}


def test_unscored_events_breach_exclusion_bias():
    row_indices = [*get_outcome_rows(VALIDATION, 1, 60), *get_outcome_rows(VALIDATION, 0, 100)]
    results = validate(SCORE_COLUMN_SPEC, DEV, replace_values(VALIDATION, "pd", row_indices, np.nan))
    check, event_count = get_check(results, "exclusion_bias", "val"), VALIDATION.bad.sum()
    table = [[60, 100], [event_count - 60, ROW_COUNT - event_count - 100]]
    assert check.value == pytest.approx(60 / event_count)
    assert check.p_value == pytest.approx(stats.fisher_exact(table, alternative="greater").pvalue)
    assert (check.status, results.record.recommendation.cause) == ("amber", "biased_exclusion")


@pytest.mark.parametrize("kind", ["sampling", "frequency"])
def test_events_without_a_weight_breach_exclusion_bias(kind):
    spec = SCORE_COLUMN_SPEC | {"weight": {"column": "w", "kind": kind}}
    frame = replace_values(VALIDATION.assign(w=1.0), "w", get_outcome_rows(VALIDATION, 1, 60), np.nan)
    check = get_check(validate(spec, DEV.assign(w=1.0), frame), "exclusion_bias")
    assert (check.value, check.status) == (pytest.approx(60 / VALIDATION.bad.sum()), "amber")


def test_exclusion_of_every_event_is_red():
    results = validate(SPEC, DEV, VALIDATION.assign(x=VALIDATION.x.mask(VALIDATION.bad == 1)))
    assert get_check(results, "exclusion_bias", "val").status == "red"


def test_random_exclusions_and_filters_are_not_biased():
    results = validate(SPEC, DEV, replace_values(VALIDATION, "x", range(600), np.nan))
    assert get_check(results, "exclusion_bias", "val").status == "green"
    assert not list_breaches(validate(SPEC | {"where": {"channel": ["branch", "web"]}}, DEV, VALIDATION))


def test_outcomes_of_fewer_than_five_excluded_rows_are_not_stored():
    results = validate(SPEC, DEV, replace_values(VALIDATION, "x", get_outcome_rows(VALIDATION, 1, 4), np.nan))
    assert get_screens(results).excluded == ValueScreens().excluded


def test_exclusion_bias_is_invariant_to_the_scale_of_sampling_weights():
    spec = SCORE_COLUMN_SPEC | {"weight": {"column": "w", "kind": "sampling"}}
    frame = replace_values(VALIDATION, "pd", range(600), np.nan)
    weighted = get_check(validate(spec, DEV.assign(w=50.0), frame.assign(w=50.0)), "exclusion_bias")
    assert weighted.p_value == pytest.approx(
        get_check(validate(SCORE_COLUMN_SPEC, DEV, frame), "exclusion_bias").p_value
    )


def test_high_auc_p_value_matches_hand_computation():
    # Hanley and McNeil at 0.9: (0.09 + 49 * 0.0426316 + 949 * 0.0081818) / (50 * 950) = 0.00020934.
    assert compute_high_auc_p_value(0.97, 950, 50) == pytest.approx(stats.norm.sf(0.07 / 0.00020934**0.5), rel=1e-3)


def test_binned_statistics_match_scipy():
    non_events, events = np.array([500.0, 300, 200, 0]), np.array([10.0, 20, 30, 40])
    outcomes = BinnedOutcomes(non_events, events, np.full(4, np.nan), 4, (1000, 100))
    event_bins, non_event_bins = (np.repeat(range(4), counts.astype(int)) for counts in (events, non_events))
    assert outcomes.compute_auc() == pytest.approx(stats.mannwhitneyu(event_bins, non_event_bins).statistic / 100_000)
    [group] = outcomes.iter_pure_groups(0.97)
    odds = 200 / 31 / 10  # a tenth of the adjacent bin's odds of a non-event, with one event added
    assert group == (3, 4, False, 1, pytest.approx(stats.binom.cdf(0, 40, odds / (1 + odds))))


def test_tail_shortfall_matches_poisson_distribution():
    outcomes = BinnedOutcomes(np.array([999.0, 9000]), np.array([1.0, 999]), np.array([120.0, 1880]), 2, (9999, 1000))
    [group] = outcomes.iter_pure_groups(0.97)
    assert group.p_value == pytest.approx(stats.poisson.cdf(1, 60 / 2))  # 120 is scaled by 1000 / 2000


@pytest.mark.parametrize(
    ("create_column", "predictor"),
    [
        (lambda frame, rng: 4.5 * frame.bad + rng.normal(size=ROW_COUNT), "numeric"),
        (lambda frame, rng: frame.bad * (rng.random(ROW_COUNT) < 0.3) * rng.lognormal(6, 1, ROW_COUNT), "numeric"),
        (lambda frame, rng: (1 - frame.bad) * (rng.random(ROW_COUNT) < 0.2) * rng.uniform(1, 9, ROW_COUNT), "numeric"),
        (lambda frame, rng: np.where(frame.bad * rng.random(ROW_COUNT) > 0.7, "closed", "open"), "categorical"),
    ],
    ids=["days_past_due", "recoveries", "prepayments", "account_status"],
)
def test_leaking_predictor_is_named(create_column, predictor):
    results = validate_with_predictor(create_column, predictor)
    assert ("leakage", "val", "extra") in list_breaches(results)
    assert results.record.recommendation.cause == "leakage"
    assert all(len(check.summary) < 250 for check in results.record.checks if check.id == "leakage")


def test_tail_without_the_events_that_the_model_predicts_is_leakage():
    rng = np.random.default_rng(5)
    frame = make_loan_frame(12_000)
    duration = rng.exponential(200, len(frame)) * (1 + frame.bad) + 40 * frame.bad
    results = validate(SPEC | {"predictors": {"duration": "numeric"}}, frame.assign(duration=duration))
    assert list_breaches(results) == [("leakage", "dev", "duration")]
    assert "with the lowest duration hold 0 bads" in get_check(results, "leakage", subject="duration").summary


@pytest.mark.parametrize(("intercept", "slope"), [(-5.0, 2.2), (0.0, 2.8)])
def test_strong_predictor_with_a_pure_tail_is_not_leakage(intercept, slope):
    rng = np.random.default_rng(6)
    frame = make_loan_frame(30_000)
    frame["bad"] = (rng.random(len(frame)) < expit(intercept + slope * frame.x)).astype(int)
    assert not list_breaches(validate(SPEC, frame[:15_000], frame[15_000:]))


def test_auc_is_judged_on_the_holdout_if_there_is_one():
    memorized = DEV.assign(pd=0.9 * DEV.bad + 0.09 * DEV.pd)
    assert not list_breaches(validate(SCORE_COLUMN_SPEC, memorized, VALIDATION))
    assert get_check(validate(SCORE_COLUMN_SPEC, memorized), "leakage", "dev").status == "red"


def test_perfect_auc_on_few_events_is_not_assessed():
    frame = VALIDATION[:60].assign(pd=lambda rows: 0.9 * rows.bad + 0.09 * rows.pd)
    assert get_check(validate(SCORE_COLUMN_SPEC, DEV, frame), "leakage", "val").status == "not_assessed"


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (RATIOS, [-999]),
        (RATIOS, [999]),
        (RATIOS, [-999, 999]),
        (RATIOS, [-9, -8, -7]),
        (RATIOS - 30, [-99999]),
        (AMOUNTS, [-1]),
        (AMOUNTS, [9_999_999]),
        (AMOUNTS - 10_000, [-999_999]),
        (np.append(AMOUNTS, [-1e7, 9e6]), [9_999_999]),
        (-AMOUNTS / 10, [365_243]),
        (np.arange(2000) % 14, [96, 98]),
        (np.arange(2000) % 2, [-99]),
        (np.arange(2000) % 200, [-1]),
    ],
)
def test_codes_are_found(values, codes):
    extremes = ExtremeValues.from_values(np.concatenate([values, np.repeat(codes, 30)]).astype(float))
    assert [sentinel[:2] for sentinel in find_sentinels(extremes, 5)] == [(code, 30) for code in codes]


@pytest.mark.parametrize(
    "values",
    [
        pytest.param(np.append(AMOUNTS, np.zeros(900)), id="zero_balances"),
        pytest.param(np.append(RATIOS + 500, np.zeros(900)), id="zero_or_fee"),
        pytest.param(np.minimum(AMOUNTS * 2, 99_999), id="cap"),
        pytest.param(np.maximum(RATIOS / 10 - 2, -1), id="floor"),
        pytest.param(np.append(RATIOS, [-999] * 4), id="four_rows"),
        pytest.param(np.repeat([0, 1], 50), id="flag"),
        pytest.param(np.repeat([0, 999], 50), id="two_values"),
        pytest.param(np.repeat([-1, 0, 1], 50), id="signed_scale"),
        pytest.param(np.repeat(range(-2, 9), 50), id="payment_status"),
        pytest.param(np.repeat(range(-3, 40), 50), id="temperature"),
        pytest.param(np.repeat(range(-1, 20), np.arange(1, 22) ** 2 * 6), id="tapering_tail"),
        pytest.param(np.repeat([12, 24, 36, 360], 50), id="terms"),
        pytest.param(np.repeat([-2.7, *np.linspace(0.5, 4, 30)], 50), id="growth_rate"),
    ],
)
def test_ordinary_spikes_are_not_codes(values):
    assert not find_sentinels(ExtremeValues.from_values(values.astype(float)), 5)


@pytest.mark.parametrize(("values", "code"), [(np.arange(2000) % 6, -1), (RATIOS * 8 + 350, 0)])
def test_development_range_reveals_an_ambiguous_code(values, code):
    extremes = ExtremeValues.from_values(np.append(values, [code] * 30).astype(float))
    assert not find_sentinels(extremes, 5)
    assert [sentinel.value for sentinel in find_sentinels(extremes, 5, (values.min(), values.max()))] == [code]


@pytest.mark.parametrize("seed", range(10))
def test_extremes_match_numpy_for_any_batching(seed):
    rng = np.random.default_rng(seed)
    values, frequencies = rng.integers(-2 * seed, 2 * seed + 1, 300).astype(float), rng.integers(1, 4, 300)
    batches = np.split(rng.permutation(300), np.sort(rng.integers(0, 300, 6)))
    parts = [ExtremeValues.from_values(values[rows], frequencies[rows].astype(float)) for rows in batches]
    merged = pickle.loads(pickle.dumps(reduce(merge_aggregates, parts)))
    distinct, counts = np.unique(np.repeat(values, frequencies), return_counts=True)
    tails = np.unique(np.r_[np.arange(len(distinct))[:8], np.arange(len(distinct))[-8:]])
    assert (merged.values.tolist(), merged.row_counts.tolist()) == (distinct[tails].tolist(), counts[tails].tolist())


@pytest.mark.parametrize("sample", ["dev", "val"])
def test_undeclared_code_breaches_until_it_is_declared(sample):
    frames = {"dev": DEV, "val": VALIDATION}
    frames[sample] = replace_values(frames[sample], "x", range(120), -999)
    results = validate(SPEC, *frames.values())
    check = get_check(results, "sentinel_values", sample, "x")
    assert (check.value, check.status, results.record.recommendation.cause) == (0.03, "red", "sentinel_values")
    assert "-999 in 120 rows" in check.summary
    predictors = SPEC["predictors"] | {"x": {"type": "numeric", "special": -999, "missing": "median"}}
    assert not list_breaches(validate(SPEC | {"predictors": predictors}, *frames.values()))


@pytest.mark.parametrize(("bins", "is_breach"), [([-100, 0], False), ([0], True)])
def test_code_in_a_bin_of_its_own_is_not_read_as_an_amount(bins, is_breach):
    results = validate_with_predictor(
        lambda frame, rng: np.where(frame.index < 200, -999, rng.normal(size=ROW_COUNT)),
        {"type": "numeric", "bins": bins},
    )
    assert bool(list_breaches(results)) == is_breach


def test_contradicted_probabilities_are_counted():
    frame = replace_values(
        VALIDATION, "pd", [*get_outcome_rows(VALIDATION, 1, 8), *get_outcome_rows(VALIDATION, 0, 10)], 0
    )
    frame = replace_values(frame, "pd", frame.index[frame.bad == 0][-2:], 1)
    results = validate(SCORE_COLUMN_SPEC, DEV, frame)
    check = get_check(results, "degenerate_score", "val")
    assert (check.value, check.status, results.record.recommendation.cause) == (10 / ROW_COUNT, "amber", "data_quality")
    assert "exactly 0 for 8 bads and exactly 1 for 2 non-events" in check.summary
    assert "slope leaves out the 20 rows" in check.summary


def test_uncontradicted_zeros_are_green_and_reported():
    results = validate(SCORE_COLUMN_SPEC, DEV, replace_values(VALIDATION, "pd", get_outcome_rows(VALIDATION, 0, 10), 0))
    check = get_check(results, "degenerate_score", "val")
    assert check.status == "green"
    assert "slope leaves out the 10 rows" in check.reason


def test_fitted_probability_that_rounds_to_one_is_not_degenerate():
    results = validate(SPEC, DEV, replace_values(VALIDATION, "x", get_outcome_rows(VALIDATION, 0, 1), 80))
    assert not list_breaches(results)


@pytest.mark.parametrize(("scores", "expected_text"), [(0.1, "same score"), (1.0 * (DEV.pd > 0.3), "class labels")])
def test_degenerate_score_shows_in_a_review_without_outcomes(scores, expected_text):
    spec = SCORE_COLUMN_SPEC | {"date": "day"}
    previous = validate(spec, DEV.assign(day="2025-03-31"), VALIDATION.assign(day="2025-03-31"), as_of="2026-06-30")
    extract = make_loan_frame(ROW_COUNT, 2).assign(pd=scores, day="2026-12-15").drop(columns="bad")
    check = get_check(review(previous, extract, as_of=AS_OF), "degenerate_score")
    assert check.status == "red"
    assert expected_text in check.summary


def test_merged_parts_equal_the_whole_cohort():
    spec = SCORE_COLUMN_SPEC | {"predictors": {"x": "numeric"}}
    frame = replace_values(VALIDATION, "x", range(0, ROW_COUNT, 50), -999)
    frame = replace_values(frame, "pd", range(1, ROW_COUNT, 40), np.nan)
    frame = replace_values(frame, "pd", range(2, ROW_COUNT, 40), 0)
    whole, first, second = (get_screens(validate(spec, DEV, rows)) for rows in (frame, frame[:1500], frame[1500:]))
    merged = first.merge_part(second)
    assert merged == second.merge_part(first)
    assert merged.labeled.power_sums == pytest.approx(whole.labeled.power_sums)
    assert merged.replace_fields(labeled=whole.labeled) == whole == ValueScreens().merge_part(whole)


def test_merged_parts_are_constant_only_at_one_score():
    low, high = (get_screens(validate(SCORE_COLUMN_SPEC, DEV, VALIDATION.assign(pd=score))) for score in (0.1, 0.2))
    assert low.merge_part(low).scores.constant_score == pytest.approx(0.1)
    assert low.merge_part(high).scores.constant_score is None
