"""Planted faults: each form injects one fault into a loan book, and names the cause that the run must report.

tests/end_to_end/test_planted_faults.py runs each form once. A form's docstring is its row in docs/evidence.md.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from loan_book import (
    DEVELOPMENT_YEAR,
    NEXT_QUARTER,
    PREDICTOR_SPECS,
    REFERENCE_EVENT_RATE,
    REVIEW_QUARTER,
    TEST_YEAR,
    LoanBook,
    Period,
    convert_to_normal_values,
)
from population import build_faulty_population
from scipy import special

ID_AND_DATE = ("id", "date")
SCORE_SPEC = {"column": "pd", "kind": "probability"}


class FaultForm(NamedTuple):
    cause: str
    command: str  # of the run that is judged
    keys: tuple[str, ...]
    plant: Callable

    @property
    def cell_name(self):
        return f"fault/{self.cause}/{self.plant.__name__.removeprefix('plant_')}"

    @property
    def description(self):
        return self.plant.__doc__.removesuffix(".")

    def run(self, rng):
        return self.plant(LoanBook(rng, self.keys))


FAULT_FORMS = []


def register_form(cause, command="validate", keys=()):
    def register(plant):
        FAULT_FORMS.append(FaultForm(cause, command, keys, plant))
        return plant

    return register


def _draw_faulty_sample(book, period, fault):
    return book.draw_sample(period, build_faulty_population(fault, REFERENCE_EVENT_RATE))


def _draw_sample_pair(book, test_period=TEST_YEAR):
    return book.draw_sample(DEVELOPMENT_YEAR), book.draw_sample(test_period)


def _validate_transformed(book, transform, spec=None):
    """Validate with `transform` applied to both the development and the out-of-time sample."""
    dev, oot = map(transform, _draw_sample_pair(book))
    return book.validate(dev, spec, oot=oot)


def _add_true_score(book, frame):
    return frame.assign(pd=book.compute_probabilities(frame))


def _build_score_spec(book):
    return book.build_spec(predictors=None, score=SCORE_SPEC)


def _build_extended_spec(book, **predictors):
    return book.build_spec(predictors=PREDICTOR_SPECS | predictors)


def _replace_values(book, frame, column, value, probability):
    return frame.assign(**{column: frame[column].mask(book.draw_mask(frame, probability), value)})


@register_form("level_shift")
def plant_higher_rate(book):
    """The event rate is 1.5 times the prediction."""
    return book.validate(oot=_draw_faulty_sample(book, TEST_YEAR, "rate"))


@register_form("level_shift", "review", ID_AND_DATE)
def plant_higher_rate_by_month(book):
    """The event rate is 1.5 times the prediction, in a quarter sent month by month."""
    return book.review_by_month(_draw_faulty_sample(book, REVIEW_QUARTER, "rate"))


@register_form("level_shift", "review", ("date",))
def plant_two_bad_months(book):
    """Of a quarter sent month by month, the first two months have 1.8 times the predicted rate."""
    extract = book.draw_sample(REVIEW_QUARTER)
    factors = np.where(extract.date.dt.month < 3, 1.8, 1)
    return book.review_by_month(book.redraw_outcomes(extract, factors * book.compute_probabilities(extract)))


@register_form("ranking_loss")
def plant_flatter_slopes(book):
    """Gini is down by a third, at the same event rate."""
    return book.validate(oot=_draw_faulty_sample(book, TEST_YEAR, "gini"))


@register_form("ranking_loss", "review", ID_AND_DATE)
def plant_uninformative_predictor(book):
    """The strongest predictor no longer relates to the outcome."""
    extract = book.draw_sample(REVIEW_QUARTER)
    return book.review(extract.assign(bureau_score=book.rng.permutation(extract.bureau_score)))


def _validate_cell_score(book, compute_cells, compute_prior_rates):
    """Validate a score that is each cell's development event rate, shrunk to its prior, on an in-time sample."""
    prior_row_count = 10
    dev, val = _draw_sample_pair(book, DEVELOPMENT_YEAR)
    dev["cell"], val["cell"] = compute_cells(dev), compute_cells(val)
    totals = dev.assign(expected=compute_prior_rates(dev)).groupby("cell")[["bad", "expected"]].sum()
    prior_event_count = prior_row_count * REFERENCE_EVENT_RATE
    factors = (totals.bad + prior_event_count) / (totals.expected + prior_event_count)
    for frame in (dev, val):
        frame["pd"] = (compute_prior_rates(frame) * frame.pop("cell").map(factors).fillna(1)).clip(upper=0.95)
    return book.validate(dev, _build_score_spec(book), val=val)


