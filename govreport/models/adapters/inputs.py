"""Match a model's features to columns by name, and convert the columns to the values that the model was fitted on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

lazy import numpy as np
lazy import pandas as pd

from govreport.errors import InputError, Parameter, format_quoted_list
lazy from govreport.data.parsing.categories import format_level

ESTIMATOR = Parameter("estimator")

type InputType = Literal["numeric", "categorical"]


@dataclass(frozen=True)
class Categories:
    """The values of a categorical feature, in the model's order and types."""

    values: tuple[Any, ...]
    # "values": an unseen level is passed on. Otherwise the column has the dtype `category`, and an unseen level is
    # missing ("codes") or an error ("strict_codes"), as in the model's own library.
    encoding: Literal["values", "codes", "strict_codes"] = "values"


@dataclass(frozen=True)
class Feature:
    name: str | None  # None if the model was fitted on an array
    type: InputType | None = None
    categories: Categories | None = None
    has_escaped_name: bool = False  # whether an underscore in `name` can represent a space


def index_features(features: Sequence[Feature], predictors: Collection[str]) -> dict[str, Feature]:
    """Return `features` by name, in the model's order. Features without names take those of `predictors`."""
    if any(feature.name is None for feature in features):
        if len(predictors) != len(features):
            cause = (
                f"the model has {len(features)} inputs and does not name them, "
                f"and the spec lists {len(predictors)} predictors"
            )
            remedy = "List the model's inputs under `predictors`, in the order of the columns that it was fitted on."
            raise InputError(ESTIMATOR, cause, remedy, code="unnamed_estimator_inputs")
        return dict(zip(predictors, features, strict=True))
    return {str(feature.name): feature for feature in features}


def build_model_frame(frame: pd.DataFrame, features_by_name: Mapping[str, Feature]) -> pd.DataFrame:
    """Return the inputs in `frame` with the model's names, order and categories, and a default index."""
    if missing_names := [name for name in features_by_name if name not in frame.columns]:
        cause = f"the data has no column for the model's inputs {format_quoted_list(missing_names)}"
        raise InputError(ESTIMATOR, cause, "Add or rename the columns.", code="missing_estimator_input")
    frame = frame.reset_index(drop=True)
    columns = {name: _convert_column(frame[name], feature) for name, feature in features_by_name.items()}
    return pd.DataFrame(columns, copy=False)


def _convert_column(column: pd.Series, feature: Feature) -> pd.Series:
    if feature.categories is not None:
        return _convert_levels(column, feature.categories)
    return _convert_numbers(column) if feature.type == "numeric" else column


def _convert_numbers(column: pd.Series) -> pd.Series:
    try:
        return column.astype(np.float64)
    except TypeError, ValueError:
        cause = f"the model's input {column.name!r} is numeric, but the column contains text"
        remedy = "Supply the numbers or codes that the model was fitted on."
        raise InputError(ESTIMATOR, cause, remedy, code="estimator_input_type") from None


def _convert_levels(column: pd.Series, categories: Categories) -> pd.Series:
    """Match by level name, so that 1, 1.0 and "1" are one category, as they are in every reader."""
    row_codes, levels = pd.factorize(column)  # -1 is missing, and selects the last entry of a lookup table
    codes_by_name = _index_categories(categories.values, str(column.name))
    level_codes = [codes_by_name.get(format_level(level), -1) for level in levels.tolist()]
    if categories.encoding == "values":
        values = [
            level if code < 0 else categories.values[code] for level, code in zip(levels, level_codes, strict=True)
        ]
        lookup_table = pd.Series([*values, np.nan], dtype=object, name=column.name)
        if not any(isinstance(value, str | bool) for value in categories.values):
            lookup_table = _convert_numbers(lookup_table)
        converted = lookup_table.take(row_codes).reset_index(drop=True)
        is_boolean = all(isinstance(value, bool) for value in values) and (row_codes >= 0).all()
        return converted.astype(bool) if is_boolean else converted
    if categories.encoding == "strict_codes" and -1 in level_codes:
        cause = f"{column.name!r} has levels that the model was not fitted on and cannot score"
        remedy = f"Recode or exclude those rows. The model's levels are {format_quoted_list(categories.values)}."
        raise InputError(ESTIMATOR, cause, remedy, code="unknown_estimator_level")
    model_codes = np.array([*level_codes, -1])[row_codes]
    return pd.Series(pd.Categorical.from_codes(model_codes, pd.Index(categories.values)))


def _index_categories(values: Sequence[Any], column_name: str) -> dict[str, int]:
    codes_by_name = {format_level(value): code for code, value in enumerate(values)}
    if len(codes_by_name) < len(values):
        cause = f"the model has categories of {column_name!r} that differ only in whitespace or number format"
        remedy = "The readers treat them as one level. Validate the model's output as a `score` column instead."
        raise InputError(ESTIMATOR, cause, remedy, code="ambiguous_estimator_levels")
    boolean_aliases = {str(int(value)): code for code, value in enumerate(values) if isinstance(value, bool)}
    return boolean_aliases | codes_by_name
