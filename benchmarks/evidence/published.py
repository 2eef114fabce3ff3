"""Compare govreport with values that others published for public data. The data is not in the repository."""

import json
import re
from typing import NamedTuple

import govreport

BANK_LOAN_PREDICTORS = ["EMPLOY", "ADDRESS", "DEBTINC", "CREDDEBT"]
CATEGORY_BY_KEY = {
    "coef": "Estimates",
    "se": "Standard errors",
    "wald_chi2": "Wald chi-squares",
    "type3": "Joint Wald chi-squares",
    "odds_ratio": "Odds ratios",
    "or_lower": "Odds ratios, lower",
    "or_upper": "Odds ratios, upper",
    "association": "Pairs, c, Somers' D, gamma, tau-a",
    "hl_sas": "Hosmer-Lemeshow",
    "ks": "KS",
    "jeffreys": "Jeffreys p",
    "binomial": "Binomial p",
    **dict.fromkeys(["lr", "score", "wald"], "Global tests"),
    **dict.fromkeys(["n", "events"], "Rows and events"),
}
DEFAULT_CATEGORY = "Deviance, AIC, BIC, R²"
UNREPORTED_PATHS = {(key, "Intercept") for key in ("odds_ratio", "or_lower", "or_upper")}


class PublishedValue(NamedTuple):
    category: str
    name: str
    printed_text: str
    actual: float  # govreport's value

    @property
    def decimal_count(self):
        _, _, decimals = self.printed_text.partition(".")
        return len(decimals)

    @property
    def difference(self):
        return self.actual - float(self.printed_text)

    @property
    def excess_difference(self):
        """The relative difference that the rounding of `printed_text` does not explain."""
        rounding_error = 0.5 * 10**-self.decimal_count
        return max(abs(self.difference) - rounding_error, 0) / (abs(float(self.printed_text)) or 1)


def _build_spec(target, numeric_columns, **reference_levels):
    categorical = {name: {"type": "categorical", "reference": level} for name, level in reference_levels.items()}
    return {"target": target, "predictors": dict.fromkeys(numeric_columns, "numeric") | categorical}


SPECS = {
    "bankloan_full": _build_spec("DEFAULTER", [*BANK_LOAN_PREDICTORS, "OTHDEBT"], AGE=1),
    "bankloan_reduced": _build_spec("DEFAULTER", BANK_LOAN_PREDICTORS),
    "ucla_admissions": _build_spec("admit", ["gre", "gpa"], rank=4),
    "death_penalty": _build_spec("death", ["blackd", "whitvic", "culp"]),
    "remission_final": _build_spec("remiss", ["cell", "li"]),
    "sba_stepwise": _build_spec("Default", ["Term"], UrbanRural=2, RevLineCr=1, RealEstate=1),
    "rating_grades": {
        "target": "default_flag",
        "score": {"column": "predicted_pd", "kind": "probability"},
        "grade": {"column": "ratings", "order": ["A", "B", "C"]},
    },
}


def reconcile_published_values(data_directory):
    """Return the data file name, the source and the `PublishedValue`s of each entry of `SPECS`."""
    examples = json.loads((data_directory / "published.json").read_text(encoding="utf-8"))
    reconciliation = {}
    for name, spec in SPECS.items():
        example = examples[name]
        run = govreport.validate({"model": name} | spec, data_directory / example["data"]).record
        actual_by_path = dict(_flatten_values(_extract_values(run)))
        values = []
        for path, printed_text in _flatten_values(example["published"]):
            if path not in UNREPORTED_PATHS:
                category = CATEGORY_BY_KEY.get(path[0], DEFAULT_CATEGORY)
                values.append(
                    PublishedValue(category, " ".join(path), printed_text, float(f"{actual_by_path[path]:.15g}"))
                )
        reconciliation[name] = {"data": example["data"], "source": example["source"], "figures": values}
    return reconciliation


def _flatten_values(value, path=()):
    """Yield the key path and value of each leaf of nested dicts and lists. List indices start at 1."""
    if not isinstance(value, dict | list):
        yield path, value
        return
    children = value.items() if isinstance(value, dict) else enumerate(value, 1)
    for key, child in children:
        yield from _flatten_values(child, (*path, _normalize_term_name(str(key))))


def _normalize_term_name(name):
    """Convert a formula term such as `C(rank, Treatment(4))[T.1]` to `rank_1`."""
    return re.sub(r"C\((\w+).*\)", r"\1", name).replace("[T.", "_").rstrip("]")


def _extract_values(run):
    """Return the values of `run` under the keys of the public directory's published.json."""
    model, sample = run.model, run.samples["dev"]
    concordance, hosmer_lemeshow = sample.concordance, sample.hosmer_lemeshow
    slopes = {"_".join(filter(None, [slope.predictor, slope.level])): slope for slope in model.coefficients}
    parameters = slopes | {"Intercept": model.intercept}
    return {
        "coef": {name: parameter.estimate for name, parameter in parameters.items()},
        "se": {name: parameter.std_error for name, parameter in parameters.items()},
        "wald_chi2": {name: parameter.wald_chi2 for name, parameter in parameters.items()},
        "odds_ratio": {name: slope.odds_ratio for name, slope in slopes.items()},
        "or_lower": {name: min(slope.odds_ratio_interval) for name, slope in slopes.items()},
        "or_upper": {name: max(slope.odds_ratio_interval) for name, slope in slopes.items()},
        "type3": {name: term.chi2 for name, term in model.terms.items()},
        "n": sample.rows_used,
        "events": sample.events,
        "ks": sample.ks,
        "mcfadden": model.fit.mcfadden,
        "m2ll": model.fit.minus_2_log_likelihood,
        "aic": model.fit.aic,
        "sc": model.fit.bic,
        "m2ll_null": model.fit.null_deviance,
        "aic_null": model.fit.null_aic,
        "sc_null": model.fit.null_bic,
        "lr": model.global_tests.likelihood_ratio.chi2,
        "score": model.global_tests.score.chi2,
        "wald": model.global_tests.wald.chi2,
        "association": {
            **{f"pct_{pair_type}": 100 * pair_count / concordance.pairs for pair_type, pair_count in concordance},
            "pairs": concordance.pairs,
            "somers_d": sample.gini_estimate.value,
            "gamma": concordance.gamma,
            "tau_a": concordance.compute_tau_a(sample.labeled_row_count),
            "c": sample.auc,
        },
        "hl_sas": {
            "total": [group.row_count for group in hosmer_lemeshow.groups],
            "observed": [group.events for group in hosmer_lemeshow.groups],
            "expected": [group.expected for group in hosmer_lemeshow.groups],
            "chi2": hosmer_lemeshow.chi2,
            "df": hosmer_lemeshow.df,
            "p": hosmer_lemeshow.p_value,
        },
        "jeffreys": {grade.grade: grade.jeffreys_p for grade in sample.grades},
        "binomial": {grade.grade: grade.binomial_p for grade in sample.grades},
    }
