"""Each expected probability comes from the model's own library, on the frame that the model was fitted on."""

import hashlib
import pickle
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from govreport.errors import InputError
from govreport.models.adapters.loading import load_estimator

ROW_COUNT = 400
RANDOM = np.random.default_rng(0)
TRAINING_FRAME = pd.DataFrame({
    "income": RANDOM.normal(size=ROW_COUNT),
    "region": pd.Categorical(RANDOM.choice(["south", "east", "north"], ROW_COUNT), ["south", "east", "north"]),
    "term": pd.Categorical(RANDOM.choice([12, 36, 60], ROW_COUNT)),
    "age": RANDOM.normal(size=ROW_COUNT),
})  # fmt: skip
NUMERIC_FRAME = TRAINING_FRAME[["income", "age"]]
LOG_ODDS = TRAINING_FRAME["income"] + (TRAINING_FRAME.region == "east") - 2 * (TRAINING_FRAME.term == 36)
OUTCOME = (RANDOM.logistic(size=ROW_COUNT) < LOG_ODDS).astype(int).to_numpy()
# As a reader supplies it: levels are text, and the column order and the index differ from training.
READ_FRAME = TRAINING_FRAME.astype({"region": str, "term": str}).iloc[:, ::-1].set_axis(np.arange(ROW_COUNT)[::-1])


def build_lightgbm():
    return lightgbm.LGBMClassifier(n_estimators=8, n_jobs=1, verbose=-1, min_data_per_group=5)


def build_xgboost(**options):
    return xgboost.XGBClassifier(n_estimators=8, n_jobs=1, enable_categorical=True, **options)


def build_pipeline():
    encoder = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    transformer = make_column_transformer((encoder, ["region", "term"]), (StandardScaler(), ["income", "age"]))
    return make_pipeline(transformer, LogisticRegression())


def assert_probabilities(source, expected, event="1", frame=READ_FRAME, **options):
    estimator = load_estimator(source, event, **options)
    for copy in (estimator, pickle.loads(pickle.dumps(estimator))):
        np.testing.assert_allclose(copy.predict_probabilities(frame), expected, rtol=0, atol=1e-7)
    return estimator


def capture_error(source, event="1", frame=READ_FRAME, **options):
    with pytest.raises(InputError) as caught:
        load_estimator(source, event, **options).predict_probabilities(frame)
    return caught.value


@pytest.mark.parametrize(
    "build_classifier",
    [
        build_lightgbm,
        build_xgboost,
        build_pipeline,
        lambda: HistGradientBoostingClassifier(max_iter=3),
        lambda: make_pipeline(build_lightgbm()),
        lambda: make_pipeline("passthrough", build_lightgbm()),
        lambda: CalibratedClassifierCV(build_lightgbm(), cv=2),
        lambda: GridSearchCV(build_pipeline(), {"logisticregression__max_iter": [100]}, cv=2),
        lambda: make_pipeline(build_pipeline()[0], RandomForestClassifier(3)),
    ],
)
def test_classifier_matches_its_library_as_an_object_and_as_a_skops_file(build_classifier, tmp_path):
    classifier = build_classifier().fit(TRAINING_FRAME, OUTCOME)
    expected = classifier.predict_proba(TRAINING_FRAME)[:, 1]
    inputs = assert_probabilities(classifier, expected).description.inputs
    assert [item.name for item in inputs] == list(TRAINING_FRAME.columns)
    assert [item.name for item in inputs if item.type == "categorical"] == ["region", "term"]
    skops.io.dump(classifier, tmp_path / "model")
    assert_probabilities(tmp_path / "model", expected)


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_lightgbm_file_is_identified_by_content(line_ending, tmp_path):
    booster = build_lightgbm().fit(TRAINING_FRAME, OUTCOME).booster_
    path = tmp_path / "model.pkl"
    path.write_text(booster.model_to_string(), newline=line_ending)
    description = assert_probabilities(path, booster.predict(TRAINING_FRAME)).description
    assert (description.file_name, description.sha256) == ("model.pkl", hashlib.sha256(path.read_bytes()).hexdigest())
    assert description.library_versions == {"lightgbm": lightgbm.__version__}


def test_lightgbm_ordered_constant_and_integer_categories_keep_their_codes():
    frame = TRAINING_FRAME.assign(term=TRAINING_FRAME.term.cat.as_ordered(), country=pd.Categorical(["uk"] * ROW_COUNT))
    booster = build_lightgbm().fit(frame, OUTCOME).booster_
    assert_probabilities(booster, booster.predict(frame), frame=READ_FRAME.assign(country="uk"))
    frame = TRAINING_FRAME.astype({"term": int})
    booster = build_lightgbm().fit(frame, OUTCOME, categorical_feature=["region", "term"]).booster_
    assert_probabilities(booster, booster.predict(frame))


