"""Validation reports for binary risk models.

Every import is lazy, so that the command line can handle an error or Ctrl-C during imports.
"""

lazy from govreport.api import Results, document, init, load, portfolio, review, sign, validate, verify
lazy from govreport.checks.context import CheckContext
lazy from govreport.checks.definition import CheckDefinition, CheckMetadata, Measurement
lazy from govreport.errors import InputError, Notice

__all__ = [
    "CheckContext",
    "CheckDefinition",
    "CheckMetadata",
    "InputError",
    "Measurement",
    "Notice",
    "Results",
    "document",
    "init",
    "load",
    "portfolio",
    "review",
    "sign",
    "validate",
    "verify",
]
