"""Terminal output. Users' text is never interpreted as markup or as control codes."""

import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from govreport.audit.verification_result import Verification
from govreport.base_record import Status
from govreport.checks.definition import TOPICS
from govreport.formatting import STATUS_LABELS, STATUS_SYMBOLS, format_count, format_p_value_label
from govreport.progress import ProgressCallback, ignore_progress
lazy from govreport.checks.status import CheckResult, format_check_value
lazy from govreport.report.decision_banner import build_decision_banner, format_action_label, iter_decision_alerts
lazy from govreport.report.finding_items import list_finding_items
lazy from govreport.results.run import Run

_STATUS_STYLES: dict[Status, str] = {
    "green": "green",
    "amber": "yellow",
    "red": "red",
    "not_assessed": "dim",
    "info": "dim",
}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def sanitize_text(text: str, style: str = "") -> Text:
    return Text(_CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text), style)


def print_line(*parts: str | Text, stderr: bool = False) -> None:
    line = Text.assemble(*(sanitize_text(part) if isinstance(part, str) else part for part in parts))
    Console(stderr=stderr, soft_wrap=True).print(line)


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    """Show a spinner with the current step, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    with Console(stderr=True).status("Starting") as spinner:
        yield lambda step: spinner.update(sanitize_text(step))


def _format_status(status: Status) -> Text:
    return Text(f"{STATUS_SYMBOLS[status]} {STATUS_LABELS[status]}".strip(), f"bold {_STATUS_STYLES[status]}")


def _describe_check(run: Run, check: CheckResult) -> str:
    metadata = run.check_metadata[check.id]
    title = f"{metadata.title} ({check.subject})" if check.subject else metadata.title
    if check.status == "not_assessed":
        return f"{title} on {check.sample}: {check.reason}"
    value_text = format_p_value_label(format_check_value(check, metadata, run.policy), metadata.number_format)
    return f"{title} on {check.sample}: {value_text}"


def _print_decision(run: Run) -> None:
    banner = build_decision_banner(run)
    title = sanitize_text(banner.title, f"bold {_STATUS_STYLES[banner.tone]}")
    if run.decision is None:
        print_line(title, ".")
    else:
        print_line("Decision: ", title, f". {banner.detail}")
    for condition in banner.conditions:
        print_line(f"  - {' '.join(condition.split())}")
    for sentence in filter(None, [banner.conflict, *iter_decision_alerts(run)]):
        print_line(sanitize_text(sentence, "bold"))
    print_line()


def print_run_summary(run: Run) -> None:
    print_line(sanitize_text(run.spec.model.name, "bold"), f", as of {run.as_of}")
    _print_decision(run)
    table = Table(box=None, show_header=False, pad_edge=False)
    for topic in TOPICS:
        if check := run.get_deciding_check(topic):
            status = _format_status(run.get_topic_status(topic))
            table.add_row(topic.capitalize(), status, sanitize_text(_describe_check(run, check)))
    Console().print(table)
    action, reason = format_action_label(run), run.recommendation.reason
    print_line("\nComputed: " if run.decision else "\nOverall: ", _format_status(run.status), f". {action}: {reason}.")
    if not run.is_validated:
        print_line("There is no validation sample: add --val, --oot or --holdout.")
    if open_items := [item for item in list_finding_items(run) if item.is_open]:
        overdue_count = sum(any(finding.overdue for finding in item.findings) for item in open_items)
        overdue_text = f", {overdue_count} overdue" if overdue_count else ""
        print_line(f"{format_count(len(open_items), 'finding')} open{overdue_text}.")
    if run.is_signed:
        print_line(f"{run.state}.")
    elif run.signatures:
        print_line(f"The sign-off is void: the notes must say `results: {run.results_id}`.")


def print_written_paths(paths: Iterable[Path]) -> None:
    print_line("\nWrote " + "\n      ".join(map(str, paths)))


def print_verification(verification: Verification) -> None:
    answer_style = "bold green" if verification.passed else "bold red"
    print_line(f"{verification.name}: ", sanitize_text(verification.answer, answer_style))
    lines_by_label = {
        "differs": verification.differences,
        "checked": verification.confirmed,
        "not checked": verification.unchecked,
    }
    for label, lines in lines_by_label.items():
        for line in lines:
            print_line(sanitize_text(f"  {label:<12} ", "dim"), line)
