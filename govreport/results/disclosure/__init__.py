"""The rule that no output describes fewer than `min_cell_rows` rows. See "Disclosure" in docs/architecture.md."""
