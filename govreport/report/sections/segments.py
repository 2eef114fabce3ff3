"""The heat map of the declared segments, and the search for a weak one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from govreport.checks.builtin.benchmark import WEAK_SEGMENT
from govreport.checks.builtin.calibration import OBSERVED_EXPECTED
from govreport.checks.builtin.discrimination import AUC
from govreport.checks.builtin.stability import PSI
from govreport.checks.definition import SubjectLevel
from govreport.checks.overall_status import STATUS_SEVERITY
from govreport.checks.status import CheckResult
from govreport.evaluation.records import SampleResult
from govreport.outcomes.binary_metrics import Metrics
from govreport.report.conclusions import conclude_checks
from govreport.report.context import (
    ReportContext,
)
from govreport.report.document import (
    Cell,
    DocumentElement,
    NumberCell,
    Paragraph,
    Section,
    Table,
)
from govreport.report.level_order import sort_levels_naturally
from govreport.report.score_wording import (
    capitalize_first_letter,
)
from govreport.report.sections.calibration import describe_calibration_breach
from govreport.report.sections.discrimination import describe_discrimination_breach
from govreport.report.sections.stability import describe_stability_breach
from govreport.report.tables import (
    HEATMAP_LEGEND,
)
from govreport.report.weak_segment_elements import build_weak_segment_table, describe_search

SEGMENTS_SECTION_KEY = "segments"
_HEATMAP_CHECKS = (AUC, OBSERVED_EXPECTED, PSI)
_MAX_BODY_ROWS = 8


def build_segments_section(context: ReportContext) -> Section | None:
    search_checks = [check for check in context.run.checks if check.id == WEAK_SEGMENT.id]
    if not context.spec.segments and all(check.status == "info" for check in search_checks):
        return None
    checks = [check for check in context.run.checks if check.is_segment]
    pass_text = "Every segment that could be assessed is within the thresholds."
    if not context.spec.segments:
        pass_text = "The search of the inputs confirmed no segment in which the model is materially weaker."
    conclusion = conclude_checks(context, checks + search_checks, pass_text, _describe_breach)
    segments = list(_iter_segments(context))
    body_segments = _select_body_segments(segments)
    table = _build_table(context, "Performance by segment", body_segments)
    if len(body_segments) < len(segments):
        table.note += " The appendix lists every segment of every sample."
    elements: list[DocumentElement] = [
        conclusion.other_breaches,
        table,
        Paragraph(describe_search(context, search_checks)),
        build_weak_segment_table(context, search_checks),
    ]
    return context.build_section(SEGMENTS_SECTION_KEY, "Segments", conclusion.lead, conclusion.status, elements)


def iter_segment_details(context: ReportContext) -> Iterator[DocumentElement]:
    segments = list(_iter_segments(context))
    if len(segments) > _MAX_BODY_ROWS:
        yield _build_table(context, "Performance of every segment", segments)


class _Segment(NamedTuple):
    sample_name: str
    label: str
    metrics: Metrics
    checks: list[CheckResult | None]  # one per entry of `_HEATMAP_CHECKS`


def _describe_breach(context: ReportContext, check: CheckResult, sample: SampleResult) -> str:
    describers = (describe_discrimination_breach, describe_calibration_breach, describe_stability_breach)
    return "".join(describe(context, check, sample) for describe in describers)


def _iter_segments(context: ReportContext) -> Iterator[_Segment]:
    for name, sample in context.omit_review_baseline(context.samples).items():
        for column, metrics_by_level in sample.segments.items():
            for level in sort_levels_naturally(metrics_by_level):
                subject = str(SubjectLevel(column=column, level=level))
                checks = [context.get_check(definition.id, name, subject) for definition in _HEATMAP_CHECKS]
                yield _Segment(name, context.format_term(column, level), metrics_by_level[level], checks)


def _select_body_segments(segments: Sequence[_Segment]) -> Sequence[_Segment]:
    """Return all if they fit. Otherwise return those with a breach, worst first, then those of the last sample."""
    if len(segments) <= _MAX_BODY_ROWS:
        return segments

    def get_priority(index: int) -> tuple[int, bool]:
        segment = segments[index]
        severities = (STATUS_SEVERITY[check.computed_status] for check in segment.checks if check and check.is_breach)
        return max(severities, default=0), segment.sample_name == segments[-1].sample_name

    indices = sorted(range(len(segments)), key=get_priority, reverse=True)[:_MAX_BODY_ROWS]
    return [segments[index] for index in sorted(indices) if any(get_priority(index))]


def _build_table(context: ReportContext, caption: str, segments: Sequence[_Segment]) -> Table:
    rows: list[list[Cell]] = [
        [
            context.get_sample_label(segment.sample_name),
            segment.label,
            NumberCell(segment.metrics.scored_row_count, "count"),
            NumberCell(segment.metrics.observed, "count"),
            *(context.build_heatmap_cell(check, with_interval=True) for check in segment.checks),
        ]
        for segment in segments
    ]
    titles = [definition.metadata.title for definition in _HEATMAP_CHECKS]
    header = ["Sample", "Segment", "Observations", capitalize_first_letter(context.event.plural), *titles]
    note = f"{HEATMAP_LEGEND} Intervals are widened for the number of segments, by Holm's method."
    return Table(caption, header, rows, note)
