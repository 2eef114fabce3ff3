"""Target encoding and performance metrics, by outcome type."""
