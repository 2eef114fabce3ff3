"""Checks of whether the event rate increases from each decile, and each grade, to the next."""

from collections.abc import Iterator, Sequence

from govreport.base_record import NAN
from govreport.checks.definition import CheckDefinition, CheckMetadata, Measurement
from govreport.formatting import format_count
lazy from govreport.checks.context import CheckContext
lazy from govreport.evaluation.records import SampleResult
lazy from govreport.stats.score_groups import Reversal, ScoreGroup, compute_trend_p_value

_MAX_TREND_P = 0.01


def _get_min_p_value(sample: SampleResult, reversals: list[Reversal]) -> float:
    if not sample.effective_minority_count:
        return NAN
    return min((reversal.adjusted_p for reversal in reversals), default=1)


def _measure_reversals(
    sample: SampleResult, reversals: list[Reversal], groups: Sequence[ScoreGroup], noun: str
) -> Measurement:
    """A random score has no significant reversal either, so green also requires a significant upward trend."""
    group_count = len(groups)
    has_trend = compute_trend_p_value(groups) < _MAX_TREND_P
    return Measurement(
        value=_get_min_p_value(sample, reversals) if group_count > 1 else NAN,
        reversals=len(reversals),
        detail=f"The {format_count(group_count, noun)} show {format_count(len(reversals), 'reversal')}.",
        not_assessed_reason=f"all observations fall in one {noun}",
        insufficient_evidence_reason=""
        if has_trend
        else f"the event rate does not rise significantly across the {noun}s",
    )


def measure_rank_order(context: CheckContext) -> Iterator[Measurement]:
    sample, baseline = context.sample, context.baseline.sample
    measurement = _measure_reversals(sample, sample.reversals, sample.deciles, "group")
    yield measurement.replace_fields(baseline_value=_get_min_p_value(baseline, baseline.reversals))


RANK_ORDER = CheckDefinition(
    CheckMetadata(
        id="rank_order",
        title="Decile reversals",
        description="Smallest Holm-adjusted p-value of a reversal between deciles",
        value_label="the smallest p-value of a reversal",
        topic="rank ordering",
        scope="outcome",
        number_format="p",
        max_threshold=1,
        conditions=("reversals_above",),
        is_trended=True,
        short_title="Order p",
    ),
    measure_rank_order,
)


def measure_grade_order(context: CheckContext) -> Iterator[Measurement]:
    sample = context.sample
    if sample.grade_summary:
        populated_grades = [grade for grade in sample.grades if grade.row_count]
        yield _measure_reversals(sample, sample.grade_summary.reversals, populated_grades, "grade")


GRADE_ORDER = CheckDefinition(
    CheckMetadata(
        id="grade_order",
        title="Order of grades",
        description="Smallest Holm-adjusted p-value of a reversal between grades",
        value_label="the smallest p-value of a reversal",
        topic="rank ordering",
        scope="outcome",
        number_format="p",
        max_threshold=1,
        conditions=("reversals_above",),
        section="grades",
    ),
    measure_grade_order,
)


def measure_grade_concentration(context: CheckContext) -> Iterator[Measurement]:
    if largest := max(context.sample.grades, key=lambda grade: grade.share, default=None):
        yield Measurement(value=largest.share, detail=f"The largest is grade {largest.grade}.")


GRADE_CONCENTRATION = CheckDefinition(
    CheckMetadata(
        id="grade_concentration",
        title="Grade concentration",
        description="Share of observations in the largest grade",
        value_label="the largest grade's share",
        topic="rank ordering",
        scope="population",
        number_format="percent",
        max_threshold=1,
        section="grades",
    ),
    measure_grade_concentration,
)
