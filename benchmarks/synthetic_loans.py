"""Synthetic loans of a configurable shape, and model specs for them."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

TARGET = "bad"
NUMERIC_COUNT = 15
CATEGORICAL_COUNT = 5
MAX_INFORMATIVE_COUNT = 10  # further numeric predictors have no effect on the target
HIGH_CARDINALITY_LEVEL_COUNTS = {"levels300": 300, "levels50": 50}  # these have no effect on the target either
CHALLENGER_COLUMNS = ("challenger1", "challenger2")
DAYS_PER_QUARTER = 91


def list_numeric_columns(numeric_count=NUMERIC_COUNT):
    return [f"x{index}" for index in range(numeric_count)]


def list_categorical_columns(categorical_count=CATEGORICAL_COUNT):
    return [f"c{index}" for index in range(categorical_count)]


def generate_loans(row_count, seed, *, numeric_count=NUMERIC_COUNT, event_rate=0.05, quarter_count=4, drift=0.0):
    """Return loans with about `event_rate` events. `drift` is the mean of the numeric predictors' common factor."""
    rng = np.random.default_rng(seed)
    common_factor = rng.normal(drift, size=row_count)
    columns = {}
    log_odds = np.full(row_count, logit(event_rate) - 0.5)
    for index, name in enumerate(list_numeric_columns(numeric_count)):
        columns[name] = (0.4 * common_factor + rng.normal(size=row_count)).round(2 + index % 3)
        if index < MAX_INFORMATIVE_COUNT:
            log_odds += columns[name] * 0.5 * (-0.8) ** index
    for level_count, name in enumerate(list_categorical_columns(), 3):
        columns[name] = _draw_categorical(rng, row_count, level_count)
        log_odds += 0.15 * (columns[name].codes % 3 - 1)
    for name, level_count in HIGH_CARDINALITY_LEVEL_COUNTS.items():
        columns[name] = _draw_categorical(rng, row_count, level_count)
    columns[TARGET] = (rng.random(row_count) < expit(log_odds)).astype(np.int8)
    columns["weight"] = rng.uniform(0.5, 4, row_count).round(2)
    day_offsets = rng.integers(DAYS_PER_QUARTER * quarter_count, size=row_count)
    columns["opened"] = np.datetime64("2015-01-01") + day_offsets.astype("timedelta64[D]")
    for name in CHALLENGER_COLUMNS:
        columns[name] = expit(log_odds + rng.normal(0, 0.3, row_count)).round(6)
    return pd.DataFrame(columns)


def _draw_categorical(rng, row_count, level_count):
    codes = rng.integers(level_count, size=row_count)
    return pd.Categorical.from_codes(codes, [f"L{code}" for code in range(level_count)])


def build_spec(numeric_count=NUMERIC_COUNT, categorical_count=CATEGORICAL_COUNT, *, predictors=None, **spec_keys):
    """Return a spec for `generate_loans`. `predictors` adds to or replaces the default predictors."""
    numeric = dict.fromkeys(list_numeric_columns(numeric_count), "numeric")
    categorical = dict.fromkeys(list_categorical_columns(categorical_count), "categorical")
    return {
        "model": "Benchmark",
        "target": TARGET,
        **spec_keys,
        "predictors": numeric | categorical | (predictors or {}),
    }


DEFAULT_MODEL_COLUMNS = [*list_numeric_columns(), *list_categorical_columns(), TARGET]
