"""The Checks sheet, which lists every check. The report omits most of those that passed."""

from govreport.formatting import STATUS_LABELS
from govreport.rendering.xlsx.sheet_writer import WorkbookWriter
from govreport.report.document import NumberCell
from govreport.results.run import Run

_HEADER = [
    "Check", "Id", "Sample", "Subject", "Role", "Value", "95% from", "to", "Status", "As computed", "Reason",
    "Override", "Waiver",
]  # fmt: skip


def write_check_list(workbook_writer: WorkbookWriter, run: Run) -> None:
    sheet = workbook_writer.add_sheet("Checks", "Every check, with its status and the reason for it")
    sheet.write_table_header(_HEADER)
    sheet.freeze_header()
    for check in run.checks:
        metadata = run.check_metadata[check.id]
        numbers = (
            NumberCell(value, metadata.number_format) for value in (check.value, *(check.interval or (None, None)))
        )
        statuses = STATUS_LABELS[check.status], STATUS_LABELS[check.computed_status]
        identity = metadata.title, check.id, check.sample, check.subject, check.role
        sheet.write_row([*identity, *numbers, *statuses, check.reason, check.override, check.waiver])
    sheet.highlight_statuses()
