"""LightGBM boosters."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

lazy import lightgbm

from govreport.errors import InputError
from govreport.models.adapters.inputs import ESTIMATOR, Categories, Feature, InputType
from govreport.models.adapters.library_model import LibraryModel, build_non_binary_error

_PROBABILITY_OBJECTIVES = {"binary", "cross_entropy"}


@dataclass(frozen=True)
class _FeatureStatistics:
    is_categorical: bool
    codes: Sequence[int]  # the category codes in the training data
    value_range: tuple[float, float] | None  # None for a feature that LightGBM discarded, such as a constant

    def can_hold_codes(self, category_count: int) -> bool:
        if self.value_range is None:
            return True
        minimum, maximum = self.value_range
        is_integer_range = float(minimum).is_integer() and float(maximum).is_integer()
        return is_integer_range and (self.is_categorical or minimum >= 0) and maximum < category_count


def parse_lightgbm_text(content: bytes) -> Any:
    text = content.decode("utf-8-sig").replace("\r\n", "\n")
    if "\nend of trees" not in text or ("\nparameters:" in text and "\nend of parameters" not in text):
        raise EOFError
    # With `tree_sizes`, LightGBM parses the trees in parallel, and a malformed tree aborts the process.
    return lightgbm.Booster(model_str=re.sub(r"\ntree_sizes=.*", "", text, count=1))


def adapt_lightgbm_booster(booster: Any, predictors: Mapping[str, InputType | None]) -> LibraryModel:
    objective = booster.dump_model(num_iteration=1).get("objective", "custom").split()[0]
    if objective not in _PROBABILITY_OBJECTIVES:
        raise build_non_binary_error(f"a LightGBM booster with the objective {objective!r}")
    tree_count = booster.best_iteration if booster.best_iteration > 0 else booster.num_trees()
    features = list_lightgbm_features(booster, predictors)
    return LibraryModel(
        f"LightGBM booster with {tree_count:,} trees", booster.predict, features, library_names=["lightgbm"]
    )


def list_lightgbm_features(booster: Any, predictors: Mapping[str, InputType | None]) -> list[Feature]:
    names: list[str] = booster.feature_name()
    has_names = names != [f"Column_{index}" for index in range(len(names))]
    statistics = _read_feature_statistics(booster)
    types_by_name = {name.replace(" ", "_"): input_type for name, input_type in predictors.items()}
    categories_by_index = _assign_category_lists(
        booster.pandas_categorical or [], statistics, [types_by_name.get(name) for name in names]
    )
    features = []
    for index, name in enumerate(names):
        categories = None
        if index in categories_by_index:
            categories = Categories(tuple(categories_by_index[index]), "codes")
        elif statistics[index].is_categorical:
            categories = Categories(tuple(statistics[index].codes))
        input_type: InputType = "numeric" if categories is None else "categorical"
        features.append(Feature(name if has_names else None, input_type, categories, has_escaped_name=has_names))
    return features


def _read_feature_statistics(booster: Any) -> list[_FeatureStatistics]:
    infos_by_name = booster.dump_model(num_iteration=1)["feature_infos"]
    declared_indices = booster.params.get("categorical_feature") or booster.params.get("categorical_column") or ()
    statistics = []
    for index, name in enumerate(booster.feature_name()):
        if info := infos_by_name.get(name):
            codes = [code for code in info["values"] if code >= 0]
            statistics.append(_FeatureStatistics(bool(codes), codes, (info["min_value"], info["max_value"])))
        else:
            statistics.append(_FeatureStatistics(index in list(declared_indices), [], None))
    return statistics


def _assign_category_lists(
    category_lists: Sequence[Sequence[Any]],
    statistics: Sequence[_FeatureStatistics],
    declared_types: Sequence[InputType | None],
) -> dict[int, Sequence[Any]]:
    """Return `category_lists` by feature index.

    LightGBM stores one list per column of dtype `category`, in column order, but not which columns those were. They
    need not be its categorical features: an ordered category is numeric, and a column of integers can be categorical.
    """
    categorical_indices = {index for index, feature in enumerate(statistics) if feature.is_categorical}
    declared_indices = {index for index, input_type in enumerate(declared_types) if input_type == "categorical"}
    excluded_indices = {index for index, input_type in enumerate(declared_types) if input_type == "numeric"}
    assignments: list[tuple[int, ...]] = []
    for required_indices in (categorical_indices | declared_indices, categorical_indices, declared_indices, set()):
        if assignments := _find_assignments(category_lists, statistics, required_indices, excluded_indices):
            break
    if len(assignments) != 1:
        cause = "the LightGBM model does not identify the inputs that had the pandas dtype `category`"
        remedy = "Under `predictors`, give `type: categorical` to those inputs and `type: numeric` to the others."
        raise InputError(ESTIMATOR, cause, remedy, code="ambiguous_estimator_categories")
    return dict(zip(assignments[0], category_lists, strict=True))


def _find_assignments(
    category_lists: Sequence[Sequence[Any]],
    statistics: Sequence[_FeatureStatistics],
    required_indices: set[int],
    excluded_indices: set[int],
) -> list[tuple[int, ...]]:
    """Return up to two increasing tuples of feature indices whose value ranges agree with `category_lists`."""
    prefixes_by_length: dict[int, list[tuple[int, ...]]] = {0: [()]}
    for index, feature in enumerate(statistics):
        next_prefixes = {} if index in required_indices else dict(prefixes_by_length)
        is_candidate = index in required_indices or index not in excluded_indices
        for length, prefixes in prefixes_by_length.items():
            if is_candidate and length < len(category_lists) and feature.can_hold_codes(len(category_lists[length])):
                extended_prefixes = [(*prefix, index) for prefix in prefixes]
                next_prefixes[length + 1] = [*next_prefixes.get(length + 1, []), *extended_prefixes][:2]
        prefixes_by_length = next_prefixes
    return prefixes_by_length.get(len(category_lists), [])
