"""An estimator through `validate`, `review`, `verify` and the reports."""

import hashlib
import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import govreport
from govreport.audit.input_lookup import DataDirectory
from govreport.audit.reproduction import reproduce_run
from govreport.audit.verification_result import Verification
from govreport.data import batch as batch_module
from govreport.errors import InputError

SPEC = {"model": "Cards", "target": "bad"}
ROW_COUNT = 1_500
NUMERIC_INPUTS = ["age", "debt"]


def predict_default(frame):
    """It depends on the exact spelling of a level and on the order of the categories."""
    log_odds = -2.5 + 0.02 * frame["age"] + frame["debt"].fillna(2) - 0.5 * frame["owner"]
    return expit(log_odds + 0.6 * (frame["region"] == "north ") + 0.4 * frame["tier"].cat.codes).to_numpy()


def generate_accounts(seed):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": generator.integers(18, 80, ROW_COUNT).astype("int16"),
            "debt": generator.normal(size=ROW_COUNT).astype("float32"),
            "owner": generator.random(ROW_COUNT) < 0.4,
            "region": generator.choice(["north ", "south", "SOUTH"], ROW_COUNT, p=[0.4, 0.597, 0.003]),
            "tier": pd.Categorical(generator.choice(["low", "high"], ROW_COUNT), ["low", "high"], ordered=True),
        }
    )
    frame.loc[::25, "debt"] = np.nan
    return frame.assign(bad=(generator.random(ROW_COUNT) < predict_default(frame)).astype(int))


class RecordingFunction:
    def __init__(self):
        self.frames = []

    def __call__(self, frame):
        self.frames.append(frame.copy())
        return predict_default(frame)


@pytest.fixture(scope="module")
def dev():
    return generate_accounts(0)


@pytest.fixture(scope="module")
def oot():
    return generate_accounts(1)


@pytest.fixture(scope="module")
def results(dev, oot):
    return govreport.validate(SPEC, dev, oot=oot, estimator=predict_default, as_of="2026-01-01")


def fit_classifier(frame, alpha=1.0):
    return LogisticRegression(alpha=alpha).fit(frame[NUMERIC_INPUTS], frame["bad"])


@pytest.fixture(scope="module")
def file_directory(tmp_path_factory, dev, oot):
    directory = tmp_path_factory.mktemp("files")
    dev.dropna().to_csv(directory / "dev.csv", index=False)
    oot.dropna().to_csv(directory / "oot.csv", index=False)
    (directory / "model.pkl").write_bytes(pickle.dumps(fit_classifier(dev.dropna())))
    (directory / "model.yaml").write_text("model: Cards\ntarget: bad\nestimator: {file: model.pkl}\n")
    return directory


@pytest.fixture(scope="module")
def file_results(file_directory):
    return govreport.validate(
        file_directory / "model.yaml", file_directory / "dev.csv", allow_pickle=True, as_of="2026-01-01"
    )


def get_auc(results, sample_name):
    return results.to_dict()["samples"][sample_name]["auc"]


def get_error_code(function, *arguments, **options):
    with pytest.raises(InputError) as error:
        function(*arguments, **options)
    return error.value.code


def reproduce_results(results, directory, **options):
    verification = Verification("report.pdf")
    reproduce_run(results.record, DataDirectory(directory), None, [], verification, **options)
    return verification


def test_auc_matches_scikit_learn_on_every_row(results, oot):
    assert get_auc(results, "oot") == pytest.approx(roc_auc_score(oot["bad"], predict_default(oot)), abs=1e-9)
    assert set(results.record.samples["oot"].profiles) == {"age", "debt", "owner", "region", "tier"}


def test_estimator_receives_the_original_values_and_dtypes(dev):
    function = RecordingFunction()
    predictors = {
        "age": {"type": "numeric", "special": [18], "cap": 40},
        "debt": {"type": "numeric", "missing": "median"},
        "owner": "categorical",
        "region": {"type": "categorical", "merge": {"any": ["north", "south"]}},
        "tier": "categorical",
    }
    govreport.validate(SPEC | {"predictors": predictors}, dev, estimator=function)
    pd.testing.assert_frame_equal(function.frames[0], dev.drop(columns="bad"))


