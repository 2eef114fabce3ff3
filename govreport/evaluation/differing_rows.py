"""The rows whose production score differs from the model's. They are customer data, and never part of a `Run`."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Self

import numpy as np

from govreport.array_types import FloatArray, IntArray
from govreport.data.batch import CategoricalColumn, ColumnKey, RowBatch
from govreport.models.protocols import Model

MAX_DIFFERING_ROWS = 10_000  # per sample

type _SortKey = tuple[tuple[int, int], int]  # the batch's position, and the row number


@dataclass(frozen=True)
class DifferingRows:
    """A mergeable aggregate of one sample's first `MAX_DIFFERING_ROWS` differing rows, in the order of the source."""

    keyed_rows: list[tuple[_SortKey, list[object]]]
    total_row_count: int

    @classmethod
    def from_batch(
        cls,
        batch: RowBatch,
        row_indices: IntArray,
        model: Model,
        production_scores: FloatArray,
        model_scores: FloatArray,
    ) -> Self | None:
        """Return None unless `batch` was read with its `origins`, which happens only on request."""
        kept_indices = row_indices[:MAX_DIFFERING_ROWS]
        if batch.origins is None:
            return None
        origins = batch.origins[kept_indices]
        row_numbers = origins.row_numbers.tolist()
        columns = [
            [origins.source_name] * len(kept_indices),
            row_numbers,
            *([] if origins.ids is None else [origins.ids.to_pylist()]),
            production_scores[kept_indices].tolist(),
            model_scores[kept_indices].tolist(),
            *(_list_input_values(batch, key, kept_indices) for key in _list_input_keys(model)),
        ]
        keys = [(batch.position, row_number) for row_number in row_numbers]
        return cls(list(zip(keys, map(list, zip(*columns, strict=True)), strict=True)), len(row_indices))

    def __add__(self, other: DifferingRows) -> DifferingRows:
        keyed_rows = sorted(self.keyed_rows + other.keyed_rows, key=itemgetter(0))
        return DifferingRows(keyed_rows[:MAX_DIFFERING_ROWS], self.total_row_count + other.total_row_count)


def build_differences_table(
    rows_by_sample: Mapping[str, DifferingRows], model: Model, id_column: str | None
) -> list[list[object]]:
    """Return the header, and then the rows of each sample."""
    id_columns = [id_column] if id_column else []
    input_columns = [key.column for key in _list_input_keys(model)]
    return [
        ["sample", "source", "row", *id_columns, "production_score", "model_score", *input_columns],
        *([name, *cells] for name, rows in rows_by_sample.items() for _, cells in rows.keyed_rows),
    ]


def _list_input_keys(model: Model) -> list[ColumnKey]:
    return [
        ColumnKey("level" if encoder.binning.cuts is None else "number", name)
        for name, encoder in model.encoders.items()
    ]


def _list_input_values(batch: RowBatch, key: ColumnKey, row_indices: IntArray) -> list[object]:
    values = batch.columns[key][row_indices]
    return list(
        np.asarray(values.map_levels(str, None, object) if isinstance(values, CategoricalColumn) else values).tolist()
    )
