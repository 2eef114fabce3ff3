"""Recognition of formats that have no reader, which would otherwise fail as malformed delimited text."""

import re

from govreport.errors import InputError

SIGNATURE_SEARCH_BYTES = 2**16  # the comments before an ARFF header can be long
_EXPORT_REMEDY = "Export the table as CSV or Parquet."
_RESAVE_REMEDY = "Open it in Excel, and save it as CSV or .xlsx."
_FORMATS = [
    (
        rb"(?i)\s*(<(!doctype html|html|head|meta|body|style|div|table)[\s>]|MIME-Version:)",
        "an HTML page",
        _RESAVE_REMEDY,
    ),
    (rb"\s*<(\?xml|Workbook)\s", "an XML document", _RESAVE_REMEDY),
    (rb"(?i)(?:\s|%[^\n]*+)*+@relation\s", "in Weka's ARFF format", _EXPORT_REMEDY),
    (rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', "JSON", _EXPORT_REMEDY),
    (rb"\x80[\x02-\x05]", "a Python pickle, which is never loaded because it can run code", _EXPORT_REMEDY),
    (rb"RD[AX][23]\n|X\n\0\0\0[\x02\x03]", "an R data file", _EXPORT_REMEDY),
    (rb"ARROW1\0|FEA1", "in the Feather format", _EXPORT_REMEDY),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT_REMEDY),
    (rb"\*\*COMPRESSED\*\*", "a SAS CPORT file", "Export it with the XPORT engine, or as .sas7bdat or CSV."),
    (rb"%PDF-", "a PDF document", _EXPORT_REMEDY),
    (
        rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a",
        "compressed in a format other than gzip",
        "Extract it.",
    ),
]


def reject_unsupported_format(prefix: bytes, source_name: str) -> None:
    """Raise InputError if `prefix`, the first `SIGNATURE_SEARCH_BYTES` of a file, identifies an unsupported format."""
    for signature, description, remedy in _FORMATS:
        if re.match(signature, prefix.removeprefix(b"\xef\xbb\xbf")):
            raise InputError(source_name, f"the file is {description}", remedy, code="unsupported_format")
