"""The section on trends over cohorts which, in a review, also lists the changes since the previous run."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from govreport.formatting import format_count, format_sentence
from govreport.report.change_summary import describe_status_changes, list_reviewed_entries
from govreport.report.chart_elements import GREY_STYLE_INDEX, Chart, Panel
from govreport.report.cohort_timeline import CohortTimeline
from govreport.report.context import ReportContext
from govreport.report.document import (
    Cell,
    DocumentElement,
    IntervalHeader,
    NumberCell,
    Paragraph,
    Section,
    Table,
    TextCell,
)
from govreport.report.score_wording import capitalize_first_letter
from govreport.report.sections.policy_change import iter_policy_change_elements
from govreport.report.tables import HEATMAP_LEGEND
from govreport.report.trend_metrics import (
    CHARTED_METRICS,
    EVENT_RATE_TREND,
    OBSERVED_EXPECTED_TREND,
    TREND_METRICS,
    TrendMetric,
)
from govreport.results.run import HistoryEntry

_MAX_HEATMAP_ROWS = 16
_MAX_PANEL_COUNT = 2
_MIN_CHARTED_PERIODS = 2
_PANEL_HEIGHT = 175
_SCOPE_TEXT = (
    "A cohort is smaller than a sample, so its results are less precise. Their statuses are indicative, and do not "
    "enter the overall status."
)


def build_trends_section(context: ReportContext) -> Section | None:
    """Return a validation's section, if its samples span several cohorts."""
    if not context.spec.date or len({entry.name for entry in context.run.history}) < 2:
        return None
    elements: list[DocumentElement] = [
        _build_trend_chart(context),
        _build_heatmap_table(context),
        Paragraph(_SCOPE_TEXT, "guide"),
    ]
    return context.build_section("trends", "Trends", _describe_trend(context), None, elements)


def build_changes_section(context: ReportContext) -> Section:
    """Return a review's section."""
    elements: list[DocumentElement] = [
        _build_latest_metrics_table(context),
        _build_restatements_table(context),
        *iter_policy_change_elements(context),
        _build_trend_chart(context),
        _build_heatmap_table(context),
    ]
    return context.build_section("trends", "What changed", describe_status_changes(context.run), None, elements)


def _describe_trend(context: ReportContext) -> str:
    """Conclude on the tabulated check with the most severe, and then the most frequent, breaches across cohorts."""
    out_of_time_entries = _list_out_of_time_entries(context)
    entries = out_of_time_entries or context.run.history
    noun = "out-of-time cohort" if out_of_time_entries else "cohort"
    cohort_names = list(dict.fromkeys(entry.name for entry in entries))
    titles_by_id = _get_titles_by_check_id(context, entries)
    results = [(entry.name, check) for entry in entries for check in entry.checks if check.id in titles_by_id]
    scope = f"the {format_count(len(cohort_names), noun)}" if len(cohort_names) > 1 else f"the {noun}"
    for status in ("red", "amber"):
        breaches = dict.fromkeys((check.id, name) for name, check in results if check.status == status)
        if not breaches:
            continue
        [(check_id, breach_count)] = Counter(check_id for check_id, _ in breaches).most_common(1)
        latest_name = [name for breached_id, name in breaches if breached_id == check_id][-1]
        if breach_count == len(cohort_names):
            extent = f"each of {scope}" if breach_count > 1 else f"{scope}, {latest_name}"
        else:
            extent = f"{breach_count} of {scope}, {'most recently ' if breach_count > 1 else ''}{latest_name}"
        return f"{context.run.check_metadata[check_id].title} is {status} in {extent}."
    if not any(check.status == "green" for _, check in results):
        return format_sentence(f"no test could be assessed on {scope}")
    text = f"None of the tests in this section is amber or red in {scope}"
    if unassessed_names := {name for name, check in results if check.status == "not_assessed"}:
        return f"{text}, but some could not be assessed in {format_count(len(unassessed_names), 'cohort')}."
    return f"{text}."


def _get_titles_by_check_id(context: ReportContext, entries: Sequence[HistoryEntry]) -> dict[str, str]:
    """Return the column header of each check that is tabulated by cohort."""
    measured_ids = {check.id for entry in entries for check in entry.checks}
    return {
        check_id: metadata.short_title
        for check_id, metadata in context.run.check_metadata.items()
        if metadata.short_title and check_id in measured_ids
    }


def _get_metric_title(context: ReportContext, metric: TrendMetric) -> str:
    return capitalize_first_letter(context.event.rate) if metric is EVENT_RATE_TREND else metric.title


def _list_out_of_time_entries(context: ReportContext) -> list[HistoryEntry]:
    return [entry for entry in context.run.history if entry.role == "oot"]


