"""Fitted statsmodels results of a binary outcome."""

import ast
import pickle
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from govreport.errors import InputError
from govreport.models.adapters.inputs import ESTIMATOR, Categories, Feature
from govreport.models.adapters.library_model import LibraryModel, build_non_binary_error


@dataclass(frozen=True)
class _ArrayPredictor:
    """`predict` matches columns by position, and expects the constant among them."""

    result: Any
    constant_index: int | None
    constant: float

    def __call__(self, frame: pd.DataFrame) -> Any:
        matrix = frame.to_numpy(np.float64)
        if self.constant_index is not None:
            matrix = np.insert(matrix, self.constant_index, self.constant, axis=1)
        return self.result.predict(matrix)


@dataclass(frozen=True)
class _FormulaPredictor:
    result: Any

    def __call__(self, frame: pd.DataFrame) -> Any:
        return self.result.predict(frame)

    def __reduce__(self) -> tuple[Callable[[bytes], Self], tuple[bytes]]:
        return self._restore_from_pickle, (pickle.dumps(self.result),)

    @classmethod
    def _restore_from_pickle(cls, content: bytes) -> Self:
        """statsmodels evaluates the formula in the frame that unpickles it, so `np` must be in scope there."""
        return cls(pickle.loads(content))


def adapt_statsmodels_result(result: Any) -> LibraryModel:
    model = result.model
    model_name = type(model).__name__
    if model_name not in {"Logit", "Probit"} and type(getattr(model, "family", None)).__name__ != "Binomial":
        raise build_non_binary_error(f"a statsmodels {model_name} without a binomial family")
    if getattr(model, "offset", None) is not None or getattr(model, "_has_offset", False):
        cause = "the statsmodels model has an offset, whose column it does not name"
        remedy = "Supply a function that calls `predict` with the offset."
        raise InputError(ESTIMATOR, cause, remedy, code="unsupported_estimator")
    predict: Callable[[pd.DataFrame], Any]
    if hasattr(model, "formula"):
        predict, features = _FormulaPredictor(result), _list_formula_features(model)
    else:
        constant_index = None if model.data.const_idx is None else int(model.data.const_idx)
        has_constant_column = constant_index is not None and model.exog is not None  # None after `remove_data`
        predict = _ArrayPredictor(result, constant_index, model.exog[0, constant_index] if has_constant_column else 1)
        features = _list_array_features(model, constant_index)
    kind = f"statsmodels {model_name}"
    return LibraryModel(kind, predict, features, _find_classes(model), library_names=["statsmodels"])


def _find_classes(model: Any) -> list[str] | None:
    """A formula expands a text or boolean outcome to two columns, and a binomial GLM predicts the first."""
    names = model.endog_names
    if isinstance(names, str):
        return None
    levels = [match[1] for name in names if (match := re.fullmatch(r".*?\[(.*)\]", name))]
    if len(levels) > 2:
        raise build_non_binary_error(f"a statsmodels model with {len(levels)} classes")
    return levels[::-1] if len(levels) == 2 else None


def _list_array_features(model: Any, constant_index: int | None) -> list[Feature]:
    names = [str(name) for index, name in enumerate(model.exog_names) if index != constant_index]
    has_default_names = all(re.fullmatch(r"x?\d+", name) for name in names)
    has_column_names = isinstance(model.data.orig_exog, pd.DataFrame) and not all(map(str.isdecimal, names))
    return [Feature(name if has_column_names or not has_default_names else None, "numeric") for name in names]


def _list_formula_features(model: Any) -> list[Feature]:
    model_spec, training_frame = model.data.model_spec, pd.DataFrame(model.data.frame)
    if hasattr(model_spec, "factor_infos"):  # patsy
        variable_names = {name for factor in model_spec.factor_infos for name in _list_variables(factor.name())}
    else:  # formulaic
        variable_names = set(model_spec.required_variables)
    features = []
    for name in filter(variable_names.__contains__, training_frame.columns):
        column = training_frame[name]
        factor_pattern = rf"""\bC\((Q\(["'])?{re.escape(name)}(["']\))?[,)]"""
        is_factor = any(re.search(factor_pattern, term) for term in model.exog_names)
        if is_factor or column.dtype.kind not in "iuf":
            features.append(Feature(name, "categorical", Categories(tuple(column.dropna().unique().tolist()))))
        else:
            features.append(Feature(name, "numeric"))
    return features


def _list_variables(expression: str) -> Iterator[str]:
    """Yield the variables in a patsy factor, which is a Python expression in which `Q("a b")` quotes a name."""
    nodes = list(ast.walk(ast.parse(expression, mode="eval")))
    function_nodes = {node.func for node in nodes if isinstance(node, ast.Call)}
    for node in nodes:
        match node:
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))]):
                yield name
            case ast.Name(id=name) if node not in function_nodes:
                yield name
