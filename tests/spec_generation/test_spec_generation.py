"""`init` writes a spec that runs unedited."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from helpers.data_files import save_table
from helpers.fixtures import AS_OF, get_check, make_loan_frame, run_cli
from ruamel.yaml import YAML

import govreport

TARGETS_BY_PUBLIC_FILE = {
    "BANK LOAN.csv": "DEFAULTER", "bankloan.sav": "default", "Social_Network_Ads.csv": "Purchased",
    "admissions.csv": "admit", "admissions.dta": "admit", "death_penalty.csv": "death", "remission.txt": "remiss",
    "sba_dev.sas7bdat": "Default", "sba_holdout.sas7bdat": "Default", "hmeq.csv": "BAD", "hmeq.sas7bdat": "BAD",
    "Telco-Customer-Churn.csv": "Churn", "bank-full.csv": "y", "german.data": "column21",
    "taiwan_cards.xlsx": "default payment next month", "lendingclub_2018.csv": "loan_status",
    "mortgage_panel.csv": "default_time", "rating_grades.csv": "default_flag", "boston_hmda.csv": "deny",
}  # fmt: skip
LOANS = make_loan_frame(600).drop(columns="pd")
DATES = pd.Series(pd.date_range("2023-01-01", periods=600))


class InitResult(NamedTuple):
    text: str
    spec: dict
    results: govreport.Results


def generate_and_validate_spec(directory, data, target="bad", **init_options):
    data_path = save_table(data, directory, "csv") if isinstance(data, pd.DataFrame) else data
    spec_path = directory / "model.yaml"
    govreport.init(data_path, target, out=spec_path, **init_options)
    text = spec_path.read_text(encoding="utf-8")
    return InitResult(text, YAML(typ="base").load(text), govreport.validate(spec_path, holdout=0.3, as_of=AS_OF))


@pytest.mark.parametrize("name", TARGETS_BY_PUBLIC_FILE)
def test_generated_spec_validates_public_dataset(public_data_directory, tmp_path, name):
    *_, results = generate_and_validate_spec(
        tmp_path, public_data_directory / name, TARGETS_BY_PUBLIC_FILE[name], header=name != "german.data"
    )
    excluded_share = max(get_check(results, "excluded_rows", sample).value for sample in ("dev", "val"))
    assert excluded_share < (0.2 if name == "bankloan.sav" else 0.01)  # 150 of its outcomes are blank
    assert name == "remission.txt" or 0.5 < get_check(results, "auc", "val").value < 0.95  # higher indicates leakage


def test_each_column_has_role_or_exclusion_reason(tmp_path):
    row_indices = np.arange(600)
    frame = LOANS.assign(
        birth_date=DATES - pd.Timedelta(days=9999),
        defaulted_on=DATES.where(LOANS.bad == 1),
        opened=DATES,
        country="UK",
        note=[f"call no {index}" for index in row_indices],
        loss=LOANS.bad * (row_indices + 0.5),
        copy=LOANS.x,
        pd=make_loan_frame(600).pd,
        tenure=np.where(row_indices % 6 == 0, -999, row_indices % 50),
        schooling=np.where(row_indices % 50 == 0, 0, row_indices % 3 + 1),
        arrears=row_indices % 7 // 2,
    )
    text, spec, results = generate_and_validate_spec(tmp_path, frame)
    assert (spec["id"], spec["date"]) == ("id", "opened")
    assert spec["predictors"] == {
        "x": "numeric", "z": "numeric", "channel": "categorical", "arrears": "numeric",
        "tenure": {"type": "numeric", "special": ["-999"], "missing": "indicator"},
        "schooling": {"type": "categorical", "rare": "5%", "unseen": "reference"},
    }  # fmt: skip
    for reason in ("country: constant", "note: free text", "loss: all but gives away", "copy: says the same as x"):
        assert reason in text
    assert spec["score"] == {"column": "pd", "kind": "probability"}
    assert get_check(results, "excluded_rows", "dev").value == 0


@pytest.mark.parametrize(
    "name",
    ["a: b", "# of loans", "yes", "null", "010", "[x]", 'it\'s "x"', "two\nlines", "Größe\xa0€", "-", "*", "a,b"],
)
def test_column_name_with_yaml_syntax_is_quoted(tmp_path, name):
    frame = LOANS.rename(columns={"x": name, "bad": f"bad {name}", "id": f"{name} id"})
    _, spec, results = generate_and_validate_spec(tmp_path, frame, f"bad {name}")
    assert list(spec["predictors"]) == [name, "z", "channel"]
    assert get_check(results, "auc", "dev").value > 0.7


def test_duplicate_column_name_is_excluded(tmp_path):
    frame = LOANS.assign(other=LOANS.z**2, BAD=LOANS.x**2).rename(columns={"other": "z"})
    text, spec, _ = generate_and_validate_spec(tmp_path, frame)
    assert list(spec["predictors"]) == ["x", "channel"]
    assert "z: the header has this name more than once" in text


def test_localized_csv_gives_same_auc_as_plain_csv(tmp_path):
    plain = LOANS.assign(x=(LOANS.x * 1000).round().where(LOANS.id % 9 > 0), z=LOANS.id % 4 * 1000, fee=0.5)
    localized = plain.assign(
        x=plain.x.map(lambda value: "?" if np.isnan(value) else f"{value:,.0f} €".replace(",", "."))
    )
    body = localized.to_csv(sep=";", decimal=",", index=False, lineterminator="\n").replace("\n", ";\r\n")
    (tmp_path / "localized").mkdir()
    (tmp_path / "localized" / "t.txt").write_bytes(f"Kredite\r\n\r\n{body}Summe;;;;;;\r\n".encode("cp1252"))
    _, spec, results = generate_and_validate_spec(tmp_path / "localized", tmp_path / "localized" / "t.txt")
    assert spec["read"] == {"na": ["?"], "decimal": ","}  # only the constant `fee` determines the separator
    assert (
        get_check(results, "auc", "val").value
        == get_check(generate_and_validate_spec(tmp_path, plain).results, "auc", "val").value
    )


def test_score_only_file_generates_score_model(tmp_path):
    _, spec, results = generate_and_validate_spec(tmp_path, make_loan_frame(600)[["id", "pd", "bad"]])
    assert spec["score"] == {"column": "pd", "kind": "probability"}
    assert get_check(results, "auc", "val").value > 0.7


def test_ambiguous_date_entry_is_commented_out(tmp_path):
    text, spec, _ = generate_and_validate_spec(tmp_path, LOANS.assign(opened=DATES.dt.strftime("01/%m/%Y")))
    assert "date" not in spec
    assert '# date: {column: opened, format: "%d/%m/%Y"}' in text


@pytest.mark.parametrize(
    ("values", "specified_event", "expected_event"),
    [(("Bad", "Good"), None, "Bad"), (("A", "B"), None, "B"), (("A", "B"), "A", "A")],
)
def test_event_is_written_to_spec(tmp_path, values, specified_event, expected_event):
    text, spec, _ = generate_and_validate_spec(
        tmp_path, LOANS.assign(bad=np.array(values)[LOANS.bad]), event=specified_event
    )
    assert spec["target"]["event"] == expected_event
    assert f"bad = {expected_event} is the event" in text


def test_existing_spec_is_not_overwritten(tmp_path):
    (tmp_path / "model.yaml").write_text("existing")
    exit_code, _, stderr = run_cli(
        "init", save_table(LOANS, tmp_path, "csv"), "--target", "bad", "--out", tmp_path / "model.yaml"
    )
    assert (exit_code, (tmp_path / "model.yaml").read_text()) == (2, "existing")
    assert "never overwritten" in " ".join(stderr.split())


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (LOANS.assign(bad=1), "single_class"),
        (LOANS[["id", "bad"]], "no_usable_predictors"),
        (pd.DataFrame({"amount": ["1,000", "2,500"] * 10, "bad": [0, 1] * 10}), "ambiguous_decimal_separator"),
    ],
)
def test_unusable_data_error_names_no_cli_option(tmp_path, frame, code):
    with pytest.raises(govreport.InputError) as error_info:
        generate_and_validate_spec(tmp_path, frame)
    assert error_info.value.code == code
    assert "--" not in error_info.value.remedy
