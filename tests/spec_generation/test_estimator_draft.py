"""`init` with a model file."""

import pickle

import lightgbm
import pytest
from helpers.fixtures import AS_OF, get_check, make_loan_frame, run_cli
from ruamel.yaml import YAML
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import govreport


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_loan_frame(800).rename(columns={"z": "debt ratio"}).assign(opened="2024-01-15")


def save_booster(frame, columns):
    dataset = lightgbm.Dataset(frame[columns].astype({"channel": "category"}), frame.bad)
    booster = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1, "num_leaves": 8}, dataset, 10)
    booster.save_model("booster.txt")
    return booster.predict(frame[columns].astype({"channel": "category"}))


def test_draft_runs_unedited_and_reconciles_the_production_score(frame, tmp_path):
    frame["pd"] = save_booster(frame, ["debt ratio", "channel"])
    frame.loc[:400, "opened"] = "2024-05-15"
    frame.to_csv("dev.csv", index=False)
    result = run_cli("init", "dev.csv", "--target", "bad", "--estimator", "booster.txt", "--out", "specs/model.yaml")
    assert result.code == 0, result.err
    text = (tmp_path / "specs/model.yaml").read_text()
    spec = YAML(typ="safe").load(text)
    assert spec["estimator"] == {"file": "../booster.txt"}
    assert spec["predictors"] == {"debt ratio": "numeric", "channel": "categorical"}
    assert (spec["id"], spec["date"], spec["score"]["column"]) == ("id", "opened", "pd")
    assert "x: not an input of the model" in text and text.count("sign: positive") == 1
    assert get_check(govreport.validate("specs/model.yaml", as_of=AS_OF), "implementation").status == "green"


def test_missing_input_is_named(frame, tmp_path):
    save_booster(frame, ["x", "channel"])
    frame.drop(columns="channel").to_csv("dev.csv", index=False)
    with pytest.raises(govreport.InputError, match=r"no column 'channel', which booster\.txt takes"):
        govreport.init("dev.csv", "bad", estimator="booster.txt")
    assert not (tmp_path / "model.yaml").exists()


def test_unnamed_inputs_are_not_guessed_and_a_pickle_needs_consent(frame, tmp_path):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(LogisticRegression().fit(frame[["x"]].to_numpy(), frame.bad)))
    frame.to_csv("dev.csv", index=False)
    with pytest.raises(govreport.InputError, match="allow_pickle"):
        govreport.init("dev.csv", "bad", estimator="model.pkl")
    assert "does not name its inputs" in govreport.init("dev.csv", "bad", estimator="model.pkl", allow_pickle=True)
    assert "predictors" not in YAML(typ="safe").load(tmp_path / "model.yaml")


def test_coefficient_table_defines_the_predictors(frame, tmp_path):
    (tmp_path / "estimates.csv").write_text("term,estimate\n(Intercept),-2.2\nx,1.0\n")
    frame.drop(columns="pd").to_csv("dev.csv", index=False)
    govreport.init("dev.csv", "bad", estimator="estimates.csv")
    model = govreport.validate("model.yaml", as_of=AS_OF).record.model
    assert (model.source, model.predictors) == ("equation", ["x"])


@pytest.mark.parametrize("model_file", ["booster.txt", "estimates.csv"])
def test_column_that_equals_the_predictions_is_the_score(frame, tmp_path, model_file):
    if model_file == "booster.txt":
        frame["prod"] = save_booster(frame, ["debt ratio", "channel"]).round(4)
    else:
        level_rows = "".join(f"channel,{level.upper()},0.3\n" for level in frame.channel.unique())
        (tmp_path / model_file).write_text(f"predictor,level,estimate\nintercept,,-2.2\nx,,0.7\n{level_rows}")
        frame["prod"] = expit(-1.9 + 0.7 * frame.x)
    frame.to_csv("dev.csv", index=False)
    govreport.init("dev.csv", "bad", estimator=model_file)
    assert YAML(typ="safe").load(tmp_path / "model.yaml")["score"] == {"column": "prod", "kind": "probability"}
    assert "prod:" not in (tmp_path / "model.yaml").read_text()
