"""Collects the terms of a PMML model into the coefficients of a spec."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from xml.etree.ElementTree import Element

from govreport.config.predictor import Predictor
from govreport.models.adapters.pmml.document import PmmlError, UnsupportedPmmlError
from govreport.models.adapters.pmml.field_encoding import Expansion, FieldEncoding, encode_field
from govreport.models.adapters.pmml.fields import FieldCatalog
from govreport.models.adapters.pmml.terms import Term, require_term_count
from govreport.models.equation_parser import VALUE_KEY, TermCoefficients

type _Product = tuple[tuple[str, str], ...]  # (field, level or VALUE_KEY) for each factor; empty for the intercept


@dataclass(frozen=True)
class CollectedTerms:
    intercept: float
    coefficients: dict[str, TermCoefficients]
    predictors: dict[str, Predictor]


def collect_terms(catalog: FieldCatalog, terms: list[Term]) -> CollectedTerms:
    require_term_count(len(terms))
    field_names = {factor: min(catalog.find_inputs(factor)) for term in terms for factor in term.factors}
    factors_by_field: dict[str, list[Element]] = defaultdict(list)
    for factor, name in field_names.items():
        factors_by_field[name].append(factor)
    if not factors_by_field:
        raise PmmlError("the model has no predictors")
    encodings = {name: encode_field(catalog, name, factors) for name, factors in factors_by_field.items()}

    # Every level has a main effect, because the equation does not score a level without one.
    estimates: dict[_Product, float] = defaultdict(float)
    for name, encoding in encodings.items():
        keys = (key for expansion in encoding.expansions.values() for key in expansion if key is not None)
        estimates.update((((name, key),), 0.0) for key in keys)
    for term in terms:
        for factors, weight in _expand_term(term, field_names, encodings):
            estimates[factors] += weight
        require_term_count(len(estimates))
    intercept = estimates.pop((), 0.0)
    predictors = {name: encoding.predictor for name, encoding in encodings.items()}
    return CollectedTerms(intercept, _group_by_term(estimates, predictors), predictors)


def _expand_term(
    term: Term, field_names: Mapping[Element, str], encodings: Mapping[str, FieldEncoding]
) -> list[tuple[_Product, float]]:
    expansions: list[tuple[str, Expansion]] = []
    for name, encoding in encodings.items():
        own = [encoding.expansions[factor] for factor in term.factors if field_names[factor] == name]
        if own and encoding.predictor.has_levels:  # factors of the same levels multiply level by level
            own = [{level: math.prod(expansion[level] for expansion in own) for level in own[0]}]
        expansions += [(name, {key: weight for key, weight in expansion.items() if weight}) for expansion in own]
    require_term_count(math.prod(len(expansion) for _, expansion in expansions))
    products = []
    for choices in product(*([(name, *item) for item in expansion.items()] for name, expansion in expansions)):
        factors = tuple((name, key) for name, key, _ in choices if key is not None)
        products.append((factors, term.coefficient * math.prod(weight for _, _, weight in choices)))
    return products


def _group_by_term(
    estimates: Mapping[_Product, float], predictors: Mapping[str, Predictor]
) -> dict[str, TermCoefficients]:
    estimates_by_term: dict[str, dict[str | None, float]] = defaultdict(dict)
    for factors, estimate in estimates.items():
        levels = []
        for name, key in factors:
            if predictors[name].has_levels or key != VALUE_KEY:
                levels.append(key)
                if len(factors) > 1 and not predictors[name].has_levels:
                    raise UnsupportedPmmlError(f"a <PredictorTerm> or product uses a missing indicator of {name!r}")
        estimates_by_term["*".join(name for name, _ in factors)]["*".join(levels) or None] = estimate
    return {
        term: by_level[None]
        if set(by_level) == {None}
        else {key or VALUE_KEY: value for key, value in by_level.items()}
        for term, by_level in estimates_by_term.items()
    }
