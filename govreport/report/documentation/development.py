"""The sections on a model's purpose, selection, final form and limitations."""

from govreport.formatting import format_count, format_date, format_list, format_sentence
from govreport.report.context import ReportContext
from govreport.report.document import (
    Cell,
    DocumentElement,
    FactList,
    Heading,
    MarkdownElement,
    NumberCell,
    Paragraph,
    Section,
    Table,
)
from govreport.report.finding_items import list_finding_items
from govreport.report.sections.chapters import build_chapter_sections
from govreport.report.sections.model import describe_model, iter_definition_elements, iter_fit_elements
from govreport.report.sections.model_conclusion import describe_model_conclusion
from govreport.report.sections.model_estimates import build_term_tests_table, iter_selection_elements
from govreport.report.sections.replication import build_replication_table
from govreport.report.sections.score_reconciliation import iter_reconciliation_elements
from govreport.report.topic_table import build_topic_table
from govreport.report.untested import iter_untested_sentences


def build_purpose_section(context: ReportContext) -> Section:
    run, card = context.run, context.spec.model
    facts = {
        "Model id": card.id,
        "Version": card.version,
        "Tier": card.tier,
        "Exposure": card.exposure,
        "Owner": card.owner,
        "Developer": card.developer,
        "Validator": card.validator,
    }
    elements: list[DocumentElement] = [
        Paragraph(card.use or ("" if run.notes.purpose else "Not stated."), label="Use"),
        FactList([(label, str(value)) for label, value in facts.items() if value]),
        Paragraph(context.spec.target.definition or "", label=f"Definition of {context.event.singular}"),
        *([MarkdownElement("Purpose, from the validator's notes", run.notes.purpose)] if run.notes.purpose else []),
        Heading("The model"),
        Paragraph(describe_model(context)),
        Heading("Computed test results"),
        build_topic_table(context),
        Paragraph(
            f"This document describes the model as of {format_date(run.as_of)}. It is not an approval: the decision "
            f"and the sign-offs are in the validation report of run {run.run_id}."
        ),
    ]
    return Section("purpose", "Purpose", blocks=elements)


def build_selection_section(context: ReportContext) -> Section:
    model, candidates = context.model, context.spec.predictors
    title = "Selection of predictors"
    if model.source != "fitted":
        return Section("selection", title, f"The {model.source} was supplied, so its selection is not on record.")
    profiles = context.baseline.sample.profiles
    rows: list[list[Cell]] = [
        [
            context.get_column_label(name),
            name,
            NumberCell(profiles[name].information_value if name in profiles else None, "stat"),
            "Yes" if name in model.predictors else "No",
        ]
        for name in candidates
    ]
    table = Table("Candidates", ["Predictor", "Column", "Information value", "In the model"], rows)
    method = context.spec.selection.method
    selection = "with no automatic selection" if method == "none" else f"after {method} selection"
    lead = f"The model uses {len(model.predictors)} of {format_count(len(candidates), 'candidate')}, {selection}."
    return Section("selection", title, lead, blocks=[table, *iter_selection_elements(context)])


def build_final_model_section(context: ReportContext) -> Section:
    is_fitted = context.model.source == "fitted"
    elements: list[DocumentElement] = [
        *iter_definition_elements(context),
        build_term_tests_table(context) if is_fitted else build_replication_table(context),
        *iter_fit_elements(context),
        *iter_reconciliation_elements(context),
    ]
    status = context.run.get_topic_status("specification")
    return Section("model", "Final model", describe_model_conclusion(context), status, elements)


def build_limitations_section(context: ReportContext) -> Section:
    run = context.run
    label = "Written for earlier results" if run.notes_are_stale else ""
    elements: list[DocumentElement] = [MarkdownElement(label, run.notes.limitations)] if run.notes.limitations else []
    for chapter in build_chapter_sections(context):
        if chapter.title.casefold() == "limitations":
            elements += [Paragraph(chapter.lead), *chapter.blocks]
    titles = [item.title for item in list_finding_items(run) if item.is_open]
    if titles:
        elements += [Heading("Open findings"), *(Paragraph(format_sentence(title), "point") for title in titles)]
    if sentences := list(iter_untested_sentences(context)):
        elements += [Heading("What was not tested"), *(Paragraph(sentence, "point") for sentence in sentences)]
    samples = format_list(map(context.describe_sample, context.samples))
    lead = f"The evidence is limited to {samples}, and does not extend to other populations or periods."
    return Section("limitations", "Limitations", lead, blocks=elements)
