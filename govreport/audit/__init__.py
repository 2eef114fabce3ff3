"""Verifying and signing the PDF of a report."""
