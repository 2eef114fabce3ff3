"""`init` finds codes, ids, leaks, statuses, scores and splits, and discloses no customer and no credential."""

import ntpath
import os
import re
from typing import NamedTuple

import fsspec
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from helpers import credit_layouts
from helpers.fixtures import AS_OF, make_loan_frame
from ruamel.yaml import YAML

import govreport
from govreport.checks.validity import find_validity_breaches
from govreport.redaction import redact_urls

pytestmark = pytest.mark.filterwarnings("ignore::govreport.Notice")

ROW_COUNT = 3000
SCORED_LOANS = make_loan_frame(ROW_COUNT)
LOANS = SCORED_LOANS.drop(columns="pd")
ROW_INDICES = np.arange(ROW_COUNT)


class Draft(NamedTuple):
    text: str
    summary: str
    spec: dict
    path: os.PathLike

    def get_special_codes(self):
        predictors = self.spec["predictors"]
        return {name: settings["special"] for name, settings in predictors.items() if "special" in settings}

    def validate_spec(self, **options):
        return govreport.validate(self.path, as_of=AS_OF, **options).record

    def list_breached_check_ids(self):
        run = self.validate_spec(holdout=0.3)
        return [check.id for check in find_validity_breaches(run.checks, run.check_metadata)]

    def accept_offered_split(self):
        text = re.sub(r"(?m)^  dev: .*\n", "", self.text)
        self.path.write_text(re.sub(r"(?m)^  # (dev|test|oot):", r"  \1:", text))


@pytest.fixture
def draft_spec(tmp_path):
    def create_draft(data, target="bad", **options):
        if isinstance(data, pd.DataFrame):
            data.to_csv(tmp_path / "loans.csv", index=False)
            data = tmp_path / "loans.csv"
        spec_path = tmp_path / "model.yaml"
        summary = govreport.init(data, target, out=spec_path, **options)
        text = spec_path.read_text(encoding="utf-8")
        return Draft(text, summary, YAML(typ="safe").load(text), spec_path)

    return create_draft


def test_heloc_negative_codes_are_special(draft_spec):
    draft = draft_spec(credit_layouts.make_heloc_frame(), "RiskPerformance")
    assert draft.spec["target"]["event"] == "Bad"
    assert draft.get_special_codes() == {
        "ExternalRiskEstimate": [-9], "MSinceOldestTradeOpen": [-9, -8], "MSinceMostRecentDelq": [-9, -8, -7],
        "MaxDelq2PublicRecLast12M": [-9], "NumTrades60Ever2DerogPubRec": [-9],
        "NumBank2NatlTradesWHighUtilization": [-9, -8], "NetFractionRevolvingBurden": [-9],
    }  # fmt: skip
    assert draft.list_breached_check_ids() == []


def test_home_credit_key_is_id_and_day_counts_are_predictors(draft_spec):
    frame = credit_layouts.make_home_credit_frame()
    draft = draft_spec(frame, "TARGET")
    assert draft.spec["id"] == "SK_ID_CURR"
    assert list(draft.spec["predictors"]) == list(frame.columns[2:])
    assert draft.get_special_codes() == {"DAYS_EMPLOYED": [365243]}
    assert "XNA" not in draft.text
    assert draft.list_breached_check_ids() == []


def test_lending_club_statuses_are_filtered_and_payments_are_leaks(draft_spec):
    draft = draft_spec(credit_layouts.make_lending_club_frame(), "loan_status")
    assert draft.spec["target"]["event"] == "Charged Off"
    assert draft.spec["where"] == {"loan_status": ["Charged Off", "Fully Paid"]}
    assert "Current (600 rows), Late (31-120 days) (50 rows), In Grace Period (20 rows), 1 value with" in draft.text
    assert "Default" not in draft.text  # 3 rows
    assert draft.spec["date"] == "issue_d"
    assert list(draft.spec["predictors"]) == ["loan_amnt", "term", "int_rate", "installment", "annual_inc"]
    assert draft.list_breached_check_ids() == []


