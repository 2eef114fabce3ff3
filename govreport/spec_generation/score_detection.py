"""Detection of an existing model's output: its PD column and its rating grade."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from govreport.array_types import FloatArray, IntArray
from govreport.config.policy import DEFAULT_MIN_CELL_ROWS
from govreport.spec_generation.binned_column import compute_auc
from govreport.spec_generation.column_names import has_word
from govreport.spec_generation.column_profiles import ColumnProfile
from govreport.spec_generation.yaml_formatting import YamlValue
from govreport.stats.frequency_table import EVENT, NON_EVENT, UNKNOWN

_PREDICTION_NAME_PATTERN = re.compile(r"(?i)pred(?!ec)|prob(?!lem|at)")
_OTHER_QUANTITY_WORDS = "lgd|ccf|ead|prepay(ment)?|days"
_PREVIOUS_WORDS = "prev|previous|prior|last|old|orig|origination|challenger|benchmark"
_MAX_MEAN_RATIO = 2  # between the event rate and the mean of a column whose name is inconclusive
_MAX_REVERSED_AUC = 0.45
_MIN_EXPLAINED_SHARE = 0.1  # of the score's variance, by its grades
_MAX_GRADE_COUNT = 40
_MAX_MISSING_SHARE = 0.5


class GradeDraft(NamedTuple):
    column: str
    order: list[str]  # safest first, without the grades that are too small to name
    is_ordered_by_score: bool  # otherwise by name, because the score hardly differs between the grades
    omitted_count: int
    previous_column: str | None


def is_score(column: ColumnProfile, outcomes: IntArray) -> bool:
    """Return whether `column` holds a model's probability of the event, as a share or a percentage."""
    numbers = column.sorted_numbers
    if len(numbers) < 3 or numbers[0] < 0 or numbers[-1] > 100 or not (numbers % 1).any():
        return False
    if has_word(column.name, _OTHER_QUANTITY_WORDS) or column.missing_mask.mean() > _MAX_MISSING_SHARE:
        return False
    if has_word(column.name, "pd"):
        return True
    if numbers[-1] > 1:
        return False
    if _PREDICTION_NAME_PATTERN.search(f"{column.name} {column.label}"):
        return True
    if not has_word(column.name, "p|phat|score|risk|model"):
        return False
    mean_ratio = np.nanmean(column.get_row_numbers()) / np.mean(outcomes[outcomes != UNKNOWN] == EVENT)
    return bool(1 / _MAX_MEAN_RATIO < mean_ratio < _MAX_MEAN_RATIO)


def sort_scores(columns: Sequence[ColumnProfile], outcomes: IntArray) -> list[ColumnProfile]:
    """Return the score `columns` with the likeliest model first: a current PD that ranks in the event's direction."""

    def compute_sort_key(column: ColumnProfile) -> tuple[bool, ...]:
        has_score = ~column.missing_mask
        scored_outcomes = outcomes[has_score]
        auc = compute_auc(column.get_row_numbers()[has_score], scored_outcomes == NON_EVENT, scored_outcomes == EVENT)
        return auc < _MAX_REVERSED_AUC, has_word(column.name, _PREVIOUS_WORDS), not has_word(column.name, "pd")

    return sorted(columns, key=compute_sort_key)


def build_score_settings(column: ColumnProfile) -> dict[str, YamlValue]:
    """Return the `score` keys. The spec has no kind for a percentage, so one is ranked as points."""
    if column.sorted_numbers[-1] > 1:
        return {"column": column.name, "kind": "points", "higher_is": "riskier"}
    return {"column": column.name, "kind": "probability"}


def find_grade(score: ColumnProfile, columns: Sequence[ColumnProfile]) -> GradeDraft | None:
    """Return the grade of `score`: the one of `columns` whose levels are ranges of it, or else one named as a grade."""
    scores = score.get_row_numbers()
    candidates = [column for column in columns if 2 <= column.distinct_count <= _MAX_GRADE_COUNT]
    named = [column for column in candidates if has_word(column.name, "(risk)?(grade|rating)s?")]
    current = [column for column in named if not has_word(column.name, _PREVIOUS_WORDS)]
    ranges = (column for column in [*current, *candidates] if _has_disjoint_ranges(column, scores))
    grade = next(ranges, current[0] if current else None)
    if grade is None:
        return None
    levels = grade.levels
    is_scored = (levels.codes >= 0) & ~np.isnan(scores)
    score_sums = np.bincount(levels.codes[is_scored], scores[is_scored], len(levels.names))
    scored_counts = np.bincount(levels.codes[is_scored], minlength=len(levels.names))
    # A grade with no PD, such as that of defaulted accounts, is the riskiest.
    mean_scores = np.where(scored_counts > 0, score_sums / np.maximum(scored_counts, 1), np.inf)
    row_counts = levels.count_levels()
    explained_variance = mean_scores[levels.codes[is_scored]].var() if is_scored.any() else 0
    is_ordered_by_score = bool(explained_variance >= _MIN_EXPLAINED_SHARE * np.nanvar(scores))
    if is_ordered_by_score:
        names = [name for _, name in sorted(zip(mean_scores, levels.names, strict=True))]
    else:
        names = sorted(levels.names, key=lambda name: (float(name) if name.isdecimal() else np.inf, name))
    order = [name for name in names if row_counts[name] >= DEFAULT_MIN_CELL_ROWS]
    previous_names = (
        column.name
        for column in named
        if column is not grade and has_word(column.name, _PREVIOUS_WORDS) and set(column.levels.names) <= set(names)
    )
    return GradeDraft(grade.name, order, is_ordered_by_score, len(names) - len(order), next(previous_names, None))


def _has_disjoint_ranges(column: ColumnProfile, scores: FloatArray) -> bool:
    """Return whether at least three levels of `column` divide `scores` into ranges that do not overlap."""
    codes = column.levels.codes
    is_scored = (codes >= 0) & ~np.isnan(scores)
    minimums, maximums = np.full(len(column.levels.names), np.inf), np.full(len(column.levels.names), -np.inf)
    np.minimum.at(minimums, codes[is_scored], scores[is_scored])
    np.maximum.at(maximums, codes[is_scored], scores[is_scored])
    order = np.lexsort([maximums, minimums])[: np.count_nonzero(np.isfinite(minimums))]
    return len(order) > 2 and bool((maximums[order][:-1] <= minimums[order][1:]).all())
