"""Rows that are copies within a sample, or that have the content of a development row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from govreport.array_types import BoolArray, HashArray
from govreport.base_record import Record
from govreport.config.model_spec import Spec
from govreport.data.batch import ColumnKey
from govreport.data.observations import Observations
from govreport.data.parsing.identifiers import ROUNDED_ID, is_usable_id, remove_zero_padding
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.content_overlap import RowHashSets, measure_content_overlap
from govreport.evaluation.id_counts import has_frequency_weights
from govreport.evaluation.row_copies import CopyAggregate
from govreport.evaluation.row_hashing import list_content_keys, mix_bits, sum_column_hashes
from govreport.evaluation.row_reuse_records import (
    CHECKSUM_MODULUS,
    MAX_SKETCH_SIZE,
    ContentOverlap,
    RowReuse,
    RowSketch,
    UndatedSketch,
)
from govreport.evaluation.row_sample import get_content_sums
from govreport.stats.outcome_buckets import OutcomeBuckets
from govreport.stats.row_keys import RowKeys, create_keys
from govreport.stats.row_matching import REPEATED, HashSet

_MAX_DEVELOPMENT_SKETCH_SIZE = 1024
_MIN_HASHED_ROW_COUNT = 20  # nothing derived from the hashes of fewer rows is stored
_MAX_SKETCHED_REPEAT_SHARE = 0.1
_MAX_KEY_REPEATS = 3  # matching distinguishes one row, two rows and more


class RowReuseResult(Record):
    row_reuse: RowReuse


@dataclass(frozen=True)
class RowReuseAggregate:
    row_count: int
    rounded_id_count: int
    checksum: int
    by_content: RowKeys
    by_id_and_content: RowKeys | None
    by_undated_content: RowKeys | None
    copy_keys: CopyAggregate | None

    @cached_property
    def hash_sets(self) -> RowHashSets:
        return RowHashSets(
            HashSet.from_groups(self.by_content.group_rows()),
            HashSet.from_groups(self.by_id_and_content.group_rows()) if self.by_id_and_content else None,
            HashSet.from_groups(self.by_undated_content.group_rows()) if self.by_undated_content else None,
        )


@dataclass(frozen=True)
class RowReuseAnalysis(Analysis[RowReuseAggregate, RowReuseResult]):
    spec: Spec
    content_keys: list[ColumnKey]

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self:
        return cls(settings.spec, list_content_keys(settings.spec, settings.model))

    def aggregate_batch(self, scored_batch: ScoredBatch) -> RowReuseAggregate:
        spec, observations = self.spec, scored_batch.observations
        batch = observations.batch
        frequencies = None
        if has_frequency_weights(spec):
            frequencies = scored_batch.count_weights.apply_weights(np.ones(batch.row_count)).astype(np.int64)

        def collect_keys(keys: HashArray, rows: BoolArray | slice) -> RowKeys:
            if frequencies is None:
                return RowKeys.from_keys(keys[rows])
            return RowKeys.from_keys(keys[rows].repeat(frequencies[rows].clip(max=_MAX_KEY_REPEATS)))

        content_sums = get_content_sums(scored_batch, self.content_keys)
        hashes, by_undated_content = mix_bits(content_sums), None
        if spec.date:
            by_undated_content = collect_keys(create_keys(hashes, observations.outcome), slice(None))
            hashes += sum_column_hashes(batch, [ColumnKey("date", spec.date.column)])  # the sum is still uniform
        keys = create_keys(hashes, observations.outcome)
        ids = batch.get_ids(spec.id) if spec.id else np.zeros(0, np.uint64)
        by_id_and_content = None
        if spec.id and not spec.date:
            id_keys = create_keys(mix_bits(content_sums + remove_zero_padding(ids)), observations.outcome)
            by_id_and_content = collect_keys(id_keys, is_usable_id(ids))

        checksum_terms = mix_bits(keys) if frequencies is None else mix_bits(keys) * frequencies.astype(np.uint64)
        is_rounded = ids == ROUNDED_ID
        return RowReuseAggregate(
            row_count=batch.row_count if frequencies is None else int(frequencies.sum()),
            rounded_id_count=int(scored_batch.count_weights.apply_weights(is_rounded).sum()) if spec.id else 0,
            checksum=int(checksum_terms.sum()),
            by_content=collect_keys(keys, slice(None)),
            by_id_and_content=by_id_and_content,
            by_undated_content=by_undated_content,
            copy_keys=CopyAggregate.from_observations(spec, observations, (self.content_keys, content_sums)),
        )

    def compute_result(self, aggregate: RowReuseAggregate, context: ResultContext) -> RowReuseResult:
        hash_set, copies = aggregate.hash_sets.by_content, context.copies
        has_enough_rows = aggregate.row_count >= _MIN_HASHED_ROW_COUNT
        max_size = _MAX_DEVELOPMENT_SKETCH_SIZE if context.role == "dev" else MAX_SKETCH_SIZE
        sketch, undated, undated_set = None, None, aggregate.hash_sets.by_undated_content
        if has_enough_rows and _has_distinctive_rows(hash_set):
            sketch = RowSketch.from_hash_set(hash_set, max_size)
        if sketch and undated_set and _has_distinctive_rows(undated_set):
            undated = UndatedSketch.from_buckets(
                RowSketch.from_hash_set(undated_set, max_size), OutcomeBuckets.create_clipped(undated_set, max_size)
            )
        # If the rows are cells of a table, new data differs only in its weights, which the checksum does not cover.
        has_sampling_weights = self.spec.weight is not None and not has_frequency_weights(self.spec)
        is_table = has_sampling_weights and sketch is None and aggregate.row_count <= 2 * len(hash_set.hashes)
        return RowReuseResult(
            row_reuse=RowReuse(
                row_count=aggregate.row_count,
                copy_count=copies.copy_count if copies and copies.is_conclusive else None,
                event_copy_count=copies.event_copy_count if copies else 0,
                rounded_id_count=aggregate.rounded_id_count,
                overlap=_measure_overlap(aggregate.hash_sets, context),
                checksum=aggregate.checksum % CHECKSUM_MODULUS if has_enough_rows and not is_table else None,
                sketch=sketch,
                undated=undated,
            )
        )


def _has_distinctive_rows(hash_set: HashSet) -> bool:
    return bool(np.count_nonzero(hash_set.states == REPEATED) <= _MAX_SKETCHED_REPEAT_SHARE * len(hash_set.states))


def _measure_overlap(hash_sets: RowHashSets, context: ResultContext) -> ContentOverlap:
    if context.development_rows:
        return measure_content_overlap(hash_sets, context.development_rows)
    if context.baseline is None or context.baseline.role != "dev":
        return ContentOverlap()
    development = context.baseline.row_reuse
    if development.sketch:
        undated = development.undated
        stored_sets = RowHashSets(
            development.sketch.to_hash_set(),
            by_undated_content=undated.sketch.to_hash_set() if undated else None,
            outcome_buckets=undated.to_buckets() if undated else None,
        )
        return measure_content_overlap(hash_sets, stored_sets)
    if not development.row_count:
        return ContentOverlap()
    return ContentOverlap(obstacle="too_few_rows" if development.row_count < _MIN_HASHED_ROW_COUNT else "chance")
