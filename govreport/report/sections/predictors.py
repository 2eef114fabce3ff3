"""The appendix's detail on each predictor: its relation to the outcome in the baseline sample."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from govreport.base_record import divide_or_nan
from govreport.checks.builtin.specification import get_iv_band
from govreport.evaluation.records import PredictorProfile
from govreport.formatting import format_count
from govreport.models.linear import LinearModel
from govreport.report.chart_elements import GREY_STYLE_INDEX, Axis, Chart, Panel, Series
from govreport.report.context import ReportContext
from govreport.report.document import Cell, DocumentElement, NumberCell, Table, TableGroup, TextCell
from govreport.report.points_allocation import compute_scorecard_points
from govreport.report.predictor_bins import MAX_BINS, select_bin_indices
from govreport.report.score_wording import capitalize_first_letter
from govreport.report.sections.odds_ratios import build_odds_ratio_table
from govreport.report.sections.scorecard_points import build_scorecard_table
from govreport.report.tables import EMPTY_NUMBER_CELL

_MAX_TABULATED_PREDICTORS = 24
_MAX_CHARTED_PREDICTORS = 2
_IV_BAND_BOUNDS = (0.02, 0.1, 0.3, 0.5)
_PANEL_MARGIN_HEIGHT = 62  # in points, like the next
_BIN_HEIGHT = 13


def iter_predictor_elements(context: ReportContext) -> Iterator[DocumentElement]:
    sample = context.baseline.sample
    has_scorecard = build_scorecard_table(context) is not None
    if sample.effective_minority_count:
        profiles = dict(sorted(sample.profiles.items(), key=lambda item: -item[1].information_value))
        sample_phrase = context.describe_sample(context.baseline.name)
        yield Table(
            f"Predictors in {sample_phrase}, by information value (IV)",
            ["Predictor", "Missing", "Mean, others", f"Mean, {context.event.plural}", "IV", "Strength"],
            [_build_overview_row(context, name, profile) for name, profile in profiles.items()],
        )
        yield _build_log_odds_chart(context, profiles, sample_phrase)
        scorecard_names = _list_binned_terms(context) if has_scorecard else []
        remaining_profiles = {name: profile for name, profile in profiles.items() if name not in scorecard_names}
        if remaining_profiles:
            yield _build_bin_tables(context, remaining_profiles, sample_phrase)
    if has_scorecard:  # otherwise the model's appendix has this table
        yield build_odds_ratio_table(context)


def _list_binned_terms(context: ReportContext) -> list[str]:
    """Return the terms that the scorecard table shows by bin. It shows the others as points per unit."""
    scorer = context.model.scorer
    if not isinstance(scorer, LinearModel):
        return []
    points_by_term = compute_scorecard_points(scorer, None).points_by_term
    return [term for term, points_by_level in points_by_term.items() if None not in points_by_level]


def _describe_selection(max_count: int, predictor_count: int) -> str:
    if predictor_count <= max_count:
        return ""
    return f"The {max_count} of {predictor_count} predictors with the highest IV are shown; results.json has all. "


def _build_log_odds_chart(context: ReportContext, profiles: dict[str, PredictorProfile], sample_phrase: str) -> Chart:
    all_panels = (_build_log_odds_panel(context, name, profiles[name]) for name in profiles)
    panels = [panel for panel in all_panels if panel.y.categories][:_MAX_CHARTED_PREDICTORS]
    note = _describe_selection(_MAX_CHARTED_PREDICTORS, len(profiles))
    note += "The panels share one scale. Each bin's observed odds have 0.5 added to both counts."
    max_bin_count = max((len(panel.y.categories) for panel in panels), default=0)
    if max_bin_count == MAX_BINS:
        note += f" A panel shows at most the {MAX_BINS} largest bins."
    height = _PANEL_MARGIN_HEIGHT + _BIN_HEIGHT * max_bin_count
    return Chart(
        f"Log-odds by predictor in {sample_phrase}", panels, note, across=2 if len(panels) > 1 else 1, height=height
    )


def _build_bin_tables(context: ReportContext, profiles: dict[str, PredictorProfile], sample_phrase: str) -> TableGroup:
    names = list(profiles)[:_MAX_TABULATED_PREDICTORS]
    tables = [_build_bin_table(context, name, profiles[name]) for name in names]
    note = _describe_selection(_MAX_TABULATED_PREDICTORS, len(profiles))
    note += f"WoE is ln(share of others / share of {context.event.plural}), so it falls as the rate rises."
    if any(profiles[name].pooled_bins for name in names):
        note += (
            f" Bins of fewer than {context.run.policy.min_cell_rows} observations are not shown. "
            "If they have fewer together, their outcomes count in the rate of the largest bin."
        )
    caption = f"{capitalize_first_letter(context.event.rate)} and weight of evidence by bin in {sample_phrase}"
    return TableGroup(caption, sorted(tables, key=lambda table: -len(table.rows)), note)


def _build_mean_cell(mean: float) -> Cell:
    if math.isnan(mean):
        return EMPTY_NUMBER_CELL
    return NumberCell(mean, "stat" if abs(mean) < 1000 else "count")


def _build_overview_row(context: ReportContext, name: str, profile: PredictorProfile) -> list[Cell]:
    label = context.get_column_label(name)
    missing_index = context.model.scorer.encoders[name].binning.missing_index
    return [
        label if label == name else f"{label} ({name})",
        NumberCell(profile.distribution.shares[missing_index], "percent"),
        *map(_build_mean_cell, profile.means),
        NumberCell(profile.information_value, "stat", limits=_IV_BAND_BOUNDS),
        get_iv_band(profile.information_value),
    ]


def _build_log_odds_panel(context: ReportContext, name: str, profile: PredictorProfile) -> Panel:
    """The bins run from top to bottom, so that their labels fit whole."""
    bin_indices = [index for index in select_bin_indices(context, name, profile)[::-1] if profile.scored_rows[index]]
    row_counts = np.array(profile.scored_rows)[bin_indices]
    observed_log_odds = special.logit((np.array(profile.scored_events)[bin_indices] + 0.5) / (row_counts + 1))
    positions = range(len(bin_indices))
    series = [Series(observed_log_odds.tolist(), positions, "dots", label="Observed")]
    if context.scale.has_probability:
        predicted_log_odds = special.logit(np.array(profile.expected)[bin_indices] / row_counts)
        series.append(Series(predicted_log_odds.tolist(), positions, "both", GREY_STYLE_INDEX, "Predicted"))
    binning, bin_labels = context.model.scorer.encoders[name].binning, context.get_bin_labels(name)
    # Special codes have no rank among the ranges.
    has_special_codes = any(binning.regular_bin_count <= index < binning.missing_index for index in bin_indices)
    is_ordered = binning.cuts is not None and not has_special_codes
    y_axis = Axis(categories=[bin_labels[index] for index in bin_indices], is_ordered=is_ordered)
    return Panel(context.get_column_label(name), Axis("Log-odds"), y_axis, series)


def _build_bin_table(context: ReportContext, name: str, profile: PredictorProfile) -> Table:
    def build_row(label: Cell, indices: Sequence[int], woe: float | None) -> list[Cell]:
        event_count = sum(profile.events[index] for index in indices)
        row_count = event_count + sum(profile.non_events[index] for index in indices)
        return [
            label,
            NumberCell(row_count, "count"),
            NumberCell(divide_or_nan(event_count, row_count), "percent"),
            NumberCell(woe, "ratio"),
        ]

    labels, bin_indices = context.get_bin_labels(name), select_bin_indices(context, name, profile)
    rows = [build_row(labels[index], [index], profile.woe[index]) for index in bin_indices]
    omitted_indices = [
        index
        for index in range(len(labels))
        if index not in bin_indices and profile.events[index] + profile.non_events[index]
    ]
    if omitted_indices:
        label, *cells = build_row(TextCell(format_count(len(omitted_indices), "other")), omitted_indices, None)
        row_count = sum(profile.events[index] + profile.non_events[index] for index in omitted_indices)
        if round(row_count, 6) < context.run.policy.min_cell_rows:
            cells[1] = EMPTY_NUMBER_CELL
        rows.append([label, *cells])
    return Table("", [context.get_column_label(name), "Count", "Rate", "WoE"], rows)
