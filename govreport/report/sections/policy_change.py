"""The differences from the previous run's policy, and the statuses that they change."""

from collections.abc import Iterator

from govreport.formatting import (
    format_list,
)
from govreport.report.context import (
    ReportContext,
)
from govreport.report.document import (
    Cell,
    DocumentElement,
    Paragraph,
    StatusCell,
    Table,
)

_COMPARED_SETTINGS = ("red_needs_evidence", "min_events", "min_cell_rows", "escalate_after")


def iter_policy_change_elements(context: ReportContext) -> Iterator[DocumentElement]:
    change = context.run.policy_change
    if change is None:
        return
    old_policy, new_policy = change.before, context.run.policy
    differences = [
        metadata.title
        for check_id, metadata in context.run.check_metadata.items()
        if old_policy.get_rule(check_id) != new_policy.get_rule(check_id)
    ]
    differences += [
        name.replace("_", " ") for name in _COMPARED_SETTINGS if getattr(old_policy, name) != getattr(new_policy, name)
    ]
    differences_text = format_list(differences, 40) or "its name only"
    yield Paragraph(
        f"The {new_policy.name} policy replaces the {old_policy.name} policy, and differs in: {differences_text}.",
        label="Change of policy",
    )
    rows: list[list[Cell]] = [
        [
            context.format_check_title(check),
            context.get_sample_label(status_change.sample or ""),
            context.build_value_cell(check),
            StatusCell(status_change.before),
            StatusCell(status_change.now),
        ]
        for status_change in change.lights
        if (check := context.get_check(status_change.id, status_change.sample, status_change.subject))
    ]
    yield Table("Statuses under both policies", ["Check", "Sample", "Value", "Earlier policy", "This policy"], rows)
