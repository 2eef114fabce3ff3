"""Evaluation of `where` filters."""

import operator
from datetime import date

import numpy as np

from govreport.array_types import BoolArray
from govreport.config.sample import Condition, Where
from govreport.data.batch import CategoricalColumn, ColumnKey, ColumnType, RowBatch
from govreport.data.id_filters import create_id_matcher, is_id_column, is_id_digest
from govreport.data.level_vocabulary import ColumnVocabulary
from govreport.formatting import format_count

# Each of these is keyed by the constraint's name in the spec.
_COLUMN_TYPES: dict[str, ColumnType] = {
    "is": "level", "not": "level", "min": "number", "max": "number", "above": "number", "below": "number",
    "from": "date", "to": "date",
}  # fmt: skip
_COMPARISON_OPERATORS = {
    "min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt,
    "from": operator.ge, "to": operator.le,
}  # fmt: skip
_DESCRIPTION_PREFIXES = {
    "is": "", "not": "not ", "min": "at least ", "max": "at most ", "above": "above ", "below": "below ",
    "from": "from ", "to": "up to ",
}  # fmt: skip


def get_filter_columns(where: Where) -> list[ColumnKey]:
    return [
        ColumnKey(_COLUMN_TYPES[constraint], column)
        for column, condition in where.items()
        for constraint in condition.get_constraints()
    ]


def evaluate_condition(batch: RowBatch, column: str, condition: Condition, vocabulary: ColumnVocabulary) -> BoolArray:
    """Return which rows satisfy `condition`. A missing value equals the level "", and fails every comparison."""
    is_match = np.ones(batch.row_count, bool)
    for constraint, operand in condition.get_constraints().items():
        if isinstance(operand, list):
            is_listed = _match_levels(batch.get_levels(column), operand, vocabulary)
            is_match &= is_listed if constraint == "is" else ~is_listed
        elif isinstance(operand, date):
            is_match &= _COMPARISON_OPERATORS[constraint](batch.get_dates(column), np.datetime64(operand))
        else:
            is_match &= _COMPARISON_OPERATORS[constraint](batch.get_numbers(column), operand)
    return is_match


def _match_levels(column: CategoricalColumn, levels: list[str], vocabulary: ColumnVocabulary) -> BoolArray:
    """Return which rows have one of `levels`. An ambiguous spelling matches if every level that it can denote does."""
    if any(map(is_id_digest, levels)):
        return column.map_levels(create_id_matcher(levels), "" in levels, bool)
    listed_levels = {*levels, *map(vocabulary.resolve_spelling, levels)}

    def is_listed(spelling: str) -> bool:
        return spelling in listed_levels or listed_levels.issuperset(vocabulary.list_candidates(spelling))

    return column.map_levels(is_listed, "" in levels, bool)


def describe_condition(column: str, condition: Condition, id_column: str | None = None) -> str:
    """Return the waterfall label of `condition`, such as "age is at least 18, below 65". It holds no id."""
    is_id = is_id_column(column, id_column)
    descriptions = [
        _DESCRIPTION_PREFIXES[constraint]
        + ("a given id" if is_id and isinstance(operand, float) else _format_operand(operand))
        for constraint, operand in condition.get_constraints().items()
    ]
    return f"{column} is {', '.join(descriptions)}"


def _format_operand(operand: list[str] | date | float) -> str:
    if isinstance(operand, list):
        return (
            f"among {format_count(len(operand), 'listed id')}"
            if any(map(is_id_digest, operand))
            else " or ".join(operand)
        )
    return str(operand) if isinstance(operand, date) else f"{operand:,.12g}"