def _build_latest_metrics_table(context: ReportContext) -> Table:
    rows: list[list[Cell]] = []
    for metric in TREND_METRICS:
        entries = [entry for entry in _list_out_of_time_entries(context) if metric.has_value(entry.figures)]
        if not entries:
            continue
        *earlier_entries, latest_entry = entries
        latest = metric.get_estimate(latest_entry.figures)
        previous_metrics = earlier_entries[-1].figures if earlier_entries else None
        baseline_metrics = context.baseline.sample if metric.is_compared_with_baseline else None
        row: list[Cell] = [_get_metric_title(context, metric), latest_entry.name]
        row.append(NumberCell.from_estimate(latest, metric.number_format))
        for reference_metrics in (previous_metrics, baseline_metrics):
            reference_value = metric.get_estimate(reference_metrics).value if reference_metrics else None
            change = None if reference_value is None else latest.value - reference_value
            row += [NumberCell(reference_value, metric.number_format), NumberCell(change, metric.number_format)]
        rows.append(row)
    header = ["", "Cohort", IntervalHeader("Latest"), "Previous cohort", "Change", "Baseline", "Change"]
    return Table("The latest results against the previous cohort and the baseline", header, rows)


def _build_restatements_table(context: ReportContext) -> Table:
    rows: list[list[Cell]] = []
    for entry in list_reviewed_entries(context.run):
        if entry.restated_from is None:
            continue
        for metric in TREND_METRICS:
            old_value = metric.get_estimate(entry.restated_from).value
            new_value = metric.get_estimate(entry.figures).value
            if not math.isnan(old_value) and old_value != new_value:
                value_cells = (NumberCell(value, metric.number_format) for value in (old_value, new_value))
                rows.append([entry.name, _get_metric_title(context, metric), *value_cells])
    return Table("Restated figures", ["Cohort", "Figure", "As reported", "Restated"], rows)


def _build_trend_chart(context: ReportContext) -> Chart:
    """Chart the first metrics that have data, in one row. The event rate substitutes for observed / expected."""
    timeline = CohortTimeline(context)

    def has_trend(metric: TrendMetric) -> bool:
        return timeline.count_periods(metric.has_value) >= _MIN_CHARTED_PERIODS

    metrics = filter(has_trend, CHARTED_METRICS)
    panels = [timeline.build_metric_panel(metric, metric.title) for metric in metrics]
    if has_trend(EVENT_RATE_TREND) and not has_trend(OBSERVED_EXPECTED_TREND):
        panels.insert(0, timeline.build_rate_panel(_get_metric_title(context, EVENT_RATE_TREND)))
    panels = panels[:_MAX_PANEL_COUNT]
    panels[1:] = (_remove_sample_labels(panel) for panel in panels[1:])
    caption = f"Trends by {timeline.period_noun}, with 95% intervals"
    return Chart(caption, panels, across=max(len(panels), 1), height=_PANEL_HEIGHT)


def _remove_sample_labels(panel: Panel) -> Panel:
    """The first panel's legend names the samples for the whole chart."""
    series = [item if item.style_index == GREY_STYLE_INDEX else replace(item, label="") for item in panel.series]
    return replace(panel, series=series)


def _build_heatmap_table(context: ReportContext) -> Table:
    all_entries = _list_out_of_time_entries(context) or context.run.history
    entries = all_entries[-_MAX_HEATMAP_ROWS:]
    titles_by_id = _get_titles_by_check_id(context, entries)
    name_counts = Counter(entry.name for entry in entries)
    rows: list[list[Cell]] = []
    for entry in entries:
        checks_by_id = {check.id: check for check in entry.checks}
        is_ambiguous = name_counts[entry.name] > 1
        label = (
            f"{entry.name}, {context.get_sample_label(entry.sample)}" if is_ambiguous and entry.sample else entry.name
        )
        part_note = format_count(entry.part_count, "part") if entry.part_count > 1 else ""
        rows.append(
            [
                TextCell(label, "restated" if entry.restated_from else part_note),
                NumberCell(entry.figures.scored_row_count, "count"),
                NumberCell(entry.figures.observed, "count"),
                *(context.build_heatmap_cell(checks_by_id.get(check_id)) for check_id in titles_by_id),
            ]
        )
    note = HEATMAP_LEGEND
    if len(entries) < len(all_entries):
        note = (
            f"The latest {len(entries)} of {len(all_entries)} cohorts are shown; results.json has all of them. {note}"
        )
    header = ["Cohort", "Observations", capitalize_first_letter(context.event.plural), *titles_by_id.values()]
    return Table("Status by cohort", header, rows, note)
