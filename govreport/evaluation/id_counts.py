"""Row counts by id, from which clusters and the overlap between samples are derived."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from govreport.array_types import FloatArray, HashArray, NumericArray
from govreport.base_record import divide_or_nan
from govreport.config.model_spec import Spec
from govreport.data.observations import Observations
from govreport.data.parsing.identifiers import is_usable_id
from govreport.stats.clustered_variance import Clusters
from govreport.stats.frequency_table import FrequencyTable
from govreport.stats.frequency_table_set import ID_SAMPLING_FACTOR, FrequencyTableSet, subsample_ids

_DATE_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SIZE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class IdCounts:
    """The row counts of one sample. The keys of each table are hashes, and its `sums` has shape (1, key count)."""

    by_id: FrequencyTable[np.uint64]
    by_id_and_date: FrequencyTable[np.uint64] | None  # None if the spec has no date
    is_sampled: bool
    mean_multiplicity: float = 1.0  # the mean, over rows, of the number of exact copies, which weights allow for

    @property
    def by_row_key(self) -> FrequencyTable[np.uint64]:
        """The counts by the key that should be unique: the id, and the date if there is one."""
        return self.by_id_and_date or self.by_id

    @property
    def mean_cluster_size(self) -> float:
        """The mean, over rows, of the number of rows with the same id. A row and its copies count as one."""
        row_counts = get_row_counts(self.by_id).astype(float)
        mean_size = divide_or_nan(float(row_counts @ row_counts), row_counts.sum()) / self.mean_multiplicity
        return 1.0 if mean_size < 1 + _SIZE_TOLERANCE else mean_size

    @property
    def clusters(self) -> Clusters | None:
        if self.mean_multiplicity > 1 and self.mean_cluster_size == 1:
            return None
        repeated_ids = self.by_id.keys[get_row_counts(self.by_id) > 1]
        return Clusters(repeated_ids, ID_SAMPLING_FACTOR if self.is_sampled else 1) if len(repeated_ids) else None


@dataclass(frozen=True)
class IdAggregate:
    """Mergeable id tables of one or more samples. Above the exact row limit, all of them are subsampled."""

    tables: FrequencyTableSet[np.uint64]  # keyed by sample name and "id" or "id_and_date"

    @classmethod
    def from_observations(cls, spec: Spec, sample_name: str, observations: Observations) -> Self:
        if not spec.id:
            return cls(FrequencyTableSet({}, 0, subsample_ids))
        ids = observations.batch.get_ids(spec.id)
        has_id = is_usable_id(ids)
        hashes_by_key_type = {"id": ids}
        if spec.date:
            date_bits = observations.batch.get_dates(spec.date.column).view(np.uint64)
            hashes_by_key_type["id_and_date"] = ids ^ (date_bits * _DATE_HASH_MULTIPLIER)
        # A frequency weight repeats its row, including the id.
        frequencies = observations.weights[has_id].value if has_frequency_weights(spec) else None
        return cls(
            FrequencyTableSet(
                {
                    (sample_name, key_type): [_count_hashes(hashes[has_id], frequencies)]
                    for key_type, hashes in hashes_by_key_type.items()
                },
                observations.batch.row_count,
                subsample_ids,
            )
        )

    @cached_property
    def counts_by_sample(self) -> dict[str, IdCounts]:
        """The merged tables of each sample that has an id in at least one row."""
        counts_by_sample = {}
        for sample_name in {sample_name for sample_name, _ in self.tables.tables_by_name}:
            by_id = self.tables.get_merged_table((sample_name, "id"))
            if by_id is not None and len(by_id.keys):
                by_id_and_date = self.tables.get_merged_table((sample_name, "id_and_date"))
                counts_by_sample[sample_name] = IdCounts(by_id, by_id_and_date, self.tables.is_thinned)
        return counts_by_sample


def has_frequency_weights(spec: Spec) -> bool:
    return spec.weight is not None and spec.weight.kind == "frequency"


def get_row_counts(id_table: FrequencyTable[np.uint64]) -> NumericArray:
    """Return the row count of each key of `id_table`."""
    return np.asarray(id_table.sums[0])


def _count_hashes(hashes: HashArray, frequencies: FloatArray | None) -> FrequencyTable[np.uint64]:
    if frequencies is not None:
        return FrequencyTable.group_by_key(hashes, frequencies[np.newaxis])
    keys, row_counts = np.unique(hashes, return_counts=True)
    return FrequencyTable(keys, row_counts.astype(np.int32)[np.newaxis])
