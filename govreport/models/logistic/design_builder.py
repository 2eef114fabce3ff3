"""Builds the design matrix of a batch from its complete rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from govreport.array_types import FloatArray
from govreport.data.observations import Observations
from govreport.models.linear import DesignColumn
from govreport.models.logistic.design_matrix import DesignMatrix
from govreport.models.preprocessing.encoder import EncodedPredictor, PredictorEncoder
from govreport.stats.frequency_table import UNKNOWN, Weights
from govreport.stats.moments import Moments

_MIN_SPARSE_LEVEL_COUNT = 24  # from this many levels, sparse dummies are faster than dense ones
_NO_COLUMN = -1


class ColumnStorage(IntEnum):
    """The arrays of a `DesignMatrix`, in storage order."""

    CONSTANT = 0
    NUMERIC = 1
    DENSE_DUMMY = 2
    SPARSE_DUMMY = 3


def choose_column_storage(column: DesignColumn, encoders: Mapping[str, PredictorEncoder]) -> ColumnStorage:
    if not column.is_dummy:
        return ColumnStorage.NUMERIC
    if len(encoders[column.term].levels) < _MIN_SPARSE_LEVEL_COUNT:
        return ColumnStorage.DENSE_DUMMY
    return ColumnStorage.SPARSE_DUMMY


def encode_complete_rows(
    encoders: Mapping[str, PredictorEncoder], observations: Observations
) -> tuple[Observations, dict[str, EncodedPredictor]]:
    """Return the rows that have an outcome and a valid value for every encoder, and their encoded predictors."""
    encoded = {name: encoder.encode_batch(observations.batch) for name, encoder in encoders.items()}
    valid_masks = [encoded_predictor.valid_mask for encoded_predictor in encoded.values()]
    is_complete = np.logical_and.reduce([observations.outcome != UNKNOWN, *valid_masks])
    if is_complete.all():
        return observations, encoded
    return encode_complete_rows(encoders, observations.filter_rows(is_complete))


@dataclass(frozen=True)
class DesignMatrixBuilder:
    """The columns of a model, grouped as `DesignMatrix` stores them."""

    encoders: Mapping[str, PredictorEncoder]
    numeric_columns: list[DesignColumn]
    dense_dummy_columns: list[DesignColumn]
    sparse_dummy_columns: list[DesignColumn]
    id_column: str | None
    weight_scale: float  # multiplies sampling weights

    @classmethod
    def from_columns(
        cls,
        columns: Sequence[DesignColumn],
        encoders: Mapping[str, PredictorEncoder],
        id_column: str | None,
        weight_scale: float,
    ) -> DesignMatrixBuilder:
        def list_columns(storage: ColumnStorage) -> list[DesignColumn]:
            return [column for column in columns if choose_column_storage(column, encoders) == storage]

        return cls(
            encoders=encoders,
            numeric_columns=list_columns(ColumnStorage.NUMERIC),
            dense_dummy_columns=list_columns(ColumnStorage.DENSE_DUMMY),
            sparse_dummy_columns=list_columns(ColumnStorage.SPARSE_DUMMY),
            id_column=id_column,
            weight_scale=weight_scale,
        )

    def compute_moments(self, observations: Observations) -> Moments:
        """Return the moments of `numeric_columns`."""
        observations, encoded = encode_complete_rows(self.encoders, observations)
        numeric = self._stack_columns(self.numeric_columns, encoded, observations.batch.row_count, np.float64)
        return Moments.from_values(numeric, observations.weights)

    def build_matrix(self, centres: FloatArray, scales: FloatArray, observations: Observations) -> DesignMatrix:
        """`centres` and `scales` standardise `numeric_columns`, and have one element for each."""
        observations, encoded = encode_complete_rows(self.encoders, observations)
        row_count = observations.batch.row_count
        numeric = self._stack_columns(self.numeric_columns, encoded, row_count, np.float64)
        numeric -= centres[:, None]
        numeric /= scales[:, None]
        weights = observations.weights
        if weights.value is not None and weights.squared is not None:
            weights = Weights(weights.value * self.weight_scale, weights.squared * self.weight_scale**2)
        return DesignMatrix(
            numeric=numeric,
            dense_dummies=self._stack_columns(self.dense_dummy_columns, encoded, row_count, np.uint8),
            sparse_dummies=self._build_sparse_dummies(encoded, row_count),
            outcome=observations.outcome,
            weights=weights,
            ids=observations.batch.get_ids(self.id_column) if self.id_column else None,
        )

    def _stack_columns[Scalar: np.generic](
        self,
        columns: Sequence[DesignColumn],
        encoded: Mapping[str, EncodedPredictor],
        row_count: int,
        dtype: type[Scalar],
    ) -> NDArray[Scalar]:
        matrix = np.empty((len(columns), row_count), dtype)
        for index, column in enumerate(columns):
            matrix[index] = column.compute_values(self.encoders, encoded)
        return matrix

    def _build_sparse_dummies(self, encoded: Mapping[str, EncodedPredictor], row_count: int) -> sparse.csr_array | None:
        columns = self.sparse_dummy_columns
        if not columns:
            return None
        indices_by_dummy = {(column.term, column.level): index for index, column in enumerate(columns)}
        indices_by_predictor = []
        for name in dict.fromkeys(column.term for column in columns):
            level_columns = [indices_by_dummy.get((name, level), _NO_COLUMN) for level in self.encoders[name].levels]
            indices_by_predictor.append(np.array(level_columns)[encoded[name].level_indices])
        column_indices = np.array(indices_by_predictor)  # shape (predictors, rows)
        has_column = column_indices != _NO_COLUMN  # false for the reference level
        _, row_indices = np.nonzero(has_column)
        coordinates = (column_indices[has_column], row_indices)
        return sparse.csr_array((np.ones(len(row_indices)), coordinates), (len(columns), row_count))
