"""The stored result of the search for a weak segment, and the name of the automatic benchmark."""

from typing import Literal

from govreport.base_record import NullableFloat, Record
from govreport.stats.inference import Estimate

BENCHMARK_NAME = "(logistic benchmark)"  # its key among the challengers
MIN_SEARCH_EVENTS = 100  # the effective count of the rarer outcome


class SegmentCondition(Record):
    """`level`, or else the range of values above `above` and up to `at_most`."""

    column: str
    level: str | None = None
    above: float | None = None
    at_most: float | None = None


class SegmentRate(Record):
    observed: Estimate
    predicted: NullableFloat  # NaN if the score has no probabilities


class WeakSegment(Record):
    """The candidate with the strongest evidence, which may be chance. Its figures are from the confirmation half."""

    conditions: list[SegmentCondition]
    weakness: Literal["calibration", "ranking"]
    ratio: Estimate  # of the odds at equal scores, or of the score's slope, to that of the other rows
    p_value: NullableFloat  # one-sided, and adjusted for the number of candidates
    share: NullableFloat
    min_group_size: int  # rows or, if fewer, accounts, in the smaller of the segment and the other rows
    inside: SegmentRate
    outside: SegmentRate


class SegmentSearch(Record):
    row_count: int  # of both halves
    segment: WeakSegment | None  # None if no slice is large enough to test


class BenchmarkResult(Record):
    """Fields of `SampleResult`, which inherits them."""

    segment_search: SegmentSearch | None = None
