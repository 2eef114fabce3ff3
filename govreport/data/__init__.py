"""Reading of files and DataFrames into typed row batches."""
