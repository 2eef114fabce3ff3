"""Generation of a spec from a data file."""
