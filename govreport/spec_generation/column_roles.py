"""Assignment of a role to each column of a table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from govreport.array_types import IntArray
from govreport.formatting import format_number
from govreport.spec_generation.column_profiles import ColumnProfile
from govreport.spec_generation.id_detection import has_id_name, is_id, is_numeric_code
from govreport.spec_generation.leakage_detection import find_leaks
from govreport.spec_generation.predictor_settings import PredictorDraft, PredictorDrafter, bin_column
from govreport.spec_generation.sample_splits import is_sample_flag
from govreport.spec_generation.score_detection import GradeDraft, find_grade, is_score, sort_scores
from govreport.spec_generation.time_columns import find_period_numbers, is_date, select_cohort_date

MAX_LEVEL_COUNT = 200
_LOW_CARDINALITY = 20  # a column with at most this many distinct values is never rejected as a code or free text
_MAX_MISSING_SHARE = 0.95

# Each is also the reason to exclude a column of that kind that gets no role.
type ColumnKind = Literal["a date", "a train/test flag", "an id", "a model's output"]


@dataclass(frozen=True)
class ColumnRoles:
    id: ColumnProfile | None
    date: ColumnProfile | None
    period: ColumnProfile | None
    sample_flag: ColumnProfile | None
    scores: list[ColumnProfile]  # the model under test, then its possible challengers
    grade: GradeDraft | None
    predictors: dict[str, PredictorDraft]
    reasons: dict[str, str]  # why each other column is not a predictor, in file order


def assign_roles(columns: dict[str, ColumnProfile], outcomes: IntArray, score_names: Sequence[str] = ()) -> ColumnRoles:
    """`score_names` has the columns that are known to hold the output of the model under test."""
    reasons = {}
    columns_by_kind: dict[ColumnKind, list[ColumnProfile]] = defaultdict(list)
    for name, column in columns.items():
        if reason := _describe_unusable_column(column):
            reasons[name] = reason
        elif name in score_names:
            reasons[name] = "a model's output"
        elif kind := _detect_kind(column, outcomes):
            columns_by_kind[kind].append(column)
            reasons[name] = kind

    def list_candidates() -> list[ColumnProfile]:
        return [column for name, column in columns.items() if name not in reasons]

    periods = find_period_numbers(list_candidates())
    reasons |= {column.name: "a period number" for column in periods}
    id_column = min(columns_by_kind["an id"], key=lambda column: not has_id_name(column.name), default=None)
    scores = [columns[name] for name in score_names if not _describe_unusable_column(columns[name])]
    scores += sort_scores(columns_by_kind["a model's output"], outcomes)
    grade = find_grade(scores[0], list_candidates()) if scores else None
    if grade:
        reasons |= {name: "a rating grade" for name in (grade.column, grade.previous_column) if name}
    reasons |= _find_copies(list_candidates())
    reasons |= {column.name: reason for column in list_candidates() if (reason := _describe_non_predictor(column))}

    account_codes = id_column.codes if id_column else np.arange(len(outcomes))
    binned_columns = {column.name: bin_column(column, outcomes, account_codes) for column in list_candidates()}
    reasons |= find_leaks(binned_columns, outcomes)
    for column in list_candidates():
        binned = binned_columns[column.name]
        missing_share = float(np.mean(binned.bin_indices == binned.missing_bin))
        if missing_share > _MAX_MISSING_SHARE:
            reasons[column.name] = f"missing in {format_number(missing_share, 'percent')} of rows"
    drafter = PredictorDrafter(outcomes)
    return ColumnRoles(
        id=id_column,
        date=select_cohort_date(columns_by_kind["a date"]),
        period=next(iter(periods), None),
        sample_flag=next(iter(columns_by_kind["a train/test flag"]), None),
        scores=scores,
        grade=grade,
        predictors={column.name: drafter.draft_predictor(binned_columns[column.name]) for column in list_candidates()},
        reasons={name: reasons[name] for name in columns if name in reasons},
    )


def _describe_unusable_column(column: ColumnProfile) -> str | None:
    if column.unusable_reason:
        return column.unusable_reason
    if not column.distinct_count:
        return "empty"
    return "constant" if column.distinct_count == 1 and not column.missing_mask.any() else None


def _detect_kind(column: ColumnProfile, outcomes: IntArray) -> ColumnKind | None:
    if is_date(column):
        return "a date"
    if is_sample_flag(column):
        return "a train/test flag"
    if is_id(column):
        return "an id"
    return "a model's output" if is_score(column, outcomes) else None


def _find_copies(columns: Iterable[ColumnProfile]) -> dict[str, str]:
    """Return the reason to exclude each column that repeats an earlier one."""
    names_by_content_hash: dict[int, str] = {}
    reasons = {}
    for column in columns:
        if column.distinct_count > 2:
            row_values = column.get_row_numbers() if column.is_numeric else column.codes
            original_name = names_by_content_hash.setdefault(hash(row_values.tobytes()), column.name)
            if original_name != column.name:
                reasons[column.name] = f"says the same as {original_name}"
    return reasons


def _describe_non_predictor(column: ColumnProfile) -> str | None:
    distinct_count = column.distinct_count
    if distinct_count <= _LOW_CARDINALITY:
        return None
    if not column.is_numeric and distinct_count > min(MAX_LEVEL_COUNT, len(column.codes) / 5):
        return f"free text or a code, with {distinct_count:,} values"
    return f"a code, not an amount, with {distinct_count:,} values" if is_numeric_code(column) else None
