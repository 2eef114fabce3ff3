"""Hashes of row content. Stored sketches depend on them, so they must be equal across versions and platforms."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from govreport.array_types import FloatArray, HashArray
from govreport.config.model_spec import Spec
from govreport.data.batch import CategoricalColumn, ColumnKey, ColumnValues, RowBatch
from govreport.models.protocols import Model


def list_content_keys(spec: Spec, model: Model) -> list[ColumnKey]:
    """Return the model's inputs, which every sample of a validation and of its reviews has."""
    content_keys = [
        ColumnKey("level" if encoder.binning.cuts is None else "number", name)
        for name, encoder in model.encoders.items()
    ]
    if spec.score and spec.source == "score":
        content_keys.append(ColumnKey("number", spec.score.column))
    return list(dict.fromkeys(content_keys))


def sum_column_hashes(batch: RowBatch, column_keys: Iterable[ColumnKey]) -> HashArray:
    """Return a hash of each row that is additive over columns. `mix_bits` makes it uniform."""
    sums = np.zeros(batch.row_count, np.uint64)
    for key in column_keys:
        sums += _encode_values(batch.columns[key]) * np.uint64(_hash_text(f"{key.column_type}:{key.column}") | 1)
    return sums


def mix_bits(values: HashArray) -> HashArray:
    """Apply the SplitMix64 output function."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> shift
        values *= np.uint64(multiplier)
    return values ^ (values >> 31)


def encode_numbers(numbers: FloatArray) -> HashArray:
    """Return the bits of `numbers` in single precision, so that a change of file format does not change a hash."""
    with np.errstate(over="ignore"):
        rounded = numbers.astype(np.float32)
    rounded += 0  # converts -0.0 to 0.0
    rounded[np.isnan(rounded)] = np.nan  # NaN has several bit patterns
    return rounded.view(np.uint32).astype(np.uint64)


def _encode_values(values: ColumnValues) -> HashArray:
    if isinstance(values, CategoricalColumn):
        return values.map_levels(_hash_text, 0, np.uint64)
    return encode_numbers(np.asarray(values, np.float64)) if values.dtype.kind == "f" else values.view(np.uint64)


def _hash_text(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())
