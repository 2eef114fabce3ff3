"""The metrics that are charted or tabulated over cohorts, in a report and in the committee pack."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from govreport.base_record import Status
from govreport.checks.builtin.calibration import OBSERVED_EXPECTED
from govreport.checks.builtin.discrimination import AUC
from govreport.checks.builtin.stability import PSI
from govreport.checks.thresholds import get_limit_bounds
from govreport.config.policy import Limit, Policy
from govreport.formatting import NumberFormat
from govreport.outcomes.binary_metrics import Metrics
from govreport.stats.inference import Estimate


@dataclass(frozen=True)
class TrendMetric:
    title: str
    get_estimate: Callable[[Metrics], Estimate]
    number_format: NumberFormat
    check_id: str | None = None  # the check whose limits are drawn
    convert_bound: Callable[[float], float] = float  # from the check's scale to the metric's
    axis_includes_zero: bool = False
    is_compared_with_baseline: bool = True
    is_baseline_charted: bool = False  # in a review, as a reference line

    def has_value(self, metrics: Metrics) -> bool:
        return not math.isnan(self.get_estimate(metrics).value)

    def list_thresholds(self, policy: Policy) -> list[tuple[float, Status]]:
        if self.check_id is None:
            return []
        rule = policy.get_rule(self.check_id)
        limits: dict[Status, Limit | None] = {"amber": rule.amber, "red": rule.red}
        return [
            (self.convert_bound(bound), status)
            for status, limit in limits.items()
            for bound in get_limit_bounds(limit).values()
        ]


GINI_TREND = TrendMetric(
    "Gini", lambda metrics: metrics.gini_estimate, "stat", AUC.id, lambda auc: 2 * auc - 1, is_baseline_charted=True
)
OBSERVED_EXPECTED_TREND = TrendMetric(
    "Observed / expected", lambda metrics: metrics.observed_expected, "ratio", OBSERVED_EXPECTED.id
)
PSI_TREND = TrendMetric("Score PSI", lambda metrics: metrics.psi_estimate, "stat", PSI.id, axis_includes_zero=True)
EVENT_RATE_TREND = TrendMetric("Event rate", lambda metrics: Estimate(value=metrics.event_rate), "rate")
CHARTED_METRICS = (OBSERVED_EXPECTED_TREND, GINI_TREND, PSI_TREND)
TREND_METRICS = (
    GINI_TREND,
    TrendMetric("KS", lambda metrics: metrics.ks_estimate, "stat"),
    OBSERVED_EXPECTED_TREND,
    PSI_TREND,
    EVENT_RATE_TREND,
    TrendMetric(
        "Observations",
        lambda metrics: Estimate(value=metrics.scored_row_count),
        "count",
        is_compared_with_baseline=False,
    ),
)