def test_freddie_mac_codes_months_and_out_of_time_split(draft_spec):
    frame = credit_layouts.make_freddie_mac_frame()
    draft = draft_spec(frame, "default")
    assert (draft.spec["id"], draft.spec["date"]) == ("loan_sequence_number", "dt_first_pi")
    assert list(draft.spec["predictors"]) == ["credit_score", "mi_pct", "cnt_units", "dti", "orig_upb"]
    assert draft.get_special_codes() == {"credit_score": [9999], "mi_pct": [999], "cnt_units": [99], "dti": [999]}
    assert draft.list_breached_check_ids() == []
    draft.accept_offered_split()
    row_counts = {name: sample.labeled_row_count for name, sample in draft.validate_spec().samples.items()}
    assert row_counts == {"dev": (frame.dt_first_pi < 200701).sum(), "oot": (frame.dt_first_pi >= 200701).sum()}


def test_leaks_are_found_without_their_names(draft_spec):
    frame = credit_layouts.make_lending_club_frame()[673:]
    names = {"loan_amnt": "a", "total_pymnt": "b", "total_rec_prncp": "c", "recoveries": "d", "int_rate": "e"}
    draft = draft_spec(frame[[*names, "loan_status"]].rename(columns=names), "loan_status")
    assert list(draft.spec["predictors"]) == ["a", "e"]


def test_sparse_amount_of_events_is_a_leak(draft_spec):
    fee = np.where((LOANS.bad == 1) & (LOANS.bad.cumsum() <= 25), ROW_INDICES + 0.5, 0)
    assert "fee" not in draft_spec(LOANS.assign(fee=fee)).spec["predictors"]


def test_post_outcome_name_alone_is_only_questioned(draft_spec):
    draft = draft_spec(LOANS.rename(columns={"z": "total_payments"}))
    assert "total_payments: numeric  # is it known before the outcome?" in draft.text


@pytest.mark.parametrize("seed", range(3))
def test_strong_model_and_natural_values_are_kept(draft_spec, seed):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(ROW_COUNT, 8))
    frame = pd.DataFrame(inputs.round(3)).add_prefix("x")
    frame = frame.assign(
        months_late=rng.choice(np.arange(-2, 5), ROW_COUNT),
        change=rng.normal(0, 10, ROW_COUNT).round(),
        balance=np.sort(rng.lognormal(14, 1, ROW_COUNT).round()),
        period=rng.choice([12, 24, 36, 48, 60], ROW_COUNT),
        bad=(2 * inputs.sum(axis=1) + rng.logistic(size=ROW_COUNT) > 3).astype(int),
    )
    assert draft_spec(frame).spec["predictors"] == dict.fromkeys(frame.columns[:-1], "numeric")


def test_labeled_refusals_are_special_codes(draft_spec, tmp_path):
    frame = LOANS.assign(years=ROW_INDICES % 14 - 1, rating=ROW_INDICES % 11)
    labels = {"years": {-1: "Refused"}, "rating": {0: "Worst", 10: "Best"}}
    pyreadstat.write_sav(frame, tmp_path / "loans.sav", variable_value_labels=labels)
    assert draft_spec(tmp_path / "loans.sav").get_special_codes() == {"years": [-1]}


@pytest.mark.parametrize(
    "keys",
    [np.random.default_rng(0).choice(50_000, ROW_COUNT, replace=False), 5000 + ROW_INDICES * 977],
    ids=["no collisions", "serial"],
)
def test_unnamed_key_is_id(draft_spec, keys):
    assert draft_spec(LOANS.drop(columns="id").assign(account=keys)).spec["id"] == "account"


