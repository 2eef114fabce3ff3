"""The automatic benchmark of an estimator: a logistic regression on the same inputs, fitted to development."""

from collections.abc import Mapping

import numpy as np

from govreport.config.model_spec import Fit, Selection
from govreport.config.predictor import Bound, Missing, Predictor
from govreport.errors import InputError
from govreport.evaluation.encoder_disclosure import conceal_encoders
from govreport.models.equation_parser import EquationParser
from govreport.models.estimator_model import EstimatorModel
from govreport.models.linear import LinearModel
from govreport.models.logistic.fitting import fit_logistic_model
from govreport.models.logistic.problem import TrainingData
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.models.preprocessing.encoder_fitting import fit_encoders

_TAIL_SHARE = 0.01  # a numeric input is capped at this quantile from each end
_RARE_SHARE = 0.01
_DECILES_PER_STEP = 2
_TOTAL_PENALTY = 5.0  # over all rows; it keeps separated and collinear terms finite


def fit_benchmark(
    model: EstimatorModel, training_data: TrainingData, row_count: int, min_cell_rows: int, intercept_correction: float
) -> LinearModel | None:
    """Return an additive model that can follow non-linear effects and score missing values, or None if the fit fails.

    A numeric input has a slope, a step at each quintile and missing-value indicators. Rare levels are pooled.
    """
    spec, batches, source_name = training_data.spec, training_data.batches, training_data.source_name
    predictors = {name: _derive_predictor(model.encoders[name], spec.predictors) for name in model.input_columns}
    parser = EquationParser(spec.model_copy(update={"predictors": predictors}), source_name)
    fit = Fit(method="l2", strength=_TOTAL_PENALTY / row_count)
    try:
        encoders = fit_encoders(batches, row_count, predictors, {}, source_name)
        encoders = conceal_encoders(encoders, batches, parser, min_cell_rows)
        encoders = {name: _add_steps(encoder) for name, encoder in encoders.items()}
        terms = [(name,) for name in encoders]
        summary, benchmark = fit_logistic_model(training_data, encoders, terms, fit, Selection(), intercept_correction)
    except InputError, np.linalg.LinAlgError:
        return None
    return benchmark if summary.converged else None


def _derive_predictor(encoder: PredictorEncoder, declared_predictors: Mapping[str, Predictor]) -> Predictor:
    if encoder.binning.cuts is None:
        return Predictor(type="categorical", missing=Missing(method="level"), rare=_RARE_SHARE, unseen="reference")
    declared = declared_predictors.get(encoder.name)
    return Predictor(
        type="numeric",
        missing=Missing(method="indicator"),
        special=declared.special if declared else [],
        floor=Bound(quantile=_TAIL_SHARE),
        cap=Bound(quantile=1 - _TAIL_SHARE),
    )


def _add_steps(encoder: PredictorEncoder) -> PredictorEncoder:
    """Give each group of a numeric input's decile bins, other than the first, an indicator beside the slope."""
    if encoder.coding != "value":
        return encoder
    bin_count, level_count = encoder.binning.regular_bin_count, len(encoder.levels)
    steps = [index // _DECILES_PER_STEP for index in range(bin_count)]
    level_of_bin = [level_count + step - 1 if step else 0 for step in steps] + encoder.level_of_bin[bin_count:]
    levels = [*encoder.levels, *(f"(step {step})" for step in range(1, steps[-1] + 1))]
    return encoder.replace_fields(levels=levels, level_of_bin=level_of_bin)
