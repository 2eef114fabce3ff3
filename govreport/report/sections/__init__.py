"""Builders of the report's sections, and of the tables and charts in them."""
