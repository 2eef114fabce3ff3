"""The section on what drives the score, and how the score responds to changed inputs."""

import math
from collections.abc import Iterator

from govreport.checks.builtin.explanation import MONOTONICITY, SECTION_KEY
from govreport.checks.status import CheckResult
from govreport.evaluation.explanation_records import Explanation, Importance
from govreport.formatting import format_list, format_number, format_significant
from govreport.models.linear import LinearModel
from govreport.report.chart_elements import Chart
from govreport.report.conclusions import conclude_checks
from govreport.report.context import ReportContext, build_status_cell
from govreport.report.document import (
    Cell,
    DocumentElement,
    IntervalHeader,
    NumberCell,
    Paragraph,
    PreformattedCell,
    Section,
    Table,
)
from govreport.report.effect_charts import build_effect_curves_chart, build_reversal_chart
from govreport.results.findings import select_worst_breach

_MAX_LINEAR_INPUT_COUNT = 5
_MAX_ESTIMATOR_INPUT_COUNT = 15
_MAX_COMPARED_SAMPLE_COUNT = 3
_MAX_CURVE_COUNT = 4


def build_explanation_section(context: ReportContext) -> Section | None:
    explanations = {name: sample.explanation for name, sample in context.samples.items() if sample.explanation}
    if not context.omit_review_baseline({name: context.samples[name] for name in explanations}):
        return None
    sample_name, explanation = list(explanations.items())[-1]
    importance = {name: sample.importance for name, sample in context.labeled_samples.items() if sample.importance}
    ranked_names = [item.predictor for item in next(reversed(importance.values()), [])]
    names = ranked_names or list(explanation.sensitivities)
    is_linear = isinstance(context.model.scorer, LinearModel)
    displayed_names = names[: _MAX_LINEAR_INPUT_COUNT if is_linear else _MAX_ESTIMATOR_INPUT_COUNT]

    checks = context.list_section_checks(SECTION_KEY)
    importance_text = _describe_importance(context, importance)
    conclusion = conclude_checks(context, checks, importance_text) if checks else None
    lead = conclusion.lead if conclusion else importance_text
    reversals = sorted(
        (check for check in checks if check.id == MONOTONICITY.id and check.is_breach),
        key=lambda check: (check.computed_status != "red", check.within_noise, -check.value),
    )
    elements: list[DocumentElement] = [conclusion.other_breaches] if conclusion else []
    sentences = [importance_text if lead != importance_text else "", *_iter_robustness_sentences(context, explanations)]
    elements.append(Paragraph(" ".join(filter(None, sentences))))
    if reversals and (chart := build_reversal_chart(context, reversals[0])):
        elements.append(chart)
    elements.append(_build_importance_table(context, importance, displayed_names, len(names)))
    if not is_linear:
        elements += [
            _build_other_curves_chart(context, explanations, names, reversals),
            _build_sensitivity_table(context, sample_name, explanation, displayed_names),
        ]
    elements += [_build_monotonicity_table(context, checks, reversals), _build_scenario_table(context, explanations)]
    return context.build_section(
        SECTION_KEY, "Explainability", lead, conclusion.status if conclusion else None, elements
    )


def _describe_importance(context: ReportContext, importance: dict[str, list[Importance]]) -> str:
    if not importance:
        return "The importance of the inputs was not measured, as there are no outcomes."
    (first_name, first_items), *_ = importance.items()
    *_, (name, items) = importance.items()
    if not items[0].interval[0] > 0:
        return f"No single input measurably improves the ranking in {context.describe_sample(name)}."
    label = context.get_column_label(items[0].predictor)
    text = (
        f"The ranking in {context.describe_sample(name)} depends most on {label}: "
        f"permuting it lowers the AUC by {format_number(items[0].value, 'stat')}."
    )
    if name == first_name:
        return text
    first_by_name = {item.predictor: item for item in first_items}
    changes = [
        f"{'higher' if item.value > first.value else 'lower'} for {context.get_column_label(item.predictor)}"
        for item in items
        if (first := first_by_name.get(item.predictor))
        and (item.interval[0] > first.interval[1] or item.interval[1] < first.interval[0])
    ]
    first_phrase = context.describe_sample(first_name)
    if changes:
        return f"{text} Compared with {first_phrase}, importance is {format_list(changes, 4)}."
    return f"{text} No input's importance differs clearly from that in {first_phrase}."


def _iter_robustness_sentences(context: ReportContext, explanations: dict[str, Explanation]) -> Iterator[str]:
    results = [(name, item.robustness) for name, item in explanations.items() if item.robustness]
    if not results or (context.is_review and results[-1][0] == context.base_name):
        return
    (name, robustness), options = results[-1], context.spec.explanation
    if not math.isnan(robustness.noise.value):
        yield (
            f"In {context.describe_sample(name)}, noise of {options.noise:g} standard deviations in the numeric "
            f"inputs {_describe_auc_fall(robustness.noise.value)}."
        )
    if not math.isnan(robustness.missing.value):
        yield (
            f"Setting {options.missing_share * 100:g}% of the values to missing "
            f"{_describe_auc_fall(robustness.missing.value)}."
        )
    sensitivities = explanations[name].sensitivities
    required_names = [column for column, item in sensitivities.items() if math.isnan(item.when_missing)]
    if required_names:
        labels = format_list(map(context.get_column_label, required_names), 4)
        subject = "any input" if len(required_names) == len(sensitivities) else labels
        yield f"The model gives no score for a missing value of {subject}."