@register_form("overfit")
def plant_deep_tree(book):
    """The score is a tree with 3,125 leaves, grown on development."""

    def compute_leaves(frame):
        quintiles = (5 * special.ndtr(convert_to_normal_values(frame))).astype(int)
        return quintiles @ 5 ** np.arange(len(PREDICTOR_SPECS))

    return _validate_cell_score(book, compute_leaves, lambda frame: REFERENCE_EVENT_RATE)


@register_form("overfit", keys=ID_AND_DATE)
def plant_target_encoding(book):
    """The score includes the development event rate of 1,500 postcodes that have no effect."""
    return _validate_cell_score(
        book, lambda frame: book.rng.integers(1_500, size=len(frame)), book.compute_probabilities
    )


def _validate_fairness(book, add_group, **fairness):
    spec = book.build_spec(fairness={"attributes": {"group": {"reference": "a"}}, **fairness})
    return book.validate(
        add_group(book.draw_sample(DEVELOPMENT_YEAR)), spec, oot=add_group(book.draw_sample(TEST_YEAR))
    )


@register_form("group_disparity")
def plant_riskier_group(book):
    """A protected group is concentrated in the riskier half of the scores."""

    def add_group(frame):
        log_odds = book.compute_log_odds(frame)
        return frame.assign(
            group=np.where(book.draw_mask(frame, np.where(log_odds > np.median(log_odds), 0.4, 0.1)), "b", "a")
        )

    return _validate_fairness(book, add_group)


@register_form("group_disparity", keys=ID_AND_DATE)
def plant_unequal_decisions(book):
    """At equal scores, 55% of a protected group is approved, against 80% of the others."""

    def add_group(frame):
        is_member = book.draw_mask(frame, 0.2)
        is_approved = book.draw_mask(frame, np.where(is_member, 0.55, 0.8))
        return frame.assign(group=np.where(is_member, "b", "a"), approved=is_approved.astype(int))

    return _validate_fairness(book, add_group, decision={"column": "approved", "favourable": 1})


@register_form("population_shift")
def plant_shifted_predictors(book):
    """All predictors move, to a score PSI of 0.4."""
    return book.validate(oot=_draw_faulty_sample(book, TEST_YEAR, "psi"))


@register_form("population_shift", "review", ID_AND_DATE)
def plant_tighter_cutoff(book):
    """A new cut-off declines 90% of applicants with a bureau score under 680."""
    applicants = book.draw_sample(REVIEW_QUARTER, row_count=2 * book.row_count)
    return book.review(applicants[~book.draw_mask(applicants, 0.9 * (applicants.bureau_score < 680))])


@register_form("misspecification")
def plant_omitted_curvature(book):
    """Risk is U-shaped in the strongest predictor, which is fitted as linear."""

    def add_curvature(frame):
        squares = convert_to_normal_values(frame)[:, 0] ** 2
        return book.redraw_outcomes(frame, special.expit(book.compute_log_odds(frame) + 0.5 * squares - 1))

    return _validate_transformed(book, add_curvature)


@register_form("misspecification", keys=("id",))
def plant_wrong_sign(book):
    """A fitted coefficient has the opposite sign to the one that the spec expects."""
    spec = _build_extended_spec(book, debt_to_income={"type": "numeric", "sign": "positive"})
    return _validate_transformed(book, lambda frame: frame.assign(debt_to_income=100 - frame.debt_to_income), spec)


@register_form("misspecification", keys=ID_AND_DATE)
def plant_omitted_segment(book):
    """A segment with 20% of the rows has three times the odds, and is not a predictor."""

    def add_segment(frame):
        is_broker = book.draw_mask(frame, 0.2)
        probabilities = special.expit(book.compute_log_odds(frame) + np.log(3) * is_broker - 0.3)
        return book.redraw_outcomes(frame, probabilities).assign(channel=np.where(is_broker, "broker", "branch"))

    return _validate_transformed(book, add_segment, book.build_spec(segments="channel"))


def _build_production_spec(book):
    return book.build_spec(equation=book.build_equation(), score=SCORE_SPEC)


@register_form("implementation")
def plant_mistyped_coefficient(book):
    """One coefficient in production is 10% too large."""
    error = 0.1 * book.build_equation()["coefficients"]["debt_to_income"]

    def add_production_score(frame):
        return frame.assign(pd=special.expit(book.compute_log_odds(frame) + error * frame.debt_to_income).round(6))

    return _validate_transformed(book, add_production_score, _build_production_spec(book))


