"""Importance, effect curves, sensitivity and robustness, from perturbed copies of the row sample."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.explanation_records import Explanation, ExplanationResult, Importance
from govreport.evaluation.perturbation.auc_falls import measure_auc_falls
from govreport.evaluation.perturbation.curves import compute_effect_curves
from govreport.evaluation.perturbation.scoring import ExplainableModel, PerturbationScorer, list_input_keys
from govreport.evaluation.perturbation.shocks import measure_scenarios, measure_sensitivities, validate_scenarios
from govreport.evaluation.row_sample import SampledResultContext
from govreport.models.estimator_model import EstimatorModel
from govreport.models.linear import LinearModel
from govreport.stats.frequency_table import EVENT, NON_EVENT

MIN_ROW_COUNT = 30

# The draws of each statistic, as multiples of the draws for one point of an effect curve.
_OUTCOME_DRAW_FACTOR, _SHOCK_DRAW_FACTOR, _SCENARIO_DRAW_FACTOR = 10, 3, 10
_DRAW_FACTOR_PER_INPUT = 19 + 2 * _OUTCOME_DRAW_FACTOR + 3 * _SHOCK_DRAW_FACTOR
_MIN_CURVE_DRAW_COUNT, _MAX_CURVE_DRAW_COUNT = 20, 200
_SMALL_SAMPLE_SIZE, _SMALL_CURVE_DRAW_COUNT = 5000, 100  # sampling error dominates in so small a sample
# The rows that an estimator predicts for one sample, and for all the cohorts of one pass.
_MIN_SAMPLE_BUDGET, _MAX_SAMPLE_BUDGET, _PASS_BUDGET = 80_000, 250_000, 750_000
_BUDGET_PER_ROW = 8


@dataclass(frozen=True)
class ExplanationAnalysis(Analysis[tuple[()], ExplanationResult]):
    settings: EvaluationSettings
    model: ExplainableModel

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self | None:
        validate_scenarios(settings.spec, settings.model)
        model = settings.model
        return (
            cls(settings, model) if isinstance(model, LinearModel | EstimatorModel) and list_input_keys(model) else None
        )

    def aggregate_batch(self, scored_batch: ScoredBatch) -> tuple[()]:
        return ()

    def compute_result(self, aggregate: tuple[()], context: ResultContext) -> ExplanationResult:
        spec, min_cell_rows = self.settings.spec, self.settings.min_cell_rows
        if not isinstance(context, SampledResultContext):
            return ExplanationResult()
        sample = context.row_sample
        if sample.multiplicities.sum() < max(MIN_ROW_COUNT, min_cell_rows):
            return ExplanationResult()
        scorer = PerturbationScorer(self.model, sample, self.settings.source_name)
        draw_count = _compute_curve_draw_count(scorer, context.sample_count)
        sensitivities = measure_sensitivities(scorer, _SHOCK_DRAW_FACTOR * draw_count)
        importance: list[Importance] = []
        robustness = None
        if NON_EVENT in sample.outcome and EVENT in sample.outcome:
            nullable_names = [name for name, item in sensitivities.items() if not math.isnan(item.when_missing)]
            importance, robustness = measure_auc_falls(
                scorer, _OUTCOME_DRAW_FACTOR * draw_count, spec.explanation, nullable_names, context.design_effects.auc
            )
        explanation = Explanation(
            row_count=sample.row_count,
            mean_prediction=float(np.average(scorer.compute_predictions(sample.scores), weights=scorer.weights)),
            curves=compute_effect_curves(scorer, draw_count, spec.predictors, min_cell_rows),
            sensitivities=sensitivities,
            scenarios=measure_scenarios(scorer, _SCENARIO_DRAW_FACTOR * draw_count, spec.explanation.scenarios),
            robustness=robustness,
        )
        return ExplanationResult(importance=importance, explanation=explanation)


def _compute_curve_draw_count(scorer: PerturbationScorer, sample_count: int) -> int:
    """Return the draws for one point of an effect curve, within an estimator's budget of predicted rows."""
    if isinstance(scorer.model, LinearModel):
        return (
            _MAX_CURVE_DRAW_COUNT if scorer.sample.observation_count > _SMALL_SAMPLE_SIZE else _SMALL_CURVE_DRAW_COUNT
        )
    budget = max(_BUDGET_PER_ROW * scorer.sample.observation_count, _MIN_SAMPLE_BUDGET)
    budget = min(budget, _MAX_SAMPLE_BUDGET, _PASS_BUDGET // sample_count)
    draw_count = budget // (_DRAW_FACTOR_PER_INPUT * len(scorer.input_keys))
    return min(max(draw_count, _MIN_CURVE_DRAW_COUNT), _MAX_CURVE_DRAW_COUNT)
