import numpy as np
import pytest
import statsmodels.formula.api as smf
from helpers.comparison import MINIMAL_SPEC, get_exclusion_counts, run_validation
from helpers.fixtures import get_check, make_loan_frame
from pytest import approx
from scipy import stats

DEV, VAL = make_loan_frame(4000, 0), make_loan_frame(4000, 1)
PREDICTORS = {"x": "numeric", "z": "numeric", "channel": "categorical"}
SPEC = MINIMAL_SPEC | {"predictors": PREDICTORS}
FORMULA = "bad ~ x + z + channel"


def replace_values(frame, outcome, row_count, column="channel", value="typo"):
    """Return `frame` with `value` in the first `row_count` rows that have `outcome`."""
    is_replaced = frame.index.isin(frame.index[frame.bad == outcome][:row_count])
    return frame.assign(**{column: frame[column].mask(is_replaced, value)})


def get_coefficient(results, predictor):
    return next(item for item in results.record.model.coefficients if item.predictor == predictor)


@pytest.mark.parametrize(("outcome", "row_count"), [(0, 1), (1, 1), (1, 4), (0, 12)])
def test_sparse_level_is_a_data_finding(outcome, row_count):
    dev = replace_values(DEV, outcome, row_count)
    results = run_validation(SPEC, dev, VAL.assign(channel=VAL.channel.mask(VAL.index < 200, "typo")))
    check = get_check(results, "sparse_level", subject="channel")
    assert (check.status, check.value) == ("amber", row_count)
    assert ("typo" in check.reason + check.summary) == (row_count >= 5)
    assert results.record.get_topic_status("specification") == "green"
    assert results.record.recommendation.cause == "data_quality"

    expected = smf.logit(FORMULA, dev[dev.channel != "typo"]).fit(disp=False)
    coefficient = get_coefficient(results, "x")
    assert (coefficient.estimate, coefficient.std_error) == approx((expected.params["x"], expected.bse["x"]))
    scored_as_reference = VAL.assign(channel=VAL.channel.mask(VAL.index < 200, "branch"))
    assert results.record.samples["val"].expected == approx(expected.predict(scored_as_reference).sum())


@pytest.mark.parametrize(
    "options",
    [
        {"predictors": PREDICTORS | {"channel": {"type": "categorical", "reference": "typo"}}},
        {"selection": "stepwise"},
        {"interactions": [["x", "channel"]]},
        {"weight": {"column": "weight", "kind": "sampling"}},
    ],
)
def test_sparse_level_does_not_prevent_convergence(options):
    results = run_validation(SPEC | options, replace_values(DEV, 0, 1).assign(weight=500.0))
    assert get_check(results, "convergence").status == "green"
    assert get_check(results, "sparse_level", subject="channel").value == 1
    assert results.record.samples["dev"].rows_used == len(DEV)


def test_single_missing_value_with_an_indicator_is_a_sparse_level():
    spec = MINIMAL_SPEC | {"predictors": {"x": {"type": "numeric", "missing": "indicator"}}}
    results = run_validation(spec, replace_values(DEV, 0, 1, "x", np.nan))
    assert get_check(results, "convergence").status == "green"
    assert get_check(results, "sparse_level", subject="x").value == 1
    assert results.record.samples["dev"].rows_used == len(DEV)


@pytest.mark.parametrize(("outcome", "row_count"), [(0, 200), (1, 10)])
def test_real_separation_is_red(outcome, row_count):
    results = run_validation(SPEC, replace_values(DEV, outcome, row_count))
    assert get_check(results, "convergence").status == "red"