@register_form("implementation", "review", ID_AND_DATE)
def plant_undocumented_cap(book):
    """Production starts to cap income, which changes 2% of the scores."""
    baseline = _validate_transformed(book, lambda frame: _add_true_score(book, frame), _build_production_spec(book))
    extract = book.draw_sample(REVIEW_QUARTER)
    extract["pd"] = book.compute_probabilities(extract.assign(income=extract.income.clip(upper=100_000)))
    return book.review(extract, baseline)


@register_form("insufficient_evidence", keys=ID_AND_DATE)
def plant_few_events(book):
    """The test sample has about 10 events."""
    return book.validate(oot=book.draw_sample(TEST_YEAR, row_count=200))


@register_form("insufficient_evidence")
def plant_no_validation_sample(book):
    """There is no test sample."""
    return book.validate()


@register_form("stale_data", "review", ID_AND_DATE)
def plant_old_extract(book):
    """The newest rows are a year old."""
    return book.review(book.draw_sample(REVIEW_QUARTER), as_of=Period("2027-01", 3).as_of)


def _review_twice(book):
    extract = book.draw_sample(REVIEW_QUARTER)
    return book.review(extract.sample(frac=1, random_state=book.rng), book.review(extract), NEXT_QUARTER.as_of)


@register_form("stale_data", "review")
def plant_resent_undated_extract(book):
    """The last quarter's extract is sent again, in another row order."""
    return _review_twice(book)


@register_form("stale_data", "review", ("date",))
def plant_resent_dated_extract(book):
    """The last quarter's extract is sent again, in another row order."""
    return _review_twice(book)


def _build_horizon_spec(book):
    return book.build_spec(target={"column": "bad", "horizon_months": 3})


@register_form("incomplete_outcomes", keys=("date",))
def plant_unseasoned_loans(book):
    """Events take up to six months to emerge, and the spec has no horizon."""
    oot = book.draw_sample(TEST_YEAR)
    emerged_shares = (pd.Timestamp(TEST_YEAR.as_of) - oot.date).dt.days / 183
    return book.validate(oot=oot.assign(bad=oot.bad * book.draw_mask(oot, emerged_shares)))


@register_form("incomplete_outcomes", "review", ID_AND_DATE)
def plant_unloaded_quarter(book):
    """The newer of two quarters has 0 for every outcome."""
    extract = book.draw_sample(Period(REVIEW_QUARTER.first_month, 6))
    return book.review(extract.assign(bad=extract.bad * (extract.date <= REVIEW_QUARTER.end)), as_of=NEXT_QUARTER.as_of)


@register_form("incomplete_outcomes", "review", ID_AND_DATE)
def plant_blank_mature_cohort(book):
    """A cohort is past its horizon, and its outcomes are blank."""
    extract = book.draw_sample(Period(REVIEW_QUARTER.first_month, 6)).assign(bad=np.nan)
    return book.review(extract, book.validate_baseline(_build_horizon_spec(book)), NEXT_QUARTER.as_of)


@register_form("incomplete_outcomes", "review")
def plant_renamed_outcome(book):
    """The outcome column arrives as `default_flag`."""
    return book.review(book.draw_sample(REVIEW_QUARTER).rename(columns={"bad": "default_flag"}))


@register_form("biased_exclusion")
def plant_unscored_events(book):
    """25% of the events have no score."""
    dev, oot = (_add_true_score(book, frame) for frame in _draw_sample_pair(book))
    return book.validate(dev, _build_score_spec(book), oot=_replace_values(book, oot, "pd", np.nan, 0.25 * oot.bad))


@register_form("biased_exclusion", "review", ID_AND_DATE)
def plant_informative_missingness(book):
    """A predictor is missing for 12% of the events and 2% of the non-events."""
    extract = book.draw_sample(REVIEW_QUARTER)
    return book.review(_replace_values(book, extract, "bureau_score", np.nan, np.where(extract.bad, 0.12, 0.02)))


def _draw_overlapping_pair(book):
    dev, val = _draw_sample_pair(book, DEVELOPMENT_YEAR)
    return dev, pd.concat([dev.sample(frac=0.2, random_state=book.rng), val.sample(frac=0.8, random_state=book.rng)])


@register_form("overlap")
def plant_shared_rows(book):
    """20% of the test rows are development's."""
    dev, val = _draw_overlapping_pair(book)
    return book.validate(dev, val=val)


@register_form("overlap", keys=("id",))
def plant_reformatted_ids(book):
    """20% of the test accounts are development's, with a newer income, and their ids have lost the leading zeros."""
    dev, val = _draw_overlapping_pair(book)
    return book.validate(dev.assign(id=dev.id.astype(str).str.zfill(9)), val=val.assign(income=val.income + 100))


