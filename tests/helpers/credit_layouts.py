"""Synthetic tables with the column names and codes of well-known credit data sets."""

import numpy as np
import pandas as pd
from scipy.special import expit

ROW_COUNT = 4000


def make_heloc_frame():
    """-9 is no bureau record, in every column of a row; -8 is no usable trade; -7 is a condition that is not met."""
    rng = np.random.default_rng(1)
    risk = rng.normal(size=ROW_COUNT)
    frame = pd.DataFrame(
        {
            "ExternalRiskEstimate": (72 - 8 * risk + rng.normal(0, 5, ROW_COUNT)).round().clip(33, 94),
            "MSinceOldestTradeOpen": rng.gamma(4, 50, ROW_COUNT).round(),
            "MSinceMostRecentDelq": rng.integers(0, 84, ROW_COUNT),
            "MaxDelq2PublicRecLast12M": rng.integers(0, 8, ROW_COUNT),
            "NumTrades60Ever2DerogPubRec": rng.poisson(np.exp(0.3 * risk - 0.6)),
            "NumBank2NatlTradesWHighUtilization": rng.poisson(1.1, ROW_COUNT),
            "NetFractionRevolvingBurden": (35 + 15 * risk + rng.normal(0, 20, ROW_COUNT)).round().clip(0, 150),
        }
    ).astype(int)
    for name, code, share in [
        ("MSinceOldestTradeOpen", -8, 0.03),
        ("MSinceMostRecentDelq", -7, 0.45),
        ("MSinceMostRecentDelq", -8, 0.03),
        ("NumBank2NatlTradesWHighUtilization", -8, 0.06),
    ]:
        frame.loc[rng.random(ROW_COUNT) < share, name] = code
    frame.loc[rng.random(ROW_COUNT) < 0.056] = -9
    return frame.assign(RiskPerformance=np.where(rng.random(ROW_COUNT) < expit(0.1 + 1.3 * risk), "Bad", "Good"))


def make_home_credit_frame():
    rng = np.random.default_rng(2)
    external_score = rng.beta(4, 3, ROW_COUNT)
    days_employed = -rng.gamma(1.2, 2000, ROW_COUNT).round().astype(int)
    return pd.DataFrame(
        {
            "SK_ID_CURR": 100_002 + rng.choice(356_000, ROW_COUNT, replace=False),
            "TARGET": (rng.random(ROW_COUNT) < expit(-0.3 - 4 * external_score)).astype(int),
            "CODE_GENDER": ["XNA"] * 2 + list(rng.choice(["F", "M"], ROW_COUNT - 2)),
            "AMT_CREDIT": (rng.lognormal(13, 0.7, ROW_COUNT) / 4.5).round() * 4.5,
            "DAYS_BIRTH": -rng.integers(7500, 25_000, ROW_COUNT),
            "DAYS_EMPLOYED": np.where(rng.random(ROW_COUNT) < 0.18, 365_243, days_employed),
            "DAYS_ID_PUBLISH": -rng.integers(0, 7000, ROW_COUNT),
            "DAYS_LAST_PHONE_CHANGE": np.where(rng.random(ROW_COUNT) < 0.12, 0, -rng.integers(1, 4000, ROW_COUNT)),
            "FLAG_PHONE": rng.integers(0, 2, ROW_COUNT),
            "EXT_SOURCE_2": external_score,
        }
    )


def make_lending_club_frame():
    rng = np.random.default_rng(3)
    risk = rng.normal(size=ROW_COUNT)
    amount = (rng.lognormal(9.3, 0.6, ROW_COUNT) / 25).round() * 25
    rate = (13 + 3 * risk + rng.normal(0, 2, ROW_COUNT)).clip(5, 30).round(2)
    is_bad = rng.random(ROW_COUNT) < expit(-1.5 + 0.8 * risk)
    principal = amount * np.where(is_bad, rng.beta(1.5, 3, ROW_COUNT), 1)
    interest = principal * rate / 100 * rng.uniform(0.3, 2, ROW_COUNT)
    recoveries = np.where(is_bad & (rng.random(ROW_COUNT) < 0.6), 0.1 * (amount - principal), 0)
    status = np.where(is_bad, "Charged Off", "Fully Paid").astype(object)
    status[:600], status[600:650], status[650:670], status[670:673] = (
        "Current", "Late (31-120 days)", "In Grace Period", "Default",
    )  # fmt: skip
    months = pd.date_range("2014-01-01", periods=36, freq="MS").strftime("%b-%Y")
    return pd.DataFrame(
        {
            "id": 1_000_000 + rng.choice(90_000_000, ROW_COUNT, replace=False),
            "loan_amnt": amount,
            "term": rng.choice([" 36 months", " 60 months"], ROW_COUNT),
            "int_rate": [f"{value}%" for value in rate],
            "installment": (amount * (1 + rate / 60) / 36).round(2),
            "annual_inc": rng.lognormal(11, 0.5, ROW_COUNT).round(-2),
            "earliest_cr_line": rng.choice(pd.date_range("1990", "2010", freq="MS").strftime("%b-%Y"), ROW_COUNT),
            "issue_d": rng.choice(months, ROW_COUNT),
            "loan_status": status,
            "total_pymnt": (principal + interest + recoveries).round(2),
            "total_rec_prncp": principal.round(2),
            "total_rec_int": interest.round(2),
            "recoveries": recoveries.round(2),
        }
    )


def make_freddie_mac_frame():
    rng = np.random.default_rng(4)
    credit_score = rng.normal(740, 45, ROW_COUNT).round().clip(300, 850)
    first_payment = rng.choice([year * 100 + month for year in (2005, 2006, 2007) for month in range(1, 13)], ROW_COUNT)

    def insert_code(values, code, row_count):
        return np.where(rng.permutation(ROW_COUNT) < row_count, code, values).astype(int)

    return pd.DataFrame(
        {
            "credit_score": insert_code(credit_score, 9999, 3),
            "dt_first_pi": first_payment,
            "dt_matr": first_payment + 3000,
            "msa": rng.choice(np.arange(10_180, 49_740, 140), ROW_COUNT),
            "mi_pct": insert_code(rng.choice([0, 12, 25, 30], ROW_COUNT, p=[0.7, 0.1, 0.1, 0.1]), 999, 12),
            "cnt_units": insert_code(rng.choice([1, 2, 3, 4], ROW_COUNT, p=[0.9, 0.06, 0.02, 0.02]), 99, 8),
            "dti": insert_code(rng.integers(5, 66, ROW_COUNT), 999, 300),
            "orig_upb": rng.integers(50, 420, ROW_COUNT) * 1000,
            "zipcode": rng.integers(100, 999, ROW_COUNT) * 100,
            "loan_sequence_number": [f"F05Q1{index:07d}" for index in range(ROW_COUNT)],
            "default": (rng.random(ROW_COUNT) < expit(-2.3 - (credit_score - 740) / 60)).astype(int),
        }
    )
