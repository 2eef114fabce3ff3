"""The effect curve of each input."""

from collections.abc import Mapping

import numpy as np

from govreport.array_types import FloatArray
from govreport.config.predictor import Predictor
from govreport.data.batch import CategoricalColumn, ColumnKey
from govreport.evaluation.explanation_records import EffectCurve, Reversal
from govreport.evaluation.perturbation.scoring import Perturbation, PerturbationScorer
from govreport.stats.effect_curves import MIN_POINT_SHARE, find_largest_fall, select_grid

_MAX_LEVEL_COUNT = 12


def compute_effect_curves(
    scorer: PerturbationScorer, draw_count: int, predictors: Mapping[str, Predictor], min_cell_rows: int
) -> dict[str, EffectCurve]:
    """Return the curve of each input that has at least two grid points."""
    rows = scorer.draw_rows(draw_count)
    grids = {key: grid for key in scorer.input_keys if len((grid := _select_points(scorer, key, min_cell_rows))[1]) > 1}
    perturbations = [
        Perturbation(np.tile(rows, len(shares)), {key: points[np.arange(len(shares)).repeat(draw_count)]})
        for key, (points, shares) in grids.items()
    ]
    score_std_dev = float(scorer.sample.scores[rows].std()) or 1.0
    curves = {}
    for (key, (points, shares)), scores in zip(grids.items(), scorer.score_perturbations(perturbations), strict=True):
        means = scorer.compute_predictions(scores).reshape(-1, draw_count).mean(axis=1).tolist()
        if isinstance(points, CategoricalColumn):
            curves[key.column] = EffectCurve(levels=[points.names[code] for code in points.codes], means=means)
            continue
        reversal, predictor = None, predictors.get(key.column)
        if predictor and predictor.sign and np.isfinite(scores).all():
            unit = score_std_dev if predictor.sign == "positive" else -score_std_dev
            size, start_index, end_index = find_largest_fall(scores.reshape(-1, draw_count) / unit, shares)
            reversal = Reversal(size=size, start_index=start_index, end_index=end_index)
        curves[key.column] = EffectCurve(grid=points.tolist(), means=means, reversal=reversal)
    return curves


def _select_points(
    scorer: PerturbationScorer, key: ColumnKey, min_cell_rows: int
) -> tuple[FloatArray | CategoricalColumn, FloatArray]:
    """Return the grid points of the input `key`, and the share of the rows that each stands for."""
    batch, weights, row_counts = scorer.sample.batch, scorer.weights, scorer.sample.multiplicities
    if key.column_type == "number":
        values = batch.get_numbers(key.column)
        is_amount = scorer.select_amounts(key.column, values)
        if row_counts[is_amount].sum() < max(min_cell_rows, 1):
            return np.empty(0), np.empty(0)
        return select_grid(values[is_amount], weights[is_amount], row_counts[is_amount], min_cell_rows)
    column = batch.get_levels(key.column)
    level_weights, level_counts = (np.bincount(column.codes + 1, values)[1:] for values in (weights, row_counts))
    shares = level_weights / weights.sum()
    codes = np.flatnonzero((shares >= MIN_POINT_SHARE) & (level_counts >= min_cell_rows))
    codes = np.sort(codes[np.argsort(-shares[codes].round(9), kind="stable")[:_MAX_LEVEL_COUNT]])
    first_rows = np.array([np.argmax(column.codes == code) for code in codes], np.intp)
    return column[first_rows], shares[codes]
