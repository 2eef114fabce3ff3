"""Validity checks of whether the rows are recent, and their outcomes complete."""

from govreport.checks.builtin.freshness import measure_freshness
from govreport.checks.builtin.outcome_completeness import measure_outcome_completeness
from govreport.checks.definition import CheckDefinition, CheckMetadata

FRESHNESS = CheckDefinition(
    CheckMetadata(
        id="freshness",
        title="Stale data",
        description="Months by which new rows or outcomes are overdue",
        value_label="the delay in months",
        topic="data",
        scope="run",
        number_format="amount",
        invalidates="run",
    ),
    measure_freshness,
)

OUTCOME_COMPLETENESS = CheckDefinition(
    CheckMetadata(
        id="outcome_completeness",
        title="Incomplete outcomes",
        description="Observed / expected in the lowest recent period, as a multiple of other periods'",
        value_label="the completeness ratio",
        topic="data",
        scope="run",
        number_format="ratio",
        conditions=("p_below",),
        inapplicable_status="info",
        invalidates="outcomes",
    ),
    measure_outcome_completeness,
)
