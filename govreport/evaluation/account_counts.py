"""The pass that counts the distinct ids of small segments and sentinel values, in samples whose ids repeat."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Self

import numpy as np

from govreport.array_types import BoolArray, HashArray
from govreport.data.batch import CategoricalColumn
from govreport.data.observations import Observations
from govreport.data.parsing.identifiers import is_usable_id
from govreport.engine.protocols import BatchCollection
from govreport.engine.reduction import merge_aggregates
from govreport.evaluation.analyses.protocols import EvaluationSettings, ScoredBatch
from govreport.evaluation.id_counts import IdCounts, get_row_counts
from govreport.evaluation.records import SampleResult, SmallSegments
from govreport.evaluation.value_screen_records import MIN_SCREENED_ROW_COUNT
from govreport.models.preprocessing.binning import MISSING, escape_level

type _Group = tuple[str, str | float]  # a segment column and its level, or a predictor and its sentinel value


@dataclass(frozen=True)
class _AccountSet:
    """Each row without a usable id counts as one account."""

    ids: HashArray
    unidentified_row_count: int

    @classmethod
    def from_ids(cls, ids: HashArray) -> Self:
        has_id = is_usable_id(ids)
        return cls(np.unique(ids[has_id]), int((~has_id).sum()))

    def __add__(self, other: _AccountSet) -> _AccountSet:
        return _AccountSet(np.union1d(self.ids, other.ids), self.unidentified_row_count + other.unidentified_row_count)

    def __len__(self) -> int:
        return len(self.ids) + self.unidentified_row_count


def add_account_counts(
    results: Mapping[str, SampleResult],
    id_counts: Mapping[str, IdCounts],
    batches: BatchCollection[Observations],
    split_batch: Callable[[Observations], dict[str, Observations]],
    settings: EvaluationSettings,
) -> dict[str, SampleResult]:
    """Return the updated results of the samples in `id_counts`. If no group can be small, `batches` is not read."""
    groups_by_sample = {
        name: groups
        for name, counts in id_counts.items()
        if (groups := _list_candidate_groups(results[name], counts, settings.min_cell_rows))
    }
    if not (groups_by_sample and settings.spec.id):
        return {}
    accounts = batches.map_reduce(partial(_collect_accounts, split_batch, groups_by_sample, settings, settings.spec.id))
    return {name: _apply_counts(results[name], accounts[name], settings.min_cell_rows) for name in groups_by_sample}


def _list_candidate_groups(sample: SampleResult, id_counts: IdCounts, min_cell_rows: int) -> list[_Group]:
    """Return the groups whose row count does not prove that they have enough accounts."""
    max_account_count = max(min_cell_rows, MIN_SCREENED_ROW_COUNT) - 1
    max_row_count = np.sort(get_row_counts(id_counts.by_id))[-max_account_count:].sum() + max_account_count
    row_counts: dict[_Group, float] = {
        (column, level): min(metrics.scored_row_count, metrics.distribution.effective_row_count)
        for column, segments in sample.segments.items()
        for level, metrics in segments.items()
    }
    for name, sentinels in sample.value_screens.sentinels.items():
        row_counts |= {(name, sentinel.value): sentinel.row_count for sentinel in sentinels}
    return [group for group, row_count in row_counts.items() if row_count <= max_row_count]


def _collect_accounts(
    split_batch: Callable[[Observations], dict[str, Observations]],
    groups_by_sample: Mapping[str, list[_Group]],
    settings: EvaluationSettings,
    id_column: str,
    observations: Observations,
) -> dict[str, dict[_Group, _AccountSet]]:
    accounts: dict[str, dict[_Group, _AccountSet]] = {}
    for name, subset in split_batch(observations).items():
        if name not in groups_by_sample:
            continue
        batch, has_score = subset.batch, ScoredBatch.from_observations(name, subset, settings).has_score
        for column, value in groups_by_sample[name]:
            if isinstance(value, str):
                row_mask = has_score & _match_segment(batch.get_levels(column), value)
            else:
                row_mask = batch.get_numbers(column) == value
            accounts.setdefault(name, {})[column, value] = _AccountSet.from_ids(batch.get_ids(id_column)[row_mask])
    return accounts


def _match_segment(column: CategoricalColumn, level: str) -> BoolArray:
    return column.map_levels(lambda name: escape_level(name) == level, level == MISSING, bool)


def _apply_counts(sample: SampleResult, accounts: Mapping[_Group, _AccountSet], min_cell_rows: int) -> SampleResult:
    """Mark the small segments, and drop the sentinel values that are the repeated outliers of a few accounts."""
    account_counts = {group: len(account_set) for group, account_set in accounts.items()}
    small_segments = {}
    for column, segments in sample.segments.items():
        if levels := [level for level in segments if 0 < account_counts.get((column, level), 0) < min_cell_rows]:
            pooled_accounts = reduce(merge_aggregates, (accounts[column, level] for level in levels))
            small_segments[column] = SmallSegments(levels=levels, account_count=len(pooled_accounts))
    sentinels = {
        name: [
            item.replace_fields(account_count=account_counts.get((name, item.value)))
            for item in items
            if account_counts.get((name, item.value), item.row_count) >= MIN_SCREENED_ROW_COUNT
        ]
        for name, items in sample.value_screens.sentinels.items()
    }
    return sample.replace_fields(
        small_segments=small_segments, value_screens=sample.value_screens.replace_fields(sentinels=sentinels)
    )