def test_lightgbm_category_list_with_two_candidate_columns_needs_a_declared_type():
    frame = pd.DataFrame({"count": TRAINING_FRAME.region.cat.codes, "term": TRAINING_FRAME.term.cat.as_ordered()})
    booster = build_lightgbm().fit(frame, OUTCOME).booster_
    assert capture_error(booster, frame=frame).code == "ambiguous_estimator_categories"
    assert_probabilities(booster, booster.predict(frame), frame=frame, predictors={"term": "categorical"})


def test_unseen_level_is_handled_as_in_the_library():
    frame = READ_FRAME.assign(region="customer value")
    booster = build_lightgbm().fit(TRAINING_FRAME, OUTCOME).booster_
    expected = booster.predict(TRAINING_FRAME.assign(region=TRAINING_FRAME.region.where(OUTCOME < 0)))
    assert_probabilities(booster, expected, frame=frame)
    error = capture_error(build_xgboost().fit(TRAINING_FRAME, OUTCOME), frame=frame)
    assert error.code == "unknown_estimator_level"
    assert "customer value" not in str(error)


@pytest.mark.parametrize("suffix", [".json", ".ubj"])
def test_xgboost_file_uses_the_best_iteration(suffix, tmp_path):
    classifier = build_xgboost(early_stopping_rounds=2)
    classifier.fit(TRAINING_FRAME, OUTCOME, eval_set=[(TRAINING_FRAME, 1 - OUTCOME)], verbose=False)
    assert classifier.best_iteration + 1 < classifier.get_booster().num_boosted_rounds()
    path = tmp_path / f"model{suffix}"
    classifier.save_model(path)
    assert_probabilities(path.rename(tmp_path / "model"), classifier.predict_proba(TRAINING_FRAME)[:, 1])


def test_xgboost_compares_in_single_precision():
    frame = pd.DataFrame({"income": [1.0, 345_263.5] * 20})
    booster = build_xgboost().fit(frame, [0, 1] * 20).get_booster()
    probabilities = load_estimator(booster, "1").predict_probabilities(pd.DataFrame({"income": [345_263.49, 345_263]}))
    assert probabilities[0] > 0.5 > probabilities[1]


@pytest.mark.parametrize(
    "build_classifier",
    [LogisticRegression, build_lightgbm, build_xgboost, lambda: make_pipeline(SimpleImputer(), LogisticRegression())],
)
def test_model_fitted_on_an_array_takes_the_predictors_in_order(build_classifier):
    classifier = build_classifier().fit(NUMERIC_FRAME.to_numpy(), OUTCOME)
    assert capture_error(classifier).code == "unnamed_estimator_inputs"
    expected = build_classifier().fit(NUMERIC_FRAME, OUTCOME).predict_proba(NUMERIC_FRAME)[:, 1]
    assert_probabilities(classifier, expected, predictors=dict.fromkeys(NUMERIC_FRAME))


def test_statsmodels_array_interface_restores_the_constant_and_the_order():
    result = sm.Logit(OUTCOME, sm.add_constant(NUMERIC_FRAME, prepend=False)).fit(disp=False)
    assert_probabilities(result, result.predict())
    result = sm.Probit(OUTCOME, sm.add_constant(NUMERIC_FRAME.to_numpy())).fit(disp=False)
    assert capture_error(result).code == "unnamed_estimator_inputs"
    assert_probabilities(result, result.predict(), predictors=dict.fromkeys(NUMERIC_FRAME))


def test_statsmodels_formula_names_its_variables():
    frame = TRAINING_FRAME.astype({"term": int}).assign(bad=OUTCOME, unused=1)
    result = smf.logit('bad ~ Q("income") + region + C(term) + np.abs(age)', frame).fit(disp=False)
    inputs = assert_probabilities(result, result.predict()).description.inputs
    assert [item.type for item in inputs] == ["numeric", "categorical", "categorical", "numeric"]


def test_binomial_glm_of_a_text_outcome_predicts_its_first_level():
    frame = TRAINING_FRAME.assign(bad=np.where(OUTCOME, "yes", "no"), coded=OUTCOME)
    result = smf.glm("bad ~ region", frame, family=sm.families.Binomial()).fit()
    assert_probabilities(result, smf.logit("coded ~ region", frame).fit(disp=False).predict(), "yes")


def test_event_is_matched_against_the_classes():
    classifier = LogisticRegression().fit(NUMERIC_FRAME, np.where(OUTCOME, "bad", "good"))
    assert_probabilities(classifier, classifier.predict_proba(NUMERIC_FRAME)[:, 0], "bad")
    assert_probabilities(classifier.predict_proba, classifier.predict_proba(NUMERIC_FRAME)[:, 0], "bad")
    assert capture_error(classifier, "1").code == "unknown_estimator_event"
    classifier.fit(NUMERIC_FRAME, OUTCOME == 1)
    assert_probabilities(classifier, classifier.predict_proba(NUMERIC_FRAME)[:, 1], "1")


