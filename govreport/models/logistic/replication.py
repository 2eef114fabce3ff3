"""Compares the coefficients of a supplied equation with those of a refit."""

import math
from collections.abc import Iterable, Mapping
from itertools import product

from govreport.base_record import NAN, NullableFloat, Record
from govreport.models.linear import Equation, LinearModel, TermFactor
from govreport.models.logistic.fit_summary import ParameterEstimate
from govreport.models.logistic.fitting import FittedModel
from govreport.models.preprocessing.encoder import PredictorEncoder

type _FactorProduct = tuple[TermFactor, ...]
_INTERCEPT: _FactorProduct = ()


class ReplicatedCoefficient(Record):
    """A specified coefficient and its refitted value, both relative to the same reference level."""

    predictor: str | None  # None for the intercept
    level: str | None
    specified: NullableFloat
    refitted: NullableFloat
    std_error: NullableFloat


def infer_reference_levels(model: LinearModel) -> dict[str, PredictorEncoder]:
    """Return the encoders of `model`, with each `reference` set to the last level whose coefficient is 0, if any."""
    encoders = dict(model.encoders)
    for column, estimate in model.equation.iter_coefficients():
        if estimate == 0 and column.is_dummy and encoders[column.term].coding == "levels":
            encoders[column.term] = encoders[column.term].replace_fields(reference=column.level)
    return encoders


def compare_coefficients(equation: Equation, refitted: FittedModel) -> list[ReplicatedCoefficient]:
    """Pair the intercept and each coefficient of `refitted` with its value in `equation`.

    Every `std_error` is NaN if the refit dropped a column whose specified coefficient is nonzero. The other columns
    absorb its effect, so their differences would be attributed to the wrong terms. The refit is logistic, so a
    probit equation has no comparisons.
    """
    if equation.link != "logit":
        return []
    summary, model = refitted
    specified_estimates = _to_reference_coding(equation, model.encoders)
    dropped_columns = {name for names in summary.redundant.values() for name in names}
    dropped_columns.update(summary.single_bin_predictors)
    is_comparable = not any(
        estimate and column.name in dropped_columns for column, estimate in equation.iter_coefficients()
    )

    def compare_parameter(
        predictor: str | None, level: str | None, factors: _FactorProduct, parameter: ParameterEstimate
    ) -> ReplicatedCoefficient:
        return ReplicatedCoefficient(
            predictor=predictor,
            level=level,
            specified=specified_estimates.get(_sort_factors(factors), 0.0),
            refitted=parameter.estimate,
            std_error=parameter.std_error if is_comparable else NAN,
        )

    comparisons = [compare_parameter(None, None, _INTERCEPT, summary.intercept)]
    for column, coefficient in zip(model.equation.columns, summary.coefficients, strict=True):
        comparisons.append(compare_parameter(column.term, column.level, column.factors, coefficient))
    return comparisons


def _sort_factors(factors: Iterable[TermFactor]) -> _FactorProduct:
    return tuple(sorted(factors, key=str))


def _to_reference_coding(equation: Equation, encoders: Mapping[str, PredictorEncoder]) -> dict[_FactorProduct, float]:
    """Return the coefficients of an equivalent equation that has no reference-level dummy, by sorted factors."""
    estimates = {_INTERCEPT: equation.intercept}
    for column, estimate in equation.iter_coefficients():
        for summands in product(*(_expand_factor(factor, encoders) for factor in column.factors)):
            key = _sort_factors(factor for _, factors in summands for factor in factors)
            estimates[key] = estimates.get(key, 0.0) + estimate * math.prod(sign for sign, _ in summands)
    return estimates


def _expand_factor(factor: TermFactor, encoders: Mapping[str, PredictorEncoder]) -> list[tuple[int, _FactorProduct]]:
    """Return `factor` as (sign, factors) summands. The reference level's dummy is 1 minus the other levels' dummies."""
    name, level = factor
    encoder = encoders.get(name)
    if encoder is None or encoder.coding != "levels" or level != encoder.reference:
        return [(1, (factor,))]
    other_dummies = [(name, other_level) for other_level in encoder.levels if other_level != level]
    return [(1, _INTERCEPT), *((-1, (dummy,)) for dummy in other_dummies)]