@pytest.mark.parametrize("statuses", [("0", "1", "2"), ("Paid", "Charged Off", "Default")])
def test_uncertain_status_filter_is_commented_out(draft_spec, statuses):
    status = np.where(ROW_INDICES < 200, statuses[2], np.array(statuses)[LOANS.bad])
    draft = draft_spec(LOANS.assign(bad=np.where(ROW_INDICES >= ROW_COUNT - 10, "", status)))
    assert draft.spec["target"]["event"] == statuses[1]
    assert "where" not in draft.spec
    assert "commented out" in draft.summary
    with pytest.raises(govreport.InputError) as error_info:
        draft.validate_spec()
    assert error_info.value.code == "non_binary_target"
    draft.path.write_text(draft.text.replace("# where:", "where:"))
    run = draft.validate_spec()
    assert run.samples["dev"].labeled_row_count == ROW_COUNT - 210
    assert next(check.value for check in run.checks if check.id == "excluded_rows") == pytest.approx(10 / 2800)


@pytest.mark.parametrize("grade_name", ["rating", "pool"])
def test_pd_is_the_model_with_its_grade(draft_spec, grade_name):
    order = ["AAA", "AA", "A", "BBB"]
    frame = SCORED_LOANS.assign(previous_pd=SCORED_LOANS.pd * 0.9, **{grade_name: pd.qcut(SCORED_LOANS.pd, 4, order)})
    draft = draft_spec(frame[["previous_pd", "pd", grade_name, "x", "bad"]])
    assert draft.spec["score"] == {"column": "pd", "kind": "probability"}
    assert draft.spec["grade"] == {"column": grade_name, "order": order}
    assert list(draft.spec["predictors"]) == ["x"]
    assert draft.validate_spec().spec.source == "score"


def test_percentage_pd_is_ranked_as_points(draft_spec):
    draft = draft_spec(SCORED_LOANS.assign(pd=SCORED_LOANS.pd * 100))
    assert draft.spec["score"] == {"column": "pd", "kind": "points", "higher_is": "riskier"}
    assert draft.validate_spec().samples["dev"].auc > 0.7


def test_period_number_offers_out_of_time_split(draft_spec):
    draft = draft_spec(LOANS.assign(time=ROW_INDICES % 10 + 1, mat_time=ROW_INDICES % 7 * 12, balance_time=LOANS.z**2))
    assert list(draft.spec["predictors"]) == ["x", "z", "channel", "balance_time"]
    draft.accept_offered_split()
    assert draft.validate_spec().samples["oot"].labeled_row_count == 900


@pytest.mark.parametrize(
    ("name", "values", "is_offered"),
    [("group", ("Train", "Test"), False), ("is_test", (0, 1), True), ("train", (1, 0), True)],
)
def test_train_test_flag_defines_samples(draft_spec, name, values, is_offered):
    draft = draft_spec(LOANS.assign(**{name: np.where(ROW_INDICES % 5, *values)}))
    assert name not in draft.spec["predictors"]
    assert ("test" not in draft.spec["samples"]) == is_offered
    if is_offered:
        draft.accept_offered_split()
    samples = draft.validate_spec().samples
    assert {name: sample.labeled_row_count for name, sample in samples.items()} == {"dev": 2400, "test": 600}


def test_draft_names_no_value_of_one_customer(draft_spec):
    """The first account has six rows in a panel, and the first row has further values of its own."""
    is_first_row = ROW_INDICES == 0
    frame = SCORED_LOANS.assign(
        id=ROW_INDICES // 6,
        income=np.where(ROW_INDICES < 6, 73_915_428, ROW_INDICES % 700),
        x=np.where(is_first_row, "ask Mrs Quill", SCORED_LOANS.x),
        z=np.where(is_first_row, "#4821", SCORED_LOANS.z),
        opened=np.where(is_first_row, "07/11/1987", "01/02/2024"),
        rating=np.where(is_first_row, "Quill", pd.qcut(SCORED_LOANS.pd, 3, ["A", "B", "C"])),
        bad=np.where(ROW_INDICES == 1, "Quill died", SCORED_LOANS.bad),
    )
    draft = draft_spec(frame)
    assert "# grade: {column: rating, order: [A, B, C]}" in draft.text
    assert not re.search("73915428|Quill|4821|1987", draft.text + draft.summary)


