"""Alerts and notices that the report displays whatever the statuses are."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from govreport.checks.validity import find_validity_breaches
from govreport.config.notes import Waiver
from govreport.formatting import format_count, format_date, format_list, format_number
from govreport.report.change_summary import list_reviewed_entries
from govreport.report.context import ReportContext
from govreport.report.decision_banner import iter_decision_alerts
from govreport.results.cohort_coverage import find_partial_cohorts
from govreport.results.cohort_parts import format_date_range
from govreport.results.run import Focus, Run
from govreport.results.waivers import is_covered

_MAX_DETAILED_OVERDUE_FINDINGS = 2
_MIN_RESTATED_ROW_SHARE = 0.75  # a restatement that keeps fewer of the rows is quantified


class _WaivedCheck(NamedTuple):
    title: str
    waiver: Waiver


def list_critical_alerts(context: ReportContext) -> list[str]:
    """Return the alerts that change how the status reads. Page one displays all of them in full."""
    return [
        *_iter_validity_alerts(context),
        *iter_decision_alerts(context.run),
        *_iter_notes_alerts(context.run),
        *_iter_waiver_alerts(context),
        *_iter_change_alerts(context),
        *_iter_evidence_alerts(context),
    ]


def _iter_validity_alerts(context: ReportContext) -> Iterator[str]:
    """Name the validity breaches other than the one that the recommendation leads with."""
    run = context.run
    breaches = find_validity_breaches(run.checks, run.check_metadata)
    lead_index = run.recommendation.check_index
    lead_id = None if lead_index is None else run.checks[lead_index].id
    if titles := [context.format_check_title(check) for check in breaches if check.id != lead_id]:
        yield f"The data also fails: {format_list(titles, 4)}."


def _iter_waiver_alerts(context: ReportContext) -> Iterator[str]:
    """Yield one sentence for the active waivers and one for the expired waivers, however many there are."""
    run = context.run
    active, expired = [], []
    for waiver in run.notes.waivers:
        for check in run.checks:
            if not is_covered(check, waiver, run.check_metadata):
                continue
            if waiver.until >= run.as_of:
                active.append(_WaivedCheck(context.format_check_title(check), waiver))
            elif not check.waiver:
                expired.append(_WaivedCheck(context.format_check_title(check), waiver))
    if active:
        grantors = format_list((entry.waiver.by for entry in active), 3)
        titles = format_list((entry.title for entry in active), 4)
        yield f"Waived by {grantors} until {_format_expiry_dates(active)}, and excluded from the status: {titles}."
    if expired:
        titles = format_list((entry.title for entry in expired), 4)
        yield f"The waiver of {titles} expired on {_format_expiry_dates(expired)}."


def _format_expiry_dates(entries: Iterable[_WaivedCheck]) -> str:
    first_date, *later_dates = sorted({entry.waiver.until for entry in entries})
    if not later_dates:
        return format_date(first_date)
    return f"dates from {format_date(first_date)} to {format_date(later_dates[-1])}"


def _iter_notes_alerts(run: Run) -> Iterator[str]:
    if overdue_findings := [finding for finding in run.findings if finding.overdue]:
        is_detailed = len(overdue_findings) <= _MAX_DETAILED_OVERDUE_FINDINGS
        names = (
            f"{finding.id} ({finding.title}, due {finding.due})" if is_detailed else finding.id
            for finding in overdue_findings
        )
        yield f"Overdue: {format_list(names, 4)}."
    if run.signatures and not run.is_signed:
        reason = "was given for other results" if run.notes.results else "does not name these results"
        yield f"The sign-off in the notes {reason}, so it is void."
    if run.notes_are_stale and run.notes.overrides:
        yield "Overrides written for other results were not applied."
    if override_count := sum(1 for check in run.checks if check.override and not check.invalidated_by):
        subject = "1 status was" if override_count == 1 else f"{override_count} statuses were"
        yield f"{subject} overridden by a person."
    reraised_ids = {finding.follows for finding in run.findings}
    closed_red_ids = [
        finding.id
        for finding in run.findings
        if finding.closed and not finding.closed_earlier and finding.id not in reraised_ids and finding.status == "red"
    ]
    if closed_red_ids:
        yield f"Closed while still red: {format_list(closed_red_ids, 3)}."


def _iter_change_alerts(context: ReportContext) -> Iterator[str]:
    previous = context.run.previous
    if previous and not context.is_review:
        event = "The model has changed" if previous.model_changed else "The model was validated again"
        yield f"{event} since {format_date(previous.as_of)}, so this report starts a new baseline."
    if previous and context.is_review and previous.spec_changes:
        yield f"The spec has changed since the last run, in: {format_list(previous.spec_changes)}."
    if previous and previous.status_rules_changed:
        yield (
            "The last run used earlier status rules, without validity checks, so a status can differ for the same data."
        )
    if change := context.run.policy_change:
        check_count = format_count(len(change.lights), "check")
        yield f"The policy has changed since the last run, which changes the status of {check_count}."


def _iter_evidence_alerts(context: ReportContext) -> Iterator[str]:
    run = context.run
    if context.is_review and run.previous and run.previous.same_inputs:
        yield "The data is the same as in the last run."
    if superseded_checks := [check for check in run.checks if run.is_superseded_red(check)]:
        titles = (f"{context.format_check_title(check)} in {check.sample}" for check in superseded_checks)
        yield f"Red earlier in this extract: {format_list(titles, 3)}."


def iter_data_notices(context: ReportContext) -> Iterator[str]:
    """Yield how the observations were assigned to cohorts. Page one displays as many of these as fit."""
    run = context.run
    if restated_names := [entry.name for entry in list_reviewed_entries(run) if entry.restated_from]:
        yield f"Restated: {format_list(restated_names, 4)}."
    for entry in list_reviewed_entries(run):
        earlier_count = entry.restated_from.scored_row_count if entry.restated_from else 0
        if entry.figures.scored_row_count < _MIN_RESTATED_ROW_SHARE * earlier_count:
            row_count = format_count(entry.figures.scored_row_count, "observation")
            yield f"{entry.name} now has {row_count}, in place of {format_number(earlier_count, 'count')}."
    if not (run.focus and run.extract):
        return
    yield from _iter_coverage_alerts(run, run.focus)
    yield from _iter_merge_alerts(context, run.focus)
    if run.focus.strays:
        cohorts = (f"{name} ({format_count(run.samples[name].rows_read, 'observation')})" for name in run.focus.strays)
        yield f"Too small to represent a cohort, and set aside: {format_list(cohorts, 3)}."
    if withheld_names := [name for name, sample in run.samples.items() if sample.is_suppressed]:
        yield (
            f"The observations of {format_list(withheld_names, 3)} are too few to be stored, "
            "and must be supplied again with the rest of their cohort."
        )
    if undated_count := run.extract.count_excluded_rows("no_date"):
        yield f"{format_count(undated_count, 'observation')} with no date could not be assigned to a cohort."
    if future_count := run.extract.count_excluded_rows("future"):
        yield f"Excluded, as dated after the as-of date: {format_count(future_count, 'observation')}."


def _iter_coverage_alerts(run: Run, focus: Focus) -> Iterator[str]:
    for name, date_range in find_partial_cohorts(run.history, focus, run.as_of).items():
        dates = format_date_range(date_range)
        yield f"{name} has ended, but its observations cover only {dates}, so no closure is proposed from it."


def _iter_merge_alerts(context: ReportContext, focus: Focus) -> Iterator[str]:
    run = context.run
    for name, cohort in run.cohort_parts.merged.items():
        yield f"{name} was combined from {format_count(cohort.part_count, 'part')}."
        if cohort.unlabeled_ranges:
            dates = format_list(map(format_date_range, cohort.unlabeled_ranges), 2)
            yield f"Its observations of {dates} have no mature outcomes, and must be supplied again with them."
    if focus.pooled and focus.judged in run.samples:
        cohort_count = format_count(len(focus.pooled), "cohort")
        yield (
            f"{focus.pooled[-1]} has too few {context.event.plural} alone, "
            f"so outcomes are tested on a pool of {cohort_count}."
        )
