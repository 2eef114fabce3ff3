"""The table that compares a supplied equation with a refit."""

from govreport.base_record import divide_or_nan
from govreport.report.context import (
    ReportContext,
)
from govreport.report.document import (
    Cell,
    NumberCell,
    Table,
)


def build_replication_table(context: ReportContext) -> Table:
    rows: list[list[Cell]] = [
        [
            context.format_term(term.predictor, term.level) if term.predictor else "Intercept",
            *(NumberCell(value, "estimate") for value in (term.specified, term.refitted, term.std_error)),
            NumberCell(divide_or_nan(term.specified - term.refitted, term.std_error), "ratio"),
        ]
        for term in context.model.replication
    ]
    header = ["Term", "Stated", "Refitted", "Std error", "Difference, in std errors"]
    note = "Both are measured from the same reference levels. The refit is used nowhere else in this report."
    return Table("Replication on the development sample", header, rows, note)
