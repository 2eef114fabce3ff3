"""One reader per file format or DataFrame type."""
