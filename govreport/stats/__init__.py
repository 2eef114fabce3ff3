"""Pure numerical functions on aggregated tables, independent of thresholds, labels and files."""