def test_each_row_is_scored_once_despite_a_variance_pass(dev, monkeypatch):
    monkeypatch.setattr(batch_module, "BATCH_ROW_COUNT", 400)
    frame = dev.assign(account=np.arange(ROW_COUNT) // 3, row=np.arange(ROW_COUNT))
    function = RecordingFunction()
    govreport.validate(SPEC | {"id": "account"}, frame, estimator=function)
    first_batch = frame.drop(columns=["bad", "account"]).head(400)
    assert sum(recorded.equals(first_batch) for recorded in function.frames) == 1


def test_inputs_are_matched_by_name(dev):
    frame = dev.dropna()
    classifier = fit_classifier(frame)
    renamed = frame.rename(columns={"age": "AGE"}).iloc[:, ::-1]
    results = govreport.validate(SPEC, renamed, estimator=classifier)
    expected = roc_auc_score(frame["bad"], classifier.predict_proba(frame[NUMERIC_INPUTS])[:, 1])
    assert get_auc(results, "dev") == pytest.approx(expected, abs=1e-9)
    assert list(results.record.spec.predictors) == NUMERIC_INPUTS


def test_array_model_takes_its_inputs_and_event_class_from_the_spec(dev, oot):
    frame, extract = dev.dropna(), oot.dropna()
    classifier = LogisticRegression().fit(frame[NUMERIC_INPUTS].to_numpy(), 1 - frame["bad"])
    spec = SPEC | {"predictors": dict.fromkeys(NUMERIC_INPUTS, "numeric"), "estimator": {"event_class": 0}}
    results = govreport.validate(spec, frame, estimator=classifier)
    review = govreport.review(results, {"q1": extract.iloc[:, ::-1]}, estimator=classifier)
    probabilities = classifier.predict_proba(extract[NUMERIC_INPUTS].to_numpy())[:, 0]
    assert get_auc(review, "q1") == pytest.approx(roc_auc_score(extract["bad"], probabilities), abs=1e-9)


def test_lightgbm_input_with_a_space_is_matched_in_every_run(dev, tmp_path):
    lightgbm = pytest.importorskip("lightgbm")
    frame = dev.rename(columns={"debt": "debt ratio"})
    inputs = frame[["debt ratio", "tier"]]
    classifier = lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(inputs, frame["bad"])
    model_path, data_path = tmp_path / "model.txt", tmp_path / "dev.parquet"
    classifier.booster_.save_model(model_path)
    frame.to_parquet(data_path)
    results = govreport.validate(SPEC, data_path, estimator=model_path)
    expected = roc_auc_score(frame["bad"], classifier.predict_proba(inputs)[:, 1])
    assert get_auc(results, "dev") == pytest.approx(expected, abs=1e-9)
    assert get_auc(govreport.review(results, {"q1": frame}, estimator=model_path), "q1") == pytest.approx(expected)
    verification = reproduce_results(results, tmp_path)
    assert (verification.answer, verification.differences) == ("reproduced", [])


def test_arrow_stream_is_opened_once(results, dev):
    stream = pa.Table.from_pandas(dev).to_reader()
    assert get_auc(govreport.validate(SPEC, stream, estimator=predict_default), "dev") == get_auc(results, "dev")


def test_nan_predictions_are_counted(dev):
    results = govreport.validate(SPEC, dev, estimator=lambda frame: expit(frame["debt"]))
    [exclusion] = [item for item in results.record.samples["dev"].waterfall if item.reason == "no_score"]
    assert exclusion.row_count == dev["debt"].isna().sum()


@pytest.mark.parametrize(
    ("function", "code"),
    [
        (lambda frame: frame["age"] / 10, "probability_out_of_range"),
        (lambda frame: frame["absent"], "estimator_failed"),
    ],
)
def test_invalid_output_is_refused(dev, function, code):
    assert get_error_code(govreport.validate, SPEC, dev, estimator=function) == code


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"equation": {"intercept": 0, "coefficients": {"age": 1}}}, "conflicting_keys"),
        ({"estimator": {"allow_pickle": True}}, "unknown_key"),
        ({"challengers": {"refit": {"refit": "dev"}}}, "inapplicable_key"),
    ],
)
def test_invalid_spec_is_refused(dev, keys, code):
    assert get_error_code(govreport.validate, SPEC | keys, dev, estimator=predict_default) == code


def test_review_of_a_csv_restores_the_validated_dtypes(results, oot, tmp_path):
    oot.to_csv(tmp_path / "extract.csv", index=False)
    function = RecordingFunction()
    review = govreport.review(results, {"q1": tmp_path / "extract.csv"}, estimator=function, spec=SPEC)
    assert any(frame.equals(oot.drop(columns="bad")) for frame in function.frames)
    assert not review.record.previous.model_changed


