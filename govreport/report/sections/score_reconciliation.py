"""The comparison of the production score with the model's."""

from collections.abc import Iterator

from govreport.checks.builtin.specification import IMPLEMENTATION
from govreport.formatting import (
    format_significant,
)
from govreport.report.context import (
    ReportContext,
    build_status_cell,
)
from govreport.report.document import (
    Cell,
    DocumentElement,
    NumberCell,
    Paragraph,
    PreformattedCell,
    Table,
)


def iter_reconciliation_elements(context: ReportContext) -> Iterator[DocumentElement]:
    rows: list[list[Cell]] = []
    explanations = []
    for name, sample in context.omit_review_baseline(context.samples).items():
        reconciliation = sample.implementation
        check = context.get_check(IMPLEMENTATION.id, name)
        if reconciliation is None or check is None:
            continue
        rows.append(
            [
                name,
                NumberCell(reconciliation.compared_row_count, "count"),
                NumberCell(reconciliation.differing_row_count, "count"),
                PreformattedCell(format_significant(reconciliation.max_difference, 2)),
                PreformattedCell(format_significant(reconciliation.max_tolerance, 2)),
                build_status_cell(check),
            ]
        )
        if reconciliation.differing_row_count:
            explanations.append(Paragraph(check.detail, label=name))
    header = ["Sample", "Rows compared", "Rows that differ", "Largest gap", "Rounding allows", "Light"]
    yield Table("The production score against the stated model", header, rows)
    yield from explanations
