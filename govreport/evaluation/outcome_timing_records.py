"""Stored results on when a sample's rows and outcomes arrived. Months are keyed by name, such as "2025-03"."""

from collections import Counter
from typing import Self

from govreport.base_record import NullableFloat, Record
from govreport.data.cohorts import parse_cohort_name


class MonthOutcomes(Record):
    """Weighted sums over the rows of one month that have a score and an outcome."""

    labeled_row_count: NullableFloat
    observed: NullableFloat
    expected: NullableFloat  # NaN for a score without probabilities

    def __add__(self, other: MonthOutcomes) -> MonthOutcomes:
        return MonthOutcomes(
            labeled_row_count=self.labeled_row_count + other.labeled_row_count,
            observed=self.observed + other.observed,
            expected=self.expected + other.expected,
        )


class OutcomeCandidate(Record):
    """A column that resembles the target, in a source that lacks the target."""

    column: str
    non_event: str | None = None  # its value other than the event; None if the column matches by name


class OutcomeTiming(Record):
    months: dict[str, MonthOutcomes] = {}
    unlabeled_months: dict[str, int] = {}  # the scored row count of each month that has no outcome
    outcome_candidates: list[OutcomeCandidate] = []
    has_blank_target: bool = False  # the source has the target column, and no row of the sample has an outcome
    # Only the baseline has these two.
    unused_column_checksums: list[int] = []  # of the names of the columns that the spec does not use
    period_level_predictors: list[str] = []  # those with one value per date

    def get_cohort_months(self, cohort: str) -> dict[str, MonthOutcomes]:
        """Return the entries of `months` that fall in the cohort named `cohort`."""
        span = parse_cohort_name(cohort)
        return {
            name: outcomes
            for name, outcomes in self.months.items()
            if span and (month := parse_cohort_name(name)) and span.start <= month.start <= span.last_month
        }

    def merge_part(self, other: Self) -> Self:
        """Return the result for the rows of both `self` and `other`, which are disjoint parts of one cohort."""
        months = self.months | other.months
        months |= {name: self.months[name] + other.months[name] for name in self.months.keys() & other.months.keys()}
        row_counts = Counter(self.unlabeled_months) + Counter(other.unlabeled_months)
        candidates = {item.column: item for item in (*self.outcome_candidates, *other.outcome_candidates)}
        return self.replace_fields(
            months=dict(sorted(months.items())),
            unlabeled_months={name: count for name, count in sorted(row_counts.items()) if name not in months},
            outcome_candidates=[candidates[column] for column in sorted(candidates)],
            has_blank_target=(self.has_blank_target or other.has_blank_target) and not months,
        )
