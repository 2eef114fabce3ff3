"""Objects with `predict_proba`. Attributes identify them, so that scikit-learn need not be installed."""

from collections.abc import Mapping
from functools import partial
from typing import Any

lazy import numpy as np
lazy import pandas as pd

from govreport.models.adapters.inputs import Categories, Feature, InputType
from govreport.models.adapters.library_model import LibraryModel, build_non_binary_error
from govreport.models.adapters.lightgbm_models import list_lightgbm_features
from govreport.models.adapters.xgboost_models import list_xgboost_features

_LIBRARY_NAMES = ("lightgbm", "optbinning", "sklearn", "xgboost")
_NUMERIC_MODULE_PREFIXES = ("sklearn.linear_model", "sklearn.preprocessing._data")  # `_data` has the scalers


def list_library_names(model: object) -> list[str]:
    """Return the top-level modules that define the class of `model` and its base classes."""
    return [base.__module__.partition(".")[0] for base in type(model).__mro__]


def adapt_classifier(classifier: Any, predictors: Mapping[str, InputType | None]) -> LibraryModel:
    is_scorecard = hasattr(classifier, "binning_process_")  # optbinning
    classes = getattr(classifier.estimator_ if is_scorecard else classifier, "classes_", None)
    if classes is not None:
        if any(np.ndim(label) > 0 for label in classes):
            raise build_non_binary_error("a classifier with several targets")
        if len(classes) != 2:
            raise build_non_binary_error(f"a classifier with {len(classes)} classes")
        classes = np.asarray(classes).tolist()
    features = _list_features(classifier, predictors)
    predict = classifier.predict_proba
    if any(feature.name is None for feature in features):
        predict = partial(_predict_from_array, classifier)
    final_step = classifier.steps[-1][1] if hasattr(classifier, "steps") else classifier
    kind = type(classifier).__name__
    if final_step is not classifier:
        kind += f" with {type(final_step).__name__}"
    used_names = {*list_library_names(classifier), *list_library_names(final_step)}
    library_names = [name for name in _LIBRARY_NAMES if name in used_names]
    return LibraryModel(kind, predict, features, classes, has_class_columns=True, library_names=library_names)


def _predict_from_array(classifier: Any, frame: pd.DataFrame) -> Any:
    # LightGBM warns about an array, because it gave the columns default names.
    return classifier.predict_proba(frame if hasattr(classifier, "booster_") else frame.to_numpy())


def _list_features(model: Any, predictors: Mapping[str, InputType | None]) -> list[Feature]:
    """Return the inputs of a classifier or transformer, with the types and categories that it states."""
    if hasattr(model, "booster_"):
        return list_lightgbm_features(model.booster_, predictors)
    if hasattr(model, "get_booster") and model.__sklearn_is_fitted__():
        return list_xgboost_features(model.get_booster())
    if hasattr(model, "binning_process_"):
        return _list_features(model.binning_process_, predictors)
    if hasattr(model, "get_binned_variable"):
        return [
            Feature(name, "numeric" if model.get_binned_variable(name).dtype == "numerical" else "categorical")
            for name in model.variable_names
        ]
    if hasattr(model, "feature_names_in_"):
        names = [str(name) for name in model.feature_names_in_]
        inner_features = [
            feature for inner in _list_input_consumers(model) for feature in _list_features(inner, predictors)
        ]
        dropped_names = _find_dropped_names(model)
        return [
            _find_feature(model, name, index, inner_features)
            for index, name in enumerate(names)
            if name not in dropped_names
        ]
    if hasattr(model, "steps"):  # the first step can name its inputs by other means, or be "passthrough"
        return _list_features(_list_input_consumers(model)[-1], predictors)
    return [_describe_feature(model, None, index) for index in range(getattr(model, "n_features_in_", 0))]


def _find_dropped_names(model: Any) -> set[str]:
    """Return the columns that a leading `ColumnTransformer` drops. It does not require them in order to predict."""
    if not hasattr(model, "feature_names_in_") or getattr(model, "passthrough", False):  # a stacking parameter
        return set()
    if hasattr(model, "_transformer_to_input_indices"):
        used_indices = {
            index
            for name, transformer, _ in model.transformers_
            if transformer != "drop"
            for index in model._transformer_to_input_indices[name]
        }
        return {str(name) for index, name in enumerate(model.feature_names_in_) if index not in used_indices}
    name_sets = [_find_dropped_names(consumer) for consumer in _list_input_consumers(model)]
    return set.intersection(*name_sets) if name_sets else set()


def _list_input_consumers(model: Any) -> list[Any]:
    """Return the fitted components of `model` that receive its input columns."""
    if hasattr(model, "steps"):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        if len(steps) > 1 and type(steps[0]).__name__ == "SimpleImputer":
            return [_ImputedStep(steps[0], steps[1]), steps[0]]
        return steps[:1]
    if hasattr(model, "transformers_"):
        return [transformer for _, transformer, _ in model.transformers_]
    if hasattr(model, "calibrated_classifiers_"):
        return [calibrated.estimator for calibrated in model.calibrated_classifiers_]
    if hasattr(model, "named_estimators_"):
        return list(model.named_estimators_.values())
    # `_preprocessor` encodes the categories of a HistGradientBoostingClassifier.
    return [getattr(model, name) for name in ("best_estimator_", "estimator_", "_preprocessor") if hasattr(model, name)]


class _ImputedStep:
    """The step after a `SimpleImputer`, with the feature names that the imputer's output array lacks."""

    def __init__(self, imputer: Any, step: Any) -> None:
        if hasattr(imputer, "feature_names_in_") and hasattr(step, "categories_"):
            self.feature_names_in_ = imputer.get_feature_names_out()
            self.categories_ = step.categories_


def _find_feature(model: Any, name: str, index: int, inner_features: list[Feature]) -> Feature:
    matches = [feature for feature in inner_features if feature.name == name and feature.type is not None]
    if not matches:
        return _describe_feature(model, name, index)
    return next((match for match in matches if match.categories is not None), matches[0])


def _describe_feature(model: Any, name: str | None, index: int) -> Feature:
    if hasattr(model, "categories_"):
        values = tuple(value for value in model.categories_[index].tolist() if not pd.isna(value))
        return Feature(name, "categorical", Categories(values))
    return Feature(name, "numeric" if type(model).__module__.startswith(_NUMERIC_MODULE_PREFIXES) else None)
