"""Stored performance metrics of a binary outcome."""

from govreport.base_record import NAN, NO_INTERVAL, Interval, NullableFloat, Record, divide_or_nan
from govreport.stats.calibration import HosmerLemeshow
from govreport.stats.discrimination import compute_ks_interval
from govreport.stats.inference import Estimate, compute_relative_decrease
from govreport.stats.stability import BinDistribution


class Metrics(Record):
    """The headline metrics of a sample, a segment or a cohort. Sampling weights are scaled to a mean of 1."""

    scored_row_count: NullableFloat = 0.0  # scored rows, with or without an outcome
    labeled_row_count: NullableFloat = 0.0  # scored rows with an outcome
    observed: NullableFloat = NAN
    expected: NullableFloat = NAN
    effective_minority_count: NullableFloat = 0.0  # the effective row count of the minority class
    auc: NullableFloat = NAN
    auc_std_error: NullableFloat = NAN
    ks: NullableFloat = NAN
    ks_std_error: NullableFloat = NAN
    observed_expected: Estimate = Estimate()
    distribution: BinDistribution = BinDistribution()  # over the baseline's score bins
    psi: NullableFloat = NAN
    psi_interval: Interval = NO_INTERVAL

    @property
    def event_rate(self) -> float:
        return divide_or_nan(self.observed, self.labeled_row_count)

    @property
    def auc_estimate(self) -> Estimate:
        return Estimate.from_std_error(self.auc, self.auc_std_error, 0, 1)

    @property
    def gini_estimate(self) -> Estimate:
        return Estimate.from_std_error(2 * self.auc - 1, 2 * self.auc_std_error, -1, 1)

    @property
    def ks_estimate(self) -> Estimate:
        return compute_ks_interval(self.ks, self.ks_std_error)

    @property
    def psi_estimate(self) -> Estimate:
        return Estimate(value=self.psi, interval=self.psi_interval)

    def compute_gini_drop(self, baseline: Metrics) -> Estimate:
        return compute_relative_decrease(baseline.auc - 0.5, baseline.auc_std_error, self.auc - 0.5, self.auc_std_error)

    def compute_ks_drop(self, baseline: Metrics) -> Estimate:
        return compute_relative_decrease(baseline.ks, baseline.ks_std_error, self.ks, self.ks_std_error)


class DesignEffects(Record):
    """The factor by which clustering by id inflates the variance of each metric."""

    auc: NullableFloat = 1.0
    ks: NullableFloat = 1.0
    observed_expected: NullableFloat = 1.0
    slope: NullableFloat = 1.0
    brier: NullableFloat = 1.0
    groups: NullableFloat = 1.0
    mean_cluster_size: NullableFloat = 1.0  # rows per id: the upper bound used where no design effect is estimated


class Recalibration(Record):
    """The in-sample metrics of the recalibrated log-odds, `intercept + slope * log_odds`."""

    intercept: NullableFloat
    slope: NullableFloat
    brier: NullableFloat
    hosmer_lemeshow: HosmerLemeshow
