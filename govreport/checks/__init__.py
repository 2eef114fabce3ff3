"""Checks compute measurements, and the policy assigns each a status."""