@pytest.mark.parametrize("event", ["0", "yes"])
def test_booster_needs_the_event_class_unless_the_event_is_one(event):
    booster = build_lightgbm().fit(NUMERIC_FRAME, OUTCOME).booster_
    assert capture_error(booster, event).code == "unknown_estimator_event"
    assert_probabilities(booster, booster.predict(NUMERIC_FRAME), event, event_class="1")
    assert_probabilities(booster, 1 - booster.predict(NUMERIC_FRAME), event, event_class="0")


@pytest.mark.parametrize(
    "fit_model",
    [
        lambda: LogisticRegression().fit(NUMERIC_FRAME, TRAINING_FRAME.region),
        lambda: LinearRegression().fit(NUMERIC_FRAME, OUTCOME),
        lambda: lightgbm.LGBMRegressor(n_estimators=1, n_jobs=1, verbose=-1).fit(NUMERIC_FRAME, OUTCOME).booster_,
        lambda: build_xgboost(objective="binary:logitraw").fit(NUMERIC_FRAME, OUTCOME).get_booster(),
        lambda: sm.OLS(OUTCOME, NUMERIC_FRAME).fit(),
    ],
)
def test_non_binary_model_is_rejected(fit_model):
    assert capture_error(fit_model()).code == "non_binary_estimator"


def test_function_that_sorts_its_rows_is_realigned():
    estimator = load_estimator(lambda frame: 1 / (1 + np.exp(frame.sort_values("age").age)), "True")
    np.testing.assert_allclose(estimator.predict_probabilities(READ_FRAME), 1 / (1 + np.exp(READ_FRAME.age)))


@pytest.mark.parametrize(
    ("function", "expected_code"),
    [
        (lambda frame: frame.age, "probability_out_of_range"),
        (lambda frame: (frame.age > 0).astype(int), "estimator_output_type"),
        (lambda frame: None, "estimator_output_type"),
        (lambda frame: np.full((len(frame), 2), 0.5), "estimator_output_shape"),
        (lambda frame: np.full(3, 0.5), "estimator_output_shape"),
    ],
)
def test_output_that_is_not_one_probability_per_row_is_rejected(function, expected_code):
    assert capture_error(function).code == expected_code


def test_exception_in_the_model_discloses_no_value():
    error = capture_error(lambda frame: float(frame.region[0]))
    assert (error.code, error.__context__) == ("estimator_failed", None)
    assert "ValueError" in str(error)
    assert READ_FRAME.region.iloc[0] not in str(error)


class DirectoryCreator:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.mkdir, (self.path,)


@pytest.mark.parametrize("compression", [0, "zlib", "gzip", "bz2", "xz", "lzma"])
def test_pickle_is_loaded_only_with_allow_pickle(compression, tmp_path):
    path = tmp_path / "model.json"
    joblib.dump(DirectoryCreator(tmp_path / "marker"), path, compress=compression)
    assert capture_error(path).code == "pickle_not_allowed"
    assert not (tmp_path / "marker").exists()
    classifier = LogisticRegression().fit(NUMERIC_FRAME, OUTCOME)
    joblib.dump(classifier, path, compress=compression)
    assert_probabilities(path, classifier.predict_proba(NUMERIC_FRAME)[:, 1], allow_pickle=True)


def test_skops_file_with_an_untrusted_function_is_rejected_by_name(tmp_path):
    skops.io.dump(FunctionTransformer(np.load), tmp_path / "model.skops")
    error = capture_error(tmp_path / "model.skops")
    assert error.code == "untrusted_estimator_types"
    assert "numpy.load" in error.cause


def test_truncated_and_unknown_files_are_rejected(tmp_path):
    path = tmp_path / "model"
    lightgbm_text = build_lightgbm().fit(NUMERIC_FRAME, OUTCOME).booster_.model_to_string().encode()
    for content in (lightgbm_text, build_xgboost().fit(NUMERIC_FRAME, OUTCOME).get_booster().save_raw("json")):
        path.write_bytes(content[: len(content) // 2])
        assert capture_error(path).code == "unreadable_estimator"
    path.write_text("age,income\n")
    assert capture_error(path).code == "unsupported_estimator"


@pytest.mark.parametrize(
    ("model_name", "data_name"),
    [("lgbm_ClassificationAuditNA.txt", "lgbm_AuditNA.csv"), ("made_xgboost.json", "Audit.csv")],
)
def test_public_file_gives_the_scores_of_its_producer(public_data_directory, model_name, data_name):
    path = public_data_directory / "models" / model_name
    expected = pd.read_csv(path.with_suffix(".expected.csv"))["probability(1)"]
    assert_probabilities(path, expected, frame=pd.read_csv(public_data_directory / "models" / data_name).iloc[:, ::-1])
