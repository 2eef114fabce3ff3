"""A fingerprint of an estimator that has no file: its mean predictions on synthetic rows.

The rows are drawn from the stored encoders with a fixed seed, so the fingerprint contains no customer's values.
"""

import numpy as np

from govreport.array_types import FloatArray
from govreport.data.batch import MISSING_CODE, CategoricalColumn, ColumnKey, ColumnValues, RowBatch
from govreport.errors import InputError
from govreport.models.estimator_model import EstimatorModel
from govreport.models.preprocessing.binning import OTHER, Binning
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.models.preprocessing.level_digests import is_digest_name

_BLOCK_COUNT = 32
_BLOCK_ROW_COUNT = 32
_MISSING_SHARE = 0.1
_TOLERANCE = 1e-7  # float32 predictions can differ in the last digit between processors


def compute_fingerprint(model: EstimatorModel) -> list[float]:
    """Return one mean per block of complete rows, then of rows with missing values, if the estimator accepts them.

    It is empty if the estimator rejects the complete rows.
    """
    fingerprint: list[float] = []
    for missing_share in (0.0, _MISSING_SHARE):
        try:
            scores = model.compute_scores(_generate_batch(model, missing_share), "synthetic rows")
        except InputError:
            break
        probabilities = np.nan_to_num(model.scale.to_probability(scores), nan=-1.0)
        fingerprint += probabilities.reshape(_BLOCK_COUNT, -1).mean(axis=1).tolist()
    return fingerprint


def matches_fingerprint(model: EstimatorModel) -> bool:
    """Return whether the estimator that is bound to `model` reproduces `model.fingerprint`."""
    actual, expected = compute_fingerprint(model), model.fingerprint
    return len(actual) == len(expected) and bool(np.allclose(actual, expected, rtol=0, atol=_TOLERANCE))


def _generate_batch(model: EstimatorModel, missing_share: float) -> RowBatch:
    row_count = _BLOCK_COUNT * _BLOCK_ROW_COUNT
    generator = np.random.RandomState(0)  # unlike `Generator`, its stream is fixed across NumPy releases
    columns: dict[ColumnKey, ColumnValues] = {}
    for item in model.inputs:
        encoder = model.encoders[item.column]
        quantiles = generator.random_sample(row_count)
        is_missing = generator.random_sample(row_count) < missing_share
        if item.type == "numeric":
            numbers = _interpolate_numbers(encoder, quantiles)
            columns[ColumnKey("number", item.column)] = np.where(is_missing, np.nan, numbers)
        else:
            levels = _list_disclosed_levels(encoder.binning)
            codes = np.where(is_missing | (not levels), MISSING_CODE, (quantiles * len(levels)).astype(np.intp))
            columns[ColumnKey("level", item.column)] = CategoricalColumn(codes, levels)
    return RowBatch((0, 0), row_count, columns)


def _interpolate_numbers(encoder: PredictorEncoder, quantiles: FloatArray) -> FloatArray:
    """Return numbers that are spread evenly over the bins. They are integers if every edge is one."""
    edges = np.array([encoder.min_value, *(encoder.binning.cuts or ()), encoder.max_value])
    edges = np.sort(edges[np.isfinite(edges)])
    if not len(edges):
        return np.full(len(quantiles), np.nan)
    numbers = np.interp(quantiles, np.linspace(0, 1, len(edges)), edges)
    return np.round(numbers) if np.allclose(edges, np.round(edges), rtol=0, atol=1e-9) else numbers


def _list_disclosed_levels(binning: Binning) -> list[str]:
    """Return the levels of the data, without the groups that replace them and without digests."""
    group_names = {OTHER, *binning.merged.values()} - binning.merged.keys()
    levels = {*binning.levels, *binning.merged} - group_names
    return sorted(level for level in levels if not is_digest_name(level))
