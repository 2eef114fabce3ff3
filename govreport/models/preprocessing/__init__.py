"""Predictor encoders and their bins."""
