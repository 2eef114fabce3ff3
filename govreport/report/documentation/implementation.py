"""The implementation specification of a model, and the appendix of its test cases. Numbers round-trip exactly."""

import json
import math
from collections.abc import Iterator, Sequence

import numpy as np

from govreport.config.model_sources import Scaling
from govreport.config.predictor import ValidRange
from govreport.formatting import format_count
from govreport.models.estimator_model import EstimatorModel
from govreport.models.linear import DesignColumn, LinearModel
from govreport.models.preprocessing.encoder import NO_LEVEL, PredictorEncoder
from govreport.models.preprocessing.level_digests import is_digest_name
from govreport.report.context import ReportContext
from govreport.report.document import Cell, DocumentElement, Paragraph, PreformattedCell, Section, Table
from govreport.report.documentation.synthetic_cases import InputValue, generate_cases, get_scoring_edges
from govreport.report.sections.estimator import iter_model_file_elements

_TITLE = "Implementation specification"
_NOT_SCORED = "not scored"
_NONE = "none"
_TRANSFORMS = {None: _NONE, "log": "ln(x)", "log1p": "ln(1 + x)"}


def build_implementation_sections(context: ReportContext) -> tuple[Section, Section | None]:
    """Return the specification, and the appendix of test cases if the run holds a model that can be implemented."""
    model = context.model.scorer
    if isinstance(model, EstimatorModel):
        lead = "The supplied model is its own implementation, so test cases must come from its developer."
        return Section("implementation", _TITLE, lead, blocks=list(iter_model_file_elements(context))), None
    if not isinstance(model, LinearModel):
        lead = "Only the model's score was supplied, so its calculation and test cases must come from its developer."
        return Section("implementation", _TITLE, lead), None
    if context.model.converged is False:
        lead = "The fit did not converge, so there are no coefficients to implement."
        return Section("implementation", _TITLE, lead), None

    encoders = [model.encoders[name] for name in model.equation.predictors]
    steps = enumerate(_iter_steps(context, model, encoders), 1)
    elements: list[DocumentElement] = [
        *(Paragraph(text, label=f"Step {number}") for number, text in steps),
        _build_numeric_inputs_table(encoders),
        _build_levels_table(encoders),
        _build_coefficients_table(model),
        _build_scaling_table(_get_scaling(context)),
        _build_grades_table(context),
    ]
    lead = "These steps, in this order and in double precision, reproduce the score. No number here is rounded."
    return Section("implementation", _TITLE, lead, blocks=elements), _build_cases_section(context, model)


def _get_scaling(context: ReportContext) -> Scaling | None:
    return context.scale.scaling or context.spec.scaling


def _iter_steps(context: ReportContext, model: LinearModel, encoders: Sequence[PredictorEncoder]) -> Iterator[str]:
    yield " ".join(_iter_reading_sentences(encoders))
    if any(encoder.levels for encoder in encoders):
        yield (
            "Give each input in “Bins and levels” the level of the first condition that its raw value x meets. "
            f"If that is “{_NOT_SCORED}”, the observation has no score."
        )
    if range_sentences := [_describe_valid_range(encoder.name, encoder.valid) for encoder in encoders if encoder.valid]:
        yield " ".join(["Check each value that is not a special code.", *range_sentences])
    if any(encoder.coding == "value" for encoder in encoders):
        yield (
            "Compute value(input) for each input in “Numeric inputs”, from left to right: treat a special code as "
            "missing, replace a missing value, apply the floor, apply the cap, and transform. If the value is still "
            "missing, or its logarithm is undefined, the observation has no score."
        )
    yield (
        "Multiply each of the “Coefficients” by its term, and add them to the intercept to give the sum s. "
        "[input = level] is 1 if the input has that level, and otherwise 0. WoE(input) is the WoE of its level."
    )
    has_scaling = _get_scaling(context) is not None
    if model.scale.kind == "points":
        conversion = " The probability is 1 / (1 + exp((points − offset) / factor))." if has_scaling else ""
        yield f"The points are s, rounded to 9 decimals. Higher is {model.scale.higher_is}.{conversion}"
    elif model.equation.link == "probit":
        conversion = " The points are offset − factor × ln(p / (1 − p))." if has_scaling else ""
        yield f"The probability p is the standard normal distribution function of s.{conversion}"
    else:
        conversion = " The points are offset − factor × s." if has_scaling else ""
        yield f"The probability is 1 / (1 + exp(−s)).{conversion}"
    if context.spec.grade and context.spec.grade.scale:
        yield "The grade is the first in “Master scale” whose bound is at least the probability, if any."


