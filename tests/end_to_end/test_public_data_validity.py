"""Public data sets draw no false validity alarm, and those with a known defect or drift get the expected cause."""

import pandas as pd
import pytest
from ruamel.yaml import YAML

import govreport
from govreport.checks.validity import find_validity_breaches

pytestmark = pytest.mark.filterwarnings("ignore::govreport.Notice")

TARGET_BY_FILE_NAME = {
    "BANK LOAN.csv": "DEFAULTER",
    "bankloan.sav": "default",
    "Social_Network_Ads.csv": "Purchased",
    "admissions.csv": "admit",
    "death_penalty.csv": "death",
    "remission.txt": "remiss",
    "sba_dev.sas7bdat": "Default",
    "sba_holdout.sas7bdat": "Default",
    "hmeq.csv": "BAD",
    "Telco-Customer-Churn.csv": "Churn",
    "bank-full.csv": "y",
    "german.data": "column21",
    "taiwan_cards.xlsx": "default payment next month",
    "lendingclub_2018.csv": "loan_status",
    "mortgage_panel.csv": "default_time",
    "rating_grades.csv": "default_flag",
    "boston_hmda.csv": "deny",
    "models/Audit.csv": "Adjusted",
}
# Five defaults have a PD of 0, and Lending Club's newest loans are unseasoned.
TRUE_BREACHES_BY_FILE_NAME = {
    "rating_grades.csv": {"degenerate_score"},
    "lendingclub_2018.csv": {"outcome_completeness"},
}
MORTGAGE_SPEC = {
    "model": "Mortgage PD",
    "target": "default_time",
    "id": "id",
    "date": "date",
    "predictors": {
        "FICO_orig_time": "numeric",
        "LTV_time": {"type": "numeric", "missing": "median"},
        "interest_rate_time": "numeric",
        "gdp_time": "numeric",
    },
}
MODEL_CAUSES = {"level_shift", "ranking_loss", "population_shift", "misspecification"}


@pytest.fixture
def draft_spec(public_data_directory, tmp_path):
    """Return a function that drafts the spec of a public file with `init`, and returns the spec's path."""

    def create_draft(file_name):
        spec_path = tmp_path / "model.yaml"
        target = TARGET_BY_FILE_NAME[file_name]
        govreport.init(public_data_directory / file_name, target, out=spec_path, header=file_name != "german.data")
        return spec_path

    return create_draft


def read_spec_without_samples(spec_path):
    return {key: value for key, value in YAML(typ="safe").load(spec_path).items() if key != "samples"}


def find_breached_check_ids(run):
    return {check.id for check in find_validity_breaches(run.checks, run.check_metadata)}


@pytest.mark.parametrize("file_name", TARGET_BY_FILE_NAME)
def test_drafted_spec_has_no_false_validity_breach(draft_spec, file_name):
    run = govreport.validate(draft_spec(file_name), holdout=0.3).record
    assert find_breached_check_ids(run) <= TRUE_BREACHES_BY_FILE_NAME.get(file_name, set())


@pytest.mark.parametrize("cohorts", ["month", "quarter"])
def test_unseasoned_lending_club_loans_are_incomplete_outcomes(draft_spec, public_data_directory, cohorts):
    data_path = str(public_data_directory / "lendingclub_2018.csv")
    spec = read_spec_without_samples(draft_spec("lendingclub_2018.csv"))
    spec["date"] = {"column": "issue_d", "cohorts": cohorts}
    spec["samples"] = {
        "dev": {"file": data_path, "where": {"issue_d": {"to": "2018-06-30"}}},
        "oot": {"file": data_path, "where": {"issue_d": {"from": "2018-07-01"}}},
    }
    run = govreport.validate(spec, as_of="2019-03-31").record
    assert find_breached_check_ids(run) == {"outcome_completeness"}
    assert (run.recommendation.action, run.recommendation.cause) == ("investigate", "incomplete_outcomes")


def test_macroeconomic_predictor_does_not_hide_the_mortgage_crisis(public_data_directory):
    panel = pd.read_csv(public_data_directory / "mortgage_panel.csv")
    period_ends = pd.date_range("2000-03-31", periods=panel.time.max(), freq="QE")
    panel["date"] = period_ends[panel.time - 1]
    is_development = panel.date <= "2005-12-31"
    results = govreport.validate(MORTGAGE_SPEC, dev=panel[is_development], holdout=0.3, as_of="2005-12-31")
    runs = []
    for period_end, extract in panel[~is_development & (panel.date <= "2009-12-31")].groupby("date"):
        results = govreport.review(results, extract, as_of=period_end.date())
        runs.append(results.record)

    assert [find_breached_check_ids(run) for run in runs] == [set()] * len(runs)
    crisis_causes = {run.recommendation.cause for run in runs[-8:]}  # 2008 and 2009
    assert "ranking_loss" in crisis_causes
    assert crisis_causes <= MODEL_CAUSES


def test_call_duration_in_bank_marketing_is_leakage(draft_spec, public_data_directory):
    """`duration` is known only after the call. The file is in date order, and its drift must stay red."""
    calls = pd.read_csv(public_data_directory / "bank-full.csv", sep=";")
    split_index = round(0.7 * len(calls))
    spec = read_spec_without_samples(draft_spec("bank-full.csv"))
    assert "duration" not in spec["predictors"]
    spec["predictors"]["duration"] = "numeric"
    run = govreport.validate(spec, dev=calls[:split_index], oot=calls[split_index:]).record
    assert find_breached_check_ids(run) == {"leakage"}
    assert run.status == "red"
    assert run.recommendation.cause == "leakage"
