"""Page one of the report."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace

from govreport.evaluation.records import SampleResult
from govreport.formatting import (
    EMPTY_CELL,
    format_count,
    format_date,
    format_list,
    format_number,
    format_sentence,
    lowercase_first_letter,
)
from govreport.report.alerts import iter_data_notices, list_critical_alerts
from govreport.report.cause_chart import build_cause_chart
from govreport.report.change_summary import (
    describe_longest_red_streak,
    describe_status_changes,
)
from govreport.report.context import ReportContext, build_run_status_cell
from govreport.report.decision_banner import build_decision_banner, format_action_label
from govreport.report.document import (
    Cell,
    DecisionBanner,
    DocumentElement,
    FactList,
    MarkdownElement,
    Paragraph,
    Section,
    StatusBanner,
    Table,
    TextCell,
)
from govreport.report.finding_items import CAUSE_LABELS, FindingItem, list_finding_items
from govreport.report.page_budget import CHART_MARGIN, estimate_free_height, estimate_height
from govreport.report.sections.scope import SCOPE_TITLE
from govreport.report.sections.sign_off import get_opinion_label, list_signatures
from govreport.report.summary_text import list_key_sentences
from govreport.report.topic_table import build_topic_table
from govreport.report.untested import iter_main_untested_sentences
from govreport.results.finding_wording import STANDALONE_WORDING
from govreport.results.run import Run

# Limits that keep the summary on one page. Lengths are in characters. Later sections have the full text.
_MAX_USE_LENGTH = 130
_MAX_DEFINITION_LENGTH = 100
_MAX_OPINION_LENGTH = 200
_MAX_CONDITION_LENGTH = 200
_MAX_CHANGES_LENGTH = 330
_MAX_KEY_SENTENCE_LENGTH = 260
_MAX_NOTICES_LENGTH = 260
_MAX_UNTESTED_LENGTH = 300
_MAX_FINDING_TITLE_LENGTH = 85
_MAX_CONDITIONS = 3
_MAX_FINDINGS = 3
_MAX_SAMPLES = 6
_MIN_CHART_HEIGHT = 95  # points
_PREFERRED_CHART_HEIGHT = 130
_MAX_CHART_HEIGHT = 190

_DAYS_PER_MONTH = 365.25 / 12


def build_summary_section(context: ReportContext) -> Section:
    run = context.run
    opening: list[DocumentElement] = [
        FactList([*_iter_model_facts(context), *_iter_sample_facts(context)]),
        Paragraph(_describe_use_and_event(context)),
        _abridge_decision(build_decision_banner(run)),
        _build_status_banner(run),
        Paragraph(_summarize_alerts(context), "alert"),
        Paragraph(_summarize_changes(run) if context.is_review else "", label="What changed"),
        build_topic_table(context),
    ]
    closing: list[DocumentElement] = [
        _summarize_findings(run),
        Paragraph(_summarize_untested(context), label="Not tested"),
        *_iter_opinion(run),
        Paragraph(_summarize_sign_offs(run), label="Sign-offs"),
    ]
    free_height = estimate_free_height(run.spec.model.name, [*opening, *closing])
    return Section("summary", "Summary", blocks=[*opening, *_fit_evidence(context, free_height), *closing])


def _fit_evidence(context: ReportContext, free_height: float) -> list[DocumentElement]:
    """Return the required key sentences, then as much of the chart and the others as fits in `free_height`.

    The first is required, as is a second on a fault whose finding is an item by itself.
    """
    sentences = list_key_sentences(context)
    paragraphs = [Paragraph(_shorten_text(text, _MAX_KEY_SENTENCE_LENGTH), "point") for text in sentences]
    standalone_texts = {check.summary for check in context.run.checks if check.id in STANDALONE_WORDING}
    is_second_required = standalone_texts.intersection(sentences[1:2]) and (
        sum(map(estimate_height, paragraphs[:2])) <= free_height
    )
    required_count = 2 if is_second_required else 1
    elements: list[DocumentElement] = [*paragraphs[:required_count]]
    free_height -= sum(map(estimate_height, elements))
    chart = build_cause_chart(context) if free_height >= CHART_MARGIN + _MIN_CHART_HEIGHT else None
    reserved_height = CHART_MARGIN + _PREFERRED_CHART_HEIGHT if chart else 0
    for paragraph in paragraphs[required_count:]:
        if estimate_height(paragraph) > free_height - reserved_height:
            break
        elements.append(paragraph)
        free_height -= estimate_height(paragraph)
    if chart:
        elements.append(replace(chart, note="", height=min(free_height - CHART_MARGIN, _MAX_CHART_HEIGHT)))
    return elements


def _shorten_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else textwrap.shorten(text, max_length, placeholder=" …")


def _join_sentences(sentences: Sequence[str], max_length: int) -> str:
    """Join the leading `sentences` that fit in `max_length`, and refer to the section that lists them all."""
    count = len(sentences)
    while count > 1 and len(" ".join(sentences[:count])) > max_length:
        count -= 1
    full_text = " ".join(sentences)
    text = _shorten_text(" ".join(sentences[:count]), max_length)
    return text if text == full_text else f"{text} {SCOPE_TITLE} lists the rest."


def _iter_model_facts(context: ReportContext) -> Iterator[tuple[str, str]]:
    run, card = context.run, context.spec.model
    yield "Model id and version", ", ".join(filter(None, [card.id, card.version])) or EMPTY_CELL
    yield "Owner", card.owner or EMPTY_CELL
    inventory = [f"Tier {card.tier}" if card.tier else "", card.exposure]
    yield "Tier and exposure", ", ".join(filter(None, inventory)) or "Not stated"
    yield "As of", format_date(run.as_of)


def _describe_use_and_event(context: ReportContext) -> str:
    target = context.spec.target
    coding = f"“{target.column} = {context.get_level_label(target.column, target.event)}”"
    if target.definition:
        definition = _shorten_text(target.definition, _MAX_DEFINITION_LENGTH)
        event_text = (
            f"Definition of {'the event' if context.event.is_generic else context.event.singular}: {definition}"
        )
    else:
        horizon_text = f" within {format_count(target.horizon_months, 'month')}" if target.horizon_months else ""
        event_text = f"The event is {coding}{horizon_text}"
    use_text = _shorten_text(context.spec.model.use or "", _MAX_USE_LENGTH)
    return f"{format_sentence(use_text)} {format_sentence(event_text)}".strip()


def _iter_sample_facts(context: ReportContext) -> Iterator[tuple[str, str]]:
    """Yield the baseline and the latest samples, then the cohort whose outcomes were tested or the data's age."""
    run = context.run
    baseline, *others = context.samples.items()
    shown_samples = [baseline, *others[1 - _MAX_SAMPLES :]]
    for name, sample in shown_samples:
        label_parts = [context.get_sample_label(name), _format_period(sample)]
        yield ", ".join(filter(None, label_parts)), _describe_sample_size(context, sample)
    if omitted_count := len(context.samples) - len(shown_samples):
        yield "Further samples", f"{omitted_count}, in the data section"
    if run.focus:
        yield "Outcomes tested on", run.focus.judged or ("No cohort yet" if run.extract else "None supplied")
    elif last_dates := [sample.date_range[1] for sample in run.samples.values() if sample.date_range]:
        age_months = round((run.as_of - max(last_dates)).days / _DAYS_PER_MONTH)
        age_text = f", {format_count(age_months, 'month')} earlier" if age_months > 0 else ""
        yield "Latest observation", f"{format_date(max(last_dates))}{age_text}"


