"""The appendices that record every check, the policy and the inputs."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import batched

from govreport.base_record import Status
from govreport.checks.status import CheckResult
from govreport.formatting import (
    NumberFormat,
    format_count,
    format_date,
    format_list,
    format_number,
    lowercase_first_letter,
)
from govreport.report.context import (
    ReportContext,
    build_status_cell,
)
from govreport.report.document import (
    Cell,
    DocumentElement,
    IntervalHeader,
    Paragraph,
    PreformattedCell,
    Section,
    StatusCell,
    Table,
    TextCell,
)
from govreport.report.sections.policy_change import iter_policy_change_elements
from govreport.results.diagnosis import RULES
from govreport.results.run import STATUS_RULES_VERSION

_UNGRADED_STATUSES = ("not_assessed", "info")
_DIGEST_LINE_LENGTH = 32  # a SHA-256 digest is split so that it can wrap
_RUN_ID_LENGTH = 16
_MAX_LISTED_TITLES = 8


def build_checks_section(context: ReportContext) -> Section:
    checks = context.run.checks
    counts = Counter(check.status for check in checks)
    lead = (
        f"{format_count(len(checks), 'check')}: {counts['red']} red, {counts['amber']} amber, {counts['green']} green, "
        f"and {_count_ungraded(checks)} not graded. The full list is in results.json and the workbook."
    )
    elements: list[DocumentElement] = [_build_breaches_table(context), _build_unassessed_table(context)]
    return Section("checks", "Checks that did not pass", lead, blocks=elements, appendix=True)


def _count_ungraded(checks: Iterable[CheckResult]) -> int:
    return sum(check.status in _UNGRADED_STATUSES for check in checks)


def _build_breaches_table(context: ReportContext) -> Table:
    rows: list[list[Cell]] = [
        [
            context.format_check_title(check),
            format_check_sample(context, check),
            build_conditions_value_cell(context, check),
            *context.format_limits(check.id),
            build_status_cell(check),
        ]
        for check in context.sort_checks(context.run.checks)
        if check.is_breach or check.override
    ]
    header = ["Check", "Sample", IntervalHeader("Value"), "Amber", "Red", "Status"]
    return Table("Breaches and overrides", header, rows)


def _build_unassessed_table(context: ReportContext) -> Table:
    """Return one row per reason and sample, because one per check would fill pages."""
    titles_by_key: dict[tuple[str, str, Status], list[str]] = {}
    for check in context.sort_checks(context.run.checks):
        if check.status in _UNGRADED_STATUSES and not check.override:
            key = (format_check_sample(context, check), check.status_reason, check.status)
            titles_by_key.setdefault(key, []).append(context.format_check_title(check))
    rows: list[list[Cell]] = [
        [format_list(titles, _MAX_LISTED_TITLES), sample_label, reason, StatusCell(status)]
        for (sample_label, reason, status), titles in titles_by_key.items()
    ]
    return Table("Checks that were not graded", ["Checks", "Sample", "Reason", "Status"], rows)


def format_check_sample(context: ReportContext, check: CheckResult) -> str:
    label = context.get_sample_label(check.sample or "")
    return f"{label}, carried" if check.carried else label


def build_conditions_value_cell(context: ReportContext, check: CheckResult) -> Cell:
    """Return the check's value, annotated with the statistics that a limit's conditions are compared with."""
    value_cell = context.build_value_cell(check)
    statistics: list[tuple[str, float, NumberFormat]] = [
        ("p", check.p_value, "p"),
        ("misfit", check.misfit, "stat"),
        ("reversals", check.reversals, "count"),
    ]
    annotations = [
        f"({label} {format_number(value, number_format)})"
        for label, value, number_format in statistics
        if not math.isnan(value)
    ]
    if not annotations:
        return value_cell
    return PreformattedCell(value_cell.text, " ".join([value_cell.aside, *annotations]).strip())


def build_policy_section(context: ReportContext) -> Section:
    policy = context.run.policy
    used_ids = {check.id for check in context.run.checks}
    rows: list[list[Cell]] = [
        [metadata.title, metadata.description, *context.format_limits(check_id), policy.get_rule(check_id).role]
        for check_id, metadata in context.run.check_metadata.items()
        if check_id in used_ids
    ]
    red_condition = (
        "and its whole 95% interval breaches the amber threshold"
        if policy.red_needs_evidence
        else "whatever its interval"
    )
    status_rules = (
        "A check is amber when its value breaches the amber threshold, and red when it breaches the red threshold "
        f"{red_condition}. With fewer than {policy.min_events} events or non-events, a check on outcomes cannot be "
        "green. The overall status is that of the worst primary check; a red supporting check makes it amber. It is "
        "not green without a validation sample, or when a primary check could not be assessed."
    )
    if policy.escalate_after:
        status_rules += f" A check that is amber in {policy.escalate_after} reviews in a row is red."
    elements: list[DocumentElement] = [
        Paragraph(status_rules),
        *_iter_diagnosis_paragraphs(context),
        Table("Thresholds", ["Check", "Measure", "Amber", "Red", "Role"], rows),
        *iter_policy_change_elements(context),
    ]
    lead = f"The policy is {policy.name}. Its thresholds are a convention, not a regulation."
    return Section("policy", "Policy", lead, blocks=elements, appendix=True)


def _iter_diagnosis_paragraphs(context: ReportContext) -> Iterator[Paragraph]:
    """Explain the rules that this release added. A run from an earlier one was not subject to them."""
    run = context.run
    if run.status_rules_version != STATUS_RULES_VERSION:
        return
    titles = [metadata.title.lower() for metadata in run.check_metadata.values() if metadata.invalidates]
    yield Paragraph(
        f"The validity checks are {format_list(titles, len(titles))}. While one is breached, the checks that depend "
        "on it are not green, and no finding is proposed for closure.",
        label="Validity",
    )
    if run.policy.red_needs_evidence:
        yield Paragraph(
            "An amber that is within sampling noise and short of the red threshold raises no finding and changes no "
            "recommendation, until it recurs on other data.",
            label="On watch",
        )
    rule = next(rule for rule in RULES if rule.code == run.recommendation.code)
    yield Paragraph(
        f"The cause is {rule.cause.replace('_', ' ')}. The first rule that holds decides, and here that is: "
        f"{lowercase_first_letter(rule.condition.replace('`', ''))}.",
        label="Recommendation",
    )


def build_inputs_section(context: ReportContext) -> Section:
    run = context.run
    rows: list[list[Cell]] = [
        [
            TextCell(
                file.name, "" if context.is_review and context.spec.date else context.get_sample_label(file.sample)
            ),
            PreformattedCell(format_number(file.size, "count")),
            " ".join(map("".join, batched(file.sha256, _DIGEST_LINE_LENGTH, strict=False))),
            "; ".join(f"{key}: {value}" for key, value in file.read.items()),
        ]
        for file in run.manifest.inputs
    ]
    if model_file := run.model.model_file:
        digest = " ".join(map("".join, batched(model_file.sha256, _DIGEST_LINE_LENGTH, strict=False)))
        size = PreformattedCell(format_number(model_file.size, "count"))
        rows.append([TextCell(model_file.name, "Model"), size, digest, run.model.source])
    versions = ", ".join(f"{name} {version}" for name, version in run.manifest.versions.items())
    guide = "The PDF carries the full record. To check it: govreport verify report.pdf --data-dir DIRECTORY"
    elements: list[DocumentElement] = [
        Table("Files, and how each was read", ["File", "Bytes", "SHA-256", "Read as"], rows),
        Paragraph(f"{versions}.", label="Versions"),
        Paragraph(guide, "guide"),
    ]
    lead = f"This is run {run.run_id}. Sign-offs refer to its results as {run.results_id}."
    if run.previous:
        lead += f" It follows the run {run.previous.digest[:_RUN_ID_LENGTH]} of {format_date(run.previous.as_of)}."
    return Section("inputs", "Inputs and versions", lead, blocks=elements, appendix=True)
