"""Renders the banners and the finding cards as WordprocessingML tables with a coloured left border."""

from collections.abc import Iterator
from dataclasses import dataclass

from govreport.rendering.docx import ooxml
from govreport.rendering.docx.ooxml import MUTED_COLOUR, build_run
from govreport.report.document import STATUS_COLOURS, STATUS_TINTS, DecisionBanner, FindingCard, StatusBanner

_LABEL_FONT_SIZE = 7.5


def _build_label(text: str) -> str:
    return build_run(text, colour=MUTED_COLOUR, size=_LABEL_FONT_SIZE)


@dataclass(frozen=True)
class CalloutRenderer:
    text_style_id: str
    bullet_style_id: str
    width_twips: int

    def render_decision_banner(self, banner: DecisionBanner) -> str:
        colour = STATUS_COLOURS[banner.tone]
        paragraphs = [
            self._build_paragraph(_build_label("Validator's decision")),
            self._build_paragraph(build_run(banner.title, is_bold=True, colour=colour, size=16)),
            self._build_paragraph(build_run(banner.detail)),
            *(ooxml.build_paragraph(self.bullet_style_id, build_run(text)) for text in banner.conditions),
            self._build_paragraph(build_run(banner.conflict, is_bold=True)),
        ]
        fill_colour = STATUS_TINTS["not_assessed" if banner.tone == "info" else banner.tone]
        cell = ooxml.build_cell("".join(paragraphs), fill_colour=fill_colour, border_colour=colour)
        return ooxml.build_table([[cell]], [self.width_twips]) + ooxml.build_spacer(3)

    def render_status_banner(self, banner: StatusBanner) -> str:
        source_runs = _build_label("COMPUTED FROM THE TESTS  ") + build_run(banner.cause)
        status_runs = _build_label("Overall status\n") + ooxml.build_status_runs(banner.light, size=11)
        if banner.light.aside:
            status_runs += build_run(f"  {banner.light.aside}")
        recommendation_runs = (
            _build_label("Recommendation\n")
            + build_run(banner.action, is_bold=True, size=11)
            + build_run(f"  {banner.reason}")
        )
        fill_colour, border_colour = STATUS_TINTS[banner.light.status], STATUS_COLOURS[banner.light.status]
        cells = [
            ooxml.build_cell(self._build_paragraph(status_runs), fill_colour=fill_colour, border_colour=border_colour),
            ooxml.build_cell(self._build_paragraph(recommendation_runs), fill_colour=fill_colour),
        ]
        status_width = self.width_twips // 4
        table = ooxml.build_table([cells], [status_width, self.width_twips - status_width])
        return self._build_paragraph(source_runs, ooxml.KEEP_WITH_NEXT) + table + ooxml.build_spacer(4)

    def render_finding_card(self, card: FindingCard) -> str:
        colour = STATUS_COLOURS[card.tone]
        title_runs = build_run(f"{card.severity}  ", is_bold=True, colour=colour)
        title_runs += build_run(card.title, is_bold=True, size=10.5)
        fact_runs = build_run(" · ", colour=MUTED_COLOUR, size=8).join(
            build_run(f"{label} ", colour=MUTED_COLOUR, size=8) + build_run(value, size=8)
            for label, value in card.facts
        )
        paragraphs = [self._build_paragraph(title_runs), self._build_paragraph(fact_runs)]
        for label, markdown in card.passages:
            paragraphs += self._iter_passage_paragraphs(label, markdown)
        cell = ooxml.build_cell("".join(paragraphs), border_colour=colour)
        table = ooxml.build_table([[cell]], [self.width_twips], can_split_rows=not card.is_short)
        return table + ooxml.build_spacer(8 if card.passages else 3)

    def _iter_passage_paragraphs(self, label: str, markdown: str) -> Iterator[str]:
        """`label` starts the first paragraph, or precedes it if that is a list item."""
        label_run = build_run(f"{label}. ", is_bold=True) if label else ""
        for paragraph in ooxml.convert_markdown(markdown or "None has been given yet."):
            if paragraph.list_depth:
                style_id = self.bullet_style_id if paragraph.marker == "bullet" else self.text_style_id
                yield self._build_paragraph(label_run)
                yield ooxml.build_paragraph(style_id, paragraph.runs, paragraph.indent)
            else:
                yield self._build_paragraph(label_run + paragraph.runs)
            label_run = ""

    def _build_paragraph(self, runs: str, properties: str = "") -> str:
        """Return "" if `runs` is empty."""
        return ooxml.build_paragraph(self.text_style_id, runs, properties) if runs else ""
