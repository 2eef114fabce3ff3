"""Whether each 95% interval of a run contains its true value, under four sampling designs."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from loan_book import REFERENCE_EVENT_RATE
from population import PREDICTORS, SLOPE_DIRECTION, SPEC, build_baseline_population, compute_psi
from scipy import special

import govreport
from govreport.stats.inference import Estimate

SAMPLING_SCHEMES = ["plain", "weights", "clusters", "weights and clusters"]
CHALLENGER_SLOPES = np.array([0.8, 0.6, 0.5, 0, 0])
UNCORRECTED_KS = "KS, with no allowance for its excess"
EVENT_RETENTION = 0.87  # the share of events that weighted sampling retains


class SamplingDesign(NamedTuple):
    scheme: str
    event_count: int

    @property
    def cell_name(self):
        return f"coverage/{self.scheme}/{self.event_count}/{REFERENCE_EVENT_RATE}"

    @property
    def row_count(self):
        return round(self.event_count / REFERENCE_EVENT_RATE)

    @property
    def is_weighted(self):
        return "weights" in self.scheme

    @property
    def is_clustered(self):
        return "clusters" in self.scheme


SAMPLING_DESIGNS = [SamplingDesign(scheme, event_count) for event_count in (250, 1_000) for scheme in SAMPLING_SCHEMES]


@cache
def _build_drifted_population(event_rate):
    """Return a population in which no true value is at a bound, or at the value for a sound model."""
    baseline = build_baseline_population(event_rate)
    return replace(baseline, slope_norm=0.85 * baseline.slope_norm, shift=0.3).match_event_rate(event_rate)


def _draw_design_sample(population, design, rng):
    """Draw a sample. With weights, inclusion depends on the outcome and on x1, and the event count is preserved."""
    row_count = round(design.row_count / EVENT_RETENTION) if design.is_weighted else design.row_count
    frame = population.draw_sample(rng, row_count, is_clustered=design.is_clustered)
    frame["challenger"] = special.expit(frame[PREDICTORS].to_numpy() @ CHALLENGER_SLOPES - 3.5)
    if not design.is_weighted:
        return frame
    inclusion_probabilities = np.where(frame.bad, 1, 0.4) * np.where(frame.x1 > 0, 1, 0.5)
    return frame.assign(weight=1 / inclusion_probabilities)[rng.random(len(frame)) < inclusion_probabilities]


def simulate_coverage(design, rng):
    """Return, for each interval, whether it contains the population value for the model that this run fitted."""
    spec = SPEC | {"challengers": {"challenger": {"column": "challenger", "kind": "probability"}}}
    if design.is_weighted:
        spec["weight"] = {"column": "weight", "kind": "sampling"}
    if design.is_clustered:
        spec["id"] = "account"
    populations = build_baseline_population(REFERENCE_EVENT_RATE), _build_drifted_population(REFERENCE_EVENT_RATE)
    dev_population, val_population = populations
    dev_frame, val_frame = (_draw_design_sample(population, design, rng) for population in populations)
    run = govreport.validate(spec, dev=dev_frame, val=val_frame, as_of="2026-12-31").record

    dev, val, model = run.samples["dev"], run.samples["val"], run.model
    slopes = np.array([coefficient.estimate for coefficient in model.coefficients])
    true_dev = dev_population.compute_distribution(model.intercept.estimate, slopes)
    true_val = val_population.compute_distribution(model.intercept.estimate, slopes)
    true_challenger = val_population.compute_distribution(0, CHALLENGER_SLOPES)
    probabilities = special.expit(true_val.scores)
    score_shares = (distribution.compute_bin_shares(run.baseline.cuts).rows for distribution in (true_dev, true_val))
    x1_edges = np.array([-np.inf, *model.scorer.encoders["x1"].binning.cuts, np.inf])
    x1_shares = (np.diff(special.ndtr(x1_edges - population.shift * SLOPE_DIRECTION[0])) for population in populations)
    ks_check = next(check for check in run.checks if (check.id, check.sample) == ("ks", "val"))

    estimates_and_true_values = {
        "c and Gini": (val.auc_estimate, (1 + true_val.gini) / 2),
        "KS": (ks_check, true_val.ks),
        UNCORRECTED_KS: (Estimate.from_std_error(val.ks, val.ks_std_error), true_val.ks),
        "Fall in Gini": (val.compute_gini_drop(dev), 1 - true_val.gini / true_dev.gini),
        "Fall in KS": (val.compute_ks_drop(dev), 1 - true_val.ks / true_dev.ks),
        "Challenger's gain in c": (val.challengers["challenger"].gain, (true_challenger.gini - true_val.gini) / 2),
        "Observed / expected": (val.observed_expected, true_val.event_rate / (true_val.masses @ probabilities)),
        "Calibration intercept": (val.calibration_intercept, true_val.compute_calibration_intercept()),
        "Calibration slope": (val.calibration_slope, true_val.compute_calibration_slope()),
        "Brier score": (
            val.brier,
            true_val.masses @ (true_val.event_rates * (1 - 2 * probabilities) + probabilities**2),
        ),
        "PSI": (val.psi_estimate, compute_psi(*score_shares)),
        "CSI": (val.profiles["x1"].csi, compute_psi(*x1_shares)),
        **_pair_confusion_rates(val.confusion, true_val),
    }
    coverage = {
        name: _compute_coverage([estimate.interval], [true_value])
        for name, (estimate, true_value) in estimates_and_true_values.items()
    }
    odds_ratio_intervals = [coefficient.odds_ratio_interval for coefficient in model.coefficients]
    coverage["Odds ratios"] = _compute_coverage(odds_ratio_intervals, np.exp(dev_population.slopes))
    decile_shares = true_val.compute_bin_shares([group.max_score for group in val.deciles[:-1]])
    rate_intervals = [group.rate_interval for group in val.deciles]
    coverage["Decile event rates"] = _compute_coverage(rate_intervals, decile_shares.events / decile_shares.rows)
    return coverage


def _pair_confusion_rates(confusion, distribution):
    """Return each rate of `confusion`, paired with its true value in `distribution`."""
    shares = distribution.compute_bin_shares([confusion.cutoff])
    predicted_negative, predicted_positive = shares.rows
    false_negative, true_positive = shares.events
    true_negative = predicted_negative - false_negative
    event_rate = true_positive + false_negative
    return {
        "Accuracy": (confusion.accuracy, true_positive + true_negative),
        "Precision": (confusion.precision, true_positive / predicted_positive),
        "Recall": (confusion.recall, true_positive / event_rate),
        "Specificity": (confusion.specificity, true_negative / (1 - event_rate)),
        "F1": (confusion.f1, 2 * true_positive / (predicted_positive + event_rate)),
    }


def _compute_coverage(intervals, true_values):
    return np.mean([low <= value <= high for (low, high), value in zip(intervals, true_values, strict=True)])
