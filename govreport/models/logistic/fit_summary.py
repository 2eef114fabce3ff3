"""The stored estimates, statistics and tests of a logistic fit, on the scale of the unstandardised columns."""

from typing import Self

import numpy as np

from govreport.base_record import NAN, NO_INTERVAL, Interval, NullableFloat, Record, divide_or_nan
from govreport.models.linear import DesignColumn
from govreport.models.logistic.sparse_levels import SparseLevels
from govreport.models.logistic.stepwise_selection import SelectionStep
from govreport.stats.clustered_variance import compute_critical_value, correct_for_few_clusters
from govreport.stats.inference import ChiSquare


class ParameterEstimate(Record):
    estimate: NullableFloat = NAN
    std_error: NullableFloat = NAN
    wald_chi2: NullableFloat = NAN
    p_value: NullableFloat = NAN

    @classmethod
    def from_estimate(cls, estimate: float, std_error: float = NAN, few_cluster_count: int | None = None) -> Self:
        test = ChiSquare.from_statistic(divide_or_nan(estimate, std_error) ** 2, 1)
        if few_cluster_count is not None:
            test = correct_for_few_clusters(test, 1, few_cluster_count)  # `std_error` includes the design effect
        return cls(estimate=estimate, std_error=std_error, wald_chi2=test.chi2, p_value=test.p_value)


class Coefficient(ParameterEstimate):
    predictor: str
    level: str | None
    odds_ratio: NullableFloat = NAN
    odds_ratio_interval: Interval = NO_INTERVAL

    @classmethod
    def from_parameter(
        cls, column: DesignColumn, parameter: ParameterEstimate, few_cluster_count: int | None = None
    ) -> Self:
        margin = compute_critical_value(few_cluster_count) * parameter.std_error
        odds_ratio, lower, upper = np.exp(parameter.estimate + np.array([0, -margin, margin]))
        return cls(
            predictor=column.term,
            level=column.level,
            odds_ratio=odds_ratio,
            odds_ratio_interval=(lower, upper),
            **dict(parameter),
        )


class TermTest(ChiSquare):
    vif: NullableFloat = NAN
    unclustered_p_value: NullableFloat = NAN  # set only if there are few clusters


class FitStatistics(Record):
    minus_2_log_likelihood: NullableFloat = NAN
    aic: NullableFloat = NAN
    bic: NullableFloat = NAN
    null_deviance: NullableFloat = NAN
    null_aic: NullableFloat = NAN
    null_bic: NullableFloat = NAN
    mcfadden: NullableFloat = NAN
    cox_snell: NullableFloat = NAN
    nagelkerke: NullableFloat = NAN


class GlobalTests(Record):
    likelihood_ratio: ChiSquare = ChiSquare()
    score: ChiSquare = ChiSquare()
    wald: ChiSquare = ChiSquare()

    def get_deciding_test(self) -> tuple[str, ChiSquare]:
        """Return the name and the result of the first test that is defined, or else of the likelihood ratio."""
        tests = [("likelihood ratio", self.likelihood_ratio), ("score", self.score), ("Wald", self.wald)]
        return next(((name, test) for name, test in tests if not np.isnan(test.p_value)), tests[0])


class FitSummary(Record):
    """For a supplied equation, only `predictors`, `intercept` and `coefficients` are set."""

    predictors: list[str] = []
    intercept: ParameterEstimate = ParameterEstimate()
    coefficients: list[Coefficient] = []
    fit: FitStatistics = FitStatistics()
    global_tests: GlobalTests = GlobalTests()
    terms: dict[str, TermTest] = {}
    converged: bool | None = None
    separated: list[str] = []  # the predictors and levels that cause separation, so that no finite estimate exists
    redundant: dict[str, list[str]] = {}  # by term, the linearly dependent columns that were dropped
    sparse_levels: dict[str, SparseLevels] = {}  # by predictor
    single_bin_predictors: list[str] = []  # binning left them one bin, so they are not in the model
    few_cluster_count: int | None = None  # the effective number of clusters, if the small-sample correction applies
    unclustered_global_p_value: NullableFloat = NAN  # of the deciding test; set only if there are few clusters
    row_count: int = 0
    events_per_parameter: NullableFloat = NAN
    covariance_type: str | None = None  # "model", "sandwich" or "clustered"
    steps: list[SelectionStep] = []
    selection_row_count: int = 0
    intercept_correction: NullableFloat = NAN
