"""The generic table that displays user checks."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from govreport.checks.definition import CheckMetadata
from govreport.checks.status import CheckResult
from govreport.report.conclusions import conclude_checks
from govreport.report.context import (
    SECTION_KEY_BY_TOPIC,
    ReportContext,
    build_status_cell,
    is_user_check,
)
from govreport.report.document import (
    Cell,
    IntervalHeader,
    Section,
    Table,
)
from govreport.report.sections.appendices import build_conditions_value_cell, format_check_sample

_TITLE = "Additional checks"
_FALLBACK_SECTION_KEY = "additional_checks"


def select_user_check_section(metadata: CheckMetadata, section_keys: Collection[str]) -> str:
    """Return the first that is in `section_keys` of the check's own section and its topic's, or else the fallback."""
    candidate_keys = (metadata.section, SECTION_KEY_BY_TOPIC[metadata.topic])
    return next((key for key in candidate_keys if key in section_keys), _FALLBACK_SECTION_KEY)


def add_user_check_tables(context: ReportContext, sections: Sequence[Section]) -> list[Section]:
    """Return `sections`, each ending with a table of its user checks. Checks with no section get a new, last one."""
    sections_by_key = {section.key: section for section in sections}
    checks_by_key: dict[str, list[CheckResult]] = {}
    for check in context.sort_checks(check for check in context.run.checks if is_user_check(check.id)):
        key = select_user_check_section(context.get_metadata(check), sections_by_key)
        checks_by_key.setdefault(key, []).append(check)

    for key, checks in checks_by_key.items():
        table = _build_table(context, checks)
        if section := sections_by_key.get(key):
            sections_by_key[key] = replace(section, blocks=[*section.blocks, table])
        else:
            conclusion = conclude_checks(
                context, checks, "Every additional check that was graded is within its thresholds."
            )
            sections_by_key[key] = Section(key, _TITLE, conclusion.lead, conclusion.status, [table])
    return list(sections_by_key.values())


def _build_table(context: ReportContext, checks: Sequence[CheckResult]) -> Table:
    rows: list[list[Cell]] = [
        [
            context.get_metadata(check).title,
            context.format_subject(check),
            format_check_sample(context, check),
            build_conditions_value_cell(context, check),
            *context.format_limits(check.id),
            build_status_cell(check),
            check.reason if check.computed_status in ("not_assessed", "info") else check.detail,
        ]
        for check in checks
    ]
    header = ["Check", "Subject", "Sample", IntervalHeader("Value"), "Amber", "Red", "Status", "Detail"]
    return Table(_TITLE, header, rows)