def _format_period(sample: SampleResult) -> str:
    months = (format_date(value).split()[1:] for value in sample.date_range or ())
    return " to ".join(dict.fromkeys(f"{month[:3]} {year}" for month, year in months))


def _describe_sample_size(context: ReportContext, sample: SampleResult) -> str:
    text = format_count(sample.rows_used, "observation")
    if sample.is_suppressed:
        return text
    if sample.events is None or not sample.labeled_row_count:
        return f"{text}, no outcomes tested"
    rate_text = format_number(sample.event_rate, "rate")
    if context.spec.weight or sample.is_reweighted:
        rate_text += " weighted"
    elif sample.labeled_row_count < sample.scored_row_count:
        rate_text += f" of {format_number(sample.labeled_row_count, 'count')}"
    count_text = context.event.format_count(sample.events).replace(" ", "\N{NO-BREAK SPACE}", 1)
    return f"{text}, {count_text} ({rate_text})"


def _abridge_decision(banner: DecisionBanner) -> DecisionBanner:
    conditions = [_shorten_text(condition, _MAX_CONDITION_LENGTH) for condition in banner.conditions]
    if len(conditions) > _MAX_CONDITIONS + 1:
        omitted_count = len(conditions) - _MAX_CONDITIONS
        conditions[_MAX_CONDITIONS:] = [f"The sign-off section lists {omitted_count} further conditions."]
    return replace(banner, conditions=conditions)