def test_review_requires_the_same_object(results, dev, oot):
    def predict_changed(frame):
        return predict_default(frame) * np.where(frame["age"] > 70, 0.99, 1)

    assert get_error_code(govreport.review, results, oot) == "missing_estimator"
    assert get_error_code(govreport.review, results, oot, estimator=predict_changed) == "model_changed"
    fitted = govreport.validate(SPEC | {"predictors": {"age": "numeric"}}, dev)
    assert get_error_code(govreport.review, fitted, oot, estimator=predict_default) == "model_changed"


def test_stricter_policy_keeps_the_model_identifiable(dev, oot):
    tiers = dev["tier"].cat.add_categories("platinum")
    tiers.iloc[:12] = "platinum"
    results = govreport.validate(SPEC, dev.assign(tier=tiers), estimator=predict_default)
    extract = oot.assign(tier=oot["tier"].cat.add_categories("platinum"))
    policy = {"extends": "standard", "min_cell_rows": 20}
    review = govreport.review(results, extract, estimator=predict_default, policy=policy)
    assert "platinum" not in json.dumps(review.to_dict()["model"])
    assert not govreport.review(review, extract, estimator=predict_default).record.previous.model_changed


def test_review_requires_the_same_file(file_results, file_directory, dev, tmp_path):
    extract, model_path = file_directory / "oot.csv", file_directory / "model.pkl"
    assert file_results.record.model.model_file.sha256 == hashlib.sha256(model_path.read_bytes()).hexdigest()
    assert str(file_directory) not in json.dumps(file_results.to_dict())
    review = govreport.review(file_results, extract, spec=file_directory / "model.yaml", allow_pickle=True)
    assert not review.record.previous.model_changed
    other_path = tmp_path / "model.pkl"
    other_path.write_bytes(pickle.dumps(fit_classifier(dev.dropna(), alpha=100.0)))
    code = get_error_code(govreport.review, file_results, extract, estimator=other_path, allow_pickle=True)
    assert code == "model_changed"


def test_verify_finds_a_renamed_model_and_requires_allow_pickle(file_results, file_directory, tmp_path):
    (file_directory / "dev.csv").copy(tmp_path / "dev.csv")
    assert reproduce_results(file_results, tmp_path, allow_pickle=True).answer == "inputs changed"
    (file_directory / "model.pkl").copy(tmp_path / "renamed.pkl")
    verification = reproduce_results(file_results, tmp_path)
    assert (verification.answer, verification.differences) == ("not reproduced", [])
    assert "--allow-pickle" in verification.unchecked[-1]
    assert reproduce_results(file_results, tmp_path, allow_pickle=True).answer == "reproduced"


def test_verify_cannot_reproduce_an_object(file_directory, dev):
    results = govreport.validate(SPEC, file_directory / "dev.csv", estimator=fit_classifier(dev.dropna()))
    verification = reproduce_results(results, file_directory)
    assert verification.answer == "not reproduced"
    assert "Python object" in verification.differences[0]


def test_coefficient_table_is_stored_as_an_equation(file_directory, tmp_path):
    table_path = tmp_path / "estimates.csv"
    table_path.write_text("term,estimate\nIntercept,-2.2\nage,0.02\ndebt,1.0\n")
    dev_path, extract = (file_directory / "dev.csv").copy(tmp_path / "dev.csv"), file_directory / "oot.csv"
    results = govreport.validate(SPEC, dev_path, estimator=table_path)
    assert (results.record.model.source, results.record.model.model_file.name) == ("equation", "estimates.csv")
    assert reproduce_results(results, tmp_path).answer == "reproduced"
    assert govreport.review(results, extract, spec=SPEC) == govreport.review(results, extract, estimator=table_path)
    table_path.write_text("term,estimate\nIntercept,-2.0\nage,0.02\ndebt,1.0\n")
    assert get_error_code(govreport.review, results, extract, estimator=table_path) == "model_changed"


def test_stored_run_renders_without_the_model(file_results, tmp_path):
    file_results.write(tmp_path, "json")
    [path] = govreport.document(tmp_path, tmp_path, "html")
    text = path.read_text()
    assert file_results.record.model.model_file.sha256 in text
    assert "Inputs of the model" in text
