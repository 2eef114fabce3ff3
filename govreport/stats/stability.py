"""Divergence between two distributions over the same bins: PSI, CSI and information value."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from govreport.array_types import FloatArray, NumericArray
from govreport.base_record import NullableFloat, Record
from govreport.stats.frequency_table import ClassCounts, compute_effective_size, compute_totals
from govreport.stats.inference import Z95, Estimate


class BinDistribution(Record):
    """Weighted row counts by bin."""

    counts: list[NullableFloat] = []
    effective_row_count: NullableFloat = 0.0  # determines the sampling variance and the share of an empty bin

    @classmethod
    def from_sums(cls, sums: NumericArray) -> Self:
        weights, squared_weights = compute_totals(sums)
        return cls(counts=weights.tolist(), effective_row_count=compute_effective_size(weights, squared_weights))

    @property
    def shares(self) -> FloatArray:
        counts = np.array(self.counts)
        return counts / counts.sum() if counts.any() else counts


class BinDivergence(NamedTuple):
    """One element per bin. `contributions` sum to the stability index or the information value."""

    log_ratios: FloatArray
    contributions: FloatArray


def compute_log_ratios(reference: BinDistribution, sample: BinDistribution) -> BinDivergence:
    """Return ln(sample share / reference share). A bin that is empty in one distribution counts as half a row."""
    is_populated = (reference.shares > 0) | (sample.shares > 0)
    reference_shares, sample_shares = (
        np.where(distribution.shares > 0, distribution.shares, 0.5 / distribution.effective_row_count)
        for distribution in (reference, sample)
    )
    log_ratios = np.where(is_populated, np.log(sample_shares / reference_shares), 0)
    return BinDivergence(log_ratios, (sample_shares - reference_shares) * log_ratios)


def compute_stability_index(
    reference: BinDistribution, sample: BinDistribution, inflation: tuple[float, float] = (1, 1)
) -> Estimate:
    """Return the index with an interval from its distribution, about (1/n + 1/m) times a noncentral chi-square.

    `inflation` multiplies the variances of `reference` and of `sample`, in that order.
    """
    if not (reference.effective_row_count and sample.effective_row_count):
        return Estimate()
    value = float(compute_log_ratios(reference, sample).contributions.sum())
    df = int(np.count_nonzero(reference.shares + sample.shares)) - 1
    if not df:
        return Estimate(value=value, interval=(value, value))
    reference_inflation, sample_inflation = inflation
    scale = reference_inflation / reference.effective_row_count + sample_inflation / sample.effective_row_count
    lower_bound = scale * _solve_noncentrality(value / scale, df, 0.975)
    upper_bound = scale * _solve_noncentrality(value / scale, df, 0.025)
    return Estimate(value=value, interval=(lower_bound, max(upper_bound, value)))


def _solve_noncentrality(chi2: float, df: int, cdf_value: float) -> float:
    """Return the noncentrality at which the CDF at `chi2` equals `cdf_value` (0.025 or 0.975), or 0 if none does."""
    if special.chdtr(df, chi2) <= cdf_value:
        return 0.0
    if chi2 > 1e4 + 10 * df:  # the normal approximation is accurate here, and the exact search is slow
        return (math.sqrt(chi2 - df + 1) + math.copysign(Z95, 0.5 - cdf_value)) ** 2
    return float(special.chndtrinc(chi2, df, cdf_value))


def compute_weights_of_evidence(counts: ClassCounts) -> BinDivergence:
    """Return each bin's ln(non-event share / event share), and its contribution to the information value."""
    effective_counts = counts.compute_effective_counts()
    if not (effective_counts.events and effective_counts.non_events):
        bin_count = len(counts.events)
        return BinDivergence(np.full(bin_count, np.nan), np.full(bin_count, np.nan))
    return compute_log_ratios(
        BinDistribution(counts=counts.events.tolist(), effective_row_count=effective_counts.events),
        BinDistribution(counts=counts.non_events.tolist(), effective_row_count=effective_counts.non_events),
    )
