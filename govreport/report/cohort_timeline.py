"""Panels that show a run's cohorts on a time axis that is to scale."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date

from govreport.base_record import divide_or_nan
from govreport.data.cohorts import MONTHS_PER_PERIOD, parse_cohort_name
from govreport.outcomes.binary_metrics import Metrics
from govreport.report.chart_elements import GREY_STYLE_INDEX, Axis, DateUnit, Panel, Series
from govreport.report.context import ReportContext
from govreport.report.trend_metrics import TrendMetric
from govreport.results.run import HistoryEntry
from govreport.stats.inference import Estimate

_REVIEWED_STYLE_INDEX = 0
_DATE_UNIT_BY_MONTH_COUNT: dict[int, DateUnit] = {
    MONTHS_PER_PERIOD[unit]: unit for unit in ("month", "quarter", "year")
}  # fmt: skip


def get_date_unit(entries: Sequence[HistoryEntry]) -> DateUnit:
    """Return the period of the last of `entries`, or "day" if it is an undated extract."""
    span = parse_cohort_name(entries[-1].name)
    return _DATE_UNIT_BY_MONTH_COUNT[span.month_count] if span else "day"


def get_entry_ordinal(entry: HistoryEntry) -> int:
    """Return the position of `entry` on a date axis: its cohort's first day, or else the date it was measured."""
    if span := parse_cohort_name(entry.name):
        year, month_index = divmod(span.start, 12)
        return date(year, month_index + 1, 1).toordinal()
    return entry.measured.toordinal()


class CohortTimeline:
    """The history entries that are charted. In a review, those are the cohorts since the baseline.

    A holdout is omitted, because it repeats the development sample's periods with wider intervals.
    """

    def __init__(self, context: ReportContext) -> None:
        self.context = context
        roles = ("oot",) if context.is_review else ("dev", "oot")
        entries = [entry for entry in context.run.history if entry.role in roles]
        self.entries = sorted(entries, key=get_entry_ordinal)
        self.date_unit = get_date_unit(self.entries) if self.entries else "day"
        self.period_noun = "extract" if self.date_unit == "day" else self.date_unit

    def count_periods(self, has_value: Callable[[Metrics], bool]) -> int:
        return len({get_entry_ordinal(entry) for entry in self.entries if has_value(entry.figures)})

    def build_metric_panel(self, metric: TrendMetric, title: str) -> Panel:
        series = list(self._iter_sample_series(metric.get_estimate))
        if self.context.is_review and metric.is_baseline_charted and metric.has_value(self.context.baseline.sample):
            baseline_value = metric.get_estimate(self.context.baseline.sample).value
            ends = [get_entry_ordinal(entry) for entry in (self.entries[0], self.entries[-1])]
            series.append(Series(ends, [baseline_value] * 2, style_index=GREY_STYLE_INDEX, label="Baseline"))
        y_axis = Axis(includes_zero=metric.axis_includes_zero)
        thresholds = metric.list_thresholds(self.context.run.policy)
        return Panel(title, Axis(date_unit=self.date_unit), y_axis, series, thresholds)

    def build_rate_panel(self, title: str) -> Panel:
        """Return the observed event rate of each cohort and, if the score is a probability, the predicted rate."""
        series = list(self._iter_sample_series(_estimate_event_rate, unnamed_label="Observed"))
        if self.context.scale.has_probability:
            series.append(self._build_predicted_series())
        return Panel(title, Axis(date_unit=self.date_unit), Axis(is_percent=True, includes_zero=True), series)

    def _build_predicted_series(self) -> Series:
        """The samples of one cohort are pooled."""
        figures_by_ordinal: dict[int, list[Metrics]] = {}
        for entry in self.entries:
            if entry.figures.expected >= 0:
                figures_by_ordinal.setdefault(get_entry_ordinal(entry), []).append(entry.figures)
        rates = [
            divide_or_nan(sum(part.expected for part in parts), sum(part.labeled_row_count for part in parts))
            for parts in figures_by_ordinal.values()
        ]
        return Series(list(figures_by_ordinal), rates, "both", GREY_STYLE_INDEX, "Predicted", is_dashed=True)

    def _iter_sample_series(
        self, get_estimate: Callable[[Metrics], Estimate], unnamed_label: str = ""
    ) -> Iterator[Series]:
        context = self.context
        entries_by_sample: dict[str | None, list[HistoryEntry]] = {}
        for entry in self.entries:
            sample_name = entry.sample if not context.is_review and entry.sample in context.samples else None
            entries_by_sample.setdefault(sample_name, []).append(entry)
        for sample_name, entries in entries_by_sample.items():
            estimates = [get_estimate(entry.figures) for entry in entries]
            sample_label = context.get_sample_label(sample_name) if sample_name else unnamed_label
            yield Series(
                x=[get_entry_ordinal(entry) for entry in entries],
                y=[estimate.value for estimate in estimates],
                marker_type="both",
                style_index=context.get_style_index(sample_name) if sample_name else _REVIEWED_STYLE_INDEX,
                label=sample_label,
                intervals=[estimate.interval for estimate in estimates],
            )


def _estimate_event_rate(metrics: Metrics) -> Estimate:
    """The interval is that of observed / expected, rescaled, so it allows for weights and clustering."""
    predicted_rate = divide_or_nan(metrics.expected, metrics.labeled_row_count)
    lower, upper = (bound * predicted_rate for bound in metrics.observed_expected.interval)
    return Estimate(value=metrics.event_rate, interval=(lower, upper))