@pytest.mark.parametrize(
    ("target", "event", "code"), [("name", None, "non_binary_target"), ("status", "lost", "unknown_event_value")]
)
def test_target_error_names_no_small_level(draft_spec, target, event, code):
    frame = LOANS.assign(name=[f"Quill{index}" for index in ROW_INDICES])
    with pytest.raises(govreport.InputError) as error_info:
        draft_spec(frame.assign(status=np.where(ROW_INDICES, LOANS.bad, "Quill")), target, event=event)
    assert error_info.value.code == code
    assert "Quill" not in str(error_info.value)


@pytest.mark.parametrize("url", ["memory://bucket/loans.csv?sig=SECRET", "memory://user:SECRET@bucket/loans.csv"])
def test_url_credentials_are_not_written(draft_spec, url):
    filesystem = fsspec.filesystem("memory")
    filesystem.pipe_file(url, LOANS.to_csv(index=False).encode())
    try:
        draft = draft_spec(url)
        run = draft.validate_spec(dev=url)
    finally:
        filesystem.rm_file(url)
    assert "SECRET" not in draft.text + draft.summary + run.model_dump_json()
    assert run.samples["dev"].labeled_row_count == ROW_COUNT


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://user:p@ss@host:8443/a b.csv?user=a@b&sig=x%2F, row 3", "https://host:8443/a b.csv, row 3"),
        ("403, url='https://token@host/a.csv?sig=x'", "403, url='https://host/a.csv'"),
        ("s3://key:se/cret@bucket/a.csv", "s3://bucket/a.csv"),
        ("zip://a.csv::https://host/a.zip#access_token=x", "zip://a.csv::https://host/a.zip"),
        ("abfs://container@account/a#1.csv", "abfs://container@account/a#1.csv"),
        ("http://host:80/a@b.csv", "http://host:80/a@b.csv"),
        ("C:/what?.csv", "C:/what?.csv"),
    ],
)
def test_redact_urls(text, expected):
    assert redact_urls(text) == expected


def test_data_on_another_windows_drive_gets_absolute_path(draft_spec, tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("D:/loans.csv", "C:/specs"))
    assert draft_spec(LOANS).spec["samples"]["dev"] == (tmp_path / "loans.csv").resolve().as_posix()


def test_draft_with_several_spellings_of_a_level_runs(draft_spec):
    tenures = np.array(["rent", "rent", "RENT", "own", "own"])[ROW_INDICES % 5]
    draft = draft_spec(LOANS.assign(tenure=tenures, band=np.array(["bb", "BB", "A"])[ROW_INDICES % 3]))
    assert draft.spec["levels"] == {"tenure": ["rent"], "band": ["BB", "bb"]}
    assert draft.list_breached_check_ids() == []


def test_numeric_codes_and_a_detached_zero_are_not_amounts(draft_spec):
    rng = np.random.default_rng(0)
    is_zero = rng.random(ROW_COUNT) < 0.05
    draft = draft_spec(
        LOANS.assign(
            CUST_REF=rng.integers(100_000, 102_000, ROW_COUNT),
            SIC=rng.choice([1110, 4120, 4711, 5610, 6201, 8610], ROW_COUNT),
            PURPOSE_CD=rng.choice([10, 20, 30, 45, 99], ROW_COUNT),
            BUREAU=np.where(is_zero, 0, rng.normal(700, 45, ROW_COUNT).round()),
            SAVINGS=np.where(is_zero, 0, rng.integers(500, 9000, ROW_COUNT)),
        )
    )
    predictors = draft.spec["predictors"]
    assert "CUST_REF" not in predictors
    assert predictors["SIC"] == predictors["PURPOSE_CD"] == "categorical"
    assert draft.get_special_codes() == {"BUREAU": [0]}
