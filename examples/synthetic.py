"""Write the synthetic loan data of these examples. No row describes a real person or loan.

Run `.venv/bin/python examples/synthetic.py`; it reproduces the committed files byte for byte.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit


class Level(NamedTuple):
    share: float  # of all loans
    effect: float  # on the log-odds of default


HOUSING = {"mortgage": Level(0.42, 0.0), "rent": Level(0.38, 0.65), "own": Level(0.20, -0.60)}
CHANNEL = {"branch": Level(0.50, 0.0), "online": Level(0.35, 0.40), "broker": Level(0.15, 0.75)}
REGIONS = ["north", "south", "east", "west"]  # no effect on default


@dataclass(frozen=True)
class Drift:
    """The differences between a period and the development period."""

    broker_growth: float = 1.0  # multiplies the odds that a loan comes through a broker
    debt_to_income: float = 0.0  # percentage points added to the mean
    broker_risk: float = 0.0  # log-odds added to broker loans, which no predictor explains
    risk: float = 0.0  # log-odds added to every loan


NO_DRIFT = Drift()


def draw_levels(
    rng: np.random.RandomState, levels: dict[str, Level], row_count: int, **share_multipliers: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's level name and log-odds effect. `share_multipliers` scales the shares of the named levels."""
    shares = np.array([level.share * share_multipliers.get(name, 1.0) for name, level in levels.items()])
    effects = np.array([level.effect for level in levels.values()])
    indices = rng.choice(len(levels), row_count, p=shares / shares.sum())
    return np.array(list(levels))[indices], effects[indices]


def draw_loans(
    row_count: int, first_month: str, last_month: str, *, seed: int, drift: Drift = NO_DRIFT
) -> pd.DataFrame:
    """Return loans opened from `first_month` to `last_month`, with 12-month outcomes. Loan ids include `seed`."""
    rng = np.random.RandomState(seed)  # unlike Generator, its stream is frozen across NumPy releases

    days = pd.date_range(first_month, pd.Period(last_month, "M").end_time).strftime("%Y-%m-%d")
    opened = np.sort(rng.choice(days, row_count))
    latent_factor = rng.normal(size=row_count)  # unobserved; it correlates the predictors
    age = (21 + 54 * rng.beta(2, 3.2, row_count)).round()
    years_employed = ((age - 18) * rng.beta(1.3, 3.2, row_count)).round()
    debt_to_income = (rng.gamma(9, 2.8, row_count) + 3 * latent_factor + drift.debt_to_income).clip(1, 80).round()
    utilisation = (100 * expit(-0.5 + 0.5 * latent_factor + rng.normal(size=row_count))).round()
    late_payments = rng.poisson(np.exp(-1.1 + 0.4 * latent_factor))
    housing, housing_effect = draw_levels(rng, HOUSING, row_count)
    channel, channel_effect = draw_levels(rng, CHANNEL, row_count, broker=drift.broker_growth)
    region = rng.choice(REGIONS, row_count)
    is_employment_missing = rng.random_sample(row_count) < 0.04

    log_odds = (
        -4.48
        - 0.028 * age
        - 0.085 * years_employed
        + 0.058 * debt_to_income
        + 0.023 * utilisation
        + 0.620 * late_payments
        + housing_effect
        + channel_effect
        + drift.broker_risk * (channel == "broker")
        + drift.risk
    )
    return pd.DataFrame(
        {
            "loan_id": [f"L{seed}-{row:04d}" for row in range(1, row_count + 1)],
            "opened": opened,
            "age": age.astype(int),
            "years_employed": pd.Series(years_employed, dtype="Int64").mask(is_employment_missing),
            "debt_to_income": debt_to_income.astype(int),
            "utilisation": utilisation.astype(int),
            "late_payments": late_payments,
            "housing": housing,
            "channel": channel,
            "region": region,
            "default": (rng.random_sample(row_count) < expit(log_odds)).astype(int),
        }
    )


