"""The sections of a validation and of a review, in order."""

from collections.abc import Callable, Iterable

from govreport.report.context import ReportContext
from govreport.report.document import Document, Section
from govreport.report.sections.additional_checks import add_user_check_tables
from govreport.report.sections.appendices import build_checks_section, build_inputs_section, build_policy_section
from govreport.report.sections.benchmark import build_benchmark_section
from govreport.report.sections.calibration import build_calibration_section
from govreport.report.sections.challengers import build_challengers_section
from govreport.report.sections.chapters import build_chapter_sections
from govreport.report.sections.cutoffs import build_cutoffs_section
from govreport.report.sections.data import build_data_section
from govreport.report.sections.detail_appendices import build_detail_appendices
from govreport.report.sections.discrimination import build_discrimination_section
from govreport.report.sections.explanation import build_explanation_section
from govreport.report.sections.fairness import build_fairness_section
from govreport.report.sections.findings import build_findings_section
from govreport.report.sections.methods import build_methods_section
from govreport.report.sections.model import build_model_appendices, build_model_section
from govreport.report.sections.monitoring import build_monitoring_section
from govreport.report.sections.rating_grades import build_grades_section
from govreport.report.sections.scope import build_scope_section
from govreport.report.sections.segments import build_segments_section
from govreport.report.sections.sign_off import build_sign_off_section
from govreport.report.sections.stability import build_stability_section
from govreport.report.sections.summary import build_summary_section
from govreport.report.sections.trends import build_changes_section, build_trends_section
from govreport.results.run import Run

type SectionBuilder = Callable[[ReportContext], Section | None]  # None omits the section

_PERFORMANCE_BUILDERS: tuple[SectionBuilder, ...] = (
    build_discrimination_section,
    build_calibration_section,
    build_stability_section,
)


def build_document(run: Run) -> Document:
    """Return the report of `run`."""
    context = ReportContext(run)
    # A review has the changes in place of the model, and omits the sections that only repeat the baseline.
    opening_section = build_changes_section(context) if context.is_review else build_model_section(context)
    body = [
        opening_section,
        *build_chapter_sections(context),
        build_data_section(context),
        *build_sections(context, list_test_builders(context)),
    ]
    body = add_user_check_tables(context, body)
    sections = [
        build_summary_section(context),
        build_scope_section(context),
        build_findings_section(context, {section.key for section in body}),
        *body,
        build_monitoring_section(context),
        build_sign_off_section(context),
        *build_model_appendices(context),
        *build_detail_appendices(context),
        *build_sections(context, _list_record_appendix_builders(context)),
    ]
    return Document(
        title=run.spec.model.name,
        kind="Periodic review" if context.is_review else "Model validation report",
        state=run.state,
        footer=f"Run {run.run_id}",
        date=run.as_of.isoformat(),
        sections=sections,
    )


def list_test_builders(context: ReportContext) -> list[SectionBuilder]:
    """Return the builders of the test sections, in order. Only a rating system has the first, on its grades."""
    builders = [build_grades_section, *_PERFORMANCE_BUILDERS]
    breakdowns = [
        build_segments_section,
        build_challengers_section,
        build_benchmark_section,
        build_explanation_section,
        build_fairness_section,
    ]
    if context.is_review:
        return [*builders, *breakdowns]
    return [*builders, build_cutoffs_section, *breakdowns, build_trends_section]


def build_sections(context: ReportContext, builders: Iterable[SectionBuilder]) -> list[Section]:
    return [section for build_section in builders if (section := build_section(context))]


def _list_record_appendix_builders(context: ReportContext) -> list[SectionBuilder]:
    if context.is_review:
        return [build_checks_section, build_inputs_section]
    return [build_checks_section, build_policy_section, build_methods_section, build_inputs_section]
