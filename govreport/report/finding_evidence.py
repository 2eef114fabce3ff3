"""The sentences that give the evidence for an item of the findings, as plain text."""

from collections.abc import Iterator, Sequence

from govreport.checks.status import CheckResult
from govreport.formatting import format_list
from govreport.report.conclusions import describe_check_sample
from govreport.report.context import ReportContext, is_user_check
from govreport.report.finding_items import FindingItem
from govreport.report.sections.calibration import describe_calibration_breach
from govreport.report.sections.discrimination import describe_discrimination_breach
from govreport.report.sections.stability import describe_stability_breach
from govreport.results.finding_record import Finding
from govreport.results.finding_wording import STANDALONE_WORDING, prefix_sentence
from govreport.results.findings import list_finding_breaches, select_worst_breach

type _BreachGroup = Sequence[CheckResult]  # the breaches of one check, either in segments or in whole samples

_BREACH_DESCRIBERS = (describe_calibration_breach, describe_discrimination_breach, describe_stability_breach)
_MAX_NAMED_SUBJECTS = 4


def describe_item_evidence(context: ReportContext, item: FindingItem) -> str:
    """Describe the leading breach and the first one that localizes it, then name the checks in breach."""
    run = context.run
    breaches_by_check: dict[tuple[str, bool], list[CheckResult]] = {}
    past_findings = []
    for finding in item.findings:
        breaches = list_finding_breaches(finding, run.checks, run.check_metadata)
        if breaches:
            breaches_by_check.setdefault((breaches[0].id, finding.is_segment), []).extend(breaches)
        else:
            past_findings.append(finding)
    groups = _omit_watched_breaches(list(breaches_by_check.values()))
    sentences = list(_iter_breach_sentences(context, groups)) if groups else []
    sentences += _iter_past_sentences(past_findings, has_current_breach=bool(groups))
    return " ".join(sentences)


def _omit_watched_breaches(groups: Sequence[_BreachGroup]) -> Sequence[_BreachGroup]:
    """A breach on watch raises no finding, so it is cited only if `groups` has no other."""
    confirmed = [checks for group in groups if (checks := [check for check in group if not check.is_on_watch])]
    return confirmed or groups


def _select_lead(context: ReportContext, breaches: _BreachGroup) -> CheckResult:
    """Return the worst of `breaches`. Among predictors with one status in one sample, it is the largest value."""
    worst = select_worst_breach(breaches, context.get_metadata(breaches[0]))
    if worst.is_segment or context.get_metadata(worst).merges_findings:
        return worst
    peers = [
        check for check in breaches if (check.sample, check.computed_status) == (worst.sample, worst.computed_status)
    ]
    return max(peers, key=lambda check: check.value)


def _iter_breach_sentences(context: ReportContext, groups: Sequence[_BreachGroup]) -> Iterator[str]:
    lead_group, *other_groups = groups
    subject_group = next((group for group in other_groups if group[0].subject), None)
    yield _describe_group(context, lead_group, with_detail=subject_group is None)
    if subject_group:
        yield _describe_group(context, subject_group, with_detail=False)
    yield _list_breached_checks(context, [_select_lead(context, group) for group in groups])


def _describe_group(context: ReportContext, breaches: _BreachGroup, *, with_detail: bool) -> str:
    """Describe the worst of `breaches`, and name their other subjects. `with_detail` allows a second sentence."""
    worst = _select_lead(context, breaches)
    others = dict.fromkeys(
        context.format_subject(check) for check in breaches if check.subject not in (None, worst.subject)
    )
    text = _describe_in_words(context, worst) or _describe_value(context, worst, with_detail=with_detail and not others)
    if not others:
        return text
    verb = "is" if len(others) == 1 else "are"
    return f"{text.removesuffix('.')}; {format_list(others, _MAX_NAMED_SUBJECTS)} {verb} also in breach."


def _describe_in_words(context: ReportContext, check: CheckResult) -> str:
    """Return the sentence with which a test section describes `check`, or "" if none has one."""
    sample = context.get_describable_sample(check)
    if sample is None or check.within_noise or check.is_escalated:
        return ""
    if check.id in STANDALONE_WORDING:
        return check.summary
    return next(filter(None, (describe(context, check, sample) for describe in _BREACH_DESCRIBERS)), "")


def _describe_value(context: ReportContext, check: CheckResult, *, with_detail: bool) -> str:
    metadata = context.get_metadata(check)
    qualifiers = [f"for {context.format_subject(check)}"] if check.subject else []
    qualifiers.append(f"in {describe_check_sample(context, check)}")
    if is_user_check(check.id):
        qualifiers.append(f"on the check “{metadata.title}”")
    needs_detail = with_detail or metadata.number_format == "flag"
    return prefix_sentence(" ".join(qualifiers), check.reason if needs_detail else check.status_reason)


def _list_breached_checks(context: ReportContext, checks: Sequence[CheckResult]) -> str:
    """Name each check once, with its worst status."""
    status_by_title: dict[str, str] = {}
    for check in sorted(checks, key=lambda check: check.computed_status != "red"):
        status_by_title.setdefault(context.get_metadata(check).title, check.computed_status)
    names = format_list((f"{title} ({status})" for title, status in status_by_title.items()), len(status_by_title))
    return f"The test in breach is {names}." if len(status_by_title) == 1 else f"The tests in breach are {names}."


def _iter_past_sentences(findings: Sequence[Finding], *, has_current_breach: bool) -> Iterator[str]:
    if not has_current_breach:
        yield prefix_sentence("when last breached", findings[0].evidence)
    if ids := [finding.id for finding in findings if finding.closure_proposed]:
        verb, pronoun = ("is", "its") if len(ids) == 1 else ("are", "their")
        yield f"{format_list(ids)} {verb} back within the thresholds, and {pronoun} closure is proposed."
    if ids := [finding.id for finding in findings if not finding.closure_proposed]:
        yield f"{format_list(ids)} {'was' if len(ids) == 1 else 'were'} not reassessed in this run."
