"""The row count of each spelling of a level, before any folding."""

import numpy as np

from govreport.config.field_types import fold_level
from govreport.config.model_spec import Spec
from govreport.data.batch import ColumnKey, RowBatch
from govreport.data.level_vocabulary import LevelVocabulary, SpellingCounts, list_folded_columns


def count_spellings(
    spec: Spec, vocabulary: LevelVocabulary, filter_columns: list[ColumnKey], all_rows: RowBatch, scope_rows: RowBatch
) -> SpellingCounts:
    """Count the levels of predictors, segments and grades in `scope_rows`, and those that filters match in `all_rows`.

    The target is omitted, because its spellings are never distinct.
    """
    spelling_counts = {
        column: _count_column(spec, scope_rows, column)
        for column in list_folded_columns(spec)
        if ColumnKey("level", column) in scope_rows.columns
    }
    for column_type, column in filter_columns:
        if column_type == "level" and column != spec.target.column:
            known_forms = vocabulary.get_column(column).spellings
            counts = _count_column(spec, all_rows, column)
            matched_counts = {name: count for name, count in counts.items() if fold_level(name) in known_forms}
            spelling_counts[column] = spelling_counts.get(column, {}) | matched_counts
    return spelling_counts


def _count_column(spec: Spec, batch: RowBatch, column: str) -> dict[str, int]:
    if spec.weight and spec.weight.kind == "frequency":
        return batch.get_levels(column).count_levels(np.fmax(batch.get_numbers(spec.weight.column), 0))
    return batch.get_levels(column).count_levels()
