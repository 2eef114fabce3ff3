"""Passes over each sample, and the metrics computed from their aggregates."""
