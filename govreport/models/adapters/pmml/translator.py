"""Translates a PMML file into an equation or a scorecard."""

from pathlib import Path
from xml.etree.ElementTree import Element

from govreport.config.field_types import fold_level, normalize_level
from govreport.config.model_sources import EquationSpec, Scorecard
from govreport.config.model_spec import Spec
from govreport.errors import InputError, format_quoted_list
from govreport.models.adapters.pmml.coefficients import collect_terms
from govreport.models.adapters.pmml.document import (
    PmmlError,
    UnsupportedPmmlError,
    create_unsupported_error,
    get_choice,
    get_number,
    parse_document,
    require_known_children,
)
from govreport.models.adapters.pmml.fields import FieldCatalog
from govreport.models.adapters.pmml.regression import (
    BinaryRegression,
    read_general_regression_model,
    read_regression_model,
)
from govreport.models.adapters.pmml.terms import Term, TermExpander, scale_terms
from govreport.models.adapters.translated_model import TranslatedModel, merge_descriptions

_DOCUMENT_TAGS = ("Header", "MiningBuildTask", "DataDictionary", "TransformationDictionary")
_COMMON_TAGS = (
    *("MiningSchema", "Output", "Targets", "LocalTransformations"),
    *("ModelStats", "ModelExplanation", "ModelVerification"),
)
_TAGS_BY_MODEL = {
    "RegressionModel": ("RegressionTable",),
    "GeneralRegressionModel": ("ParameterList", "FactorList", "CovariateList", "PPMatrix", "PCovMatrix", "ParamMatrix"),
    "Scorecard": ("Characteristics",),
}


def translate_pmml(path: Path, spec: Spec) -> TranslatedModel:
    try:
        root = parse_document(path)
        model = _select_model(root)
        catalog = FieldCatalog(root, model)
        if model.tag == "Scorecard":
            translated = _translate_scorecard(model, catalog)
        else:
            read_model = read_regression_model if model.tag == "RegressionModel" else read_general_regression_model
            translated = _translate_regression(read_model(model, catalog), catalog, spec, str(path))
    except PmmlError as error:
        raise InputError(str(path), str(error), error.remedy, code=error.code) from None
    except RecursionError:
        cause = "a <DerivedField> or <DefineFunction> refers to itself, or its expressions are nested too deeply"
        raise InputError(str(path), cause, PmmlError.remedy, code=PmmlError.code) from None
    predictors = {
        name: merge_descriptions(name, predictor, spec, str(path)) for name, predictor in translated.predictors.items()
    }
    return TranslatedModel(translated.definition, predictors)


def _select_model(root: Element) -> Element:
    models = [child for child in root if child.tag not in _DOCUMENT_TAGS]
    if len(models) != 1:
        raise UnsupportedPmmlError(f"<PMML> has {len(models)} models, and exactly one is required")
    model = models[0]
    if model.tag not in _TAGS_BY_MODEL:
        raise create_unsupported_error(model, context=f"(the supported models are {', '.join(_TAGS_BY_MODEL)})")
    require_known_children(model, (*_COMMON_TAGS, *_TAGS_BY_MODEL[model.tag]))
    get_choice(model, "isScorable", ("true", "1"), "true")
    for target in model.iterfind("Targets/Target"):
        for attribute in ("min", "max", "castInteger"):
            if attribute in target.attrib:
                raise create_unsupported_error(target, attribute)
        for attribute, identity in (("rescaleFactor", 1), ("rescaleConstant", 0)):
            if get_number(target, attribute, identity) != identity:
                raise create_unsupported_error(target, attribute)
    for output in model.iterfind("Output/OutputField"):
        if output.get("feature") == "transformedValue":  # the production score may be this value
            raise create_unsupported_error(output, "feature")
    return model


def _translate_regression(
    regression: BinaryRegression, catalog: FieldCatalog, spec: Spec, source_name: str
) -> TranslatedModel:
    categories = [normalize_level(level) for level in (regression.category, regression.other_category) if level]
    event = spec.target.event
    matches = [level for level in categories if level == event]
    matches = matches or [level for level in categories if fold_level(level) == fold_level(event)]
    if len(matches) != 1:
        raise InputError(
            source_name,
            f"`target.event` is {event!r}, but the model's target categories are {format_quoted_list(categories)}",
            "Set `target.event` to the category that is the event, and use the model's categories in the data.",
            code="unknown_target_category",
        )
    sign = 1 if matches[0] == categories[0] else -1  # both links are symmetric
    collected = collect_terms(catalog, scale_terms(regression.terms, sign))
    equation = EquationSpec(intercept=collected.intercept, coefficients=collected.coefficients, link=regression.link)
    return TranslatedModel(equation, collected.predictors)


def _translate_scorecard(model: Element, catalog: FieldCatalog) -> TranslatedModel:
    get_choice(model, "functionName", ["regression"])
    expander = TermExpander(catalog)
    terms = [Term(get_number(model, "initialScore", 0))]
    for characteristic in model.iterfind("Characteristics/*"):
        terms += expander.expand_expression(characteristic)
    collected = collect_terms(catalog, terms)
    # Reason codes explain an adverse score, so `pointsAbove` means that a higher score is riskier.
    algorithm = get_choice(model, "reasonCodeAlgorithm", ("pointsBelow", "pointsAbove"), "pointsBelow")
    scorecard = Scorecard(
        base_points=collected.intercept,
        points={name: points for name, points in collected.coefficients.items() if isinstance(points, dict)},
        higher_is="riskier" if algorithm == "pointsAbove" else "safer",
    )
    return TranslatedModel(scorecard, collected.predictors)
