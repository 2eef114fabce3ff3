"""Test cases for an implementation, generated from a model's bins and ranges and scored by the stored model."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product

import numpy as np

from govreport.data.batch import MISSING_CODE, CategoricalColumn, ColumnKey, ColumnValues, RowBatch
from govreport.data.parsing.sas_tags import encode_sas_tag
from govreport.models.linear import LinearModel
from govreport.models.preprocessing.binning import Binning
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.models.preprocessing.level_digests import is_digest_name
from govreport.stats.binning import upgrade_exact_cuts

type InputValue = float | str | None  # None is missing; a str is a level or, for a numeric input, a SAS tag

_MAX_INTERACTION_VALUES = 12  # of each of the two inputs


@dataclass(frozen=True)
class SyntheticCase:
    changes: Mapping[str, InputValue]  # the inputs that differ from the base case
    internal_score: float  # NaN if the case cannot be scored


def generate_cases(model: LinearModel) -> tuple[dict[str, InputValue], list[SyntheticCase]]:
    """Return the base inputs, and cases that vary one input, or both inputs of an interaction."""
    values_by_name = {name: _list_test_values(model.encoders[name]) for name in model.equation.predictors}
    scorable_values = {name: _filter_scorable(model.encoders[name], values) for name, values in values_by_name.items()}
    base_inputs = {name: (scorable_values[name] or values)[0] for name, values in values_by_name.items()}

    changes: list[dict[str, InputValue]] = [{}]
    for name, values in values_by_name.items():
        changes += [{name: value} for value in values if value != base_inputs[name]]
    for names in dict.fromkeys(column.predictors for column in model.equation.columns):
        if len(set(names)) > 1:
            alternatives = [scorable_values[name][1:_MAX_INTERACTION_VALUES] for name in names]
            changes += [dict(zip(names, values, strict=True)) for values in product(*alternatives)]

    rows = [base_inputs | change for change in changes]
    batch = _build_batch(model.encoders, rows)
    with np.errstate(invalid="ignore", divide="ignore"):  # some cases are outside the domain of a logarithm
        scores = model.predict_scores(batch, "the test cases").scores
    return base_inputs, [SyntheticCase(change, float(score)) for change, score in zip(changes, scores, strict=True)]


def get_scoring_edges(binning: Binning) -> tuple[list[float], bool]:
    """Return the edges that assign values to bins, and whether each bin includes its lower edge."""
    edges = binning.tolerant_cuts or upgrade_exact_cuts(binning.inclusive_cuts).tolist()
    if edges == binning.inclusive_cuts.tolist():
        return list(binning.cuts or ()), binning.closed == "left"
    return edges, False


def _list_test_values(encoder: PredictorEncoder) -> list[InputValue]:
    binning = encoder.binning
    values: list[InputValue]
    if binning.cuts is None:
        levels = [*binning.levels, *binning.merged]
        unseen_level = next(level for number in count(1) if (level := f"unseen level {number}") not in levels)
        values = [*(level for level in levels if not is_digest_name(level)), unseen_level]
    else:
        numbers = _iter_range_values(encoder) if encoder.coding == "value" else _iter_edge_values(binning)
        values = [*numbers, *binning.special, *binning.special_tags]
    return [*dict.fromkeys(values), None]


def _iter_range_values(encoder: PredictorEncoder) -> Iterator[float]:
    """Yield rounded values from the middle and the tails of the distribution, then one past each limit."""
    cuts = encoder.binning.cuts or [1.0, 2.0]
    for cut in (cuts[len(cuts) // 2], cuts[0], cuts[-1]):
        yield float(f"{cut:.2g}") + 0.0
    yield float(f"{2 * abs(cuts[-1]) + 1:.1g}")
    if encoder.floor is not None:
        yield float(math.floor(encoder.floor) - 1)
    if encoder.cap is not None:
        yield float(math.ceil(encoder.cap) + 1)
    if encoder.valid:
        for bound, direction in ((encoder.valid.min, -1), (encoder.valid.max, 1)):
            if bound is not None:
                yield from (bound, float(round(bound) + direction))
    if encoder.transform:
        yield 0.0 if encoder.transform == "log" else -1.0


def _iter_edge_values(binning: Binning) -> Iterator[float]:
    """Yield each edge, and a value just across it in the adjacent bin."""
    edges, is_left_closed = get_scoring_edges(binning)
    for edge in edges or [0.0]:
        step = 10.0 ** (math.floor(math.log10(abs(edge) or 1)) - 3)
        yield edge
        yield float(f"{edge - step if is_left_closed else edge + step:.12g}")


def _filter_scorable(encoder: PredictorEncoder, values: Sequence[InputValue]) -> list[InputValue]:
    batch = _build_batch({encoder.name: encoder}, [{encoder.name: value} for value in values])
    with np.errstate(invalid="ignore", divide="ignore"):
        valid_mask = encoder.encode_batch(batch).valid_mask
    return [value for value, is_valid in zip(values, valid_mask, strict=True) if is_valid]


def _build_batch(encoders: Mapping[str, PredictorEncoder], rows: Sequence[Mapping[str, InputValue]]) -> RowBatch:
    """A predictor that is only monitored is absent from `rows`, and is missing in the batch."""
    columns: dict[ColumnKey, ColumnValues] = {}
    for name, encoder in encoders.items():
        values = [row.get(name) for row in rows]
        if encoder.binning.cuts is None:
            levels = list(dict.fromkeys(str(value) for value in values if value is not None))
            indices = {level: index for index, level in enumerate(levels)}
            codes = np.array([MISSING_CODE if value is None else indices[str(value)] for value in values])
            columns[ColumnKey("level", name)] = CategoricalColumn(codes, levels)
        else:
            numbers = [encode_sas_tag(value) if isinstance(value, str) else value for value in values]
            columns[ColumnKey("number", name)] = np.array(numbers, np.float64)
    return RowBatch((0, 0), len(rows), columns)
