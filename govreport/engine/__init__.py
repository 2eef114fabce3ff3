"""Engines that run passes over batches of rows, locally or on Dask."""