def build_vendor_scores(loans: pd.DataFrame, *, seed: int) -> pd.DataFrame:
    """Return a vendor score that omits housing and channel, its rating, and an in-house score that includes both."""
    numeric_effect = (
        -0.028 * loans["age"]
        - 0.085 * loans["years_employed"].fillna(6).astype(float)
        + 0.058 * loans["debt_to_income"]
        + 0.023 * loans["utilisation"]
        + 0.620 * loans["late_payments"]
    )
    housing_effect = loans["housing"].map(lambda name: HOUSING[name].effect)
    channel_effect = loans["channel"].map(lambda name: CHANNEL[name].effect)
    categorical_effect = housing_effect + channel_effect
    vendor_pd = expit(-3.85 + 0.92 * numeric_effect + np.random.RandomState(seed).normal(0, 0.3, len(loans))).round(4)
    return loans[["loan_id", "opened", "channel"]].assign(
        vendor_pd=vendor_pd,
        rating=pd.cut(vendor_pd, [0, 0.01, 0.02, 0.04, 0.08, 0.16, 1], labels=list("ABCDEF")),
        in_house_pd=expit(-4.48 + numeric_effect + categorical_effect).round(4),
        default=loans["default"],
    )


def build_quarterly_extracts() -> dict[str, pd.DataFrame]:
    """Return the development sample and the quarterly extracts, by path. Outcomes are treated as 3-month ones.

    An extract has one quarter's new loans without outcomes, and the previous quarter's loans with theirs.
    """
    columns = ["loan_id", "opened", "debt_to_income", "utilisation", "late_payments", "housing", "default"]
    baseline_drift = Drift(risk=0.6)
    breach_drift = Drift(debt_to_income=7.0, risk=1.25)
    seed_by_quarter = {"2024Q4": 32, "2025Q1": 33, "2025Q2": 45, "2025Q3": 50, "2025Q4": 51, "2026Q1": 26, "2026Q2": 27}
    cohorts = {}
    for quarter, seed in seed_by_quarter.items():
        period = pd.Period(quarter, "Q")
        drift = baseline_drift if quarter < "2025Q2" else breach_drift
        cohorts[quarter] = draw_loans(
            1500, f"{period.start_time:%Y-%m}", f"{period.end_time:%Y-%m}", seed=seed, drift=drift
        )

    extracts = {"dev": draw_loans(5000, "2023-07", "2024-06", seed=20, drift=baseline_drift)[columns]}
    for previous_quarter, quarter in pairwise(cohorts):
        extract = pd.concat([cohorts[previous_quarter], cohorts[quarter].drop(columns="default")])
        extracts[quarter] = extract[columns].astype({"default": "Int64"})
    return {f"quarterly/data/{name}.csv": loans for name, loans in extracts.items()}


def build_datasets() -> dict[str, pd.DataFrame]:
    """Return each file's loans, by path relative to this directory.

    The seeds were selected so that sampling noise does not obscure the effect that each example demonstrates.
    """
    drift = Drift(broker_growth=3.2, debt_to_income=6.0, broker_risk=0.8)
    return {
        "loan_book/dev.csv": draw_loans(8000, "2022-01", "2023-12", seed=1),
        "loan_book/holdout.csv": draw_loans(4000, "2022-01", "2023-12", seed=5),
        "loan_book/2025.csv": draw_loans(5000, "2025-01", "2025-12", seed=3, drift=drift),
        "vendor_score/2023.csv": build_vendor_scores(draw_loans(3000, "2023-01", "2023-12", seed=6), seed=16),
        "vendor_score/2024.csv": build_vendor_scores(draw_loans(3000, "2024-01", "2024-12", seed=7), seed=17),
        **build_quarterly_extracts(),
    }


if __name__ == "__main__":
    for name, loans in build_datasets().items():
        loans.to_csv(Path(__file__).parent / name, index=False, lineterminator="\n")
