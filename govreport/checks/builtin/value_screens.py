"""Validity checks of the predictors' values, the scores and the excluded rows, in display order."""

# isort: off
from govreport.checks.builtin.exclusion_bias import EXCLUSION_BIAS
from govreport.checks.builtin.leakage import LEAKAGE
from govreport.checks.builtin.sentinel_values import SENTINEL_VALUES
from govreport.checks.builtin.degenerate_score import DEGENERATE_SCORE

__all__ = ["DEGENERATE_SCORE", "EXCLUSION_BIAS", "LEAKAGE", "SENTINEL_VALUES"]
