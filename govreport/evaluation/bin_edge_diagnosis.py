"""Attribution of differing production scores to bin edges.

A bin edge explains a row if the model returns the production score once the row is moved to the adjacent bin.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from govreport.array_types import BoolArray, FloatArray, IntArray
from govreport.data.batch import ColumnKey, RowBatch
from govreport.engine.reduction import MaxAccumulator
from govreport.evaluation.bin_edge_records import BinEdgeDiagnosis, SuspectClosure, SuspectEdge
from govreport.models.linear import LinearModel
from govreport.models.preprocessing.binning import Binning

_MIN_EXPLAINED_SHARE = 0.8  # of the differing rows
_MAX_EDGE_DECIMALS = 15

type ScoreMatcher = Callable[[RowBatch], BoolArray]  # whether the model's score of each row equals production's


@dataclass(frozen=True)
class _BinRanges:
    """The number of some rows in each regular bin, and the range of their values."""

    row_counts: IntArray
    maximums: MaxAccumulator
    negated_minimums: MaxAccumulator

    @classmethod
    def from_rows(cls, binning: Binning, values: FloatArray, bin_indices: IntArray) -> _BinRanges:
        maximums, negated_minimums = np.full((2, binning.bin_count), -np.inf)
        np.maximum.at(maximums, bin_indices, values)
        np.maximum.at(negated_minimums, bin_indices, -values)
        regular_bins = slice(binning.regular_bin_count)
        return cls(
            np.bincount(bin_indices, minlength=binning.bin_count)[regular_bins],
            MaxAccumulator(maximums[regular_bins]),
            MaxAccumulator(negated_minimums[regular_bins]),
        )

    def get_minimum(self, bin_index: int) -> float:
        return -float(self.negated_minimums.value[bin_index])

    def get_maximum(self, bin_index: int) -> float:
        return float(self.maximums.value[bin_index])


@dataclass(frozen=True)
class _PredictorEvidence:
    matching: _BinRanges  # the rows whose two scores agree
    moved_up: _BinRanges  # the differing rows that the next bin explains
    moved_down: _BinRanges  # the differing rows that the previous bin explains
    closure_row_counts: IntArray  # by edge, the differing rows that the opposite closure explains


@dataclass(frozen=True)
class BinEdgeEvidence:
    by_predictor: dict[str, _PredictorEvidence]
    closure_row_counts: dict[frozenset[str], int]  # by the predictors whose opposite closure explains the rows


def collect_edge_evidence(
    model: LinearModel,
    batch: RowBatch,
    bin_indices: Mapping[str, IntArray],
    is_matching: BoolArray,
    differing_indices: IntArray,
    match_scores: ScoreMatcher,
) -> BinEdgeEvidence:
    """Return the mergeable evidence of `batch`. `match_scores` takes modified copies of its `differing_indices`."""
    binnings = _get_binnings(model)
    differing_batch = batch.take_rows(differing_indices)
    differing_bins = {name: bin_indices[name][differing_indices].astype(np.intp) for name in binnings}

    def match_shifted_bins(offsets: Mapping[str, IntArray | int]) -> BoolArray:
        if not len(differing_indices):
            return np.zeros(0, bool)
        columns = {
            ColumnKey("number", name): _shift_values(
                binnings[name], differing_batch.get_numbers(name), differing_bins[name], offset
            )
            for name, offset in offsets.items()
        }
        return match_scores(replace(differing_batch, columns=differing_batch.columns | columns))

    edge_masks = {
        name: np.isin(differing_batch.get_numbers(name), binning.cuts or [])
        & (differing_bins[name] < binning.regular_bin_count)
        for name, binning in binnings.items()
    }
    # A row can lie on the edges of several predictors.
    is_explained_jointly = match_shifted_bins(
        {name: mask * (-1 if binnings[name].closed == "left" else 1) for name, mask in edge_masks.items()}
    )
    by_predictor, closure_masks = {}, {}
    for name, binning in binnings.items():
        values, bins = differing_batch.get_numbers(name), differing_bins[name]
        is_up, is_down = match_shifted_bins({name: 1}), match_shifted_bins({name: -1})
        is_left_closed = binning.closed == "left"
        closure_masks[name] = edge_masks[name] & (is_explained_jointly | (is_down if is_left_closed else is_up))
        by_predictor[name] = _PredictorEvidence(
            _BinRanges.from_rows(binning, batch.get_numbers(name)[is_matching], bin_indices[name][is_matching]),
            _BinRanges.from_rows(binning, values[is_up], bins[is_up]),
            _BinRanges.from_rows(binning, values[is_down], bins[is_down]),
            np.bincount(bins[closure_masks[name]] - is_left_closed, minlength=binning.regular_bin_count - 1),
        )
    return BinEdgeEvidence(by_predictor, _count_mask_combinations(closure_masks))


def diagnose_bin_edges(
    model: LinearModel, evidence: BinEdgeEvidence, differing_row_count: int, min_cell_rows: int
) -> BinEdgeDiagnosis | None:
    """Return the closures, or else the one misplaced edge, that explain most of the `differing_row_count` rows."""
    closures = [
        closure for name, rows in evidence.by_predictor.items() if (closure := _find_closure(model, name, rows))
    ]
    names = {closure.predictor for closure in closures}
    closure_row_count = sum(count for predictors, count in evidence.closure_row_counts.items() if predictors & names)
    candidates = [BinEdgeDiagnosis(closures=closures, explained_share=closure_row_count / differing_row_count)]
    candidates += [
        BinEdgeDiagnosis(
            misplaced_edge=edge if row_count >= min_cell_rows else edge.replace_fields(implied=None),
            explained_share=row_count / differing_row_count,
        )
        for name, rows in evidence.by_predictor.items()
        for row_count, edge in _iter_misplaced_edges(name, model.encoders[name].binning, rows)
    ]
    diagnosis = max(candidates, key=lambda candidate: candidate.explained_share)
    return diagnosis if diagnosis.explained_share >= _MIN_EXPLAINED_SHARE else None


def _get_binnings(model: LinearModel) -> dict[str, Binning]:
    encoders = (model.encoders[name] for name in model.equation.predictors)
    return {encoder.name: encoder.binning for encoder in encoders if encoder.binning.cuts and encoder.coding != "value"}


def _shift_values(binning: Binning, values: FloatArray, bin_indices: IntArray, offsets: IntArray | int) -> FloatArray:
    """Replace each value with the midpoint of the regular bin that is `offsets` from its own, if there is one."""
    bounds = np.array([-np.inf, *(binning.cuts or ()), np.inf])
    midpoints = bounds[:-1] / 2 + bounds[1:] / 2
    shifted_values = midpoints.take(bin_indices + offsets, mode="clip")
    return np.where(bin_indices < binning.regular_bin_count, shifted_values, values)


def _count_mask_combinations(masks: Mapping[str, BoolArray]) -> dict[frozenset[str], int]:
    """Return the number of rows for each non-empty set of `masks` that are True together."""
    if not masks:
        return {}
    matrix = np.column_stack(list(masks.values()))
    combinations, row_counts = np.unique(matrix[matrix.any(axis=1)], axis=0, return_counts=True)
    return {
        frozenset(name for name, is_set in zip(masks, combination, strict=True) if is_set): int(row_count)
        for combination, row_count in zip(combinations, row_counts, strict=True)
    }


def _find_closure(model: LinearModel, name: str, evidence: _PredictorEvidence) -> SuspectClosure | None:
    """Return None if no edge is implicated, or if a row on some edge shows that production uses the spec's closure."""
    binning = model.encoders[name].binning
    edges = []
    for index, edge in enumerate(binning.cuts or ()):
        if _get_bin_effect(model, name, index) == _get_bin_effect(model, name, index + 1):
            continue
        if edge in (evidence.matching.get_maximum(index), evidence.matching.get_minimum(index + 1)):
            return None
        if evidence.closure_row_counts[index]:
            edges.append(edge)
    implied_closed = "right" if binning.closed == "left" else "left"
    return SuspectClosure(predictor=name, edges=edges, implied_closed=implied_closed) if edges else None


