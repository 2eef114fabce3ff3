"""Converts the `equation` or `scorecard` of a spec to an `Equation`."""

from collections.abc import Iterator, Mapping
from itertools import product

from govreport.config.field_types import fold_level
from govreport.config.model_spec import Spec
from govreport.config.predictor import OMITTED_REFERENCE, Missing, Predictor
from govreport.data.level_vocabulary import ColumnVocabulary, group_spellings
from govreport.errors import InputError, suggest_closest_name
from govreport.models.preprocessing.binning import MISSING, Binning
from govreport.models.preprocessing.encoder import PredictorEncoder
lazy from govreport.models.linear import DesignColumn, Equation, TermFactor

type TermCoefficients = float | dict[str, float]  # one coefficient, or one for each level
type _SpecifiedCoefficients = TermCoefficients | list[float]  # a scorecard may list its points in bin order

VALUE_KEY = "value"  # the key of a numeric predictor's slope, when it also has missing-value indicators
_MISSING_KEY = "missing"  # accepted in a spec for the level MISSING


class EquationParser:
    """`predictors` has those of the spec, and a default for each predictor that only the equation names."""

    def __init__(self, spec: Spec, source_name: str) -> None:
        self.predictors = dict(spec.predictors)
        self._source_name = source_name
        self._link = spec.equation.link if spec.equation else "logit"
        self._intercept, specified_terms = _get_specified_terms(spec)
        self._main_effects: dict[str, TermCoefficients] = {}
        self._interactions: dict[str, TermCoefficients] = {}

        names_by_casefold = {name.casefold(): name for name in self.predictors}
        for term, coefficients in specified_terms.items():
            if "*" in term and term not in self.predictors and not isinstance(coefficients, list):
                self._interactions[term] = coefficients
            else:
                name = term if term in self.predictors else names_by_casefold.get(term.casefold(), term)
                self._main_effects[name] = self._parse_main_effect(name, coefficients)

        self._interaction_predictors = [name for term in self._interactions for name in _split_interaction(term)]
        for name in self._interaction_predictors:
            if name not in self.predictors:
                cause = f"an interaction uses {name!r}, which has no declared type"
                raise InputError(source_name, cause, "Add it to `predictors`.", code="undeclared_predictor")
        if spec.equation:
            self._infer_reference_levels()

    def get_specified_levels(self) -> dict[str, list[str]]:
        """Return the levels that have a coefficient, by predictor."""
        return {
            name: list(coefficients)
            for name, coefficients in self._main_effects.items()
            if isinstance(coefficients, dict)
        }

    def list_predictors_needing_training(self) -> list[str]:
        """Return the equation's predictors whose preprocessing must be fitted on development data."""
        equation_predictors = {*self._main_effects, *self._interaction_predictors}
        return [name for name in self.predictors if name in equation_predictors and self._needs_training(name)]

    def build_equation(self, encoders: Mapping[str, PredictorEncoder]) -> Equation:
        estimates: dict[tuple[TermFactor, ...], float] = {}
        for name, coefficients in self._main_effects.items():
            estimates_by_level = coefficients if isinstance(coefficients, dict) else {VALUE_KEY: coefficients}
            for level, estimate in estimates_by_level.items():
                is_slope = level == VALUE_KEY and encoders[name].coding != "levels"
                resolved_level = encoders[name].reference if level == OMITTED_REFERENCE else level
                factor = (name, None if is_slope else resolved_level)
                estimates[(factor,)] = estimate
        for term in self._interactions:
            estimates.update(self._iter_interaction_estimates(term, encoders))
        columns = [DesignColumn(factors=factors) for factors in estimates]
        return Equation(intercept=self._intercept, columns=columns, estimates=list(estimates.values()), link=self._link)

    def _needs_training(self, name: str) -> bool:
        predictor = self.predictors[name]
        return bool(
            (predictor.missing.method in ("median", "indicator") and predictor.missing.value is None)
            or (predictor.is_woe and not isinstance(self._main_effects.get(name), dict))
            or predictor.bins == "auto"
            or (predictor.unseen == "reference" and not predictor.reference)
            or predictor.rare
            or any(bound and bound.quantile for bound in (predictor.floor, predictor.cap))
        )

    def _infer_reference_levels(self) -> None:
        """For `unseen: reference`, use the level whose coefficient is 0, which need not be the most frequent."""
        for name, coefficients in self._main_effects.items():
            predictor = self.predictors[name]
            if isinstance(coefficients, dict) and predictor.unseen == "reference" and not predictor.reference:
                zero_levels = (level for level, estimate in coefficients.items() if estimate == 0 and level != MISSING)
                self.predictors[name] = predictor.replace_fields(reference=next(zero_levels, None))

    def _parse_main_effect(self, name: str, coefficients: _SpecifiedCoefficients) -> TermCoefficients:
        if name not in self.predictors:
            self.predictors[name] = _infer_predictor(coefficients)
        predictor = self.predictors[name]
        if not isinstance(coefficients, list | dict):
            if predictor.has_levels and not predictor.is_woe:
                cause = f"{name!r} has levels but only one coefficient"
                remedy = "Give one coefficient for each level."
                raise InputError(self._source_name, cause, remedy, code="coefficient_count_mismatch")
            return coefficients
        if predictor.type == "categorical" and isinstance(coefficients, dict):
            return _parse_level_coefficients(predictor, coefficients)
        return self._parse_bin_coefficients(name, coefficients)

    def _parse_bin_coefficients(self, name: str, coefficients: list[float] | dict[str, float]) -> dict[str, float]:
        bin_names = self._list_bin_names(name)
        if isinstance(coefficients, list):
            if len(coefficients) != len(bin_names):
                cause = f"{name!r} has {len(bin_names)} bins but {len(coefficients)} values"
                remedy = f"Give one value for each of: {', '.join(bin_names)}."
                raise InputError(self._source_name, cause, remedy, code="coefficient_count_mismatch")
            return dict(zip(bin_names, coefficients, strict=True))

        names_by_folded_form = {fold_level(bin_name): bin_name for bin_name in bin_names}
        names_by_folded_form[_MISSING_KEY] = MISSING
        estimates_by_bin = {}
        for key, estimate in coefficients.items():
            bin_name = names_by_folded_form.get(fold_level(key))
            if bin_name is None or bin_name not in bin_names:
                remedy = suggest_closest_name(key, bin_names)
                if key.startswith(("[", ">=")) and self.predictors[name].closed != "left":
                    remedy = "If its bins include their lower edge, add `closed: left` to the predictor."
                raise InputError(self._source_name, f"{name!r} has no bin {key!r}", remedy, code="unknown_bin")
            if bin_name in estimates_by_bin:
                cause = f"{name!r} has two values for the bin {bin_name!r}"
                raise InputError(self._source_name, cause, "Keep one of them.", code="duplicate_key")
            estimates_by_bin[bin_name] = estimate
        return estimates_by_bin

    def _list_bin_names(self, name: str) -> list[str]:
        """Return the keys under which the numeric predictor `name` can have coefficients, in bin order."""
        predictor = self.predictors[name]
        edges = predictor.bins if isinstance(predictor.bins, list) else []
        if not edges and predictor.missing.method != "indicator":
            raise InputError(
                self._source_name,
                f"{name!r} has several values in the model, but no bins",
                f"Declare its bin edges, as in `{name}: {{type: numeric, bins: [25, 40]}}`, or make it categorical.",
                code="missing_bin_edges",
            )
        binning = Binning.from_cuts(edges, predictor)
        bin_names = binning.get_bin_names()
        if not edges:
            return [VALUE_KEY, *bin_names[binning.regular_bin_count :]]
        if predictor.missing.method in ("level", "indicator"):
            return bin_names
        return bin_names[: binning.regular_bin_count]

    def _iter_interaction_estimates(
        self, term: str, encoders: Mapping[str, PredictorEncoder]
    ) -> Iterator[tuple[tuple[TermFactor, ...], float]]:
        combinations = product(*(_list_all_factors(encoders[name]) for name in _split_interaction(term)))
        factors_by_level = {DesignColumn(factors=factors).level: factors for factors in combinations}
        coefficients = self._interactions[term]
        vocabulary = ColumnVocabulary(group_spellings(filter(None, factors_by_level)))
        for spelling, estimate in coefficients.items() if isinstance(coefficients, dict) else [(None, coefficients)]:
            level = spelling and vocabulary.resolve_spelling(spelling)
            if isinstance(coefficients, dict) and level in coefficients:
                level = spelling  # if the term names both spellings, they are distinct levels
            if level not in factors_by_level:
                if None in factors_by_level:
                    remedy = "Give a single coefficient."
                else:
                    remedy = suggest_closest_name(level or "", filter(None, factors_by_level))
                cause = f"the coefficients of {term!r} do not match its levels"
                raise InputError(self._source_name, cause, remedy, code="interaction_level_mismatch")
            yield factors_by_level[level], estimate


