"""Replaces chart labels that the report's font cannot draw. A PNG has only that font, while Word text has fallbacks."""

from dataclasses import replace

from govreport.rendering.fonts import has_glyph
from govreport.report.chart_elements import Axis, Chart, Panel


def replace_unsupported_labels(chart: Chart) -> tuple[Chart, str]:
    """Return `chart` with `[1]`, `[2]`... substituted for labels with a missing glyph, and the key to those numbers."""
    placeholders_by_label: dict[str, str] = {}

    def replace_label(label: str) -> str:
        if all(character.isspace() or has_glyph(character) for character in label):
            return label
        return placeholders_by_label.setdefault(label, f"[{len(placeholders_by_label) + 1}]")

    def replace_axis_labels(axis: Axis) -> Axis:
        return replace(axis, label=replace_label(axis.label), categories=list(map(replace_label, axis.categories)))

    def replace_panel_labels(panel: Panel) -> Panel:
        return replace(
            panel,
            title=replace_label(panel.title),
            x=replace_axis_labels(panel.x),
            y=replace_axis_labels(panel.y),
            series=[replace(series, label=replace_label(series.label)) for series in panel.series],
        )

    relabelled_chart = replace(chart, panels=list(map(replace_panel_labels, chart.panels)))
    key_text = "; ".join(f"{placeholder} {label}" for label, placeholder in placeholders_by_label.items())
    return relabelled_chart, key_text