def test_tiny_levels_that_hold_most_events_are_separation_and_are_not_named():
    dev = DEV.assign(channel=DEV.channel.mask(DEV.bad == 1, "name" + (DEV.bad.cumsum() // 4).astype(str)))
    check = get_check(run_validation(SPEC, dev.head(1000)), "convergence")
    assert check.status == "red"
    assert "name" not in check.reason


def test_collapsed_wald_test_is_amber():
    # Hauck-Donner effect: two overlapping rows keep the estimate finite, with a very large standard error.
    x = np.append(np.linspace(-3, 3, 400), [1e-4, -1e-4])
    dev = DEV.head(402).assign(x=x, bad=np.append(x[:400] > 0, [0, 1]).astype(int))
    results = run_validation(MINIMAL_SPEC | {"predictors": {"x": "numeric"}}, dev)
    assert results.record.model.global_tests.wald.p_value > 0.05
    assert get_check(results, "global_null").status == "amber"


@pytest.mark.parametrize(("predictor", "expected_status"), [("x", "green"), ("noise", "red")])
@pytest.mark.parametrize(
    "options",
    [
        {"fit": "firth"},
        {"fit": {"method": "l2", "strength": 0.01}},
        {"fit": {"method": "l2", "strength": 0.01}, "id": "branch"},
        {"weight": {"column": "weight", "kind": "sampling"}},
        {"id": "branch"},
    ],
)
def test_global_test_has_a_deciding_p_value_for_every_fit(options, predictor, expected_status):
    dev = DEV.assign(noise=VAL.z, weight=1 + DEV.index % 3, branch=DEV.index % 12)
    results = run_validation(MINIMAL_SPEC | {"predictors": {predictor: "numeric"}} | options, dev)
    assert get_check(results, "global_null").status == expected_status


@pytest.mark.parametrize("cluster_count", [5, 12, 40])
def test_few_clusters_use_the_t_distribution_and_the_larger_standard_error(cluster_count):
    dev = DEV.assign(branch=DEV.index % cluster_count)
    results = run_validation(SPEC | {"id": "branch"}, dev)
    model = smf.logit(FORMULA, dev)
    independent = model.fit(disp=False)
    clustered = model.fit(disp=False, cov_type="cluster", cov_kwds={"groups": dev.branch, "use_correction": False})
    for name in ("x", "z"):
        std_error = max(independent.bse[name], clustered.bse[name] * (cluster_count / (cluster_count - 1)) ** 0.5)
        distribution = stats.t(cluster_count - 1, independent.params[name], std_error)
        coefficient = get_coefficient(results, name)
        assert coefficient.odds_ratio_interval == approx(np.exp(distribution.interval(0.95)))
        expected_p_value = 2 * min(distribution.cdf(0), distribution.sf(0))
        assert (coefficient.p_value, results.record.model.terms[name].p_value) == approx([expected_p_value] * 2)
    assert get_check(results, "global_null").status == "green"


@pytest.mark.parametrize("cluster_count", [1, 2])
def test_effect_that_too_few_clusters_cannot_confirm_is_not_assessed(cluster_count):
    results = run_validation(SPEC | {"id": "branch"}, DEV.assign(branch=DEV.index % cluster_count))
    check = get_check(results, "significance", subject="channel")
    assert check.status == "not_assessed"
    assert f"only {cluster_count} effective id" in check.reason


def test_forward_selection_enters_strong_predictors_with_few_clusters():
    results = run_validation(SPEC | {"id": "branch", "selection": "forward"}, DEV.assign(branch=DEV.index % 5))
    assert {"x", "z"} <= set(results.record.model.predictors)


@pytest.mark.parametrize("coding", ["woe", "levels"])
def test_predictor_with_a_single_bin_is_not_called_redundant(coding):
    spec = MINIMAL_SPEC | {
        "predictors": {"x": "numeric", "flag": {"type": "numeric", "bins": "auto", "coding": coding}}
    }
    results = run_validation(spec, DEV.assign(flag=(DEV.index < 10).astype(int)))
    assert "single bin" in get_check(results, "collinearity", subject="flag").reason
    assert not results.record.model.redundant


def test_coefficient_of_the_empty_level_is_not_given_to_unseen_levels():
    coefficients = {"channel": {"": 3.0, "branch": 0.0, "broker": 0.6, "web": 0.3}}
    spec = MINIMAL_SPEC | {"equation": {"intercept": -2, "coefficients": coefficients}}
    results = run_validation(spec, DEV, replace_values(VAL, 0, 300))
    assert get_exclusion_counts(results.record.samples["val"]) == {("unseen", "channel"): 300}
