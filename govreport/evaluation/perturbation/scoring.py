"""Scoring copies of sampled rows in which some inputs are replaced."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from govreport.array_types import BoolArray, FloatArray, IntArray
from govreport.data.batch import MISSING_CODE, CategoricalColumn, ColumnKey, ColumnValues, RowBatch
from govreport.errors import InputError
from govreport.evaluation.row_sample import RowSample, concatenate_columns
from govreport.models.estimator_model import EstimatorModel
from govreport.models.linear import Equation, LinearModel
from govreport.stats.resampled_auc import resample_systematically

_BANDS_PER_STD_DEV = 8

type ExplainableModel = LinearModel | EstimatorModel


class Perturbation(NamedTuple):
    rows: IntArray  # indices into the sample
    columns: dict[ColumnKey, ColumnValues]  # the new values, one for each of `rows`


def list_input_keys(model: ExplainableModel) -> list[ColumnKey]:
    """Return the columns on which the score depends."""
    names = model.equation.predictors if isinstance(model, LinearModel) else model.input_columns
    return [ColumnKey("level" if model.encoders[name].binning.cuts is None else "number", name) for name in names]


def set_missing(values: ColumnValues, is_missing: BoolArray) -> ColumnValues:
    if isinstance(values, CategoricalColumn):
        return replace(values, codes=np.where(is_missing, MISSING_CODE, values.codes))
    return np.where(is_missing, np.nan, values)


@dataclass(frozen=True)
class PerturbationScorer:
    model: ExplainableModel
    sample: RowSample
    source_name: str

    @cached_property
    def input_keys(self) -> list[ColumnKey]:
        return list_input_keys(self.model)

    @cached_property
    def weights(self) -> FloatArray:
        return self.sample.weights.apply_weights(np.ones(self.sample.row_count))

    @cached_property
    def _score_order(self) -> IntArray:
        """The rows by score band, then by one input. Rounding error in a fit would change an exact order by score."""
        scores = self.sample.scores
        bands = np.round((scores - scores.mean()) * _BANDS_PER_STD_DEV / (scores.std() or 1))
        numeric_names = [key.column for key in self.input_keys if key.column_type == "number"]
        return np.lexsort([*map(self.sample.batch.get_numbers, numeric_names[:1]), bands])

    def draw_rows(self, draw_count: int, outcome: int | None = None) -> IntArray:
        """Return equally weighted draws from the rows with `outcome`, or from all rows, stratified by score."""
        rows = self._score_order
        if outcome is not None:
            rows = rows[self.sample.outcome[rows] == outcome]
        return rows[resample_systematically(self.weights[rows], draw_count)]

    def select_amounts(self, column: str, values: FloatArray) -> BoolArray:
        """Return whether each of `values` is an amount, rather than missing or a special code of `column`."""
        special_codes = self.model.encoders[column].binning.special
        return np.isfinite(values) & ~np.isin(values, special_codes) if special_codes else np.isfinite(values)

    def compute_predictions(self, scores: FloatArray) -> FloatArray:
        """Return the probabilities of `scores` or, if the model has none, the display scores."""
        scale = self.model.scale
        return scale.to_probability(scores) if scale.has_probability else scale.to_display_score(scores)

    def score_perturbations(self, perturbations: Sequence[Perturbation]) -> list[FloatArray]:
        """Return the internal scores of each perturbation, with NaN for a row that the model cannot score."""
        if isinstance(self.model, LinearModel):
            return [self._update_contributions(self.model, perturbation) for perturbation in perturbations]
        return self._predict_copies(self.model, perturbations) if perturbations else []

    @cached_property
    def _contributions(self) -> dict[str, FloatArray]:
        return self.model.predict_scores(self.sample.batch, self.source_name).contributions

    def _update_contributions(self, model: LinearModel, perturbation: Perturbation) -> FloatArray:
        """Recompute only the terms that contain a changed input."""
        rows, changed_names = perturbation.rows, {key.column for key in perturbation.columns}
        coefficients = [item for item in model.equation.iter_coefficients() if changed_names & {*item[0].predictors}]
        equation = Equation(
            intercept=0, columns=[column for column, _ in coefficients], estimates=[value for _, value in coefficients]
        )
        names = equation.predictors
        partner_keys = [key for key in self.input_keys if key.column in names and key not in perturbation.columns]
        columns = {key: self.sample.batch.columns[key][rows] for key in partner_keys} | perturbation.columns
        batch = RowBatch((0, 0), len(rows), columns)
        changes = np.zeros(len(rows))
        with np.errstate(divide="ignore", invalid="ignore"):  # a scenario can leave the domain of a logarithm
            encoded = {name: model.encoders[name].encode_batch(batch) for name in names}
            for term, contributions in equation.compute_contributions(model.encoders, encoded).items():
                changes += contributions - self._contributions[term][rows]
        for predictor in encoded.values():
            changes[~predictor.valid_mask] = np.nan
        if model.scale.kind == "points":
            changes = model.scale.to_internal_score(changes) - model.scale.to_internal_score(np.zeros(1))
        return self.sample.scores[rows] + changes

    def _predict_copies(self, model: EstimatorModel, perturbations: Sequence[Perturbation]) -> list[FloatArray]:
        """Score all `perturbations` in one call. If the estimator rejects that, find the ones that it accepts."""
        row_counts = [len(perturbation.rows) for perturbation in perturbations]
        columns = {
            key: concatenate_columns(
                [
                    changed[key] if key in changed else self.sample.batch.columns[key][rows]
                    for rows, changed in perturbations
                ]
            )
            for key in self.input_keys
        }
        try:
            scores = model.compute_scores(RowBatch((0, 0), sum(row_counts), columns), self.source_name)
        except InputError:
            if len(perturbations) == 1:
                return [np.full(row_counts[0], np.nan)]
            return [self._predict_copies(model, [perturbation])[0] for perturbation in perturbations]
        return np.split(scores, np.cumsum(row_counts[:-1], dtype=np.intp))