def _get_bin_effect(model: LinearModel, name: str, bin_index: int) -> list[float]:
    """Return values that are equal for two bins only if the bins have the same score."""
    encoder = model.encoders[name]
    level_index = encoder.level_of_bin[bin_index]
    if encoder.coding == "woe":
        return [encoder.woe[level_index]]
    factor = (name, encoder.levels[level_index])
    return [
        estimate for column, estimate in model.equation.iter_coefficients() if estimate and factor in column.factors
    ]


def _iter_misplaced_edges(
    name: str, binning: Binning, evidence: _PredictorEvidence
) -> Iterator[tuple[int, SuspectEdge]]:
    """Yield each edge whose explained rows are all nearer to it than the bin's matching rows, with their count.

    A bin without matching rows has a wrong coefficient, and not a wrong edge.
    """
    matching, moved_up, moved_down = evidence.matching, evidence.moved_up, evidence.moved_down
    for index, edge in enumerate(binning.cuts or ()):
        for is_higher, row_count, lower, upper in (
            (False, moved_up.row_counts[index], matching.get_maximum(index), moved_up.get_minimum(index)),
            (
                True,
                moved_down.row_counts[index + 1],
                moved_down.get_maximum(index + 1),
                matching.get_minimum(index + 1),
            ),
        ):
            if -math.inf < lower < upper < math.inf:
                implied = _find_shortest_edge(lower, upper, is_left_closed=binning.closed == "left")
                suspect = SuspectEdge(predictor=name, specified=edge, implied=implied, is_implied_higher=is_higher)
                yield int(row_count), suspect


def _find_shortest_edge(lower: float, upper: float, *, is_left_closed: bool) -> float:
    """Return the edge with the fewest digits that separates the values `lower` and `upper`."""
    midpoint = lower / 2 + upper / 2
    included_bound = upper if is_left_closed else lower
    for decimals in range(-_MAX_EDGE_DECIMALS, _MAX_EDGE_DECIMALS):
        if lower < (edge := round(midpoint, decimals)) < upper:
            return edge
        if round(included_bound, decimals) == included_bound:
            break
    return included_bound
