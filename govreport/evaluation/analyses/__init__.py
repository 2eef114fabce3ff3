"""Mergeable computations over rows, other than the outcome metrics. See `protocols.Analysis`."""
