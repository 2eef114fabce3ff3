"""The section on whether an estimator's complexity is justified: its overfitting, and its logistic benchmark."""

from govreport.checks.builtin.discrimination import GINI_DROP
from govreport.evaluation.benchmark_records import BENCHMARK_NAME
from govreport.evaluation.records import ChallengerMetrics
from govreport.formatting import format_number, format_p_value_label
from govreport.report.context import ReportContext
from govreport.report.document import Cell, DocumentElement, IntervalHeader, NumberCell, Paragraph, Section, Table

_SECTION_KEY = "benchmark"
_MATERIAL_GAIN = 0.01  # in AUC
_METHOD = (
    "The benchmark is a ridge logistic regression on the same inputs, fitted to the development sample and frozen "
    "for reviews. It has no interactions. A numeric input has a slope, a step at each quintile and a missing-value "
    "indicator."
)


def build_benchmark_section(context: ReportContext) -> Section | None:
    if context.model.source != "estimator":
        return None
    comparisons = {
        name: sample.challengers[BENCHMARK_NAME]
        for name, sample in context.omit_review_baseline(context.labeled_samples).items()
        if BENCHMARK_NAME in sample.challengers
    }
    if context.is_review and not comparisons:
        return None
    elements: list[DocumentElement] = [Paragraph(_describe_overfitting(context)), _build_table(context, comparisons)]
    return context.build_section(_SECTION_KEY, "Complexity", _conclude_benchmark(context, comparisons), None, elements)


def describe_missing_benchmark(context: ReportContext) -> str:
    """Return why an estimator has no benchmark, or "" if it has one or the model is not an estimator."""
    if context.model.source != "estimator" or BENCHMARK_NAME in context.run.challengers:
        return ""
    baseline = context.baseline.sample
    if baseline.role != "dev" or not baseline.deciles:
        return "No logistic benchmark was fitted, as there is no development sample with both outcomes."
    return "The logistic benchmark could not be fitted to the development sample, so complexity was not tested."


def _conclude_benchmark(context: ReportContext, comparisons: dict[str, ChallengerMetrics]) -> str:
    """Conclude on the last test sample, preferring one that is out of time."""
    if text := describe_missing_benchmark(context):
        return text
    names = [name for name, item in comparisons.items() if not item.is_training_sample and item.p_value >= 0]
    if not names:
        return "Whether the model's complexity is justified was not tested, as no test sample has both outcomes."
    name = max(reversed(names), key=lambda name: context.samples[name].role == "oot")
    comparison = comparisons[name]
    return (
        f"{_select_verdict(comparison)}: in {context.describe_sample(name)} its AUC is "
        f"{format_number(comparison.model_auc, 'stat')}, against {format_number(comparison.auc, 'stat')} for a "
        f"logistic regression on the same inputs ({format_p_value_label(format_number(comparison.p_value, 'p'), 'p')})."
    )


def _select_verdict(comparison: ChallengerMetrics) -> str:
    min_advantage, max_advantage = sorted(-bound for bound in comparison.gain.interval)
    if max_advantage < 0:
        return "The model's complexity is not justified, as a simpler model ranks better"
    if min_advantage > 0:
        is_material = -comparison.gain.value >= _MATERIAL_GAIN
        return "The model's complexity is justified" if is_material else "The model's complexity gains little"
    if max_advantage < _MATERIAL_GAIN:
        return "The model's complexity is not justified, as a simpler model ranks as well"
    return "The model's complexity is not shown to be justified"


def _describe_overfitting(context: ReportContext) -> str:
    """Report the check on which the diagnosis `overfit` rests."""
    development = context.baseline.sample
    if context.is_review:
        return ""
    names = [name for name, sample in context.labeled_samples.items() if sample.role == "val"]
    checks = [check for name in names if (check := context.get_check(GINI_DROP.id, name))]
    checks = [check for check in checks if check.is_breach or check.computed_status == "green"]
    if development.role != "dev" or not checks:
        return "Overfitting was not tested: that needs enough outcomes in a development sample and an in-time holdout."
    check = max(checks, key=lambda check: (check.is_breach, check.value))
    name = check.sample or ""
    verdict = "Overfitting is within the thresholds"
    if check.is_breach:
        verdict = "The model may be overfitted" if check.within_noise else "The model is overfitted"
    return (
        f"{verdict}: Gini is {format_number(development.gini_estimate.value, 'stat')} in development and "
        f"{format_number(context.samples[name].gini_estimate.value, 'stat')} in {context.describe_sample(name)}."
    )


def _build_table(context: ReportContext, comparisons: dict[str, ChallengerMetrics]) -> Table:
    rows: list[list[Cell]] = []
    for name, comparison in comparisons.items():
        lower, upper = comparison.gain.interval
        advantage = NumberCell(-comparison.gain.value, "stat", (-upper, -lower))
        check = context.get_check(GINI_DROP.id, name)
        rows.append(
            [
                context.get_sample_label(name),
                NumberCell(comparison.model_auc, "stat"),
                NumberCell(comparison.auc, "stat"),
                *(["", ""] if comparison.is_training_sample else [advantage, NumberCell(comparison.p_value, "p")]),
                context.build_heatmap_cell(check),
            ]
        )
    header = ["Sample", "Model AUC", "Benchmark AUC", IntervalHeader("Model's gain"), "DeLong p", "Fall in Gini"]
    return Table("The model against a logistic benchmark", header, rows, _METHOD)
