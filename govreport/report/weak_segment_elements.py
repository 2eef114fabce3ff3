"""The table and the chart of the search for a weak segment."""

from govreport.checks.builtin.benchmark import WEAK_SEGMENT, describe_segment
from govreport.checks.status import CheckResult
from govreport.evaluation.benchmark_records import WeakSegment
from govreport.formatting import format_list
from govreport.report.chart_elements import GREY_STYLE_INDEX, Axis, Chart, Panel, Series
from govreport.report.context import ReportContext, build_status_cell
from govreport.report.document import Cell, IntervalHeader, NumberCell, Table

_MEASURE_LABELS = {"calibration": "Odds", "ranking": "Slope"}
_CHART_HEIGHT = 130


def get_weak_segment(context: ReportContext, check: CheckResult) -> WeakSegment | None:
    """Return the segment that `check` names, unless it was carried over or withheld."""
    sample = context.run.samples.get(check.sample or "") if check.id == WEAK_SEGMENT.id and check.subject else None
    return sample.segment_search.segment if sample and sample.segment_search and not check.carried else None


def describe_search(context: ReportContext, checks: list[CheckResult]) -> str:
    samples = {check.sample or "": context.run.samples.get(check.sample or "") for check in checks}
    sizes = [
        f"{sample.segment_search.row_count:,} observations of {context.describe_sample(name)}"
        for name, sample in samples.items()
        if sample and sample.segment_search and sample.segment_search.segment
    ]
    if not sizes:
        return ""
    return (
        "Ranges and levels of one or two inputs were searched for miscalibration or weak ranking, relative to the "
        f"other observations. Each half of {format_list(sizes, 4)} proposed candidates, which the other half tested."
    )


def build_weak_segment_table(context: ReportContext, checks: list[CheckResult]) -> Table:
    rows: list[list[Cell]] = [
        [
            context.get_sample_label(check.sample or ""),
            describe_segment(segment, context.get_column_label),
            NumberCell(segment.share, "percent"),
            _MEASURE_LABELS[segment.weakness],
            NumberCell.from_estimate(segment.ratio, "ratio"),
            NumberCell(segment.p_value, "p"),
            build_status_cell(check),
        ]
        for check in checks
        if (segment := get_weak_segment(context, check))
    ]
    header = ["Sample", "Segment", "Share", "Measure", IntervalHeader("Ratio"), "Adjusted p", "Status"]
    note = (
        "The ratio compares the segment with the other observations of the half that tested it: the odds at equal "
        "scores, or the slope of the outcome on the score."
    )
    return Table("Weak segments found by the search", header, rows, note)


def build_weak_segment_chart(context: ReportContext, check: CheckResult) -> Chart | None:
    """Return None for weak ranking, which rates do not show, and for a score without probabilities."""
    segment = get_weak_segment(context, check)
    if segment is None or segment.weakness != "calibration" or not context.scale.has_probability:
        return None
    name, rates = check.sample or "", [segment.outside, segment.inside]
    style_index = context.get_style_index(name) if name in context.samples else 0
    intervals = [rate.observed.interval for rate in rates]
    series = [
        Series([rate.observed.value for rate in rates], [0, 1], "dots", style_index, "Observed", intervals),
        Series([rate.predicted for rate in rates], [0, 1], "dots", GREY_STYLE_INDEX, "Predicted"),
    ]
    y_axis = Axis(categories=["Other observations", "Weak segment"])
    panel = Panel("", Axis(is_percent=True, includes_zero=True), y_axis, series)
    caption = (
        f"Observed and predicted {context.event.rate} for {describe_segment(segment, context.get_column_label)} "
        f"in {context.describe_sample(name)}, with 95% intervals"
    )
    return Chart(caption, [panel], "From the half that tested the segment.", across=1, height=_CHART_HEIGHT)
