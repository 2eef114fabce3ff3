"""The section on what the report covers, and on what it does not."""

from govreport.checks.definition import TOPICS
from govreport.formatting import format_date, format_list
from govreport.models.estimator_model import EstimatorModel
from govreport.report.alerts import iter_data_notices
from govreport.report.context import ReportContext
from govreport.report.document import DocumentElement, FactList, Heading, MarkdownElement, Paragraph, Section
from govreport.report.untested import iter_untested_sentences

SCOPE_TITLE = "Scope and limitations"
_SOURCE_SENTENCES = {
    "fitted": "The logistic regression was fitted to the development sample as part of this validation.",
    "equation": "The equation was tested as the developer stated it.",
    "scorecard": "The scorecard was tested as the developer stated it.",
    "estimator": "The model was run as the developer supplied it, and tested through its inputs and scores.",
    "score": "The model was tested through its scores alone.",
}


def build_scope_section(context: ReportContext) -> Section:
    run, card = context.run, context.spec.model
    facts = {"Owner": card.owner, "Developer": card.developer, "Validator": card.validator, "Policy": run.policy.name}
    markdown_by_label = {
        "Summary": run.notes.commentary.summary,
        "Purpose": run.notes.purpose,
        "Scope": run.notes.scope,
        "Limitations": run.notes.limitations,
    }
    label_suffix = ", written for earlier results" if run.notes_are_stale else ""
    elements: list[DocumentElement] = [
        FactList([(label, value) for label, value in facts.items() if value]),
        Paragraph(card.use or "", label="Use"),
        Paragraph(context.spec.target.definition or "", label=f"Definition of {context.event.singular}"),
        *(MarkdownElement(f"{label}{label_suffix}", text) for label, text in markdown_by_label.items() if text),
        Heading("What was tested"),
        Paragraph(_describe_tested_topics(context)),
        *(Paragraph(notice, "point") for notice in iter_data_notices(context)),
        Heading("What was not tested"),
        *(Paragraph(sentence, "point") for sentence in iter_untested_sentences(context)),
        Paragraph("Statistical tests cannot establish conceptual soundness or the lineage of the data.", "point"),
    ]
    return Section("scope", SCOPE_TITLE, _describe_scope(context), blocks=elements)


def _describe_scope(context: ReportContext) -> str:
    run = context.run
    subject = f"{context.spec.model.name} as of {format_date(run.as_of)}"
    scorer = context.model.scorer
    if (
        context.is_review
        and isinstance(scorer, EstimatorModel)
        and not (context.model.model_file or scorer.fingerprint)
    ):
        return f"This is a periodic review of {subject}. The model could not be confirmed as that of its baseline."
    if context.is_review:
        return (
            f"This is a periodic review of {subject}. The model is unchanged since its baseline, and was not refitted."
        )
    return f"This is a validation of {subject}. {_SOURCE_SENTENCES[context.model.source]}"


def _describe_tested_topics(context: ReportContext) -> str:
    """Name the topics that this run graded, grouped by the samples on which it graded them."""
    topics_by_samples: dict[str, list[str]] = {}
    for topic in TOPICS:
        names = {
            check.sample
            for check in context.run.list_checks(topic)
            if check.computed_status in ("green", "amber", "red") and not check.carried
        }
        if samples_text := format_list(context.describe_sample(name) for name in context.run.samples if name in names):
            topics_by_samples.setdefault(samples_text, []).append("data quality" if topic == "data" else topic)
    sentences = [
        f"{format_list(topics).capitalize()} {'was' if len(topics) == 1 else 'were'} tested on {samples_text}."
        for samples_text, topics in topics_by_samples.items()
    ]
    return " ".join(sentences) or "No test could be graded on new data."