def _describe_auc_fall(fall: float) -> str:
    return f"lowers the AUC by {format_number(fall, 'stat')}" if round(fall, 3) > 0 else "does not lower the AUC"


def _build_importance_table(
    context: ReportContext, importance: dict[str, list[Importance]], names: list[str], input_count: int
) -> Table:
    sample_names = list(importance)
    del sample_names[1 : 1 - _MAX_COMPARED_SAMPLE_COUNT]
    cells: list[dict[str, Cell]] = [
        {item.predictor: NumberCell(item.value, "stat", item.interval) for item in importance[name]}
        for name in sample_names
    ]
    rows = [[context.get_column_label(name), *(column.get(name, "") for column in cells)] for name in names if cells]
    row_counts = [item.row_count for name in sample_names if (item := context.samples[name].explanation)]
    note = f"From at most {max(row_counts, default=0):,} distinct observations of each sample."
    if len(names) < input_count:
        note += f" These are the {len(names)} most important of {input_count} inputs; results.json has all of them."
    header = ["Input", *(IntervalHeader(context.get_sample_label(name)) for name in sample_names)]
    return Table("Fall in AUC when an input is permuted", header, rows, note)


def _build_other_curves_chart(
    context: ReportContext, explanations: dict[str, Explanation], names: list[str], reversals: list[CheckResult]
) -> Chart:
    """Show the other inputs with a reversal, then the most important inputs."""
    reversed_names = list(dict.fromkeys(check.subject or "" for check in reversals))
    sample_name, explanation = list(explanations.items())[-1]
    candidates = dict.fromkeys([*reversed_names, *names])
    shown_names = [name for name in candidates if name in explanation.curves and name not in reversed_names[:1]]
    return build_effect_curves_chart(context, sample_name, explanation, shown_names[:_MAX_CURVE_COUNT])


def _build_monotonicity_table(context: ReportContext, checks: list[CheckResult], reversals: list[CheckResult]) -> Table:
    latest_checks = {check.subject or "": check for check in checks if check.id == MONOTONICITY.id}
    for name in latest_checks:
        if breaches := [check for check in reversals if check.subject == name]:
            latest_checks[name] = select_worst_breach(breaches, context.get_metadata(breaches[0]))
    rows: list[list[Cell]] = [
        [
            context.get_column_label(name),
            str(context.spec.predictors[name].sign).capitalize(),
            context.get_sample_label(check.sample or ""),
            context.build_value_cell(check),
            build_status_cell(check),
        ]
        for name, check in latest_checks.items()
    ]
    header = ["Input", "Expected sign", "Sample", IntervalHeader("Reversal"), "Status"]
    note = "A reversal is the smoothed curve's largest move against the sign, in standard deviations of the score."
    return Table("Effect curves against their expected signs", header, rows, note)


def _format_prediction(context: ReportContext, prediction: float) -> str:
    return format_number(prediction, "rate" if context.scale.has_probability else "amount")


def _build_sensitivity_table(
    context: ReportContext, sample_name: str, explanation: Explanation, names: list[str]
) -> Table:
    def build_change_cell(change: float) -> Cell:
        return "No score" if math.isnan(change) else PreformattedCell(f"{change * 100:+z.2f}")

    rows: list[list[Cell]] = []
    for name in names:
        item = explanation.sensitivities[name]
        shock_cells: list[Cell] = ["", "", ""]
        if not math.isnan(item.shock):
            changes = map(build_change_cell, (item.after_decrease, item.after_increase))
            shock_cells = [PreformattedCell(format_significant(item.shock)), *changes]
        rows.append([context.get_column_label(name), *shock_cells, build_change_cell(item.when_missing)])
    note = (
        f"In percentage points, from {_format_prediction(context, explanation.mean_prediction)} in "
        f"{context.describe_sample(sample_name)}. A shock is one standard deviation, within the observed range."
    )
    header = ["Input", "Shock", "Shock down", "Shock up", "Input missing"]
    return Table(f"Change in the mean predicted {context.event.rate}", header, rows, note)


def _build_scenario_table(context: ReportContext, explanations: dict[str, Explanation]) -> Table:
    sample_name, explanation = list(explanations.items())[-1]
    rows: list[list[Cell]] = [
        [
            name,
            _describe_scenario(context, name),
            *(PreformattedCell(_format_prediction(context, mean)) for mean in (result.mean_before, result.mean_after)),
            NumberCell(result.unscored_share, "percent"),
        ]
        for name, result in explanation.scenarios.items()
    ]
    quantity = f"predicted {context.event.rate}" if context.scale.has_probability else "score"
    note = (
        f"In {context.describe_sample(sample_name)}. Both means omit the observations that a scenario leaves unscored."
    )
    header = ["Scenario", "Changes", "Before", "After", "Unscored"]
    return Table(f"Mean {quantity} under each scenario", header, rows, note)


def _describe_scenario(context: ReportContext, scenario: str) -> str:
    descriptions = []
    for name, change in context.spec.explanation.scenarios[scenario].items():
        if change.add is not None:
            operation = f"{'+' if change.add >= 0 else '−'} {format_significant(abs(change.add))}"
        else:
            operation = f"= {change.set}" if change.multiply is None else f"× {format_significant(change.multiply)}"
        descriptions.append(f"{context.get_column_label(name)} {operation}")
    return "; ".join(descriptions)
