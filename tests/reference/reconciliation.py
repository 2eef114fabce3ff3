"""Pairs each value that R computed on reference.csv with govreport's value from the public API."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import govreport

HERE = Path(__file__).parent
SPEC = {
    "model": "Reference",
    "target": "bad",
    "predictors": {
        "x": "numeric",
        "z": "numeric",
        "noise": "numeric",
        "channel": {"type": "categorical", "reference": "branch"},
    },
    "challengers": {"challenger": {"column": "rival", "kind": "probability"}},
}
SAMPLING_WEIGHT = {"column": "w", "kind": "sampling"}


class Comparison(NamedTuple):
    group: str
    statistic: str
    source: str
    reference: float
    actual: float


def iter_comparisons() -> Iterator[Comparison]:
    actual_values = _compute_statistics()
    for entry in json.loads((HERE / "r_values.json").read_text(encoding="utf-8"))["values"]:
        group, statistic = entry["group"], entry["statistic"]
        yield Comparison(group, statistic, entry["source"], entry["value"], float(actual_values[group][statistic]))


def _compute_statistics():
    data = pd.read_csv(HERE / "reference.csv")
    dev, val = data[data["sample"] == "dev"], data[data["sample"] == "val"]

    def run_spec(dev=dev, **spec_keys):
        return govreport.validate(SPEC | spec_keys, dev=dev, val=val, as_of="2026-12-31").record

    default_run = run_spec(cutoff=0.3, grade={"scale": {"A": 0.1, "B": 0.3, "C": 1}, "correlation": 0.1})
    sample = default_run.samples["val"]
    steps = run_spec(selection="forward").model.steps
    return {
        "Fit": _get_coefficient_statistics(default_run.model) | _get_fit_statistics(default_run.model.fit),
        "Global and joint tests": _get_test_statistics(default_run.model),
        "Selection": {f"Score chi-square on entry: {step.term}": step.chi2 for step in steps},
        "Discrimination": _get_discrimination_statistics(sample, default_run.samples["dev"]),
        "Challenger": _get_challenger_statistics(sample.challengers["challenger"]),
        "Deciles": _get_decile_statistics(sample),
        "Cut-off at 0.3": _get_confusion_statistics(sample.confusion),
        "Calibration": _get_calibration_statistics(sample),
        "Grades": _get_grade_statistics(sample),
        "Stability and information": _get_stability_statistics(sample, default_run.samples["dev"]),
        "Sampling weights": _get_design_dependent_statistics(run_spec(weight=SAMPLING_WEIGHT)),
        "Clustered errors": _get_design_dependent_statistics(run_spec(id="account")),
        "Weights and clusters": _get_design_dependent_statistics(run_spec(id="account", weight=SAMPLING_WEIGHT)),
        "Firth": _get_coefficient_statistics(run_spec(fit="firth").model),
        "Firth under separation": _get_coefficient_statistics(
            run_spec(dev.query("channel != 'web' or bad == 0"), fit="firth").model
        ),
        "L1 penalty": _get_coefficient_statistics(run_spec(fit={"method": "l1", "strength": 0.02}).model),
        "L2 penalty": _get_coefficient_statistics(run_spec(fit={"method": "l2", "strength": 0.02}).model),
        "Interactions": _get_design_dependent_statistics(run_spec(interactions=[["x", "z"], ["x", "channel"]])),
    }


def _label_estimate(name, estimate):
    return _label_interval(name, estimate.value, estimate.interval)


def _label_interval(name, value, interval):
    lower, upper = interval
    return {name: value, f"{name}, lower": lower, f"{name}, upper": upper}


def _format_coefficient_label(coefficient):
    term = coefficient.predictor.replace("*", " * ")
    return f"{term} = {coefficient.level}" if coefficient.level else term


def _get_coefficient_statistics(model):
    terms = {_format_coefficient_label(coefficient): coefficient for coefficient in model.coefficients}
    fields = {"Estimate": "estimate", "Standard error": "std_error", "Wald chi-square": "wald_chi2", "p": "p_value"}
    statistics = {
        f"{name}: {term}": getattr(parameter, field)
        for term, parameter in ({"intercept": model.intercept} | terms).items()
        for name, field in fields.items()
    }
    for term, coefficient in terms.items():
        statistics[f"Odds ratio: {term}"] = coefficient.odds_ratio
        statistics[f"Odds ratio, lower: {term}"], statistics[f"Odds ratio, upper: {term}"] = (
            coefficient.odds_ratio_interval
        )
    return statistics


def _get_fit_statistics(fit):
    return {
        "Deviance": fit.minus_2_log_likelihood, "AIC": fit.aic, "BIC": fit.bic,
        "Null deviance": fit.null_deviance, "Null AIC": fit.null_aic, "Null BIC": fit.null_bic,
        "McFadden R2": fit.mcfadden, "Cox-Snell R2": fit.cox_snell, "Nagelkerke R2": fit.nagelkerke,
    }  # fmt: skip


def _get_test_statistics(model):
    statistics = {}
    for name, (_, test) in zip(("Likelihood ratio", "Score", "Wald"), model.global_tests, strict=True):
        statistics |= {f"{name} chi-square": test.chi2, f"{name} df": test.df, f"{name} p": test.p_value}
    for term, test in model.terms.items():
        name = term.replace("*", " * ")
        statistics |= {f"Joint Wald chi-square: {name}": test.chi2, f"Joint p: {name}": test.p_value}
        statistics[f"VIF: {name}"] = test.vif
    return statistics


def _get_discrimination_statistics(sample, dev):
    concordance = sample.concordance
    return {
        **_label_estimate("c", sample.auc_estimate),
        **_label_estimate("Fall in Gini", sample.compute_gini_drop(dev)),
        "DeLong standard error": sample.auc_std_error,
        "Gini": sample.gini_estimate.value,
        "Concordant pairs": concordance.concordant,
        "Discordant pairs": concordance.discordant,
        "Tied pairs": concordance.tied,
        "Gamma": concordance.gamma,
        "Tau-a": concordance.compute_tau_a(sample.labeled_row_count),
        "KS": sample.ks,
    }


def _get_challenger_statistics(challenger):
    return _label_estimate("Gain in c", challenger.gain) | {
        "c": challenger.auc,
        "Paired DeLong p": challenger.p_value,
        "Brier score": challenger.brier.value,
        "Calibration slope": challenger.slope.value,
    }


def _get_decile_statistics(sample):
    statistics = {}
    for number, group in enumerate(sample.deciles, 1):
        statistics |= _label_interval(f"Event rate, decile {number}", group.rate, group.rate_interval)
    for reversal in sample.reversals:
        statistics[f"Reversal p, after decile {reversal.position + 1}"] = reversal.p_value
        statistics[f"Adjusted p, after decile {reversal.position + 1}"] = reversal.adjusted_p
    return statistics


def _get_confusion_statistics(confusion):
    statistics = {}
    for name in ("Accuracy", "Precision", "Recall", "Specificity", "F1"):
        statistics |= _label_estimate(name, getattr(confusion, name.lower()))
    return statistics


def _get_calibration_statistics(sample):
    return {
        **_label_estimate("Slope", sample.calibration_slope),
        **_label_estimate("Intercept", sample.calibration_intercept),
        **_label_estimate("Observed / expected", sample.observed_expected),
        "Brier score": sample.brier.value,
        "Spiegelhalter z": sample.spiegelhalter_z,
        "Recalibrated intercept": sample.recalibration.intercept,
        "Recalibrated Brier score": sample.recalibration.brier,
        "Hosmer-Lemeshow chi-square": sample.hosmer_lemeshow.chi2,
        "Hosmer-Lemeshow p": sample.hosmer_lemeshow.p_value,
    }


def _get_grade_statistics(sample):
    fields = {"Jeffreys p": "jeffreys_p", "Binomial p": "binomial_p", "Correlated binomial p": "correlated_p"}
    grades = [*sample.grades, sample.grade_summary.overall]
    tests = {f"{name}: {grade.grade}": getattr(grade, field) for grade in grades for name, field in fields.items()}
    return tests | {"Herfindahl index": sample.grade_summary.herfindahl}


def _get_stability_statistics(sample, dev):
    statistics = {f"CSI: {name}": value for name, value in sample.csi.items()}
    return (
        statistics
        | _label_estimate("PSI", sample.psi_estimate)
        | {"IV: channel": dev.profiles["channel"].information_value}
    )


def _get_design_dependent_statistics(record):
    sample = record.samples["val"]
    return {
        **_get_coefficient_statistics(record.model),
        **_get_test_statistics(record.model),
        **_label_estimate("Brier score", sample.brier),
        **_label_estimate("Calibration slope", sample.calibration_slope),
        "c": sample.auc,
        "Standard error of c": sample.auc_std_error,
        "Observed / expected": sample.observed_expected.value,
        "Paired DeLong p": sample.challengers["challenger"].p_value,
    }
