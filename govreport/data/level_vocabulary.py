"""Folding of the spellings of a level, which differ only in case, whitespace or Unicode form."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from govreport.config.field_types import fold_level
from govreport.config.model_spec import Spec
from govreport.config.sample import Where
from govreport.data.batch import MISSING_CODE, CategoricalColumn, ColumnKey, RowBatch

type SpellingCounts = dict[str, dict[str, int]]  # by column, the row count of each spelling


def group_spellings(spellings: Iterable[str]) -> dict[str, list[str]]:
    """Return the distinct `spellings`, sorted, by their folded form."""
    groups: dict[str, list[str]] = {}
    for spelling in sorted(set(spellings)):
        groups.setdefault(fold_level(spelling), []).append(spelling)
    return groups


@dataclass(frozen=True)
class ColumnVocabulary:
    """The canonical spellings of one column, by folded form. Several spellings of one form are distinct levels."""

    spellings: dict[str, list[str]] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)  # maps each level in `merge` to the level that replaces it

    def list_candidates(self, spelling: str) -> list[str]:
        """Return the canonical spellings that `spelling` can denote, or itself if there are none."""
        candidates = self.spellings.get(fold_level(spelling), [spelling])
        if spelling in candidates:
            return [spelling]
        return [level for level in candidates if "".join(level.split()) == "".join(spelling.split())] or candidates

    def resolve_spelling(self, spelling: str) -> str:
        """Return the canonical form of `spelling`, or itself if it is ambiguous, as 'Bb' is between 'bb' and 'BB'."""
        candidates = self.list_candidates(spelling)
        return candidates[0] if len({self.merged.get(level, level) for level in candidates}) == 1 else spelling

    def fold_column(self, column: CategoricalColumn) -> CategoricalColumn:
        names = [self.resolve_spelling(name) for name in column.names]
        if names == column.names:
            return column
        codes_by_name: dict[str, int] = {}
        new_codes = [codes_by_name.setdefault(name, len(codes_by_name)) for name in names]
        lookup_table = np.array([*new_codes, MISSING_CODE], column.codes.dtype)
        return CategoricalColumn(lookup_table[column.codes], list(codes_by_name), column.verbatim or column)


@dataclass(frozen=True)
class LevelVocabulary:
    columns: dict[str, ColumnVocabulary] = field(default_factory=dict)  # by case-folded column name

    @classmethod
    def from_spec(cls, spec: Spec, filters: Iterable[Where] = ()) -> Self:
        """Return the spellings that `spec` and the additional `filters` name."""
        named_levels: dict[str, list[str]] = {}
        for column, levels in _iter_named_levels(spec, filters):
            named_levels.setdefault(column.casefold(), []).extend(levels)
        merged_levels = {name.casefold(): predictor.merged_levels for name, predictor in spec.predictors.items()}
        return cls(
            {
                column: ColumnVocabulary(group_spellings(levels), merged_levels.get(column, {}))
                for column, levels in named_levels.items()
            }
        )

    def get_column(self, column: str) -> ColumnVocabulary:
        return self.columns.get(column.casefold(), ColumnVocabulary())

    def add_stored_levels(self, stored_levels: Mapping[str, Iterable[str]]) -> Self:
        """Return a vocabulary with the levels of an earlier run, which replace a single spelling of the same form."""
        columns = dict(self.columns)
        for column, levels in stored_levels.items():
            vocabulary = self.get_column(column)
            distinct_levels = [level for group in vocabulary.spellings.values() if len(group) > 1 for level in group]
            spellings = vocabulary.spellings | group_spellings([*levels, *distinct_levels])
            columns[column.casefold()] = replace(vocabulary, spellings=spellings)
        return type(self)(columns)

    def add_observed_levels(self, spelling_counts: SpellingCounts) -> Self:
        """Return a vocabulary with the most frequent spelling of each new form. Ties go to the first in sort order."""
        columns = dict(self.columns)
        for column, counts in spelling_counts.items():
            vocabulary = self.get_column(column)
            observed = {form: [max(group, key=counts.__getitem__)] for form, group in group_spellings(counts).items()}
            columns[column.casefold()] = replace(vocabulary, spellings=observed | vocabulary.spellings)
        return type(self)(columns)

    def fold_batch(self, batch: RowBatch, columns: Iterable[str]) -> RowBatch:
        folded_columns = {
            ColumnKey("level", column): self.get_column(column).fold_column(batch.get_levels(column))
            for column in columns
            if ColumnKey("level", column) in batch.columns
        }
        return replace(batch, columns=batch.columns | folded_columns)


def list_folded_columns(spec: Spec) -> list[str]:
    """Return the columns whose levels can appear in a result: predictors, segments, grades and protected attributes."""
    grade_columns = [spec.grade.column, spec.grade.previous] if spec.grade else []
    group_columns = [*spec.segments, *filter(None, grade_columns), *(spec.fairness.attributes if spec.fairness else ())]
    return list(dict.fromkeys([*spec.predictors, *_get_supplied_terms(spec), *group_columns]))


def _get_supplied_terms(spec: Spec) -> Mapping[str, object]:
    if spec.equation:
        return spec.equation.coefficients
    return spec.scorecard.points if spec.scorecard else {}


def _iter_named_levels(spec: Spec, filters: Iterable[Where]) -> Iterator[tuple[str, Iterable[str]]]:
    yield from spec.levels.items()
    for name, predictor in spec.predictors.items():
        yield name, predictor.named_levels
    yield from ((term, values) for term, values in _get_supplied_terms(spec).items() if isinstance(values, dict))
    if spec.grade:
        yield from ((column, spec.grade.names) for column in (spec.grade.column, spec.grade.previous) if column)
    if spec.fairness:
        yield from ((column, [attribute.reference]) for column, attribute in spec.fairness.attributes.items())
    for where in (spec.where, *(sample.where for sample in spec.samples.values()), *filters):
        for column, condition in where.items():
            yield column, [*(condition.is_ or ()), *(condition.not_ or ())]
