"""Schemas and loaders of the spec, policy, notes and style files."""