def _get_specified_terms(spec: Spec) -> tuple[float, Mapping[str, _SpecifiedCoefficients]]:
    """Return the intercept and the coefficients by term, or 0 and no terms if `spec` supplies neither."""
    if spec.equation:
        return spec.equation.intercept or 0.0, spec.equation.coefficients
    if spec.scorecard:
        return spec.scorecard.base_points or 0.0, spec.scorecard.points
    return 0.0, {}


def _split_interaction(term: str) -> list[str]:
    return [name.strip() for name in term.split("*")]


def _infer_predictor(coefficients: _SpecifiedCoefficients) -> Predictor:
    if isinstance(coefficients, dict):
        return Predictor(type="categorical", missing=Missing(method="level" if MISSING in coefficients else "drop"))
    return Predictor(type="numeric")


def _parse_level_coefficients(predictor: Predictor, coefficients: dict[str, float]) -> dict[str, float]:
    """Return `coefficients` with 0 for an omitted reference level, and the key `missing` renamed to MISSING."""
    accepts_missing_key = predictor.missing.method == "level" and MISSING not in coefficients
    estimates_by_level = {predictor.reference: 0.0} if predictor.reference else {}
    for level, estimate in coefficients.items():
        estimates_by_level[MISSING if accepts_missing_key and level == _MISSING_KEY else level] = estimate
    return estimates_by_level


def _list_all_factors(encoder: PredictorEncoder) -> list[TermFactor]:
    """Return the factors of a predictor in an interaction, including that of its reference level."""
    if encoder.coding == "levels":
        return [(encoder.name, level) for level in encoder.levels]
    return [(encoder.name, None)]
