"""The sections of the model documentation, in order."""

from govreport.config.notes import Commentary
from govreport.errors import InputError
from govreport.formatting import format_date
from govreport.report.builder import build_sections, list_test_builders
from govreport.report.context import ReportContext
from govreport.report.decision_banner import build_decision_banner
from govreport.report.document import Document
from govreport.report.documentation.development import (
    build_final_model_section,
    build_limitations_section,
    build_purpose_section,
    build_selection_section,
)
from govreport.report.documentation.implementation import build_implementation_sections
from govreport.report.sections.appendices import build_inputs_section
from govreport.report.sections.cutoffs import build_classification_appendix
from govreport.report.sections.data import build_data_section
from govreport.report.sections.detail_appendices import build_detail_appendices
from govreport.report.sections.methods import build_methods_section
from govreport.report.sections.monitoring import build_monitoring_section
from govreport.results.run import Run


def build_documentation(run: Run) -> Document:
    """Return the documentation of the model of `run`. Raise InputError for a review."""
    if run.kind == "review":
        raise InputError(
            f"run {run.run_id}",
            "it is a review, which does not hold the samples on which the model was validated",
            "Give the model's validation run. A review does not change the model.",
            code="not_a_validation",
        )
    # The commentary on each section is the validator's, so it appears only in the validation report.
    context = ReportContext(run.replace_fields(notes=run.notes.replace_fields(commentary=Commentary())))
    specification, test_cases = build_implementation_sections(context)
    purpose = build_purpose_section(context)
    if run.decision:
        purpose.blocks.insert(0, build_decision_banner(run))
    sections = [
        purpose,
        build_data_section(context),
        build_selection_section(context),
        build_final_model_section(context),
        *build_sections(context, list_test_builders(context)),
        build_limitations_section(context),
        specification,
        build_monitoring_section(context),
        test_cases,
        build_classification_appendix(context),
        *build_detail_appendices(context),
        build_methods_section(context),
        build_inputs_section(context),
    ]
    return Document(
        title=run.spec.model.name,
        kind="Model documentation",
        state=f"As of {format_date(run.as_of)}",
        footer=f"Run {run.run_id}",
        date=run.as_of.isoformat(),
        sections=[section for section in sections if section],
    )