def _build_status_banner(run: Run) -> StatusBanner:
    cause = run.recommendation.cause
    cause_text = "" if cause is None or cause == "none" else f"Cause: {lowercase_first_letter(CAUSE_LABELS[cause])}"
    reason = format_sentence(run.recommendation.reason)
    return StatusBanner(build_run_status_cell(run), format_action_label(run), reason, cause_text)


def _summarize_alerts(context: ReportContext) -> str:
    notices = _join_sentences(list(iter_data_notices(context)), _MAX_NOTICES_LENGTH)
    return " ".join([*list_critical_alerts(context), notices]).strip()


def _summarize_changes(run: Run) -> str:
    sentences = (describe_status_changes(run), _describe_finding_changes(run), describe_longest_red_streak(run))
    return _shorten_text(" ".join(filter(None, sentences)), _MAX_CHANGES_LENGTH)


def _describe_finding_changes(run: Run) -> str:
    """Count items, as the table of open findings does. An item is new, or closable, if all its findings are."""
    items = list_finding_items(run)
    open_items = [item for item in items if item.is_open]
    counts = {
        "new": sum(all(finding.raised == run.as_of for finding in item.findings) for item in open_items),
        "proposed for closure": sum(all(finding.closure_proposed for finding in item.findings) for item in open_items),
        "closed": sum(not item.is_open and not item.findings[0].closed_earlier for item in items),
    }
    text = format_list(f"{count} {label}" for label, count in counts.items() if count)
    return f"Findings: {text}." if text else ""


def _summarize_findings(run: Run) -> Table | Paragraph:
    items = [item for item in list_finding_items(run) if item.is_open]
    if not items:
        return Paragraph("None is open.", label="Findings")
    title = "Open findings" if len(items) <= _MAX_FINDINGS else f"Open findings: the most severe of {len(items)}"
    return Table("", [title, "Severity", "Owner", "Due"], list(map(_build_finding_row, items[:_MAX_FINDINGS])))


def _build_finding_row(item: FindingItem) -> list[Cell]:
    due_dates = [finding.due for finding in item.findings if finding.due]
    return [
        TextCell(_shorten_text(item.title, _MAX_FINDING_TITLE_LENGTH), link="findings"),
        item.severity.capitalize(),
        format_list((finding.owner for finding in item.findings if finding.owner), 2) or "Unassigned",
        format_date(min(due_dates)) if due_dates else EMPTY_CELL,
    ]


def _summarize_untested(context: ReportContext) -> str:
    sentences = list(iter_main_untested_sentences(context))
    return _join_sentences(sentences, _MAX_UNTESTED_LENGTH) or "Nothing: every check that applies was run."


def _iter_opinion(run: Run) -> Iterator[MarkdownElement]:
    """Yield the opinion unless the run's own notes give the decision, which the banner then states in its place."""
    opinion = " ".join(run.notes.opinion.split())
    if opinion and not run.notes.decision:
        text = _shorten_text(opinion, _MAX_OPINION_LENGTH)
        yield MarkdownElement(get_opinion_label(run), text if text == opinion else f"{text} (In full under Sign-off.)")


def _summarize_sign_offs(run: Run) -> str:
    return " ".join(f"{role}: {signature or 'not signed'}." for role, signature in list_signatures(run))
