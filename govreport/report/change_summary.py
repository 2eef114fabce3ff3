"""Sentences on what has changed since the previous run."""

from itertools import takewhile

from govreport.checks.definition import TOPICS
from govreport.formatting import format_date, format_list
from govreport.report.context import format_status
from govreport.results.run import HistoryEntry, Run


def list_reviewed_entries(run: Run) -> list[HistoryEntry]:
    """Return the history entries that `run` measured as a review."""
    return [
        entry
        for entry in run.history
        if entry.sample is None and entry.measured == run.as_of and entry.name in run.samples
    ]


def describe_status_changes(run: Run) -> str:
    """Compare the statuses of `run` with those of the previous run. Return "" if there is none."""
    previous = run.previous
    if previous is None:
        return ""
    topic_changes = []
    for topic in TOPICS:
        status = run.get_topic_status(topic)
        previous_status = previous.topics.get(topic, status)
        if run.list_checks(topic) and previous_status != status:
            topic_changes.append(f"{topic} has moved from {format_status(previous_status)} to {format_status(status)}")

    since = f"Since {format_date(previous.as_of)}"
    if run.status == previous.status:
        text = f"{since} the status has remained {format_status(run.status)}"
    else:
        text = f"{since} the status has moved from {format_status(previous.status)} to {format_status(run.status)}"
    text += f". By topic, {format_list(topic_changes)}." if topic_changes else ", and no topic has changed status."
    if completed_names := [entry.name for entry in list_reviewed_entries(run) if entry.completed]:
        text += f" Outcomes have arrived for {format_list(completed_names, 3)}."
    if extended_names := [
        entry.name for entry in list_reviewed_entries(run) if entry.is_extended and not entry.completed
    ]:
        text += f" Further data has arrived for {format_list(extended_names, 3)}."
    return text


def describe_longest_red_streak(run: Run) -> str:
    """Name the primary check that is red in the most consecutive cohorts. Return "" for fewer than two cohorts."""
    red_check_ids = [check.id for check in run.checks if check.status == "red" and check.role == "primary"]
    if not (run.extract and red_check_ids):
        return ""
    streaks = {check_id: _count_trailing_red_cohorts(run, check_id) for check_id in red_check_ids}
    check_id = max(streaks, key=streaks.__getitem__)
    if streaks[check_id] < 2:
        return ""
    return f"{run.check_metadata[check_id].title} has been red for {streaks[check_id]} cohorts running."


def _count_trailing_red_cohorts(run: Run, check_id: str) -> int:
    checks = [check for entry in run.history if entry.role == "oot" for check in entry.checks if check.id == check_id]
    return len(list(takewhile(lambda check: check.status == "red", reversed(checks))))
