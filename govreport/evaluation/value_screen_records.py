"""Stored results on the screens for sentinel values, degenerate scores and biased exclusions."""

from typing import Self

from govreport.base_record import Record
from govreport.engine.reduction import merge_aggregates

# A smaller group is no evidence. It is independent of `min_cell_rows`, so that raising that key clears no breach.
MIN_SCREENED_ROW_COUNT = 5


class SentinelCount(Record):
    value: float
    row_count: float
    account_count: int | None = None  # counted only if ids repeat and the rows could belong to few accounts

    @property
    def group_size(self) -> float:
        return self.account_count or self.row_count


class OutcomeTotals(Record):
    """Sums over a set of labeled rows. Each pair is (non-events, events). Sampling weights have a mean of 1."""

    row_count: float = 0.0
    weights: tuple[float, float] = (0.0, 0.0)
    squared_weights: tuple[float, float] = (0.0, 0.0)

    def __add__(self, other: OutcomeTotals) -> OutcomeTotals:
        return OutcomeTotals(**merge_aggregates(dict(self), dict(other)))


class ExclusionTotals(Record):
    excluded: OutcomeTotals = OutcomeTotals()
    included: OutcomeTotals = OutcomeTotals()

    def __add__(self, other: ExclusionTotals) -> ExclusionTotals:
        return ExclusionTotals(**merge_aggregates(dict(self), dict(other)))


class ProbabilityTotals(Record):
    """Sums over a set of mature scored rows. Only `expected_events` includes sampling and class weights."""

    row_count: float = 0.0
    power_sums: tuple[float, float, float] = (0.0, 0.0, 0.0)  # of p, p ** 2 and p ** 3
    expected_events: float = 0.0

    def __add__(self, other: ProbabilityTotals) -> ProbabilityTotals:
        return ProbabilityTotals(**merge_aggregates(dict(self), dict(other)))


class ScoreDegeneracy(Record):
    """Counts of scored rows. Only a supplied probability counts as 0 or 1."""

    row_count: float = 0.0
    zero_count: float = 0.0
    one_count: float = 0.0
    events_at_zero: float = 0.0
    non_events_at_one: float = 0.0
    constant_score: float | None = None  # the display score, if every row has the same one

    def __add__(self, other: ScoreDegeneracy) -> ScoreDegeneracy:
        scores = {part.constant_score for part in (self, other) if part.row_count >= MIN_SCREENED_ROW_COUNT}
        counts = merge_aggregates(dict(self), dict(other))
        return ScoreDegeneracy(**counts | {"constant_score": scores.pop() if len(scores) == 1 else None})


class ValueScreens(Record):
    """Row counts include frequency weights. The defaults mean that nothing was measured."""

    row_count: float = 0.0  # of the rows in scope
    sentinels: dict[str, list[SentinelCount]] = {}  # has a key for each numeric predictor
    included: OutcomeTotals = OutcomeTotals()
    excluded: OutcomeTotals = OutcomeTotals()  # empty below `MIN_SCREENED_ROW_COUNT` rows
    # The rows without a date or a weight, if the horizon needs the date. A dated review stores them in its `Extract`.
    incomplete_rows: ExclusionTotals = ExclusionTotals()
    labeled: ProbabilityTotals = ProbabilityTotals()
    unlabeled: ProbabilityTotals = ProbabilityTotals()  # empty in a sample without outcomes
    scores: ScoreDegeneracy = ScoreDegeneracy()

    def merge_part(self, other: Self) -> Self:
        """Return the result for the rows of both `self` and `other`, which are disjoint parts of one cohort.

        A code or an exclusion counts only in the parts that stored it.
        """
        sentinels = merge_aggregates(self.sentinels, other.sentinels)
        return self.replace_fields(
            row_count=self.row_count + other.row_count,
            sentinels={name: _sum_by_value(counts) for name, counts in sentinels.items()},
            included=self.included + other.included,
            excluded=self.excluded + other.excluded,
            incomplete_rows=self.incomplete_rows + other.incomplete_rows,
            labeled=self.labeled + other.labeled,
            unlabeled=self.unlabeled + other.unlabeled,
            scores=self.scores + other.scores,
        )


def _sum_by_value(counts: list[SentinelCount]) -> list[SentinelCount]:
    return [
        SentinelCount(value=value, row_count=sum(count.row_count for count in counts if count.value == value))
        for value in sorted({count.value for count in counts})
    ]
