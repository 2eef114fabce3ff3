"""Reads the terms, link and target categories of a `RegressionModel` or a `GeneralRegressionModel`."""

from collections import defaultdict
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from govreport.config.field_types import normalize_level
from govreport.config.model_sources import Link
from govreport.models.adapters.pmml.document import (
    PmmlError,
    UnsupportedPmmlError,
    create_unsupported_error,
    get_attribute,
    get_choice,
    get_number,
    require_known_children,
)
from govreport.models.adapters.pmml.fields import FieldCatalog
from govreport.models.adapters.pmml.terms import MAX_EXPONENT, Term, TermExpander, multiply_sums, scale_terms

_FUNCTION_NAMES = ("classification", "regression")
_MEAN_CATEGORIES = ("1", "0")  # the mean of a 0/1 target is the probability of 1


@dataclass(frozen=True)
class BinaryRegression:
    """The sum of `terms` is the `link` of the probability of `category`."""

    terms: list[Term]
    link: Link
    category: str
    other_category: str | None


def read_regression_model(model: Element, catalog: FieldCatalog) -> BinaryRegression:
    method = get_choice(model, "normalizationMethod", ("logit", "probit", "softmax"), "none")
    link: Link = "probit" if method == "probit" else "logit"
    expander, tables = TermExpander(catalog), model.findall("RegressionTable")
    is_classification = get_choice(model, "functionName", _FUNCTION_NAMES) == "classification"
    if len(tables) != (2 if is_classification else 1):
        raise UnsupportedPmmlError(f"the model has {len(tables)} <RegressionTable> elements, so it is not binary")
    terms = _read_table(tables[0], expander)
    if not is_classification:
        return BinaryRegression(terms, link, *_MEAN_CATEGORIES)
    if method == "softmax":
        terms += scale_terms(_read_table(tables[1], expander), -1)
    elif len(tables[1]):  # PMML versions disagree on the meaning of these terms
        raise UnsupportedPmmlError(f"the second <RegressionTable> of a {method} model has predictors")
    category, other_category = (get_attribute(table, "targetCategory") for table in tables)
    return BinaryRegression(terms, link, category, other_category)


def _read_table(table: Element, expander: TermExpander) -> list[Term]:
    require_known_children(table, ("NumericPredictor", "CategoricalPredictor", "PredictorTerm"))
    terms = [Term(get_number(table, "intercept"))]
    for predictor in table:
        if predictor.tag == "NumericPredictor":
            factors = [expander.expand_field(get_attribute(predictor, "name"))] * _get_exponent(predictor, "exponent")
        elif predictor.tag == "CategoricalPredictor":  # PMML specifies that a missing value contributes 0
            name, level = get_attribute(predictor, "name"), get_attribute(predictor, "value")
            factors = [expander.expand_expression(Element("NormDiscrete", field=name, value=level, mapMissingTo="0"))]
        else:
            factors = [expander.expand_expression(reference) for reference in predictor]
        terms += scale_terms(multiply_sums(factors), get_number(predictor, "coefficient"))
    return terms


def _get_exponent(element: Element, attribute: str) -> int:
    exponent = get_number(element, attribute, 1)
    if exponent not in range(MAX_EXPONENT + 1):
        raise create_unsupported_error(element, attribute)
    return int(exponent)


def read_general_regression_model(model: Element, catalog: FieldCatalog) -> BinaryRegression:
    link: Link = "logit"
    is_generalized = get_choice(model, "modelType", ("generalizedLinear", "multinomialLogistic")) == "generalizedLinear"
    if is_generalized and get_choice(model, "linkFunction", ("logit", "probit")) == "probit":
        link = "probit"
    for attribute in ("trialsVariable", "trialsValue"):
        if model.get(attribute, "1") != "1":
            raise create_unsupported_error(model, attribute)

    expander = TermExpander(catalog)
    factors_by_parameter = _read_parameter_factors(model, expander)
    parameters = {get_attribute(parameter, "name") for parameter in model.iterfind("ParameterList/Parameter")}
    terms = [Term(get_number(model, "offsetValue", 0))]
    if offset_name := model.get("offsetVariable"):
        terms = expander.expand_field(offset_name)
    cells = model.findall("ParamMatrix/PCell")
    for cell in cells:
        if (parameter := get_attribute(cell, "parameterName")) not in parameters:
            raise PmmlError(f"<PCell> refers to the parameter {parameter!r}, which is not in <ParameterList>")
        terms += scale_terms(multiply_sums(factors_by_parameter[parameter]), get_number(cell, "beta"))
    if get_choice(model, "functionName", _FUNCTION_NAMES) == "regression":
        return BinaryRegression(terms, link, *_MEAN_CATEGORIES)
    return BinaryRegression(terms, link, *_find_categories(model, catalog, cells))


def _read_parameter_factors(model: Element, expander: TermExpander) -> dict[str, list[list[Term]]]:
    factor_names = set()
    for predictor in model.iterfind("FactorList/Predictor"):
        require_known_children(predictor, ["Categories"])
        factor_names.add(get_attribute(predictor, "name"))
    factors_by_parameter: dict[str, list[list[Term]]] = defaultdict(list)
    for cell in model.iterfind("PPMatrix/PPCell"):
        name, factors = get_attribute(cell, "predictorName"), factors_by_parameter[get_attribute(cell, "parameterName")]
        if "targetCategory" in cell.attrib:
            raise create_unsupported_error(cell, "targetCategory")
        if name in factor_names:
            factors.append(
                expander.expand_expression(Element("NormDiscrete", field=name, value=get_attribute(cell, "value")))
            )
        else:
            factors += [expander.expand_field(name)] * _get_exponent(cell, "value")
    return factors_by_parameter


def _find_categories(model: Element, catalog: FieldCatalog, cells: list[Element]) -> tuple[str, str | None]:
    """Return the modelled category, and the reference category if the file names it."""
    modelled = {normalize_level(cell.attrib["targetCategory"]) for cell in cells if "targetCategory" in cell.attrib}
    categories = set(modelled)
    for name, mining_field in catalog.mining_fields.items():
        if mining_field.get("usageType") in ("predicted", "target") and name in catalog.data_fields:
            entries = catalog.data_fields[name].findall("Value")
            valid_entries = (entry for entry in entries if entry.get("property", "valid") == "valid")
            categories.update(normalize_level(get_attribute(entry, "value")) for entry in valid_entries)
    if reference := model.get("targetReferenceCategory"):
        categories.add(normalize_level(reference))
        modelled = modelled or categories - {normalize_level(reference)}
    if len(categories) > 2 or len(modelled) > 1:
        raise UnsupportedPmmlError("<ParamMatrix> does not model one category of a binary target")
    if not modelled:
        raise PmmlError("no <PCell> has a targetCategory, so the category that the model predicts is unknown")
    return min(modelled), min(categories - modelled, default=None)
