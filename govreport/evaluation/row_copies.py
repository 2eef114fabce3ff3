"""The copies in a sample, and the variance weights with which they add no evidence."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from govreport.array_types import BoolArray, HashArray
from govreport.config.model_spec import Spec
from govreport.data.batch import ColumnKey
from govreport.data.observations import Observations
from govreport.data.parsing.identifiers import is_usable_id
from govreport.evaluation.id_counts import IdCounts, has_frequency_weights
from govreport.evaluation.row_hashing import mix_bits, sum_column_hashes
from govreport.stats.copy_detection import Copies, detect_copies
from govreport.stats.frequency_table import Weights
from govreport.stats.row_keys import RowKeys, create_keys


@dataclass(frozen=True)
class SampleCopies:
    spec: Spec
    with_id: Copies
    without_id: Copies

    @property
    def copy_count(self) -> int:
        return round(self.with_id.copy_count + self.without_id.copy_count)

    @property
    def event_copy_count(self) -> int:
        return round(self.with_id.event_copy_count + self.without_id.event_copy_count)

    @property
    def is_conclusive(self) -> bool:
        return self.copy_count > 0 or (self.with_id.is_conclusive and self.without_id.is_conclusive)

    def discount_copies(self, id_counts: IdCounts | None) -> IdCounts | None:
        """Return `id_counts` with clusters that do not allow a second time for the copies."""
        return replace(id_counts, mean_multiplicity=self.with_id.mean_multiplicity) if id_counts else None

    def inflate_variances(self, observations: Observations) -> Observations:
        """Multiply each squared weight by its row's multiplicity, so that a group has the variance of one heavy row."""
        keys, has_id = _compute_keys(self.spec, observations)
        multiplicities = np.where(
            has_id, self.with_id.get_multiplicities(keys), self.without_id.get_multiplicities(keys)
        )
        weights = observations.weights
        inflated = Weights(weights.apply_weights(np.ones(len(keys))), weights.apply_squared_weights(multiplicities))
        return replace(observations, weights=inflated)


@dataclass(frozen=True)
class CopyAggregate:
    """Keys that cover every column read, other than the weight."""

    with_id: RowKeys
    without_id: RowKeys

    @classmethod
    def from_observations(
        cls, spec: Spec, observations: Observations, known_sums: ColumnSums | None = None
    ) -> Self | None:
        """Return None under frequency weights, which declare that equal rows are separate observations."""
        if has_frequency_weights(spec):
            return None
        keys, has_id = _compute_keys(spec, observations, known_sums)
        return cls(RowKeys.from_keys(keys[has_id]), RowKeys.from_keys(keys[~has_id]))

    def detect_copies(self, spec: Spec) -> SampleCopies:
        with_id = detect_copies(self.with_id.group_rows(), "id and date" if spec.date else "id")
        return SampleCopies(spec, with_id, detect_copies(self.without_id.group_rows(), "content"))


type ColumnSums = tuple[list[ColumnKey], HashArray]  # some columns, and the result of `sum_column_hashes` for them


def _compute_keys(
    spec: Spec, observations: Observations, known_sums: ColumnSums | None = None
) -> tuple[HashArray, BoolArray]:
    """Return the key of each row, and whether it has an id. `known_sums` saves hashing its columns again."""
    batch = observations.batch
    known_keys, sums = known_sums or ([], np.zeros(batch.row_count, np.uint64))
    # A weight can depend on the outcome, and would then separate equal rows that have different outcomes.
    ignored_columns = (spec.target.column, spec.weight.column if spec.weight else None)
    other_keys = [key for key in batch.columns if key not in known_keys and key.column not in ignored_columns]
    keys = create_keys(mix_bits(sums + sum_column_hashes(batch, other_keys)), observations.outcome)
    return keys, is_usable_id(batch.get_ids(spec.id)) if spec.id else np.zeros(batch.row_count, bool)
