"""The monitoring plan, derived from the policy, the spec, the baseline and the standing decision."""

import math
from collections.abc import Iterator

from govreport.checks.builtin.benchmark import WEAK_SEGMENT
from govreport.checks.builtin.calibration import OBSERVED_EXPECTED
from govreport.checks.builtin.discrimination import AUC, GINI_DROP, KS, KS_DROP
from govreport.checks.builtin.explanation import MONOTONICITY, ROBUSTNESS
from govreport.checks.builtin.specification import IMPLEMENTATION
from govreport.checks.definition import CheckMetadata, Topic
from govreport.checks.user_checks import BUILTIN_CHECK_IDS
from govreport.formatting import EMPTY_CELL, format_count, format_date, format_list, format_number
from govreport.report.context import ReportContext
from govreport.report.document import Cell, DocumentElement, MarkdownElement, Paragraph, Section, Table
from govreport.report.review_schedule import compute_next_review_date, get_sign_off_date

MONITORING_SECTION_KEY = "monitoring"
_RED_ACTIONS: dict[Topic, str] = {
    "data": "Data correction",
    "specification": "Refit",
    "discrimination": "Redevelopment",
    "rank ordering": "Redevelopment",
    "calibration": "Recalibration",
    "stability": "Investigation",
    "fairness": "Referral to compliance",
}
_RED_ACTIONS_BY_CHECK_ID = {  # where the finding's action differs from that of the topic
    IMPLEMENTATION.id: "Reimplementation",
    MONOTONICITY.id: "Refit with a monotone constraint",
    ROBUSTNESS.id: "Regularisation or input controls",
    WEAK_SEGMENT.id: "Refit or overlay",
}
_INTERVAL_NAMES = {1: "monthly", 3: "quarterly", 6: "every six months", 12: "annually"}


def build_monitoring_section(context: ReportContext) -> Section:
    elements: list[DocumentElement] = [
        Table(
            f"Indicators and thresholds, under the {context.run.policy.name} policy",
            ["Indicator", "Baseline", "Amber", "Red", "If red, consider"],
            [_build_indicator_row(context, metadata) for metadata in _iter_indicators(context)],
            "Each review also repeats the checks on the data, and the supporting checks.",
        ),
        Paragraph(" ".join([_describe_outcome_timing(context), *_iter_escalation_sentences(context)])),
        *_iter_follow_up_elements(context),
    ]
    return Section(MONITORING_SECTION_KEY, "Monitoring plan", _describe_schedule(context), blocks=elements)


def _describe_schedule(context: ReportContext) -> str:
    run, months = context.run, context.spec.model.review_every_months
    interval = _INTERVAL_NAMES.get(months, f"every {months} months")
    if run.standing_decision and run.standing_decision.forbids_use(run.as_of):
        return f"The model may not be used. If it is approved, it is to be reviewed {interval}, as follows."
    due_date, signed_on = compute_next_review_date(run), get_sign_off_date(run)
    if signed_on and signed_on > due_date:
        return (
            f"The model is to be reviewed {interval}. The next review fell due on {format_date(due_date)}, before the "
            f"sign-off of {format_date(signed_on)}, and is overdue."
        )
    return f"The model is to be reviewed {interval}, and the next review is due by {format_date(due_date)}."


def _iter_indicators(context: ReportContext) -> Iterator[CheckMetadata]:
    """Yield the primary checks that a review repeats and that apply to this model, except built-in data checks."""
    run = context.run
    measured_ids = {check.id for check in run.checks}
    for metadata in run.check_metadata.values():
        rule = run.policy.get_rule(metadata.id)
        if rule.role != "primary" or metadata.scope == "model" or not (rule.amber or rule.red):
            continue
        if metadata.topic == "data" and metadata.id in BUILTIN_CHECK_IDS:
            continue
        if metadata.topic == "calibration" and not context.scale.has_probability:
            continue
        # A validation with one sample has not yet measured the comparisons with the baseline.
        is_comparison = metadata.topic in ("discrimination", "calibration", "stability")
        if is_comparison or metadata.id in measured_ids:
            yield metadata


def _build_indicator_row(context: ReportContext, metadata: CheckMetadata) -> list[Cell]:
    amber_limit, red_limit = (limit or EMPTY_CELL for limit in context.format_limits(metadata.id))
    baseline_text = _format_baseline_value(context, metadata)
    action = _RED_ACTIONS_BY_CHECK_ID.get(metadata.id, _RED_ACTIONS[metadata.topic])
    return [metadata.title, baseline_text, amber_limit, red_limit, action]


def _format_baseline_value(context: ReportContext, metadata: CheckMetadata) -> str:
    sample = context.baseline.sample
    if metadata.id == GINI_DROP.id and not math.isnan(sample.auc):
        return f"Gini {format_number(sample.gini_estimate.value, 'stat')}"
    if metadata.id == KS_DROP.id and not math.isnan(sample.ks):
        return f"KS {format_number(sample.ks, 'stat')}"
    values = {AUC.id: sample.auc, KS.id: sample.ks, OBSERVED_EXPECTED.id: sample.observed_expected.value}
    return format_number(values.get(metadata.id), metadata.number_format)


def _describe_outcome_timing(context: ReportContext) -> str:
    spec = context.spec
    if spec.date and spec.target.horizon_months:
        return (
            f"Data and stability are tested on each new {spec.date.cohorts}, and performance once its outcomes are "
            f"mature, {format_count(spec.target.horizon_months, 'month')} later."
        )
    lacking = "an outcome horizon" if spec.date else "dated observations"
    return f"Without {lacking}, each review treats the outcomes that it is given as final."


def _iter_escalation_sentences(context: ReportContext) -> Iterator[str]:
    policy = context.run.policy
    yield "A breach raises a finding, which stays open until a person closes it."
    if policy.red_needs_evidence:
        yield (
            "Where sampling noise could explain it, a breach of a red threshold is reported as amber, and one of an "
            "amber threshold is put on watch and raises a finding only if it recurs."
        )
    if policy.escalate_after:
        yield f"An indicator that is amber in {policy.escalate_after} consecutive reviews turns red."


def _iter_follow_up_elements(context: ReportContext) -> Iterator[DocumentElement]:
    run = context.run
    if run.decision and run.decision.conditions:
        items = (f"- {' '.join(condition.split())}" for condition in run.decision.conditions)
        yield MarkdownElement("Conditions of the decision, to be confirmed at each review", "\n".join(items))
    sentences = []
    if (standing := run.standing_decision) and (expiry := standing.decision.expires):
        sentences.append(
            f"The decision expired on {format_date(expiry)}, so a new one is overdue."
            if standing.is_expired(run.as_of)
            else f"The decision is due for reconsideration by {format_date(expiry)}."
        )
    if waiver_dates := sorted({waiver.until for waiver in run.notes.waivers if waiver.until >= run.as_of}):
        sentences.append(f"Waivers expire on {format_list(map(format_date, waiver_dates))}.")
    if due_dates := [finding.due for finding in run.findings if finding.state == "open" and finding.due]:
        verb = "was" if min(due_dates) < run.as_of else "is"
        sentences.append(f"The earliest action on an open finding {verb} due by {format_date(min(due_dates))}.")
    yield Paragraph(" ".join(sentences), label="Dates")
