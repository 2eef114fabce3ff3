"""Logistic fits against the values that SAS and R printed for public data."""

import json
import re

import pytest
from helpers.fixtures import run_cli
from reference.published_values import (
    assert_association_matches,
    assert_hosmer_lemeshow_groups_match,
    assert_hosmer_lemeshow_statistic_matches,
    to_approx,
)

import govreport

NUMERIC_PREDICTORS = dict.fromkeys(["EMPLOY", "ADDRESS", "DEBTINC", "CREDDEBT", "OTHDEBT"], "numeric")
BANK_LOAN_SPEC = {
    "model": "Bank loans",
    "target": "DEFAULTER",
    "id": "SN",
    "predictors": {"AGE": {"type": "categorical", "reference": 1}} | NUMERIC_PREDICTORS,
}


def get_parameter(model, label):
    """Return the estimate whose label in a formula's output is `label`, such as C(AGE)[T.2]."""
    if label == "Intercept":
        return model["intercept"]
    dummy_match = re.fullmatch(r"C\((\w+).*\[T\.(\w+)\]", label)
    key = dummy_match.groups() if dummy_match else (label, None)
    [coefficient] = [row for row in model["coefficients"] if (row["predictor"], row["level"]) == key]
    return coefficient


def assert_estimates_match(model, expected):
    for published_key, field in {"coef": "estimate", "se": "std_error", "wald_chi2": "wald_chi2"}.items():
        for label, text in expected.get(published_key, {}).items():
            assert get_parameter(model, label)[field] == to_approx(text), (label, field)
    assert model["fit"]["minus_2_log_likelihood"] == to_approx(expected["m2ll"])
    assert model["fit"]["aic"] == to_approx(expected["aic"])


def test_bank_loan_full_model_matches_published_values(public_data_directory, published_values):
    model = govreport.validate(BANK_LOAN_SPEC, public_data_directory / "BANK LOAN.csv").to_dict()["model"]
    assert_estimates_match(model, published_values["bankloan_full"])
    assert model["fit"]["null_deviance"] == to_approx(published_values["bankloan_full"]["m2ll_null"])
    assert round(get_parameter(model, "EMPLOY")["estimate"], 5) == -0.26172
    assert round(get_parameter(model, "EMPLOY")["odds_ratio"], 2) == 0.77


def test_bank_loan_backward_elimination_matches_published_values(public_data_directory, published_values, tmp_path):
    expected = published_values["bankloan_reduced"]
    spec_path = tmp_path / "model.yaml"
    spec_path.write_text(json.dumps(BANK_LOAN_SPEC | {"selection": {"method": "backward", "stay": 0.05}}))
    data_path = public_data_directory / "BANK LOAN.csv"
    assert run_cli("validate", spec_path, "--dev", data_path, "--out", tmp_path, "--format", "json").code == 0
    results = json.loads((tmp_path / "results.json").read_text())
    model, sample = results["model"], results["samples"]["dev"]

    assert model["predictors"] == ["EMPLOY", "ADDRESS", "DEBTINC", "CREDDEBT"]
    assert [step["term"] for step in model["steps"]] == ["OTHDEBT", "AGE"]
    assert_estimates_match(model, expected)
    for row in model["coefficients"]:
        expected_odds_ratios = [
            to_approx(expected[key][row["predictor"]]) for key in ("odds_ratio", "or_lower", "or_upper")
        ]
        assert [row["odds_ratio"], *row["odds_ratio_interval"]] == expected_odds_ratios
    assert model["fit"]["mcfadden"] == to_approx(expected["mcfadden"])
    assert sample["ks"] == pytest.approx(float(expected["ks"]), abs=1e-12)
    assert sample["auc"] == pytest.approx(float(expected["association"]["c"]), abs=5e-7)
    assert results["status"] != "green"  # there is no validation sample


def test_admissions_model_matches_sas(public_data_directory, published_values):
    predictors = {"gre": "numeric", "gpa": "numeric", "rank": {"type": "categorical", "reference": 4}}
    spec = {"model": "Admissions", "target": "admit", "predictors": predictors}
    results = govreport.validate(spec, public_data_directory / "admissions.csv").to_dict()
    expected = published_values["ucla_admissions"]
    model, sample = results["model"], results["samples"]["dev"]

    assert (sample["rows_used"], sample["events"]) == (int(expected["n"]), int(expected["events"]))
    assert_estimates_match(model, expected)
    published_keys = {"bic": "sc", "null_deviance": "m2ll_null", "null_aic": "aic_null", "null_bic": "sc_null"}
    for field, published_key in published_keys.items():
        assert model["fit"][field] == to_approx(expected[published_key])
    for field, published_key in {"likelihood_ratio": "lr", "score": "score", "wald": "wald"}.items():
        test = model["global_tests"][field]
        assert (test["chi2"], test["df"]) == (to_approx(expected[published_key]), 5)
    term_tests = [(term["chi2"], term["df"]) for term in model["terms"].values()]
    assert term_tests == list(zip(map(to_approx, expected["type3"].values()), [1, 1, 3], strict=True))


@pytest.fixture(scope="module")
def sample_with_ties(public_data_directory):
    predictors = dict.fromkeys(["blackd", "whitvic", "culp"], "numeric")
    spec = {"model": "Sentences", "target": "death", "predictors": predictors}
    return govreport.validate(spec, public_data_directory / "death_penalty.csv").record.samples["dev"]


def test_concordance_with_tied_scores_matches_sas(sample_with_ties, published_values):
    assert sample_with_ties.rows_used == sample_with_ties.labeled_row_count == 147
    assert_association_matches(sample_with_ties, published_values["death_penalty"]["association"])


def test_hosmer_lemeshow_with_tied_scores_matches_sas(sample_with_ties, published_values):
    expected = published_values["death_penalty"]["hl_sas"]
    assert_hosmer_lemeshow_groups_match(sample_with_ties.hosmer_lemeshow, expected)
    assert_hosmer_lemeshow_statistic_matches(sample_with_ties.hosmer_lemeshow, expected)