def _iter_reading_sentences(encoders: Sequence[PredictorEncoder]) -> Iterator[str]:
    yield "Read each input by its column name. An empty value is missing."
    categorical_encoders = [encoder for encoder in encoders if encoder.binning.cuts is None]
    if categorical_encoders:
        yield (
            "Compare a category as text, reading 1.0 as 1. A category that matches no condition exactly, but matches "
            "one when case, spacing and Unicode form are ignored, is read as that one."
        )
    for encoder in categorical_encoders:
        if max_length := encoder.binning.max_length:
            yield f"Use only the first {format_count(max_length, 'character')} of {encoder.name}."
    if any(is_digest_name(level) for encoder in categorical_encoders for level in _list_raw_levels(encoder)):
        yield (
            "A category with too few observations to be named appears as (level h). There, h is the first 10 "
            "hexadecimal digits of the SHA-256 of the column name, a zero byte and the category, in UTF-8. Try the "
            "category as written, then NFKC-normalised, case-folded and without spaces."
        )


def _describe_valid_range(name: str, valid: ValidRange) -> str:
    bounds = {"below": valid.min, "above": valid.max}
    condition = " or ".join(f"{side} {_format_value(bound)}" for side, bound in bounds.items() if bound is not None)
    outcome = "treat it as missing" if valid.outside == "missing" else "the observation has no score"
    return f"If {name} is {condition}, {outcome}."


def _format_value(value: InputValue) -> str:
    if value is None:
        return "missing"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def _build_number_cell(value: float | None, placeholder: str = _NONE) -> PreformattedCell:
    return PreformattedCell(placeholder if value is None or math.isnan(value) else _format_value(value))


def _build_numeric_inputs_table(encoders: Sequence[PredictorEncoder]) -> Table:
    rows: list[list[Cell]] = [
        [
            encoder.name,
            ", ".join(map(_format_value, _list_special_codes(encoder))) or _NONE,
            _build_number_cell(encoder.fill_value, _NOT_SCORED),
            _build_number_cell(encoder.floor),
            _build_number_cell(encoder.cap),
            _TRANSFORMS[encoder.transform],
        ]
        for encoder in encoders
        if encoder.coding == "value"
    ]
    return Table("Numeric inputs", ["Input", "Special codes", "If missing", "Floor", "Cap", "Transform"], rows)


def _list_special_codes(encoder: PredictorEncoder) -> list[InputValue]:
    return [*encoder.binning.special, *encoder.binning.special_tags]


def _list_raw_levels(encoder: PredictorEncoder) -> list[str]:
    return list(dict.fromkeys([*encoder.binning.levels, *encoder.binning.merged]))


def _iter_conditions(encoder: PredictorEncoder) -> Iterator[tuple[str, int]]:
    """Yield each condition on the raw value and its bin index, in order of precedence."""
    binning = encoder.binning
    yield "x is missing", binning.missing_index
    if binning.cuts is None:
        bin_indices = {level: index for index, level in enumerate(binning.levels)}
        for level in _list_raw_levels(encoder):
            bin_index = bin_indices.get(binning.merged.get(level, level), binning.regular_bin_count)
            yield f"x = {_format_value(level)}", bin_index
        yield "any other x", binning.regular_bin_count
        return
    for bin_index, code in enumerate(_list_special_codes(encoder), binning.regular_bin_count):
        yield f"x = {_format_value(code)}", bin_index
    if encoder.coding == "value" or not binning.cuts:
        yield "any other x", 0
        return
    edges, is_left_closed = get_scoring_edges(binning)
    lower_operator, upper_operator = ("≤", "<") if is_left_closed else ("<", "≤")
    lower_bounds = ["", *(f"{_format_value(edge)} {lower_operator} " for edge in edges)]
    upper_bounds = [*(f" {upper_operator} {_format_value(edge)}" for edge in edges), ""]
    for bin_index, (lower_bound, upper_bound) in enumerate(zip(lower_bounds, upper_bounds, strict=True)):
        yield f"{lower_bound}x{upper_bound}", bin_index


