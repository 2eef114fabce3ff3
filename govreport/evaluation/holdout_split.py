"""A split of one sample in two that is stratified by outcome and independent of the row order."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from govreport.array_types import BoolArray, DateArray, FloatArray, HashArray, IntArray
from govreport.config.model_spec import Spec
from govreport.data.batch import CategoricalColumn, RowBatch
from govreport.data.observations import Observations, ReadStatistics
from govreport.data.parsing.identifiers import is_usable_id
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.row_accounting import create_read_counts, get_read_row_count
from govreport.evaluation.id_counts import has_frequency_weights
from govreport.stats.frequency_table import EVENT, Weights

_RANDOM_SEED = 1

type _BatchPosition = tuple[int, int]


@dataclass(frozen=True)
class _RowKeys:
    """The attributes that decide whether each row of a batch is held out."""

    position: _BatchPosition
    keys: HashArray  # the id or, for a row without one, a hash of its content
    has_id: BoolArray
    outcome: IntArray
    weights: FloatArray


def split_holdout(
    batches: BatchCollection[Observations], spec: Spec, holdout_share: float
) -> tuple[BatchCollection[Observations], BatchCollection[Observations]]:
    """Return the remaining rows and the holdout. Rows that share an id stay together."""
    row_keys = batches.map_reduce(partial(_compute_row_keys, spec))
    holdout_counts = _draw_holdout(row_keys, holdout_share, has_frequency_weights=has_frequency_weights(spec))
    split_indices = np.cumsum([len(batch.keys) for batch in row_keys[:-1]], dtype=np.intp)
    positions = [batch.position for batch in row_keys]
    counts_by_position = dict(zip(positions, np.split(holdout_counts, split_indices), strict=True))
    select_rows = partial(_select_rows, counts_by_position, has_frequency_weights=has_frequency_weights(spec))
    return (
        batches.map_batches(partial(select_rows, is_holdout=False)),
        batches.map_batches(partial(select_rows, is_holdout=True)),
    )


def _compute_row_keys(spec: Spec, observations: Observations) -> list[_RowKeys]:
    """Return a list of one element, which `map_reduce` concatenates with those of the other batches."""
    batch = observations.batch
    ids = batch.get_ids(spec.id) if spec.id else np.zeros(batch.row_count, np.uint64)
    has_id = is_usable_id(ids)
    keys = np.where(has_id, ids, _hash_rows(batch, spec))
    weights = observations.weights.apply_weights(np.ones(batch.row_count))
    return [_RowKeys(batch.position, keys, has_id, observations.outcome, weights)]


def _hash_rows(batch: RowBatch, spec: Spec) -> HashArray:
    """Hash every column other than the target and the weight."""
    ignored_columns = (spec.target.column, spec.weight.column if spec.weight else None)
    hashes: HashArray = np.zeros(batch.row_count, np.uint64)
    for column_key in sorted(batch.columns):
        if column_key.column not in ignored_columns:
            hashes = pd.util.hash_array(hashes ^ _to_bits(batch.columns[column_key]))
    return hashes


def _to_bits(values: FloatArray | DateArray | HashArray | CategoricalColumn) -> HashArray:
    """Return 64 bits per row. A missing value is 0, because NaN has several bit patterns."""
    if isinstance(values, CategoricalColumn):
        level_hashes = np.append(pd.util.hash_array(np.array(values.names, object)), np.uint64(0))
        return np.asarray(level_hashes[values.codes])
    return np.where(pd.isna(values), np.uint64(0), values.view(np.uint64))


def _draw_holdout(
    row_keys: list[_RowKeys], holdout_share: float, *, has_frequency_weights: bool
) -> IntArray | BoolArray:
    """Return the number of held-out copies of each row. Without frequency weights it is a mask, to save memory.

    Equal rows without an id form a group from which copies are drawn. A group with an id is drawn as one unit.
    """
    keys = np.concatenate([batch.keys for batch in row_keys])
    has_id = np.concatenate([batch.has_id for batch in row_keys])
    outcome = np.concatenate([batch.outcome for batch in row_keys])
    weights = np.concatenate([batch.weights for batch in row_keys])
    strata = np.where(has_id, np.isin(keys, keys[outcome == EVENT]), outcome)
    order = np.lexsort((weights, keys, strata))
    keys, has_id, strata, weights = keys[order], has_id[order], strata[order], weights[order]
    copy_counts = weights.astype(np.int64) if has_frequency_weights else np.ones(len(keys), np.int64)

    starts_group = (keys[1:] != keys[:-1]) | (strata[1:] != strata[:-1])
    if not has_frequency_weights:
        starts_group |= ~has_id[1:] & (weights[1:] != weights[:-1])
    group_starts = np.flatnonzero(np.append(True, starts_group))
    group_indices = np.append(0, starts_group.cumsum())
    group_sizes = np.where(has_id[group_starts], 1, np.add.reduceat(copy_counts, group_starts))

    drawn_counts = np.zeros_like(group_sizes)
    rng = np.random.default_rng(_RANDOM_SEED)
    for stratum in np.unique(strata):
        is_in_stratum = strata[group_starts] == stratum
        sizes = group_sizes[is_in_stratum]
        drawn_counts[is_in_stratum] = rng.multivariate_hypergeometric(sizes, round(holdout_share * sizes.sum()))

    # Within a group, the drawn copies are assigned to the rows in order.
    copy_offsets = copy_counts.cumsum() - copy_counts
    copy_offsets -= copy_offsets[group_starts][group_indices]
    group_draws = drawn_counts[group_indices]
    holdout_counts = np.empty_like(copy_counts)
    holdout_counts[order] = np.where(
        has_id, group_draws * copy_counts, np.clip(group_draws - copy_offsets, 0, copy_counts)
    )
    return holdout_counts if has_frequency_weights else holdout_counts.astype(bool)


def _select_rows(
    counts_by_position: dict[_BatchPosition, IntArray | BoolArray],
    observations: Observations,
    *,
    has_frequency_weights: bool,
    is_holdout: bool,
) -> Observations:
    holdout_counts = counts_by_position[observations.batch.position].astype(float)
    copy_counts = np.ones(len(holdout_counts))
    if has_frequency_weights:
        copy_counts = observations.weights.apply_weights(copy_counts)
    read_statistics = observations.read_statistics
    if is_holdout:
        selected_counts = holdout_counts
        read_counts = create_read_counts(int(np.count_nonzero(selected_counts)))
        read_statistics = ReadStatistics(read_counts, read_statistics.target_value_counts)
    else:
        # Rows that are out of scope stay in the waterfall of the development sample.
        selected_counts = copy_counts - holdout_counts
        moved_row_count = int(np.count_nonzero(selected_counts == 0))
        read_counts = create_read_counts(get_read_row_count(read_statistics) - moved_row_count)
        row_counts = read_statistics.row_counts_by_reason | read_counts
        read_statistics = replace(read_statistics, row_counts_by_reason=row_counts)
    weights = Weights(selected_counts) if has_frequency_weights else observations.weights
    return replace(observations, read_statistics=read_statistics, weights=weights).filter_rows(selected_counts > 0)
