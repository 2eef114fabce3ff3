"""Simulated loan books: samples with realistic columns, and the validations and reviews that consume them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from population import PREDICTORS, build_baseline_population
from scipy import special

import govreport

REFERENCE_EVENT_RATE = 0.05  # the rate for which the targets are set
REFERENCE_EVENT_COUNT = 1_000
REPORTING_LAG = pd.Timedelta(days=15)  # from the end of a period to the as-of date of its run


class Period(NamedTuple):
    first_month: str
    month_count: int

    @property
    def month_starts(self):
        return pd.date_range(self.first_month, periods=self.month_count, freq="MS")

    @property
    def end(self):
        return self.month_starts[-1] + pd.offsets.MonthEnd()

    @property
    def as_of(self):
        return (self.end + REPORTING_LAG).date()

    def draw_dates(self, rng, row_count):
        return rng.choice(pd.date_range(self.first_month, self.end).to_numpy(), row_count)


DEVELOPMENT_YEAR = Period("2024-01", 12)
TEST_YEAR = Period("2025-01", 12)
REVIEW_QUARTER = Period("2026-01", 3)
NEXT_QUARTER = Period("2026-04", 3)

PREDICTOR_SPECS = {
    "bureau_score": "numeric",
    "debt_to_income": "numeric",
    "income": {"type": "numeric", "transform": "log"},
    "age": "numeric",
    "months_employed": "numeric",
}
# The mean and the signed scale that map each standard normal predictor to its column. Income is on the log scale.
_COLUMN_MEANS = np.array([680, 35, 10.6, 44, 60])
_COLUMN_SCALES = np.array([-50, 7, -0.45, -5, -12])
_COLUMN_DECIMALS = dict(zip(PREDICTOR_SPECS, [0, 1, -2, 0, 0], strict=True))


def convert_to_columns(normal_values):
    """Return the rounded, non-negative predictor columns for `normal_values`, shape (rows, predictors)."""
    frame = pd.DataFrame(_COLUMN_MEANS + _COLUMN_SCALES * normal_values, columns=list(PREDICTOR_SPECS))
    return frame.assign(income=np.exp(frame.income)).round(_COLUMN_DECIMALS).clip(lower=0)


def convert_to_normal_values(frame):
    """Invert `convert_to_columns`, up to its rounding."""
    columns = frame[list(PREDICTOR_SPECS)].assign(income=np.log(frame.income))
    return (columns.to_numpy() - _COLUMN_MEANS) / _COLUMN_SCALES


@dataclass
class LoanBook:
    """The data source of one simulated run. `keys` lists which of "id" and "date" its samples and spec have."""

    rng: np.random.Generator
    keys: tuple[str, ...] = ()
    event_count: int = REFERENCE_EVENT_COUNT
    issued_id_count: int = 0

    @property
    def population(self):
        return build_baseline_population(REFERENCE_EVENT_RATE)

    @property
    def row_count(self):
        return round(self.event_count / REFERENCE_EVENT_RATE)

    def build_spec(self, **overrides):
        """Return the spec of the correct model. An override of None removes its key."""
        spec = {"model": "Simulated", "target": "bad", "predictors": PREDICTOR_SPECS} | {key: key for key in self.keys}
        return {key: value for key, value in (spec | overrides).items() if value is not None}

    def build_equation(self):
        """Return the true model as a spec's `equation`."""
        coefficients = self.population.slopes / _COLUMN_SCALES
        return {
            "intercept": float(self.population.intercept - coefficients @ _COLUMN_MEANS),
            "coefficients": dict(zip(PREDICTOR_SPECS, coefficients.tolist(), strict=True)),
        }

    def compute_log_odds(self, frame):
        return self.population.intercept + convert_to_normal_values(frame) @ self.population.slopes

    def compute_probabilities(self, frame):
        return special.expit(self.compute_log_odds(frame))

    def draw_mask(self, frame, probability):
        """Return a Bernoulli draw for each row of `frame`. `probability` is a scalar or has one value per row."""
        return self.rng.random(len(frame)) < np.asarray(probability)

    def redraw_outcomes(self, frame, probabilities):
        return frame.assign(bad=self.draw_mask(frame, probabilities).astype(int))

    def draw_sample(self, period, population=None, row_count=None):
        sample = (population or self.population).draw_sample(self.rng, row_count or self.row_count)
        return self.add_keys(convert_to_columns(sample[PREDICTORS].to_numpy()).assign(bad=sample.bad), period)

    def add_keys(self, frame, period):
        if "id" in self.keys:
            frame["id"] = self.issued_id_count + 1 + np.arange(len(frame))
            self.issued_id_count += len(frame)
        if "date" in self.keys:
            frame["date"] = period.draw_dates(self.rng, len(frame))
        return frame

    def validate(self, dev=None, spec=None, **options):
        """Validate on `dev`, by default a new sample. `options` go to `govreport.validate`."""
        dev = self.draw_sample(DEVELOPMENT_YEAR) if dev is None else dev
        return govreport.validate(spec or self.build_spec(), dev=dev, as_of=TEST_YEAR.as_of, **options)

    def validate_baseline(self, spec=None):
        """Return a validation of the sound model, with an out-of-time sample."""
        return self.validate(spec=spec, oot=self.draw_sample(TEST_YEAR))

    def review(self, extract, previous=None, as_of=REVIEW_QUARTER.as_of):
        """Review `extract` against `previous`, by default a new baseline."""
        return govreport.review(previous or self.validate_baseline(), extract, as_of=as_of)

    def review_by_month(self, extract):
        """Send each month of `extract` to its own review, in order, and return the last review."""
        results = None
        for month, rows in extract.groupby(extract.date.dt.to_period("M")):
            results = self.review(rows, results, Period(str(month), 1).as_of)
        return results
