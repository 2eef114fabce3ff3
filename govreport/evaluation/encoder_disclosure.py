"""Removing individual rows' values from the encoders, before the model is fitted, so that no result inherits one."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from govreport.config.field_types import fold_level
from govreport.config.predictor import Bound, Predictor
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.models.equation_parser import EquationParser
from govreport.models.preprocessing.binning import MISSING, OTHER
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.models.preprocessing.level_digests import compute_digest_name, is_digest_name
from govreport.stats.extreme_values import ExtremeValues
from govreport.stats.rounding import find_round_value_between


@dataclass(frozen=True)
class _ValueCounts:
    """By predictor. The counts include frequency weights, and no other weights."""

    levels: dict[str, dict[str, float]]  # by folded level
    extremes: dict[str, ExtremeValues]


def conceal_encoders(
    encoders: Mapping[str, PredictorEncoder],
    batches: BatchCollection[Observations],
    parser: EquationParser,
    min_cell_rows: int,
) -> dict[str, PredictorEncoder]:
    """Return `encoders` without the names of small levels and without the extreme values of single rows."""
    if not encoders:
        return {}
    counts = batches.map_reduce(partial(_count_values, encoders))
    concealed, specified_levels = {}, parser.get_specified_levels()
    for name, encoder in encoders.items():
        predictor = parser.predictors[name]
        if name in counts.extremes:
            concealed[name] = _conceal_extremes(encoder, predictor, counts.extremes[name], min_cell_rows)
            continue
        row_counts = defaultdict(float, counts.levels[name])
        for member, level in encoder.binning.merged.items():
            if fold_level(member) != fold_level(level):
                row_counts[fold_level(level)] += counts.levels[name].get(fold_level(member), 0)
        levels = [*encoder.binning.levels, *encoder.binning.merged]
        small_levels = [level for level in levels if row_counts[fold_level(level)] < min_cell_rows]
        declared_levels = {*list_declared_levels(predictor), *specified_levels.get(name, ())}
        concealed[name] = encoder.rename_levels(assign_digest_names(name, small_levels, declared_levels))
    return concealed


def list_declared_levels(predictor: Predictor) -> list[str]:
    """Return the levels that the spec names, and therefore discloses itself."""
    members = [member for level_members in predictor.merge.values() for member in level_members]
    levels = [predictor.reference, predictor.unseen, predictor.missing.value, *predictor.merge, *members]
    return [level for level in levels if isinstance(level, str)]


def assign_digest_names(column: str, small_levels: Collection[str], declared_levels: Collection[str]) -> dict[str, str]:
    """Return the new name of each of `small_levels`, unless it is declared, reserved or already a digest."""
    exempt_keys = set(map(fold_level, [*declared_levels, OTHER, MISSING]))
    levels = {level for level in small_levels if fold_level(level) not in exempt_keys and not is_digest_name(level)}
    key_counts = Counter(map(fold_level, levels))
    return {
        level: compute_digest_name(column, fold_level(level) if key_counts[fold_level(level)] == 1 else level)
        for level in sorted(levels)
    }


def _count_values(encoders: Mapping[str, PredictorEncoder], observations: Observations) -> _ValueCounts:
    frequencies = observations.weights.value if observations.weights.squared is None else None
    counts = _ValueCounts({}, {})
    for name, encoder in encoders.items():
        if encoder.binning.cuts is None:
            column = observations.batch.get_levels(name)
            row_counts = np.bincount(column.codes + 1, frequencies, len(column.names) + 1)[1:]
            level_counts = counts.levels[name] = {}
            for code in np.flatnonzero(row_counts):
                key = fold_level(column.names[code])
                level_counts[key] = level_counts.get(key, 0.0) + float(row_counts[code])
        else:
            values = observations.batch.get_numbers(name)
            is_regular = ~(np.isnan(values) | np.isin(values, encoder.binning.special))
            rows = slice(None) if is_regular.all() else is_regular
            row_frequencies = None if frequencies is None else frequencies[rows]
            counts.extremes[name] = ExtremeValues.from_values(values[rows], row_frequencies)
    return counts


def _conceal_extremes(
    encoder: PredictorEncoder, predictor: Predictor, extremes: ExtremeValues, min_cell_rows: int
) -> PredictorEncoder:
    """The range only narrows, so that no later row leaves the share that is out of range."""
    if len(extremes.values) < 2:
        return encoder
    upper, lower = _UpperTail(extremes, min_cell_rows), _UpperTail(extremes.negate_values(), min_cell_rows)
    min_value, max_value = sorted(
        [0.0 - lower.replace_value(-encoder.min_value), upper.replace_value(encoder.max_value)]
    )

    def replace_bound(value: float | None, bound: Bound | None) -> float | None:
        if value is None or bound is None or bound.quantile is None:
            return value
        return upper.replace_value(value) if bound.quantile > 0.5 else 0.0 - lower.replace_value(-value)

    encoder = encoder.replace_fields(
        min_value=min_value,
        max_value=max_value,
        floor=replace_bound(encoder.floor, predictor.floor),
        cap=replace_bound(encoder.cap, predictor.cap),
    )
    if predictor.bins:  # specified cuts are not rows' values, and fitted bins have a minimum size
        return encoder
    return _drop_cuts(encoder, {*upper.list_values(), *(0.0 - value for value in lower.list_values())})


@dataclass(frozen=True)
class _UpperTail:
    extremes: ExtremeValues
    min_cell_rows: int

    def list_values(self) -> list[float]:
        """Return the values that fewer than `min_cell_rows` rows reach, in ascending order."""
        tail_counts = self.extremes.row_counts[::-1].cumsum()[::-1]
        return [float(value) for value in self.extremes.values[tail_counts < self.min_cell_rows]]

    def replace_value(self, value: float) -> float:
        """Return `value` or, if it is in the tail, a lower number that at most one more distinct value exceeds."""
        index = int(self.extremes.values.searchsorted(value))
        if value not in self.list_values() or not index:
            return value
        next_value = float(self.extremes.values[index - 1])
        if self.extremes.row_counts[index - 1] >= self.min_cell_rows:
            return next_value
        return find_round_value_between(next_value, value)


def _drop_cuts(encoder: PredictorEncoder, values: Collection[float]) -> PredictorEncoder:
    """Remove the stability cuts at `values`, and the cuts one float below, which give a value its own bin."""
    binning, cuts = encoder.binning, encoder.binning.cuts or []
    indices = [
        index for index, cut in enumerate(cuts) if cut not in values and math.nextafter(cut, math.inf) not in values
    ]
    return encoder.replace_fields(
        binning=binning.replace_fields(
            cuts=[cuts[index] for index in indices], tolerant_cuts=[binning.tolerant_cuts[index] for index in indices]
        ),
        level_of_bin=encoder.level_of_bin[len(cuts) - len(indices) :],  # all regular bins have the same level
    )
