"""Encoding and validation of a binary target."""

import numpy as np

from govreport.array_types import IntArray
from govreport.config.field_types import fold_level
from govreport.config.model_spec import Spec
from govreport.data.batch import CategoricalColumn
from govreport.data.parsing.cells import build_missing_tokens
from govreport.errors import InputError, format_quoted_list
from govreport.stats.frequency_table import EVENT, NON_EVENT, UNKNOWN

_DIGITS_BY_BOOLEAN_NAME = {"True": "1", "False": "0"}
_MAX_COUNTED_VALUES = 10
_MAX_LISTED_VALUES = 6


def encode_target(levels: CategoricalColumn, spec: Spec) -> tuple[IntArray, dict[str, int]]:
    """Return each row's outcome code, and the row counts of up to `_MAX_COUNTED_VALUES` non-missing values."""
    event_key = normalize_target_value(spec.target.event)
    missing_tokens = build_missing_tokens(spec.read.na)

    def encode_value(value: str) -> int:
        if normalize_target_value(value) == event_key:
            return EVENT
        return UNKNOWN if value.lower() in missing_tokens else NON_EVENT

    value_counts = [(value, count) for value, count in levels.count_levels().items() if encode_value(value) != UNKNOWN]
    return levels.map_levels(encode_value, UNKNOWN, np.int8), dict(value_counts[:_MAX_COUNTED_VALUES])


def find_non_event_value(value_counts: dict[str, int], spec: Spec) -> str | None:
    return min(list_non_event_values(value_counts, spec), default=None)


def validate_target_values(
    value_counts: dict[str, int], spec: Spec, source_name: str, expected_non_event: str | None = None
) -> None:
    """Raise InputError unless there is at most one non-event value, and it equals `expected_non_event` if that is set.

    `encode_target` treats every value other than the event as a non-event, so a third value would go unnoticed.
    """
    target = spec.target
    non_event_keys = set(map(normalize_target_value, list_non_event_values(value_counts, spec)))
    if not non_event_keys:
        return
    if len(non_event_keys) == 1:
        if expected_non_event is None or normalize_target_value(expected_non_event) in non_event_keys:
            return
        cause = (
            f"{target.column!r} contains {find_non_event_value(value_counts, spec)!r}, but its "
            f"values were {expected_non_event!r} and {target.event!r}"
        )
        remedy = "Encode the target with the same values in every sample."
        raise InputError(source_name, cause, remedy, code="inconsistent_target_values")
    if fold_level(target.column) in non_event_keys:
        cause = "the header is repeated among the data rows"
        raise InputError(source_name, cause, "Delete every header row except the first.", code="repeated_header")
    value_list = ", ".join(
        f"{format_quoted_list([value])} ({row_count:,} {'row' if row_count == 1 else 'rows'})"
        for value, row_count in sorted(value_counts.items())[:_MAX_LISTED_VALUES]
    )
    if len(non_event_keys) == len(value_counts) == 2:
        cause = f"the event {target.event!r} is not a value of {target.column!r}, which contains {value_list}"
        remedy = "Set `target.event` to the value whose probability the model predicts."
        raise InputError(source_name, cause, remedy, code="unknown_event_value")
    cause = f"the target {target.column!r} has more than two values: {value_list}"
    remedy = f"Recode it to two values, or exclude the others: `where: {{{target.column}: {{not: [...]}}}}`."
    raise InputError(source_name, cause, remedy, code="non_binary_target")


def list_non_event_values(value_counts: dict[str, int], spec: Spec) -> list[str]:
    event_key = normalize_target_value(spec.target.event)
    return [value for value in value_counts if normalize_target_value(value) != event_key]


def normalize_target_value(value: str) -> str:
    return fold_level(_DIGITS_BY_BOOLEAN_NAME.get(value, value))
