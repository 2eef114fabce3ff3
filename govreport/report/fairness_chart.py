"""The chart of adverse impact ratios, for the fairness section and for page one."""

from govreport.base_record import Status
from govreport.checks.builtin.fairness import ADVERSE_IMPACT
from govreport.checks.thresholds import get_limit_bounds
from govreport.report.chart_elements import GREY_STYLE_INDEX, Axis, Chart, Panel, Series
from govreport.report.context import ReportContext

_MAX_ROW_COUNT = 8


def build_adverse_impact_chart(context: ReportContext, height: float = 175) -> Chart | None:
    """Return the lowest ratios that this run graded, or None if there are none."""
    all_checks = [
        check
        for check in context.run.checks
        if check.id == ADVERSE_IMPACT.id and check.value >= 0 and check.sample in context.samples
    ]
    checks = sorted(all_checks, key=lambda check: (not check.is_breach, check.value))[:_MAX_ROW_COUNT][::-1]
    if not checks:
        return None
    series = [Series([1, 1], [0, len(checks) - 1], "line", GREY_STYLE_INDEX)]
    labels = []
    for position, check in enumerate(checks):
        name = check.sample or ""
        series.append(Series([check.value], [position], "dots", context.get_style_index(name), "", [check.interval]))
        labels.append(f"{context.format_subject(check)}, {context.get_sample_label(name)}")
    rule = context.run.policy.get_rule(ADVERSE_IMPACT.id)
    thresholds: list[tuple[float, Status]] = [(bound, "amber") for bound in get_limit_bounds(rule.amber).values()]
    thresholds += [(bound, "red") for bound in get_limit_bounds(rule.red).values()]
    panel = Panel("", Axis("Adverse impact ratio"), Axis(categories=labels), series, thresholds)
    note = (
        f"Only {_MAX_ROW_COUNT} ratios are shown: breaches, then the lowest." if len(all_checks) > len(checks) else ""
    )
    return Chart("Favourable rate of each group relative to its reference, with intervals", [panel], note, 1, height)
