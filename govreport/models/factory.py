"""Builds the model under validation, by fitting it or from the spec."""

from govreport.base_record import NAN
from govreport.config.model_spec import Fit, ModelSource, Selection, Spec
from govreport.models.bound_estimator import BoundEstimator
from govreport.models.equation_parser import EquationParser
from govreport.models.estimator_model import EstimatorModel
from govreport.models.estimator_source import ModelFile
from govreport.models.linear import LinearModel
from govreport.models.logistic.fit_summary import Coefficient, FitSummary, ParameterEstimate
from govreport.models.logistic.fitting import FittedModel, fit_logistic_model
from govreport.models.logistic.problem import Term, TrainingData
from govreport.models.logistic.replication import ReplicatedCoefficient, compare_coefficients, infer_reference_levels
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.models.score_column import ScoreColumnModel
from govreport.models.score_scale import ScoreScale

StoredModel = LinearModel | ScoreColumnModel | EstimatorModel


class ModelSummary(FitSummary):
    source: ModelSource
    scorer: StoredModel
    replication: list[ReplicatedCoefficient] = []
    replication_fit: FitSummary | None = None
    model_file: ModelFile | None = (
        None  # of an estimator, or the file that the equation or scorecard was translated from
    )


def fit_model(
    training_data: TrainingData, encoders: dict[str, PredictorEncoder], intercept_correction: float
) -> ModelSummary:
    spec = training_data.spec
    terms: list[Term] = [(name,) for name in spec.predictors]
    terms.extend(dict.fromkeys(map(tuple, spec.interactions)))
    summary, model = fit_logistic_model(training_data, encoders, terms, spec.fit, spec.selection, intercept_correction)
    return ModelSummary(source="fitted", scorer=model, **dict(summary))


def refit_model(training_data: TrainingData, model: LinearModel, intercept_correction: float = NAN) -> FittedModel:
    """Fit new maximum-likelihood coefficients for the terms and encoders of `model`."""
    terms = list(dict.fromkeys(column.predictors for column in model.equation.columns))
    encoders = infer_reference_levels(model)
    return fit_logistic_model(training_data, encoders, terms, Fit(), Selection(), intercept_correction)


def build_estimator_model(bound: BoundEstimator, encoders: dict[str, PredictorEncoder]) -> ModelSummary:
    model = EstimatorModel(encoders=encoders, description=bound.estimator.description, inputs=bound.inputs)
    model = model.record_categories(bound)
    return ModelSummary(source="estimator", scorer=model.bind_estimator(bound), predictors=model.input_columns)


def build_supplied_model(
    spec: Spec,
    parser: EquationParser,
    encoders: dict[str, PredictorEncoder],
    training_data: TrainingData | None,
    intercept_correction: float,
) -> ModelSummary:
    """Build the score column, scorecard or equation of `spec`. An equation is replicated on `training_data`."""
    if spec.source == "score" and spec.score:
        scale = ScoreScale.from_column(spec.score)
        return ModelSummary(source="score", scorer=ScoreColumnModel(encoders=encoders, column=spec.score, scale=scale))

    equation = parser.build_equation(encoders)
    if spec.scorecard:
        scale = ScoreScale(kind="points", higher_is=spec.scorecard.higher_is, scaling=spec.scaling)
        scorecard = LinearModel(encoders=encoders, equation=equation, scale=scale)
        return ModelSummary(source="scorecard", scorer=scorecard, predictors=equation.predictors)

    model = LinearModel(encoders=encoders, equation=equation, scale=ScoreScale())
    refitted = refit_model(training_data, model, intercept_correction) if training_data else None
    odds_ratio = {"odds_ratio": NAN} if spec.is_probit else {}  # a probit coefficient has none
    return ModelSummary(
        source="equation",
        scorer=model,
        predictors=equation.predictors,
        intercept=ParameterEstimate.from_estimate(equation.intercept),
        coefficients=[
            Coefficient.from_parameter(column, ParameterEstimate.from_estimate(estimate)).replace_fields(**odds_ratio)
            for column, estimate in equation.iter_coefficients()
        ],
        replication=compare_coefficients(equation, refitted) if refitted else [],
        replication_fit=refitted.summary if refitted else None,
    )
