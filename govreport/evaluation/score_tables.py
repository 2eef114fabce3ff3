"""Frequency tables of scores: for a whole sample, and for each of its segments, groups, cohorts and challengers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from govreport.array_types import BoolArray, FloatArray, IntArray
from govreport.config.fairness import FairnessSpec
from govreport.data.batch import ColumnKey, RowBatch
from govreport.evaluation.analyses.protocols import EvaluationSettings, ScoredBatch
from govreport.models.preprocessing.binning import MISSING, escape_level
from govreport.models.preprocessing.encoder_fitting import create_too_many_levels_error
from govreport.models.score_scale import ScoreScale
from govreport.outcomes.binary import ScoreStatistics
from govreport.stats.frequency_table import FrequencyTable
from govreport.stats.frequency_table_set import FrequencyTableSet, quantize_table

MAX_SEGMENT_COUNT = 200

# A "paired" table has the model's scores on the rows that a challenger also scores. A "group" is protected.
type TableType = Literal["sample", "segment", "group", "cohort", "challenger", "paired"]


class TableKey(NamedTuple):
    table_type: TableType
    subject: str = ""  # the column of a segment or a group, or the challenger name
    level: str = ""
    cohort_start: int = 0


@dataclass(frozen=True)
class ScoreTables:
    """Access to one sample's tables in `table_set`, which is keyed by sample name and `TableKey`."""

    table_set: FrequencyTableSet
    sample_name: str
    model_scale: ScoreScale
    weight_scale: float  # the factor that scales sampling weights to a mean of 1, and otherwise 1
    is_quantized: bool  # whether this sample or its baseline exceeds the exact row limit

    def list_keys(self, table_type: TableType) -> list[TableKey]:
        return [
            key
            for name, key in self.table_set.tables_by_name
            if name == self.sample_name and key.table_type == table_type
        ]

    def compute_statistics(self, key: TableKey, scale: ScoreScale | None = None) -> ScoreStatistics:
        """Merge the table at `key` and return its statistics. `scale` defaults to `model_scale`."""
        table = self.table_set.get_merged_table((self.sample_name, key))
        if table is None:
            raise KeyError(key)
        if self.is_quantized and not self.table_set.is_thinned:
            table = quantize_table(table)
        return ScoreStatistics(table.rescale_weights(self.weight_scale), scale or self.model_scale)


def aggregate_scores(scored_batch: ScoredBatch, settings: EvaluationSettings) -> FrequencyTableSet:
    """Return every score table of `scored_batch`, keyed by sample name and `TableKey`."""
    observations, model_scores = scored_batch.scored_observations, scored_batch.scores

    def build_table(scores: FloatArray, rows: BoolArray | IntArray | slice) -> FrequencyTable:
        return FrequencyTable.from_values(scores[rows], observations.outcome[rows], observations.weights[rows])

    sample_table = build_table(model_scores, slice(None))
    tables = {TableKey("sample"): sample_table}
    breakdown_columns: dict[TableType, list[str]] = {
        "segment": settings.spec.segments,
        "group": list_protected_columns(settings.spec.fairness, observations.batch),
    }
    for table_type, columns in breakdown_columns.items():
        for column in columns:
            for level, row_indices in group_rows_by_level(observations.batch, column, settings.source_name):
                tables[TableKey(table_type, column, level)] = build_table(model_scores, row_indices)
    if settings.includes_cohorts and observations.cohort is not None:
        for cohort_start, row_indices in group_rows_by_code(observations.cohort):
            tables[TableKey("cohort", cohort_start=cohort_start)] = build_table(model_scores, row_indices)
    for name, challenger_scores in settings.predict_challenger_scores(observations).items():
        is_paired = ~np.isnan(challenger_scores)
        tables[TableKey("challenger", name)] = build_table(challenger_scores, is_paired)
        tables[TableKey("paired", name)] = sample_table if is_paired.all() else build_table(model_scores, is_paired)
    return FrequencyTableSet(
        {(scored_batch.sample_name, key): [table] for key, table in tables.items()}, len(model_scores), quantize_table
    )


def require_segment_limit(column: str, level_count: int, source_name: str) -> None:
    if level_count > MAX_SEGMENT_COUNT:
        raise create_too_many_levels_error(column, level_count, MAX_SEGMENT_COUNT, source_name)


def list_protected_columns(spec: FairnessSpec | None, batch: RowBatch) -> list[str]:
    """Return the protected attributes that `batch` has. A development sample may lack them."""
    return [column for column in (spec.attributes if spec else ()) if ColumnKey("level", column) in batch.columns]


def group_rows_by_level(batch: RowBatch, column: str, source_name: str) -> Iterator[tuple[str, IntArray]]:
    """Yield the display name of each level of `column`, or MISSING, with the indices of its rows."""
    levels = batch.get_levels(column)
    require_segment_limit(column, len(levels.count_levels()), source_name)
    for code, row_indices in group_rows_by_code(levels.codes):
        yield MISSING if code < 0 else escape_level(levels.names[code]), row_indices


def group_rows_by_code(codes: IntArray) -> Iterator[tuple[int, IntArray]]:
    """Yield each distinct value of `codes` in ascending order, with the indices of its rows."""
    if not len(codes):
        return
    order = codes.argsort(kind="stable")
    for row_indices in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
        yield int(codes[row_indices[0]]), row_indices
