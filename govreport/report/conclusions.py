"""The conclusion that opens a section. It describes the check that sets the section's status."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from govreport.base_record import Status
from govreport.checks.definition import Topic
from govreport.checks.overall_status import STATUS_SEVERITY, get_topic_contribution, get_worst_status
from govreport.checks.status import CheckResult, describe_noise
from govreport.evaluation.records import SampleResult
from govreport.formatting import format_list, format_sentence, lowercase_first_letter
from govreport.report.context import ReportContext, format_status
from govreport.report.document import Paragraph
from govreport.results.findings import select_worst_breach

# Returns a sentence on a breach in the given sample, or "" to select the generic sentence.
type BreachDescriber = Callable[[ReportContext, CheckResult, SampleResult], str]

CHART_HEIGHT = 215
_DECISIVE_CHART_HEIGHT = 280
_MAX_LISTED_BREACHES = 4


@dataclass(frozen=True)
class Conclusion:
    status: Status
    lead: str
    other_breaches: Paragraph  # its text is empty if `lead` covers every breach


def conclude_topics(
    context: ReportContext, topics: Sequence[Topic], pass_text: str, describe: BreachDescriber | None = None
) -> Conclusion:
    """`pass_text` is the lead if `topics` are green, or if none of their checks is graded."""
    checks = context.run.list_checks(*topics)
    status = context.get_worst_topic_status(*topics)
    candidates = [
        check
        for check in map(context.run.get_deciding_check, topics)
        if check and get_topic_contribution(check, context.get_metadata(check)) == status
    ]
    if status == "green":  # an override or a waiver must not read as a pass
        candidates = [check for check in checks if check.is_breach and (check.override or check.waiver)]
    elif status == "not_assessed" and not candidates:
        candidates = [check for check in checks if check.status == "not_assessed"]
    return _build_conclusion(context, checks, status, next(iter(candidates), None), pass_text, describe)


def conclude_checks(
    context: ReportContext, checks: Sequence[CheckResult], pass_text: str, describe: BreachDescriber | None = None
) -> Conclusion:
    """Conclude on `checks`, whose status is that of the worst graded one."""
    statuses = [check.status for check in checks if check.status in ("green", "amber", "red")]
    if not statuses:
        unassessed = next((check for check in checks if check.status == "not_assessed"), None)
        return _build_conclusion(context, checks, "not_assessed", unassessed, "No test could be graded.", describe)
    worst_breach = max(
        (check for check in reversed(checks) if check.is_breach),
        key=lambda check: (STATUS_SEVERITY[check.status], not check.within_noise),
        default=None,
    )
    if worst_breach and (metadata := context.get_metadata(worst_breach)).merges_findings:
        # Page one and the finding cite the largest of such a check's breaches.
        key = (worst_breach.id, worst_breach.status)
        peers = [check for check in checks if check.is_breach and (check.id, check.status) == key]
        worst_breach = select_worst_breach(peers, metadata)
    status = get_worst_status(statuses)
    if worst_breach and worst_breach.status != status:
        worst_breach = None
    if worst_breach is None and status != "green":  # an override raised the status of a passing check
        worst_breach = next(check for check in checks if check.status == status)
    return _build_conclusion(context, checks, status, worst_breach, pass_text, describe)


def select_chart_height(context: ReportContext, *topics: Topic) -> float:
    """Return a larger height if the check behind the recommendation belongs to one of `topics`."""
    index = context.run.recommendation.check_index
    is_decisive = index is not None and context.get_metadata(context.run.checks[index]).topic in topics
    return _DECISIVE_CHART_HEIGHT if is_decisive else CHART_HEIGHT


def describe_check_sample(context: ReportContext, check: CheckResult) -> str:
    name = check.sample or context.base_name
    return name if name.startswith("the ") else context.describe_sample(name)


def _build_conclusion(
    context: ReportContext,
    checks: Sequence[CheckResult],
    status: Status,
    deciding_check: CheckResult | None,
    pass_text: str,
    describe: BreachDescriber | None,
) -> Conclusion:
    lead = pass_text
    if deciding_check and deciding_check.is_breach:
        lead = _describe_breach(context, deciding_check, status, describe)
    elif deciding_check and deciding_check.override:
        lead = (
            f"{_describe_check(context, deciding_check)} An override sets it to {format_status(deciding_check.status)}."
        )
    elif deciding_check:
        lead = (
            f"No conclusion can be drawn for {describe_check_sample(context, deciding_check)}: "
            f"{lowercase_first_letter(deciding_check.status_reason)}"
        )
    others = [check for check in checks if check.is_breach and check is not deciding_check]
    return Conclusion(status, lead, Paragraph(_list_breaches(context, others, is_additional=lead != pass_text)))


def _describe_check(context: ReportContext, check: CheckResult) -> str:
    subject = context.format_subject(check)
    scope = f"For {subject} in" if subject else "In"
    title = context.get_metadata(check).title
    reason = check.reason
    if not check.is_escalated and reason.startswith("The ") and not reason.startswith(("The value ", "The check ")):
        return f"{scope} {describe_check_sample(context, check)}, {lowercase_first_letter(reason)}"
    return (
        f"{scope} {describe_check_sample(context, check)}, the check “{title}” is "
        f"{format_status(check.computed_status)}. {reason}"
    )


def _describe_breach(
    context: ReportContext, check: CheckResult, status: Status, describe: BreachDescriber | None
) -> str:
    sample = context.get_describable_sample(check)
    text = describe(context, check, sample) if describe and sample else ""
    sentences = [text or check.summary or _describe_check(context, check)]
    if text and check.within_noise:
        sentences.append(
            f"The statistic breaches its threshold, but {describe_noise(check, context.get_metadata(check))}."
        )
    if check.carried:
        sentences.append("This result is carried over from an earlier run.")
    if check.invalidated_by or not context.has_valid_data(check):
        sentences.append("The data fails a validity check, so this result may not be reliable.")
    if check.override:
        sentences.append(f"An override sets it to {format_status(check.status)}.")
    elif check.waiver:
        sentences.append("The breach is waived.")
    elif check.status == "red" and status == "amber":
        sentences.append("As a supporting test, it counts as amber.")
    return " ".join(sentences)


def _list_breaches(context: ReportContext, breaches: Sequence[CheckResult], *, is_additional: bool) -> str:
    """Return one sentence that names each breached check once, the most severe first."""
    subjects_by_key: dict[tuple[str, bool, str], list[str]] = {}
    for check in sorted(breaches, key=lambda check: -STATUS_SEVERITY[check.computed_status]):
        key = (context.get_metadata(check).title, bool(check.subject), describe_check_sample(context, check))
        subjects_by_key.setdefault(key, []).append(context.format_subject(check))
    samples_by_phrase: dict[str, list[str]] = {}
    for (title, has_subject, sample_text), subjects in subjects_by_key.items():
        phrase = f"{title} for {format_list(subjects, 3)}" if has_subject else title
        samples_by_phrase.setdefault(phrase, []).append(sample_text)
    phrases = [f"{phrase} in {format_list(samples, 3)}" for phrase, samples in samples_by_phrase.items()]
    if len(phrases) > _MAX_LISTED_BREACHES:
        phrases[_MAX_LISTED_BREACHES:] = ["and others, which the appendix lists"]
    if not phrases:
        return ""
    opening = "Also outside the thresholds" if is_additional else "Outside the thresholds, with no effect on the status"
    return format_sentence(f"{opening}: {'; '.join(phrases)}")
