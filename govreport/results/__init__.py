"""The record of a run, and the governance logic that builds it."""
