"""XGBoost boosters."""

import json
from functools import partial
from typing import Any

lazy import pandas as pd
lazy import xgboost

from govreport.errors import InputError
from govreport.models.adapters.inputs import ESTIMATOR, Categories, Feature
from govreport.models.adapters.library_model import LibraryModel, build_non_binary_error

_PROBABILITY_OBJECTIVES = {"binary:logistic", "reg:logistic"}


def parse_xgboost_model(content: bytes) -> Any:
    return xgboost.Booster(model_file=bytearray(content))


def adapt_xgboost_booster(booster: Any) -> LibraryModel:
    learner = json.loads(booster.save_config())["learner"]
    objective = learner["objective"]["name"]
    if objective not in _PROBABILITY_OBJECTIVES:
        raise build_non_binary_error(f"an XGBoost booster with the objective {objective!r}")
    if int(learner["learner_model_param"]["num_target"]) > 1:
        raise build_non_binary_error("an XGBoost booster with several targets")
    # After early stopping, `XGBClassifier` predicts with the best iteration, but `Booster.predict` uses every round.
    best_iteration = booster.attr("best_iteration")
    round_count = booster.num_boosted_rounds() if best_iteration is None else int(best_iteration) + 1
    is_linear = learner["gradient_booster"]["name"] == "gblinear"  # has no iteration range
    predict = partial(_predict_probabilities, booster, 0 if is_linear else round_count)
    kind = f"XGBoost booster with {round_count:,} rounds"
    return LibraryModel(kind, predict, list_xgboost_features(booster), library_names=["xgboost"])


def list_xgboost_features(booster: Any) -> list[Feature]:
    feature_count = booster.num_features()
    names = booster.feature_names or [None] * feature_count
    if "c" not in (booster.feature_types or ()):
        return [Feature(name, "numeric") for name in names]
    category_arrays = [array for _, array in booster.get_categories(export_to_arrow=True).to_arrow()]
    if all(array is None for array in category_arrays):
        cause = "the XGBoost model has categorical inputs, but does not store their categories"
        remedy = "Fit it on a DataFrame with XGBoost 3.1 or later, or supply a function that applies the codes."
        raise InputError(ESTIMATOR, cause, remedy, code="ambiguous_estimator_categories")
    return [
        Feature(name, "numeric")
        if array is None
        else Feature(name, "categorical", Categories(tuple(array.to_pylist()), "strict_codes"))
        for name, array in zip(names, category_arrays, strict=True)
    ]


def _predict_probabilities(booster: Any, round_count: int, frame: pd.DataFrame) -> Any:
    """`DMatrix` rounds the inputs to single precision, in which XGBoost compares them with its splits."""
    matrix = xgboost.DMatrix(frame, enable_categorical=True)
    return booster.predict(matrix, iteration_range=(0, round_count), validate_features=False)
