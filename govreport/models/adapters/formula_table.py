"""Translates a table of estimates, in which a term may be a formula's generated name, into an equation."""

from collections import defaultdict
from collections.abc import Sequence

from govreport.config.model_spec import Spec
from govreport.config.predictor import OMITTED_REFERENCE, Predictor
from govreport.errors import InputError
from govreport.models.adapters.formula_terms import FormulaFactor, FormulaTermParser
from govreport.models.adapters.translated_model import TranslatedModel, find_declared_predictor
from govreport.models.coefficient_reader import CoefficientRow, ModelTable, build_equation_spec, is_intercept


def translate_estimates(table: ModelTable, spec: Spec, data_columns: Sequence[str]) -> TranslatedModel:
    rows = table.read_coefficients()
    has_joined_levels = table.has_unnamed_terms or any(row.term == "(Intercept)" for row in rows)
    has_formula_terms = has_joined_levels or any(symbol in row.term for row in rows for symbol in "([:")
    if any(row.level for row in rows) or not has_formula_terms:
        return TranslatedModel(build_equation_spec(rows, table.path), {})

    parser = FormulaTermParser(spec, data_columns, table.path, has_joined_levels=has_joined_levels)
    factors_by_column: dict[str, list[FormulaFactor]] = defaultdict(list)
    parsed_rows = []
    for row in rows:
        if not row.term or is_intercept(row.term) or "*" in row.term.replace("**", ""):
            parsed_rows.append(row)
            continue
        factors = parser.parse_term(row.term)
        for factor in factors:
            factors_by_column[factor.column].append(factor)
        term = "*".join(factor.column for factor in factors)
        level = "*".join(factor.level for factor in factors if factor.level is not None)
        parsed_rows.append(CoefficientRow(term, level, row.estimate))

    # A level that occurs only in an interaction requires a main effect, or else its rows are not scored.
    main_effects = {(row.term, row.level) for row in parsed_rows}
    levels = dict.fromkeys((name, factor.level) for name, group in factors_by_column.items() for factor in group)
    parsed_rows += [
        CoefficientRow(name, level, 0.0) for name, level in levels if level and (name, level) not in main_effects
    ]
    # A plain numeric main effect needs no declaration.
    interacting_names = {name for row in parsed_rows if "*" in row.term for name in row.term.split("*")}
    predictors = {
        name: _build_predictor(name, group, spec, table.path)
        for name, group in factors_by_column.items()
        if name in interacting_names or any(factor != FormulaFactor(name) for factor in group)
    }
    return TranslatedModel(build_equation_spec(parsed_rows, table.path), predictors)


def _build_predictor(name: str, factors: list[FormulaFactor], spec: Spec, source_name: str) -> Predictor:
    """Return the predictor that `spec` declares, if any, with the transform or the reference level of `factors`."""
    is_categorical, transform = factors[0].level is not None, factors[0].transform
    if any((factor.level is not None, factor.transform) != (is_categorical, transform) for factor in factors):
        cause = f"the terms use {name!r} in two forms, such as with and without a logarithm"
        raise InputError(source_name, cause, "Give each form its own column in the data.", code="unsupported_term")
    declared = find_declared_predictor(spec, name)
    predictor = declared or Predictor(type="categorical" if is_categorical else "numeric")
    if (is_categorical and predictor.type == "numeric") or (transform and predictor.transform not in (None, transform)):
        cause = f"the `type` or `transform` of {name!r} in the spec differs from its terms in the table"
        raise InputError(source_name, cause, "Correct the predictor, or remove it.", code="conflicting_keys")
    if is_categorical:
        reference = factors[0].reference or predictor.reference or OMITTED_REFERENCE
        return predictor.replace_fields(reference=reference)
    return Predictor.model_validate(dict(predictor) | {"transform": transform or predictor.transform})
