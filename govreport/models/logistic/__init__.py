"""Logistic regression over row batches."""
