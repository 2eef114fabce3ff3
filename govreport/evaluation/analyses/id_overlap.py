"""Repeated ids within a sample, and ids that it shares with the development sample."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from govreport.array_types import HashArray
from govreport.base_record import Record, divide_or_nan
from govreport.config.model_spec import Spec
from govreport.data.observations import Observations
from govreport.data.parsing.identifiers import remove_zero_padding
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.id_counts import IdAggregate, IdCounts, get_row_counts
from govreport.evaluation.records import IdStatistics
from govreport.stats.frequency_table_set import subsample_ids


class IdOverlapResult(Record):
    id_statistics: IdStatistics


@dataclass(frozen=True)
class IdOverlapAnalysis(Analysis[IdAggregate, IdOverlapResult]):
    is_pooled: ClassVar[bool] = True

    spec: Spec

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self:
        return cls(settings.spec)

    def aggregate_batch(self, scored_batch: ScoredBatch) -> IdAggregate:
        return IdAggregate.from_observations(self.spec, scored_batch.sample_name, scored_batch.observations)

    def compute_result(self, aggregate: IdAggregate, context: ResultContext) -> IdOverlapResult:
        id_counts = aggregate.counts_by_sample.get(context.sample_name)
        return IdOverlapResult(id_statistics=_compute_statistics(id_counts, context) if id_counts else IdStatistics())


def _compute_statistics(id_counts: IdCounts, context: ResultContext) -> IdStatistics:
    development_ids = context.development_ids
    has_dates = id_counts.by_id_and_date is not None
    repeated_share = 1 - len(id_counts.by_row_key.keys) / float(id_counts.by_row_key.sums.sum())
    # Accounts recur over time, so a shared id without a date is not overlap for an out-of-time sample.
    if development_ids is None or (context.role == "oot" and not has_dates):
        return IdStatistics(repeated_share=repeated_share, is_sampled=id_counts.is_sampled)
    return IdStatistics(
        repeated_share=repeated_share,
        overlap_share=_compute_overlap_share(id_counts, development_ids),
        overlap_by="id and date" if has_dates else "id",
        is_sampled=id_counts.is_sampled or development_ids.is_sampled,
    )


def _sort_unpadded(sorted_keys: HashArray) -> HashArray:
    return np.sort(
        remove_zero_padding(sorted_keys), kind="stable"
    )  # linear in time, because the input is almost sorted


def _has_padding_variants(id_counts: IdCounts) -> bool:
    keys = _sort_unpadded(id_counts.by_id.keys)
    return bool((keys[1:] == keys[:-1]).any())


def _compute_overlap_share(id_counts: IdCounts, development_ids: IdCounts) -> float:
    table = subsample_ids(id_counts.by_row_key) if development_ids.is_sampled else id_counts.by_row_key
    keys, development_keys = table.keys, development_ids.by_row_key.keys
    # If one sample has both "007" and "7", leading zeros distinguish its ids.
    if not (_has_padding_variants(id_counts) or _has_padding_variants(development_ids)):
        keys, development_keys = remove_zero_padding(keys), _sort_unpadded(development_keys)
    is_shared = development_keys.take(development_keys.searchsorted(keys), mode="clip") == keys
    return divide_or_nan(float(get_row_counts(table) @ is_shared), float(table.sums.sum()))