def _build_levels_table(encoders: Sequence[PredictorEncoder]) -> Table:
    has_woe = any(encoder.coding == "woe" for encoder in encoders)
    rows: list[list[Cell]] = []
    for encoder in (encoder for encoder in encoders if encoder.levels):
        for condition, bin_index in _iter_conditions(encoder):
            level_index = encoder.level_of_bin[bin_index]
            level = _NOT_SCORED if level_index == NO_LEVEL else _format_value(encoder.levels[level_index])
            woe = encoder.woe[level_index] if encoder.coding == "woe" and level_index != NO_LEVEL else None
            rows.append([encoder.name, condition, level, *([_build_number_cell(woe, "")] if has_woe else [])])
    note = "A level is only a name; the condition has the exact edges."
    return Table("Bins and levels", ["Input", "Condition", "Level", *(["WoE"] if has_woe else [])], rows, note)


def _format_term(model: LinearModel, column: DesignColumn) -> str:
    factors = []
    for name, level in column.factors:
        if level is None:
            factors.append(f"WoE({name})" if model.encoders[name].coding == "woe" else f"value({name})")
        else:
            factors.append(f"[{name} = {_format_value(level)}]")
    return " × ".join(factors)


def _build_coefficients_table(model: LinearModel) -> Table:
    rows: list[list[Cell]] = [["Intercept", _build_number_cell(model.equation.intercept)]]
    for column, estimate in model.equation.iter_coefficients():
        rows.append([_format_term(model, column), _build_number_cell(estimate)])
    return Table("Coefficients", ["Term", "Coefficient"], rows, "A level that is not listed adds nothing.")


def _build_scaling_table(scaling: Scaling | None) -> Table:
    constants = {"offset": scaling.offset, "factor": scaling.factor} if scaling else {}
    rows: list[list[Cell]] = [[name, _build_number_cell(value)] for name, value in constants.items()]
    return Table("Scaling", ["Constant", "Value"], rows)


def _build_grades_table(context: ReportContext) -> Table:
    grade = context.spec.grade
    names = grade.names if grade and grade.scale else []
    rows: list[list[Cell]] = [[name, _build_number_cell(grade.scale[name])] for name in names if grade]
    return Table("Master scale", ["Grade", "Highest probability"], rows)


def _build_cases_section(context: ReportContext, model: LinearModel) -> Section:
    base_inputs, cases = generate_cases(model)
    scores, scaling = np.array([case.internal_score for case in cases]), _get_scaling(context)
    if model.scale.kind == "points":
        outputs = {"Points": model.scale.to_display_score(scores)}
    else:
        outputs = {"Sum s": model.equation.from_log_odds(scores)} | (
            {"Points": scaling.offset - scaling.factor * scores} if scaling else {}
        )
    if model.scale.has_probability:
        outputs["Probability"] = model.scale.to_probability(scores)

    rows: list[list[Cell]] = [
        [
            str(number),
            "; ".join(f"{name} = {_format_value(value)}" for name, value in case.changes.items()) or _NONE,
            *(PreformattedCell(_NOT_SCORED if math.isnan(value) else f"{value:z.10f}") for value in values),
        ]
        for number, (case, *values) in enumerate(zip(cases, *outputs.values(), strict=True), 1)
    ]
    base_rows = [[name, _format_value(value)] for name, value in base_inputs.items()]
    tables: list[DocumentElement] = [
        Table("Base case", ["Input", "Value"], base_rows),
        Table("Expected outputs", ["Case", "Change from the base case", *outputs], rows),
    ]
    lead = (
        f"An implementation should reproduce the {format_count(len(cases), 'case')} below to within 0.000000001. "
        "They are synthetic: generated from the bins and ranges, and scored by the stored model."
    )
    return Section("test_cases", "Test cases", lead, blocks=tables, appendix=True)
