"""The names of the output formats, which are also their file extensions."""

DOCUMENT_FORMATS = ("html", "pdf", "docx")  # rendered from a document alone, so a portfolio has them too
REPORT_FORMATS = (*DOCUMENT_FORMATS, "xlsx")
DEFAULT_FORMATS = "html,pdf"
