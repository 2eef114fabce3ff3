"""Loan books on which the model is correct, in the data shapes that could cause a false validity alarm."""

from functools import cached_property

import numpy as np
import pandas as pd
from loan_book import DEVELOPMENT_YEAR, REVIEW_QUARTER, TEST_YEAR, LoanBook, convert_to_columns
from scipy import special

COMMANDS = ("validate", "review")
SEASONAL_AMPLITUDE = 0.25
# For each predictor, the share of its variance that is fixed per account. Bureau score and age are as at origination.
_ACCOUNT_VARIANCE_SHARES = np.array([1, 0.6, 0.9, 1, 0.9])
# For each level, its share of the rows and its log-odds. The 24 combinations give an event rate of 5%.
_CATEGORICAL_INTERCEPT = -3.45
_LEVELS_BY_PREDICTOR = {
    "bureau_band": {"A": (0.3, -1.2), "B": (0.35, -0.2), "C": (0.25, 0.6), "D": (0.1, 1.5)},
    "housing": {"own": (0.3, -0.6), "mortgage": (0.4, 0), "rent": (0.3, 0.6)},
    "channel": {"branch": (0.6, -0.3), "broker": (0.4, 0.4)},
}


class CategoricalBook(LoanBook):
    """Three categorical predictors, so that every row has many exact copies by chance."""

    def build_spec(self, **overrides):
        return super().build_spec(predictors=dict.fromkeys(_LEVELS_BY_PREDICTOR, "categorical"), **overrides)

    def draw_sample(self, period):
        columns, log_odds = {}, _CATEGORICAL_INTERCEPT
        for name, levels in _LEVELS_BY_PREDICTOR.items():
            shares, effects = np.transpose(list(levels.values()))
            codes = self.rng.choice(len(levels), self.row_count, p=shares)
            columns[name] = pd.Categorical.from_codes(codes, list(levels))
            log_odds = log_odds + effects[codes]
        return self.add_keys(self.redraw_outcomes(pd.DataFrame(columns), special.expit(log_odds)), period)


class PanelBook(LoanBook):
    """One row per account and month. The same accounts recur in every sample."""

    @cached_property
    def account_values(self):
        return self.rng.normal(size=(self.row_count, len(_ACCOUNT_VARIANCE_SHARES)))

    def draw_sample(self, period):
        accounts, months = np.divmod(np.arange(self.row_count), period.month_count)
        account_terms = np.sqrt(_ACCOUNT_VARIANCE_SHARES) * self.account_values[accounts]
        monthly_terms = np.sqrt(1 - _ACCOUNT_VARIANCE_SHARES) * self.rng.normal(size=account_terms.shape)
        month_ends = period.month_starts + pd.offsets.MonthEnd()
        frame = convert_to_columns(account_terms + monthly_terms).assign(id=accounts + 1, date=month_ends[months])
        return self.redraw_outcomes(frame, self.compute_probabilities(frame))


class SeasonalBook(LoanBook):
    """The event rate follows an annual sine wave, whose phase is drawn once per run."""

    @cached_property
    def phase(self):
        return self.rng.random()

    def draw_sample(self, period):
        frame = super().draw_sample(period)
        factors = 1 + SEASONAL_AMPLITUDE * np.sin(2 * np.pi * (frame.date.dt.month / 12 + self.phase))
        return self.redraw_outcomes(frame, factors * self.compute_probabilities(frame))


# name: (class, keys)
SOUND_BOOKS = {
    "plain": (LoanBook, ("id", "date")),
    "categorical": (CategoricalBook, ()),
    "panel": (PanelBook, ("id", "date")),
    "seasonal": (SeasonalBook, ("id", "date")),
}


def run_sound_book(name, rng):
    """Return a validation of the book `name` and the review that follows it, by command."""
    book_class, keys = SOUND_BOOKS[name]
    book = book_class(rng, keys)
    validation = book.validate(book.draw_sample(DEVELOPMENT_YEAR), oot=book.draw_sample(TEST_YEAR))
    review = book.review(book.draw_sample(REVIEW_QUARTER), validation)
    return dict(zip(COMMANDS, (validation, review), strict=True))
