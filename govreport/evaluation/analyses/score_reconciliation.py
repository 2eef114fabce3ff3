"""A row-by-row comparison of the production system's score with the score of the specified model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from govreport.array_types import BoolArray, FloatArray
from govreport.base_record import Record
from govreport.config.model_sources import ScoreColumn
from govreport.data.batch import ColumnKey, RowBatch
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.engine.reduction import MaxAccumulator
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.bin_edge_diagnosis import BinEdgeEvidence, collect_edge_evidence, diagnose_bin_edges
from govreport.evaluation.differing_rows import DifferingRows
from govreport.evaluation.records import ScoreReconciliation, SuspectCoefficient
from govreport.models.linear import LinearModel
from govreport.models.protocols import Model
from govreport.models.score_column import ScoreColumnModel, get_score_values
from govreport.models.score_scale import ScoreScale

_ARITHMETIC_TOLERANCE = 1e-6  # the relative error that single-precision arithmetic explains
_ABSOLUTE_TOLERANCE = 1e-7  # of a probability; SAS prints the smallest ones with few digits
_CONVERGENCE_TOLERANCE = 5e-5  # in log-odds: the difference between two programs that fit the same model
_MIN_EXPLAINED_SHARE = 0.8  # of the squared differences, for a coefficient to be reported as the cause

# Lower precision is not attributed to rounding.
_MIN_PROBABILITY_DECIMALS = 2
_MIN_SIGNIFICANT_DIGITS = 3
_MAX_ROUNDED_DIGITS = 9
_UNROUNDED_DIGITS = 15


@dataclass(frozen=True)
class _ColumnPrecision:
    """The number of digits that the production scores need."""

    decimals: MaxAccumulator
    significant_digits: MaxAccumulator


@dataclass(frozen=True)
class _RegressionSums:
    """Weighted sums for a regression of the score difference on each design column, one column at a time.

    Each array has one element for the intercept, then one per design column.
    """

    cross_products: FloatArray
    sums_of_squares: FloatArray
    excess_sum_of_squares: float  # of the differences, minus the part that rounding explains


@dataclass(frozen=True)
class ScoreDifferences:
    compared_row_count: int
    differing_row_count: int
    blank_row_count: int
    max_difference: MaxAccumulator
    max_tolerance: MaxAccumulator
    regression_sums: _RegressionSums | None  # None unless the model is a `LinearModel`
    edge_evidence: BinEdgeEvidence | None  # likewise
    differing_rows: DifferingRows | None  # None unless requested


class ScoreReconciliationResult(Record):
    implementation: ScoreReconciliation


@dataclass(frozen=True)
class ScoreReconciliationAnalysis(Analysis[ScoreDifferences, ScoreReconciliationResult]):
    model: Model
    score_column: ScoreColumn
    column_scale: ScoreScale  # converts an internal score to the unit of `score_column`
    decimals: int
    significant_digits: int
    source_name: str
    min_cell_rows: int

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self | None:
        """Run one pass over `batches`, to detect how the score column is rounded."""
        spec, model = settings.spec, settings.model
        if not spec.score or isinstance(model, ScoreColumnModel):
            return None
        precision = batches.map_reduce(partial(_detect_precision, spec.score))
        if precision is None:
            return None
        if spec.score.kind != "points":
            column_scale = ScoreScale()
        elif model.scale.kind == "points":
            column_scale = model.scale
        else:
            column_scale = ScoreScale(kind="points", higher_is="safer", scaling=spec.score.scaling or spec.scaling)
        return cls(
            model=model,
            score_column=spec.score,
            column_scale=column_scale,
            decimals=int(precision.decimals.value),
            significant_digits=int(precision.significant_digits.value),
            source_name=settings.source_name,
            min_cell_rows=settings.min_cell_rows,
        )

    def aggregate_batch(self, scored_batch: ScoredBatch) -> ScoreDifferences:
        batch = scored_batch.observations.batch
        production_scores = get_score_values(batch, self.score_column, self.source_name)
        model_scores = self.column_scale.to_display_score(scored_batch.predictions.scores)
        differences = np.abs(production_scores - model_scores)
        tolerances = self._compute_tolerances(production_scores)
        has_model_score = ~np.isnan(model_scores)
        has_both_scores = ~np.isnan(differences)
        is_blank = has_model_score & np.isnan(production_scores)
        is_different = differences > tolerances
        regression_sums = edge_evidence = None
        if isinstance(self.model, LinearModel):
            regression_sums = self._compute_regression_sums(
                self.model, scored_batch, production_scores, model_scores, tolerances
            )
            edge_evidence = collect_edge_evidence(
                self.model,
                batch,
                scored_batch.predictions.bin_indices,
                has_both_scores & ~is_different,
                np.flatnonzero(is_different),
                partial(self._match_scores, production_scores[is_different], tolerances[is_different]),
            )
        differing_indices = np.flatnonzero(is_different | is_blank)
        return ScoreDifferences(
            compared_row_count=int(np.count_nonzero(has_model_score)),
            differing_row_count=len(differing_indices),
            blank_row_count=int(np.count_nonzero(is_blank)),
            max_difference=MaxAccumulator(np.array(differences[has_both_scores].max(initial=0))),
            max_tolerance=MaxAccumulator(np.array(tolerances[has_both_scores].max(initial=0))),
            regression_sums=regression_sums,
            edge_evidence=edge_evidence,
            differing_rows=DifferingRows.from_batch(
                batch, differing_indices, self.model, production_scores, model_scores
            ),
        )

    def _match_scores(self, production_scores: FloatArray, tolerances: FloatArray, batch: RowBatch) -> BoolArray:
        model_scores = self.column_scale.to_display_score(self.model.predict_scores(batch, self.source_name).scores)
        return np.asarray(np.abs(production_scores - model_scores) <= tolerances)

    def _compute_tolerances(self, production_scores: FloatArray) -> FloatArray:
        """Return the difference that rounding, arithmetic and convergence explain in each row."""
        if self.score_column.tolerance:
            return np.full(len(production_scores), self.score_column.tolerance)
        step = np.full(len(production_scores), 10.0**-self.decimals)
        if self.score_column.kind == "probability":
            step = np.maximum(step, _floor_to_power_of_ten(production_scores) * 10.0 ** (1 - self.significant_digits))
            step += 2 * _CONVERGENCE_TOLERANCE * production_scores * (1 - production_scores)
            step += 2 * _ABSOLUTE_TOLERANCE
        return np.asarray(step / 2 + _ARITHMETIC_TOLERANCE * np.abs(production_scores))

    def _to_equation_units(self, column_scores: FloatArray) -> FloatArray:
        scores = self.column_scale.to_internal_score(column_scores)
        if self.model.scale.kind == "points":
            return self.model.scale.to_display_score(scores)
        return self.model.equation.from_log_odds(scores) if isinstance(self.model, LinearModel) else scores

    def _compute_regression_sums(
        self,
        model: LinearModel,
        scored_batch: ScoredBatch,
        production_scores: FloatArray,
        model_scores: FloatArray,
        tolerances: FloatArray,
    ) -> _RegressionSums:
        # Weight each row by its inverse squared tolerance, in the units of the equation.
        upper_bounds = self._to_equation_units(production_scores + tolerances)
        lower_bounds = self._to_equation_units(production_scores - tolerances)
        weights = (upper_bounds - lower_bounds) ** -2 * 4
        differences = self._to_equation_units(production_scores) - self._to_equation_units(model_scores)
        is_finite = np.isfinite(weights * differences)
        weights, differences = weights[is_finite], differences[is_finite]
        design_columns: list[FloatArray | BoolArray] = [np.ones(len(weights))]
        design_columns += [
            column.compute_values(model.encoders, scored_batch.predictions.encoded)[is_finite]
            for column in model.equation.columns
        ]
        return _RegressionSums(
            cross_products=np.array([(weights * values) @ differences for values in design_columns]),
            sums_of_squares=np.array([(weights * values) @ values for values in design_columns]),
            # A uniform rounding error has a weighted mean square of 1/3.
            excess_sum_of_squares=weights @ differences**2 - len(weights) / 3,
        )

    def compute_result(self, aggregate: ScoreDifferences, context: ResultContext) -> ScoreReconciliationResult:
        suspect_coefficient = suspect_edges = None
        row_count = aggregate.differing_row_count - aggregate.blank_row_count
        if row_count and isinstance(self.model, LinearModel):
            assert aggregate.edge_evidence and aggregate.regression_sums
            suspect_edges = diagnose_bin_edges(self.model, aggregate.edge_evidence, row_count, self.min_cell_rows)
            if suspect_edges is None:
                suspect_coefficient = self._find_suspect_coefficient(self.model, aggregate.regression_sums)
        return ScoreReconciliationResult(
            implementation=ScoreReconciliation(
                compared_row_count=aggregate.compared_row_count,
                differing_row_count=aggregate.differing_row_count,
                blank_row_count=aggregate.blank_row_count,
                max_difference=float(aggregate.max_difference.value),
                max_tolerance=float(aggregate.max_tolerance.value),
                suspect_coefficient=suspect_coefficient,
                suspect_bin_edges=suspect_edges,
            )
        )

    def _find_suspect_coefficient(self, model: LinearModel, sums: _RegressionSums) -> SuspectCoefficient | None:
        explained_shares = np.nan_to_num(sums.cross_products**2 / sums.sums_of_squares / sums.excess_sum_of_squares)
        index = int(explained_shares.argmax())
        if explained_shares[index] < _MIN_EXPLAINED_SHARE:
            return None
        equation = model.equation
        terms = [None, *(column.name for column in equation.columns)]
        coefficients = [equation.intercept, *equation.estimates]
        return SuspectCoefficient(
            term=terms[index],
            specified=coefficients[index],
            implied=coefficients[index] + sums.cross_products[index] / sums.sums_of_squares[index],
            explained_share=min(explained_shares[index], 1),
        )


def _floor_to_power_of_ten(values: FloatArray) -> FloatArray:
    return np.asarray(10 ** np.floor(np.log10(np.abs(values))))


def _detect_precision(score_column: ScoreColumn, observations: Observations) -> _ColumnPrecision | None:
    """Return None if `observations` lacks `score_column`, as a development sample may."""
    if ColumnKey("number", score_column.column) not in observations.batch.columns:
        return None
    values = observations.batch.get_numbers(score_column.column)
    values = values[~np.isnan(values) & (values != 0)]
    mantissas = values / _floor_to_power_of_ten(values)
    min_decimals = _MIN_PROBABILITY_DECIMALS if score_column.kind == "probability" else 0
    decimals = _find_digit_count(min_decimals, lambda count: values * 10.0**count)
    significant_digits = _find_digit_count(_MIN_SIGNIFICANT_DIGITS, lambda count: mantissas * 10.0 ** (count - 1))
    return _ColumnPrecision(MaxAccumulator(np.array(decimals)), MaxAccumulator(np.array(significant_digits)))


def _find_digit_count(min_digit_count: int, shift_digits: Callable[[int], FloatArray]) -> int:
    """Return the lowest digit count for which `shift_digits` returns only integers."""
    for digit_count in range(min_digit_count, _MAX_ROUNDED_DIGITS + 1):
        values = shift_digits(digit_count)
        if (np.abs(values - values.round()) <= 1e-12 * np.abs(values)).all():
            return digit_count
    return _UNROUNDED_DIGITS
