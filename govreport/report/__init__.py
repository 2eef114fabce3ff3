"""The content of a report, independent of its output format."""
