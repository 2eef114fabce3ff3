"""Selection, score reconciliation and grade backtests against values that SAS and others published."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers.comparison import run_validation
from helpers.fixtures import get_check
from reference.published_values import (
    assert_association_matches,
    assert_hosmer_lemeshow_groups_match,
    assert_hosmer_lemeshow_statistic_matches,
    to_approx,
)
from scipy.special import logit

SBA_SPEC = {"model": "SBA", "target": "Default"}
SAS_REFERENCE_LEVELS = {"FranchiseCode": 1, "UrbanRural": 2, "RevLineCr": 1, "RealEstate": 1, "Recession": 1}
CANDIDATE_PREDICTORS = [
    "Term", "NoEmp", "CreateJob", "RetainedJob", "FranchiseCode", "UrbanRural", "RevLineCr", "DisbursementGross",
    "RealEstate", "Portion", "Recession",
]  # fmt: skip


def assert_run_matches(record, expected):
    model, sample = record.model, record.samples["dev"]
    parameters = {"Intercept": model.intercept}
    for coefficient in model.coefficients:
        parameters["_".join(filter(None, [coefficient.predictor, coefficient.level]))] = coefficient
    for published_key, field in (("coef", "estimate"), ("se", "std_error"), ("wald_chi2", "wald_chi2")):
        actual = {label: getattr(parameter, field) for label, parameter in parameters.items()}
        assert actual == {label: to_approx(text) for label, text in expected[published_key].items()}
    assert_association_matches(sample, expected["association"])
    assert_hosmer_lemeshow_groups_match(sample.hosmer_lemeshow, expected["hl_sas"])


@pytest.fixture(scope="module")
def sba(public_data_directory):
    return pyreadstat.read_sas7bdat(public_data_directory / "sba_dev.sas7bdat")[0]


@pytest.fixture(scope="module")
def remission(public_data_directory):
    return pd.read_csv(public_data_directory / "remission.txt", sep="\t")


def make_sas_equation_spec(sba, **altered):
    """Return SAS's equation, with the `altered` coefficients replaced.

    SAS stops before the maximum likelihood, so its unrounded coefficients are recovered from its scores.
    """
    columns = {
        "intercept": np.ones(len(sba)),
        "term": sba.Term,
        "rural": sba.UrbanRural == 0,
        "urban": sba.UrbanRural == 1,
        "revolving": sba.RevLineCr == 0,
        "estate": sba.RealEstate == 0,
    }
    solution, *_ = np.linalg.lstsq(np.column_stack(list(columns.values())), logit(sba.PD_step))
    estimates = dict(zip(columns, solution.tolist(), strict=True)) | altered
    coefficients = {
        "Term": estimates["term"],
        "UrbanRural": {0: estimates["rural"], 1: estimates["urban"], 2: 0},
        "RevLineCr": {0: estimates["revolving"], 1: 0},
        "RealEstate": {0: estimates["estate"], 1: 0},
    }
    equation = {"intercept": estimates["intercept"], "coefficients": coefficients}
    return SBA_SPEC | {"equation": equation, "score": {"column": "PD_step", "kind": "probability"}}


def test_sba_stepwise_selection_matches_sas(sba, published_values):
    predictors = dict.fromkeys(CANDIDATE_PREDICTORS, "numeric")
    predictors |= {name: {"type": "categorical", "reference": level} for name, level in SAS_REFERENCE_LEVELS.items()}
    record = run_validation(SBA_SPEC | {"predictors": predictors, "selection": "stepwise"}, sba).record
    assert record.model.predictors == ["Term", "UrbanRural", "RevLineCr", "RealEstate"]
    assert_run_matches(record, published_values["sba_stepwise"])


def test_sas_scores_pass_the_implementation_check(sba):
    results = run_validation(make_sas_equation_spec(sba), sba)
    assert get_check(results, "implementation").status == "green"
    assert results.record.samples["dev"].implementation.compared_row_count == 1051
    assert all(abs(row.specified - row.refitted) < 1e-3 * row.std_error for row in results.record.model.replication)


@pytest.mark.parametrize(
    ("altered", "term", "production_value"),
    [
        ({"term": -0.0462}, "Term", -0.0426),
        ({"term": -0.0426}, "Term", -0.0426),
        ({"urban": -0.3121}, "UrbanRural = 1", -0.3112),
        ({"revolving": 0.4871}, "RevLineCr = 0", 0.4781),
        ({"intercept": 7.3523}, None, 7.5323),
    ],
)
def test_altered_coefficient_is_red_and_identified(sba, altered, term, production_value):
    results = run_validation(make_sas_equation_spec(sba, **altered), sba)
    suspect = results.record.samples["dev"].implementation.suspect_coefficient
    assert (results.status, get_check(results, "implementation").status) == ("red", "red")
    assert (suspect.term, round(suspect.implied, 4)) == (term, production_value)


def make_remission_spec(names, **selection):
    return {"model": "R", "target": "remiss", "predictors": dict.fromkeys(names, "numeric"), "selection": selection}


def test_remission_stepwise_selection_matches_sas(remission, published_values):
    predictors = remission.columns.drop("remiss")
    spec = make_remission_spec(predictors, method="stepwise", enter=0.3, stay=0.35)
    record = run_validation(spec, remission).record
    entry_statistics = published_values["remission_stepwise"]
    assert [(step.action, step.term, step.chi2) for step in record.model.steps] == [
        ("entered", "li", to_approx(entry_statistics["step0"]["li"])),
        ("entered", "cell", to_approx(entry_statistics["step1"]["cell"])),
    ]

    expected = published_values["remission_final"]
    assert_run_matches(record, expected)
    fit, tests = record.model.fit, record.model.global_tests
    actual = {
        "m2ll": fit.minus_2_log_likelihood, "aic": fit.aic, "sc": fit.bic,
        "m2ll_null": fit.null_deviance, "aic_null": fit.null_aic, "sc_null": fit.null_bic,
        "lr": tests.likelihood_ratio.chi2, "score": tests.score.chi2, "wald": tests.wald.chi2,
    }  # fmt: skip
    assert actual == {name: to_approx(expected[name]) for name in actual}
    assert_hosmer_lemeshow_statistic_matches(record.samples["dev"].hosmer_lemeshow, expected["hl_sas"])


@pytest.mark.parametrize(("step", "entered_terms"), [("step0", []), ("step1", ["li"]), ("step2", ["li", "cell"])])
def test_remission_entry_statistics_match_sas(remission, published_values, step, entered_terms):
    for name, text in published_values["remission_stepwise"][step].items():
        spec = make_remission_spec([*entered_terms, name], method="forward", enter=0.99)
        last_step = run_validation(spec, remission).record.model.steps[-1]
        assert (last_step.term, last_step.chi2) == (name, to_approx(text))


def test_grade_backtests_match_published_p_values(public_data_directory, published_values):
    spec = {
        "model": "Ratings",
        "target": "default_flag",
        "score": {"column": "predicted_pd", "kind": "probability"},
        "grade": {"column": "ratings", "order": ["A", "B", "C"]},
    }
    results = run_validation(spec, val=pd.read_csv(public_data_directory / "rating_grades.csv"))
    grades = results.to_dict()["samples"]["val"]["grades"]
    for test_name, expected in published_values["rating_grades"].items():
        assert {grade["grade"]: f"{grade[f'{test_name}_p']:.8f}" for grade in grades} == expected
