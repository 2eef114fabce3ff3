"""Fitting, parsing and scoring of models."""
