"""The falls in AUC when inputs are permuted, noisy or missing."""

from collections.abc import Collection

import numpy as np

from govreport.array_types import FloatArray, IntArray
from govreport.config.explanation import ExplanationSpec
from govreport.data.batch import ColumnKey, ColumnValues
from govreport.evaluation.explanation_records import Importance, Robustness
from govreport.evaluation.perturbation.scoring import Perturbation, PerturbationScorer, set_missing
from govreport.stats.frequency_table import EVENT, NON_EVENT
from govreport.stats.inference import Estimate
from govreport.stats.resampled_auc import ResampledAuc

_SEED = 0
_NORMAL_DENSITY_FACTOR = 1.6  # the normal density at the quantile q is close to 1.6 q (1 - q)


def measure_auc_falls(
    scorer: PerturbationScorer,
    draws_per_outcome: int,
    options: ExplanationSpec,
    nullable_names: Collection[str],
    design_effect: float,
) -> tuple[list[Importance], Robustness]:
    """`nullable_names` are the inputs whose missing values the model scores. The sample must have both outcomes."""
    sample, generator = scorer.sample, np.random.default_rng(_SEED)
    rows = np.concatenate([scorer.draw_rows(draws_per_outcome, outcome) for outcome in (NON_EVENT, EVENT)])
    donor_rows = np.concatenate([generator.permutation(scorer.draw_rows(draws_per_outcome)) for _ in range(2)])
    inverse_sizes = sample.weights.apply_squared_weights(np.ones(sample.row_count)) / scorer.weights**2
    auc = ResampledAuc(sample.scores[rows], rows, inverse_sizes.clip(max=1), design_effect)

    keys = sorted(scorer.input_keys)
    permuted = [Perturbation(rows, {key: sample.batch.columns[key][donor_rows]}) for key in keys]
    noisy_columns: dict[ColumnKey, ColumnValues] = {
        key: _add_rank_noise(scorer, key.column, rows, options.noise * generator.standard_normal(len(rows)))
        for key in keys
        if key.column_type == "number"
    }
    incomplete_columns = {
        key: set_missing(sample.batch.columns[key][rows], generator.random(len(rows)) < options.missing_share)
        for key in keys
        if key.column in nullable_names
    }
    corrupted = {
        name: Perturbation(rows, columns)
        for name, columns in {"noise": noisy_columns, "missing": incomplete_columns}.items()
        if columns
    }
    falls: list[Estimate] = list(map(auc.estimate_fall, scorer.score_perturbations([*permuted, *corrupted.values()])))
    importance = [
        Importance(predictor=key.column, value=fall.value, interval=fall.interval)
        for key, fall in zip(keys, falls, strict=False)
    ]
    return sort_importance(importance), Robustness(**dict(zip(corrupted, falls[len(keys) :], strict=True)))


def sort_importance(importance: list[Importance]) -> list[Importance]:
    """Sort by descending value, with undefined values last."""
    return sorted(importance, key=lambda item: np.inf if np.isnan(item.value) else -item.value)


def _add_rank_noise(scorer: PerturbationScorer, column: str, rows: IntArray, noise: FloatArray) -> FloatArray:
    """Move each amount along its distribution, as adding `noise` would move a standard normal value.

    The results are observed values, so a skewed, bounded or integer input stays valid.
    """
    values = scorer.sample.batch.get_numbers(column)[rows]
    is_amount = scorer.select_amounts(column, values)
    amounts, indices, counts = np.unique(values[is_amount], return_inverse=True, return_counts=True)
    amount_count = len(indices)
    quantiles = (counts.cumsum() - counts / 2)[indices] / amount_count
    quantiles += noise[is_amount] * _NORMAL_DENSITY_FACTOR * quantiles * (1 - quantiles)
    values[is_amount] = amounts.repeat(counts).take((quantiles * amount_count).astype(np.intp), mode="clip")
    return values
