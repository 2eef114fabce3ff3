"""Folding of level spellings in each sample, and the record of what was folded.

The canonical spellings are chosen from the counts of a whole sample, so they do not depend on row order.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Protocol

from govreport.base_record import Record
from govreport.config.field_types import fold_level
from govreport.config.model_spec import Spec
from govreport.data.level_vocabulary import LevelVocabulary, SpellingCounts, group_spellings, list_folded_columns
from govreport.data.observations import Observations, ReadStatistics
from govreport.engine.protocols import BatchCollection
from govreport.errors import InputError

# A spelling is common if it has the minimum row count, and either share.
_MIN_COMMON_ROW_COUNT = 10
_MIN_COMMON_COLUMN_SHARE = 0.01
_MIN_COMMON_LEVEL_SHARE = 0.1


class FoldedLevels(Record):
    """The rows of one column that were read as a level with another case or spacing."""

    sample: str
    column: str
    row_count: int
    spellings: dict[str, int]  # row counts; omits rare spellings, and all of a column that only a filter uses


class _PassOutput(Protocol):
    @property
    def read_statistics(self) -> ReadStatistics: ...


class LevelFolder:
    """Folds the samples of one run in turn. Each adds its new levels to the vocabulary of the next."""

    def __init__(self, spec: Spec, vocabulary: LevelVocabulary, min_cell_rows: int) -> None:
        self.folded_levels: list[FoldedLevels] = []
        self._spec = spec
        self._min_cell_rows = min_cell_rows  # a spelling with fewer rows could identify a customer
        self._vocabulary = vocabulary
        self._columns = list_folded_columns(spec)

    def learn_spellings(
        self, sample_name: str, batches: BatchCollection[Observations], source_name: str, *, is_development: bool
    ) -> None:
        """Run one pass over `batches`. Raise InputError if development has two common spellings of a level."""
        spelling_counts = batches.map_reduce(_get_spelling_counts)
        self._add_sample(sample_name, spelling_counts)
        if is_development:
            self._reject_common_spellings(spelling_counts, source_name)

    def fold_batches(self, batches: BatchCollection[Observations]) -> BatchCollection[Observations]:
        return batches.map_batches(partial(_fold_observations, self._vocabulary, self._columns))

    def evaluate_folded[Output: _PassOutput](
        self,
        sample_name: str,
        batches: BatchCollection[Observations],
        evaluate_batches: Callable[[BatchCollection[Observations]], Output],
    ) -> Output:
        """Evaluate the folded `batches`. They are read again only if a new level has several spellings."""
        previous_vocabulary = self._vocabulary
        output = evaluate_batches(self.fold_batches(batches))
        spelling_counts = output.read_statistics.spelling_counts
        self._add_sample(sample_name, spelling_counts)
        is_changed = any(
            previous_vocabulary.get_column(column).resolve_spelling(spelling)
            != self._vocabulary.get_column(column).resolve_spelling(spelling)
            for column, counts in spelling_counts.items()
            for spelling in counts
        )
        return evaluate_batches(self.fold_batches(batches)) if is_changed else output

    def _add_sample(self, sample_name: str, spelling_counts: SpellingCounts) -> None:
        self._vocabulary = self._vocabulary.add_observed_levels(spelling_counts)
        for column, counts in sorted(spelling_counts.items()):
            vocabulary = self._vocabulary.get_column(column)
            folded = {
                name: count for name, count in sorted(counts.items()) if vocabulary.resolve_spelling(name) != name
            }
            if row_count := sum(folded.values()):
                named = {name: count for name, count in folded.items() if count >= self._min_cell_rows}
                spellings = named if column in self._columns else {}
                self.folded_levels.append(
                    FoldedLevels(sample=sample_name, column=column, row_count=row_count, spellings=spellings)
                )

    def _reject_common_spellings(self, spelling_counts: SpellingCounts, source_name: str) -> None:
        declared_forms = {
            (column.casefold(), fold_level(level)) for column, levels in self._spec.levels.items() for level in levels
        }
        for column, counts in sorted(spelling_counts.items()):
            vocabulary = self._vocabulary.get_column(column)
            for form, spellings in _iter_common_spellings(counts):
                is_folded = len(set(map(vocabulary.resolve_spelling, spellings))) < len(spellings)
                if is_folded and (column.casefold(), form) not in declared_forms:
                    listing = " and ".join(f"{spelling!r} ({counts[spelling]:,} rows)" for spelling in spellings)
                    raise InputError(
                        source_name,
                        f"{column!r} contains {listing}, which differ only in case or spacing",
                        f"If they are one level, add {_format_levels_line(column, spellings[:1])} to the spec. "
                        f"If they are distinct, add {_format_levels_line(column, spellings)}.",
                        code="ambiguous_level_spelling",
                    )


def _iter_common_spellings(counts: dict[str, int]) -> Iterator[tuple[str, list[str]]]:
    """Yield each folded form with its common spellings, the most frequent first."""
    column_row_count = sum(counts.values())
    for form, spellings in group_spellings(counts).items():
        level_row_count = sum(counts[spelling] for spelling in spellings)
        min_share_count = min(_MIN_COMMON_COLUMN_SHARE * column_row_count, _MIN_COMMON_LEVEL_SHARE * level_row_count)
        common = [spelling for spelling in spellings if counts[spelling] >= max(min_share_count, _MIN_COMMON_ROW_COUNT)]
        yield form, sorted(common, key=counts.__getitem__, reverse=True)


def _format_levels_line(column: str, spellings: list[str]) -> str:
    return f"`levels: {json.dumps({column: spellings}, ensure_ascii=False)}`"


def _get_spelling_counts(observations: Observations) -> SpellingCounts:
    return observations.read_statistics.spelling_counts


def _fold_observations(vocabulary: LevelVocabulary, columns: list[str], observations: Observations) -> Observations:
    return replace(observations, batch=vocabulary.fold_batch(observations.batch, columns))