@register_form("overlap", "review")
def plant_development_as_extract(book):
    """The extract is development, less ten rows."""
    dev, oot = _draw_sample_pair(book)
    return book.review(dev.iloc[10:], book.validate(dev, oot=oot))


@register_form("duplicate_rows")
def plant_double_load(book):
    """The test sample was loaded twice."""
    oot = book.draw_sample(TEST_YEAR)
    return book.validate(oot=pd.concat([oot, oot]))


@register_form("duplicate_rows", keys=("id",))
def plant_duplicated_development(book):
    """A join duplicates 15% of development's rows."""
    dev, oot = _draw_sample_pair(book)
    return book.validate(pd.concat([dev, dev.sample(frac=0.15, random_state=book.rng)]), oot=oot)


@register_form("duplicate_rows", "review", ID_AND_DATE)
def plant_repeated_events(book):
    """A join repeats each event one to three times."""
    extract = book.draw_sample(REVIEW_QUARTER)
    return book.review(extract.loc[extract.index.repeat(1 + extract.bad * book.rng.integers(3, size=len(extract)))])


@register_form("leakage", keys=ID_AND_DATE)
def plant_later_arrears(book):
    """A predictor is days past due, measured after the outcome."""

    def add_arrears(frame):
        performing_days = book.rng.exponential(30, len(frame)) * book.draw_mask(frame, 0.15)
        return frame.assign(
            days_past_due=np.where(frame.bad, book.rng.uniform(60, 180, len(frame)), performing_days).round()
        )

    return _validate_transformed(book, add_arrears, _build_extended_spec(book, days_past_due="numeric"))


@register_form("leakage")
def plant_recoveries(book):
    """A predictor is the amount recovered, which is above 0 for 30% of the events only."""

    def add_recoveries(frame):
        amounts = book.rng.lognormal(6, 1, len(frame)).round(2)
        return frame.assign(recoveries=amounts * book.draw_mask(frame, 0.3 * frame.bad))

    return _validate_transformed(book, add_recoveries, _build_extended_spec(book, recoveries="numeric"))


@register_form("leakage", "review", ("id",))
def plant_refreshed_score(book):
    """The extract holds scores that were refreshed after the outcome, with c = 0.99."""
    baseline = _validate_transformed(book, lambda frame: _add_true_score(book, frame), _build_score_spec(book))
    extract = book.draw_sample(REVIEW_QUARTER)
    separation = 3.1  # between the classes' means of a unit normal signal
    signals = book.rng.normal(separation * extract.bad)
    extract["pd"] = special.expit(book.compute_log_odds(extract) + separation * (signals - separation / 2))
    return book.review(extract, baseline)


@register_form("sentinel_values")
def plant_negative_code(book):
    """Bureau score is -999 in 3% of the test rows."""
    return book.validate(oot=_replace_values(book, book.draw_sample(TEST_YEAR), "bureau_score", -999, 0.03))


@register_form("sentinel_values", keys=("id",))
def plant_large_code(book):
    """Income is 9,999,999 in 2% of the rows of both samples."""
    return _validate_transformed(book, lambda frame: _replace_values(book, frame, "income", 9_999_999, 0.02))


@register_form("sentinel_values", "review", ID_AND_DATE)
def plant_minus_one(book):
    """Months employed is -1 in 5% of the rows."""
    return book.review(_replace_values(book, book.draw_sample(REVIEW_QUARTER), "months_employed", -1, 0.05))


@register_form("data_quality")
def plant_zero_probabilities(book):
    """A failed lookup gives 1% of the test rows a probability of 0."""
    dev, oot = (_add_true_score(book, frame) for frame in _draw_sample_pair(book))
    return book.validate(dev, _build_score_spec(book), oot=_replace_values(book, oot, "pd", 0, 0.01))


@register_form("data_quality", keys=("id",))
def plant_class_labels(book):
    """The score column holds predicted classes."""

    def add_labels(frame):
        return frame.assign(pd=(book.compute_probabilities(frame) > 0.1).astype(int))

    return _validate_transformed(book, add_labels, _build_score_spec(book))


@register_form("data_quality", "review", ID_AND_DATE)
def plant_unit_change(book):
    """A percentage arrives as a fraction."""
    extract = book.draw_sample(REVIEW_QUARTER)
    return book.review(extract.assign(debt_to_income=extract.debt_to_income / 100))


@register_form("data_quality", "review")
def plant_constant_predictor(book):
    """A failed feed gives every row the same bureau score."""
    return book.review(book.draw_sample(REVIEW_QUARTER).assign(bureau_score=650))
