"""Convert a fitted object, a function or a model file to an `Estimator`."""

import hashlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from govreport.errors import InputError, format_quoted_list
from govreport.filesystem import read_file_bytes
from govreport.models.adapters.classifiers import adapt_classifier, list_library_names
from govreport.models.adapters.inputs import ESTIMATOR, InputType, index_features
from govreport.models.adapters.library_model import LibraryEstimator, LibraryModel, build_non_binary_error
from govreport.models.adapters.lightgbm_models import adapt_lightgbm_booster
from govreport.models.adapters.model_files import parse_model_file
from govreport.models.adapters.protocols import Estimator, EstimatorDescription, EstimatorInput
from govreport.models.adapters.xgboost_models import adapt_xgboost_booster
lazy from govreport.data.parsing.categories import format_level
lazy from govreport.data.target_encoding import normalize_target_value
lazy from govreport.models.adapters.statsmodels_results import adapt_statsmodels_result

_DISTRIBUTION_NAMES = {"sklearn": "scikit-learn"}


def load_estimator(
    source: object,
    event: object,
    allow_pickle: bool = False,
    *,
    predictors: Mapping[str, InputType | None] = frozendict(),
    event_class: object = None,
) -> Estimator:
    """Return the `Estimator` for `source`, which is a fitted object, a function of a DataFrame or a `Path`.

    `event` is `target.event`, and `event_class` is the model's label for it, if the two differ. `predictors` has the
    spec's predictors in order, with their declared types: they name the inputs of a model that was fitted on an
    array.
    """
    file_name = sha256 = None
    if isinstance(source, Path):
        content = read_file_bytes(source)
        file_name, sha256 = source.name, hashlib.sha256(content).hexdigest()
        source = parse_model_file(content, file_name, allow_pickle)
    model = _adapt_model(source, predictors)
    event_index = _find_event_index(model, event, event_class)
    features_by_name = index_features(model.features, predictors)
    description = EstimatorDescription(
        kind=model.kind,
        inputs=[EstimatorInput(name=name, type=feature.type) for name, feature in features_by_name.items()],
        library_versions={
            _DISTRIBUTION_NAMES.get(name, name): sys.modules[name].__version__ for name in model.library_names
        },
        file_name=file_name,
        sha256=sha256,
    )
    return LibraryEstimator(description, model, features_by_name, event_index)


def _adapt_model(source: Any, predictors: Mapping[str, InputType | None]) -> LibraryModel:
    if getattr(source, "__name__", None) == "predict_proba" and hasattr(source, "__self__"):
        source = source.__self__
    library_names, type_name = list_library_names(source), type(source).__name__
    if hasattr(source, "predict_proba"):
        return adapt_classifier(source, predictors)
    if "lightgbm" in library_names and hasattr(source, "dump_model"):
        return adapt_lightgbm_booster(source, predictors)
    if "xgboost" in library_names and hasattr(source, "save_config"):
        return adapt_xgboost_booster(source)
    if "statsmodels" in library_names and hasattr(source, "params") and hasattr(source, "model"):
        return adapt_statsmodels_result(source)
    if callable(source):
        # A method such as `booster.predict` returns the probability of the label 1, which need not be the event.
        owner_libraries = list_library_names(getattr(source, "__self__", None))
        is_library_method = not {"lightgbm", "statsmodels", "xgboost"}.isdisjoint(owner_libraries)
        return LibraryModel("Python function", source, predicts_event=not is_library_method)
    if "sklearn" in library_names:
        raise build_non_binary_error(f"a {type_name} without `predict_proba`")
    remedy = "Supply a fitted classifier, a booster, a statsmodels result, a function of a DataFrame or a model file."
    raise InputError(ESTIMATOR, f"a {type_name} is not a fitted model", remedy, code="unsupported_estimator")


def _find_event_index(model: LibraryModel, event: object, event_class: object) -> int:
    if model.predicts_event and event_class is None:
        return 1
    label = event if event_class is None else event_class
    label_key = normalize_target_value(format_level(label))
    class_keys = [normalize_target_value(format_level(value)) for value in model.classes or (0, 1)]
    if model.classes is None and event_class is None and label_key != "1":
        cause = f"the model returns the probability of its label 1, but the event is {event!r}"
        remedy = (
            "Set `estimator.event_class` to 1 if the event was coded as 1 in training, or to 0 if it was coded as 0."
        )
    elif class_keys.count(label_key) != 1:
        cause = (
            f"the model's classes are {format_quoted_list(model.classes or (0, 1))}, and {label!r} is not one of them"
        )
        remedy = "Correct `target.event`, or set `estimator.event_class` to the class that represents the event."
    else:
        return class_keys.index(label_key)
    raise InputError(ESTIMATOR, cause, remedy, code="unknown_estimator_event")
