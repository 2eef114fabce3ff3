"""The mean prediction under shocks to single inputs, and under the spec's scenarios."""

import math
from collections.abc import Mapping

import numpy as np

from govreport.array_types import FloatArray, IntArray
from govreport.base_record import NAN
from govreport.config.explanation import InputChange
from govreport.config.model_spec import Spec
from govreport.data.batch import CategoricalColumn, ColumnKey, ColumnValues
from govreport.errors import InputError, suggest_closest_name
from govreport.evaluation.explanation_records import ScenarioResult, Sensitivity
from govreport.evaluation.perturbation.scoring import Perturbation, PerturbationScorer, set_missing
from govreport.models.protocols import Model

_SHOCK_DIGIT_COUNT = 2


def measure_sensitivities(scorer: PerturbationScorer, draw_count: int) -> dict[str, Sensitivity]:
    rows, batch = scorer.draw_rows(draw_count), scorer.sample.batch
    shocks: dict[str, float] = {}
    shocked: list[Perturbation] = []
    for key in scorer.input_keys:
        if key.column_type == "number" and (result := _shock_input(scorer, key.column, rows)):
            shocks[key.column], values = result
            shocked.append(Perturbation(np.tile(rows, 2), {key: values}))
    shocked_scores = dict(zip(shocks, scorer.score_perturbations(shocked), strict=True))
    # A separate call, because many estimators reject missing values.
    missing_scores = scorer.score_perturbations(
        [
            Perturbation(rows, {key: set_missing(batch.columns[key][rows], np.ones(draw_count, bool))})
            for key in scorer.input_keys
        ]
    )
    predictions = scorer.compute_predictions(scorer.sample.scores[rows])

    def compute_change(scores: FloatArray) -> float:
        return float((scorer.compute_predictions(scores) - predictions).mean())

    return {
        name: Sensitivity(
            shock=shocks.get(name, NAN),
            after_decrease=compute_change(shocked_scores[name][:draw_count]) if name in shocks else NAN,
            after_increase=compute_change(shocked_scores[name][draw_count:]) if name in shocks else NAN,
            when_missing=compute_change(scores),
        )
        for (_, name), scores in zip(scorer.input_keys, missing_scores, strict=True)
    }


def _shock_input(scorer: PerturbationScorer, column: str, rows: IntArray) -> tuple[float, FloatArray] | None:
    """Return a rounded standard deviation, and the values minus it followed by the values plus it.

    The shocked values stay within the observed range. Return None for an input with fewer than three values.
    """
    values = scorer.sample.batch.get_numbers(column)[rows]
    is_amount = scorer.select_amounts(column, values)
    amounts = values[is_amount]
    low, high = amounts.min(initial=np.inf), amounts.max(initial=-np.inf)
    if not ((amounts > low) & (amounts < high)).any():
        return None
    shock = float(f"{amounts.std():.{_SHOCK_DIGIT_COUNT}g}")
    if np.array_equal(amounts, amounts.round()):
        shock = max(float(np.round(shock)), 1.0)
    return shock, np.where(is_amount, (values + np.array([[-shock], [shock]])).clip(low, high), values).ravel()


def measure_scenarios(
    scorer: PerturbationScorer, draw_count: int, scenarios: Mapping[str, Mapping[str, InputChange]]
) -> dict[str, ScenarioResult]:
    if not scenarios:
        return {}
    rows = scorer.draw_rows(draw_count)
    perturbations = [
        Perturbation(
            rows,
            {
                key: _apply_change(scorer, key, rows, changes[key.column])
                for key in scorer.input_keys
                if key.column in changes
            },
        )
        for changes in scenarios.values()
    ]
    results = {}
    for name, scores in zip(scenarios, scorer.score_perturbations(perturbations), strict=True):
        is_scored = ~np.isnan(scores)
        mean_before, mean_after = (
            float(scorer.compute_predictions(values[is_scored]).mean()) if is_scored.any() else NAN
            for values in (scorer.sample.scores[rows], scores)
        )
        results[name] = ScenarioResult(
            mean_before=mean_before, mean_after=mean_after, unscored_share=1 - is_scored.mean()
        )
    return results


def _apply_change(scorer: PerturbationScorer, key: ColumnKey, rows: IntArray, change: InputChange) -> ColumnValues:
    if change.set is not None:
        if key.column_type == "level":
            column = scorer.sample.batch.get_levels(key.column)
            if change.set in column.names:  # copy a cell, which has the spelling that an estimator expects
                return column[np.full(len(rows), np.argmax(column.codes == column.names.index(change.set)))]
            return CategoricalColumn(np.zeros(len(rows), np.intp), [change.set])
        return np.full(len(rows), float(change.set))
    values = scorer.sample.batch.get_numbers(key.column)[rows]
    changed = values + (change.add or 0) if change.multiply is None else values * change.multiply
    return np.where(scorer.select_amounts(key.column, values), changed, values)


def validate_scenarios(spec: Spec, model: Model) -> None:
    """Reject a scenario that `model` cannot apply. A predictor that selection removed is valid and has no effect."""
    for scenario, changes in spec.explanation.scenarios.items():
        location = f"explanation.scenarios.{scenario}"
        if spec.source == "score":
            cause = "a `score` column cannot be recomputed for changed inputs"
            raise InputError(location, cause, "Supply the model, or remove `scenarios`.", code="inapplicable_key")
        for name, change in changes.items():
            if name in model.encoders:
                _validate_change(location, model, name, change)
            elif name not in spec.predictors:
                remedy = suggest_closest_name(name, model.encoders)
                raise InputError(location, f"{name!r} is not an input of the model", remedy, code="unknown_predictor")


def _validate_change(location: str, model: Model, name: str, change: InputChange) -> None:
    binning = model.encoders[name].binning
    if binning.cuts is not None:
        if change.set is not None and not _is_finite_number(change.set):
            cause = f"{name!r} is numeric, but `set` is {change.set!r}"
            raise InputError(location, cause, "Give a number.", code="invalid_value")
    elif change.set is None:
        cause = f"`add` and `multiply` do not apply to the categorical input {name!r}"
        raise InputError(location, cause, "Use `set` with a level.", code="inapplicable_key")
    elif (levels := [*binning.levels, *binning.merged]) and change.set not in levels:
        cause = f"{change.set!r} is not a level of {name!r}"
        raise InputError(location, cause, suggest_closest_name(change.set, levels), code="unknown_level")


def _is_finite_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
