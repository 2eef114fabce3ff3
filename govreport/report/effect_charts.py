"""Charts of the inputs' effect curves."""

from collections.abc import Sequence

from govreport.checks.status import CheckResult
from govreport.evaluation.explanation_records import EffectCurve, Explanation
from govreport.report.chart_elements import Axis, Chart, Panel, Series
from govreport.report.conclusions import CHART_HEIGHT
from govreport.report.context import ReportContext


def build_reversal_chart(context: ReportContext, check: CheckResult, height: float = CHART_HEIGHT) -> Chart | None:
    """Return the effect curve behind a `monotonicity` check, or None if the run does not hold that curve."""
    sample, name = context.get_describable_sample(check), check.subject or ""
    curve = sample.explanation.curves.get(name) if sample and sample.explanation else None
    if curve is None or curve.reversal is None:
        return None
    points = slice(curve.reversal.start_index, curve.reversal.end_index + 1)
    series = [
        Series(curve.grid, curve.means, "line", label="Effect curve"),
        Series(curve.grid[points], curve.means[points], "dots", style_index=1, label="Against the expected sign"),
    ]
    label = context.get_column_label(name)
    panel = Panel("", Axis(label), _build_prediction_axis(context), series)
    note = _describe_curves(context, check.sample or "")
    return Chart(f"The effect of {label} reverses", [panel], note, across=1, height=height)


def build_effect_curves_chart(
    context: ReportContext, sample_name: str, explanation: Explanation, names: Sequence[str]
) -> Chart:
    panels = [_build_curve_panel(context, name, explanation.curves[name]) for name in names]
    return Chart("Effect curves of the main inputs", panels, _describe_curves(context, sample_name))


def _build_curve_panel(context: ReportContext, name: str, curve: EffectCurve) -> Panel:
    title, y_axis = context.get_column_label(name), _build_prediction_axis(context)
    if curve.grid:
        return Panel(title, Axis(), y_axis, [Series(curve.grid, curve.means, "both")])
    x_axis = Axis(categories=[context.get_level_label(name, level) for level in curve.levels])
    return Panel(title, x_axis, y_axis, [Series(range(len(curve.levels)), curve.means, "dots")])


def _build_prediction_axis(context: ReportContext) -> Axis:
    return Axis(f"Predicted {context.event.rate}", is_percent=True, includes_zero=True)


def _describe_curves(context: ReportContext, sample_name: str) -> str:
    return f"The mean prediction in {context.describe_sample(sample_name)} if every observation had the value shown."
