"""Matching an estimator's inputs to the predictors of the spec and the columns of the data."""

import warnings
from collections.abc import Collection, Sequence

from govreport.config.model_spec import Spec
from govreport.config.predictor import Predictor
from govreport.data.input_columns import ColumnDtype, InputColumn
from govreport.data.parsing.header_detection import normalize_column_name
from govreport.errors import InputError, Notice, Parameter, format_quoted_list
from govreport.models.adapters.protocols import Estimator, EstimatorInput
from govreport.models.bound_estimator import BoundEstimator
from govreport.models.estimator_frame import resolve_category_dtype


def match_input_columns(
    spec: Spec, estimator: Estimator, header: Sequence[str], role_columns: Collection[str], *, is_function: bool
) -> dict[str, EstimatorInput]:
    """Return the inputs by column: those that `estimator` names, or else the predictors of `spec`.

    Without either, a function receives every column of `header` that is not in `role_columns`.
    """
    inputs = estimator.description.inputs or [EstimatorInput(name=name) for name in spec.predictors]
    if not inputs and is_function:
        excluded_names = {"", *map(normalize_column_name, role_columns)}
        inputs = [EstimatorInput(name=name) for name in header if normalize_column_name(name) not in excluded_names]
    if not inputs:
        remedy = "List them under `predictors` in the spec, in the order used in training."
        raise InputError(Parameter("estimator"), "it does not name its inputs", remedy, code="unnamed_inputs")
    inputs_by_column: dict[str, EstimatorInput] = {}
    for item in inputs:
        name = item.name
        if estimator.has_escaped_name(name):
            name = _disambiguate_escaped_name(name, spec.predictors, header)
        column = _find_column(name, spec.predictors, header)
        if normalize_column_name(column) == normalize_column_name(spec.target.column):
            cause, remedy = f"the target {column!r} is one of its inputs", "Train it without that column."
            raise InputError(Parameter("estimator"), cause, remedy, code="target_is_predictor")
        if inputs_by_column.setdefault(column, item) is not item:
            cause = f"its inputs {inputs_by_column[column].name!r} and {item.name!r} both match the column {column!r}"
            remedy = "Give the data one column for each, with exactly that name."
            raise InputError(Parameter("estimator"), cause, remedy, code="duplicate_column")
    return inputs_by_column


def _disambiguate_escaped_name(name: str, predictor_names: Collection[str], header: Sequence[str]) -> str:
    """Return `name`, or the one of `predictor_names` that selects between columns such as "a b" and "a_b"."""
    normalized_name = normalize_column_name(name)
    columns = [cell for cell in header if normalize_column_name(cell).replace(" ", "_") == normalized_name]
    normalized_columns = set(map(normalize_column_name, columns))
    if len(normalized_columns) < 2:
        return name
    declared_names = [other for other in predictor_names if normalize_column_name(other) in normalized_columns]
    if len(declared_names) == 1:
        return declared_names[0]
    cause = (
        f"its input {name!r} matches the columns {format_quoted_list(columns)}, "
        "because LightGBM replaces spaces with underscores"
    )
    remedy = "List only the training column under `predictors`, or remove the other columns from the data."
    raise InputError(Parameter("estimator"), cause, remedy, code="ambiguous_estimator_input")


def _find_column(name: str, predictor_names: Collection[str], header: Sequence[str]) -> str:
    """Return the predictor or column for the input `name`. LightGBM replaces the spaces in a name with underscores."""
    if name in predictor_names:
        return name
    normalized_name = normalize_column_name(name)
    columns = [cell for cell in header if cell == name]
    columns += [name for cell in header if normalize_column_name(cell) == normalized_name]
    columns += [cell for cell in header if normalize_column_name(cell).replace(" ", "_") == normalized_name]
    column = columns[0] if columns else name
    matches = (other for other in predictor_names if normalize_column_name(other) == normalize_column_name(column))
    return next((other for other in matches if other == column or other not in header), column)


def bind_inputs(
    spec: Spec, estimator: Estimator, inputs_by_column: dict[str, EstimatorInput], dtypes: dict[str, ColumnDtype]
) -> tuple[Spec, BoundEstimator]:
    """Return `spec` with a predictor for every input. A type comes from `spec`, the estimator or the data, in turn."""
    if not estimator.description.inputs and not spec.predictors:
        inputs_by_column = _exclude_identifiers(inputs_by_column, dtypes)
    predictors = {
        column: spec.predictors.get(column) or Predictor(type=item.type or dtypes[column].default_type)
        for column, item in inputs_by_column.items()
    }
    inputs = [
        InputColumn(
            name=item.name,
            column=column,
            type=predictors[column].type,
            dtype=dtypes[column].dtype,
            is_category=dtypes[column].category_dtype is not None,
        )
        for column, item in inputs_by_column.items()
    ]
    return spec.replace_fields(predictors=predictors | spec.predictors), create_bound_estimator(
        estimator, inputs, dtypes
    )


def _exclude_identifiers(
    inputs_by_column: dict[str, EstimatorInput], dtypes: dict[str, ColumnDtype]
) -> dict[str, EstimatorInput]:
    """Return the default inputs of a function without identifiers and free text, which cannot be graded."""
    identifiers = [column for column in inputs_by_column if dtypes[column].is_identifier]
    if not identifiers:
        return inputs_by_column
    cause = f"the function does not receive {format_quoted_list(identifiers)}: text with too many distinct values"
    remedy = "If it needs such a column, list its inputs under `predictors`."
    if len(identifiers) == len(inputs_by_column):
        raise InputError(Parameter("estimator"), cause, remedy, code="unnamed_inputs")
    warnings.warn(Notice(f"{cause[0].upper()}{cause[1:]}. {remedy}"), stacklevel=1)
    return {column: item for column, item in inputs_by_column.items() if column not in identifiers}


def create_bound_estimator(
    estimator: Estimator, inputs: list[InputColumn], dtypes: dict[str, ColumnDtype]
) -> BoundEstimator:
    category_dtypes = {
        item.column: dtype
        for item in inputs
        if item.is_category and (dtype := resolve_category_dtype(item, dtypes[item.column].category_dtype)) is not None
    }
    return BoundEstimator(estimator, inputs, category_dtypes)
