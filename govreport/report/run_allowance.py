"""The adjustments that a stored run's checks applied."""

from govreport.checks.fit_allowance import FitAllowance
from govreport.evaluation.records import SampleResult
from govreport.results.run import Run


def build_fit_allowance(run: Run, sample: SampleResult) -> FitAllowance:
    """Status rules version 1 made no allowance for the fit, under any policy."""
    uses_literal_rules = not run.policy.red_needs_evidence or run.status_rules_version == 1
    return FitAllowance(run.spec, run.model, run.baseline, sample, uses_literal_rules)
