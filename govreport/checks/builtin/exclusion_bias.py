"""The check of whether the excluded rows hold more than their share of the events."""

import math
from collections.abc import Iterable, Iterator

lazy from scipy import stats

from govreport.checks.definition import CheckDefinition, CheckMetadata, Measurement
from govreport.checks.terminology import EventTerms
from govreport.checks.validity import EXTRACT_NAME
from govreport.formatting import format_count, format_number
lazy from govreport.checks.context import CheckContext
lazy from govreport.evaluation.records import SampleResult
lazy from govreport.evaluation.review import Extract
lazy from govreport.evaluation.value_screen_records import ExclusionTotals, OutcomeTotals, ProbabilityTotals

_MAX_TOLERATED_RISK_RATIO = 1.25  # of the mean probability of the rows with a blank outcome to that of the others
_SIGNIFICANCE_LEVEL = 0.001  # only selects the measurement to report; the policy sets the limit


def _compute_effective_counts(totals: OutcomeTotals, design_effect: float) -> list[float]:
    """Return Kish's effective counts of non-events and events, divided by `design_effect`."""
    pairs = zip(totals.weights, totals.squared_weights, strict=True)
    return [weight**2 / squared_weight / design_effect if squared_weight else 0.0 for weight, squared_weight in pairs]


def _compute_p_value(excluded: OutcomeTotals, totals: OutcomeTotals, design_effect: float) -> float:
    """Return the p of Fisher's one-sided exact test, on effective counts."""
    counts = _compute_effective_counts(totals, design_effect)
    excluded_non_events, excluded_events = (
        round(count * weight / total)
        for count, weight, total in zip(counts, excluded.weights, totals.weights, strict=True)
    )
    non_events, events = map(round, counts)
    if not (non_events and events):
        return 1.0
    return float(
        stats.hypergeom.sf(excluded_events - 1, non_events + events, events, excluded_non_events + excluded_events)
    )


def _measure_excluded_events(
    exclusion: ExclusionTotals, design_effect: float, event: EventTerms, sample_phrase: str, rows: str, advice: str
) -> Iterator[Measurement]:
    """`rows` describes the excluded rows, with their count."""
    excluded, totals = exclusion.excluded, exclusion.excluded + exclusion.included
    if not excluded.row_count or not all(totals.weights):
        return
    event_share = excluded.weights[1] / totals.weights[1]
    row_share = sum(excluded.weights) / sum(totals.weights)
    shares = (
        f"{format_number(event_share, 'percent')} of the {event.plural} and "
        f"{format_number(row_share, 'percent')} of the rows"
    )
    yield Measurement(
        value=event_share,
        p_value=_compute_p_value(excluded, totals, max(1.0, design_effect)),
        effective_minority_count=min(_compute_effective_counts(totals, 1.0)),
        detail=f"The {rows} with an outcome hold {shares}.",
        summary=f"In {sample_phrase}, {rows} hold {shares}, so the tests miss those {event.plural}. "
        f"{advice} and test again.",
    )


def _measure_incomplete_rows(
    totals: ExclusionTotals, design_effect: float, event: EventTerms, sample_phrase: str
) -> Iterator[Measurement]:
    rows = f"{format_count(totals.excluded.row_count, 'row')} that lack a date or a weight"
    return _measure_excluded_events(totals, design_effect, event, sample_phrase, rows, "Supply the missing values")


def _compute_mean_p_value(subset: ProbabilityTotals, totals: ProbabilityTotals, cluster_size: float) -> float:
    """Return the chance that a random subset of `totals` has at least the mean probability of `subset`.

    A Pearson type III distribution takes the first three moments of a mean sampled without replacement.
    """
    mean, mean_square, mean_cube = (power_sum / totals.row_count for power_sum in totals.power_sums)
    variance = mean_square - mean**2
    if variance <= 0:
        return 1.0
    share = subset.row_count / totals.row_count
    effective_count = subset.row_count / cluster_size
    z_score = (subset.power_sums[0] / subset.row_count - mean) / math.sqrt(variance * (1 - share) / effective_count)
    skewness = (mean_cube - 3 * mean * variance - mean**3) / variance**1.5
    skewness *= (1 - 2 * share) / math.sqrt(effective_count * (1 - share))
    return float(stats.pearson3.sf(z_score, max(skewness, 0.0)))


def _measure_blank_outcomes(context: CheckContext) -> Iterator[Measurement]:
    """Measure the mature rows with a blank outcome, if their mean probability is materially above the others'."""
    labeled, unlabeled = context.sample.value_screens.labeled, context.sample.value_screens.unlabeled
    if not (labeled.row_count and unlabeled.row_count):
        return
    labeled_mean, unlabeled_mean = (part.power_sums[0] / part.row_count for part in (labeled, unlabeled))
    if unlabeled_mean <= _MAX_TOLERATED_RISK_RATIO * labeled_mean:
        return
    totals = labeled + unlabeled
    event_share = unlabeled.expected_events / totals.expected_events
    evidence = (
        f"{format_count(unlabeled.row_count, 'row')} with a blank outcome hold "
        f"{format_number(event_share, 'percent')} of the expected {context.event.plural} and "
        f"{format_number(unlabeled.row_count / totals.row_count, 'percent')} of the rows"
    )
    yield Measurement(
        value=event_share,
        p_value=_compute_mean_p_value(unlabeled, totals, max(1.0, context.sample.design_effects.mean_cluster_size)),
        effective_minority_count=context.sample.effective_minority_count,
        detail=f"The {evidence}.",
        summary=f"In {context.sample_phrase}, {evidence}, so the tests miss the riskier rows. "
        "Load these outcomes and test again.",
    )


def measure_exclusion_bias(context: CheckContext) -> Iterator[Measurement]:
    """Yield the form of exclusion with the largest share of the events. A significant one takes precedence."""
    screens, event, phrase = context.sample.value_screens, context.event, context.sample_phrase
    design_effect = context.sample.design_effects.observed_expected
    unscored = ExclusionTotals(excluded=screens.excluded, included=screens.included)
    rows = format_count(screens.excluded.row_count, "excluded row")
    measurements = [
        *_measure_excluded_events(unscored, design_effect, event, phrase, rows, "Score these rows"),
        *_measure_blank_outcomes(context),
    ]
    if context.sample.has_outcomes:
        measurements += _measure_incomplete_rows(screens.incomplete_rows, design_effect, event, phrase)
    if measurements:
        yield max(measurements, key=lambda item: (item.p_value < _SIGNIFICANCE_LEVEL, item.value))


def measure_extract_exclusion_bias(
    extract: Extract, cohorts: Iterable[SampleResult], event: EventTerms
) -> Iterator[Measurement]:
    """Measure the rows that are in none of `cohorts`, unless no cohort has outcomes to test."""
    if design_effects := [cohort.design_effects.observed_expected for cohort in cohorts if cohort.has_outcomes]:
        for measurement in _measure_incomplete_rows(extract.incomplete_rows, max(design_effects), event, EXTRACT_NAME):
            yield measurement.replace_fields(id=EXCLUSION_BIAS.id, sample=EXTRACT_NAME)


EXCLUSION_BIAS = CheckDefinition(
    CheckMetadata(
        id="exclusion_bias",
        title="Events excluded",
        description="Share of the events in excluded rows; p tests it against their share of the rows",
        value_label="the share of events excluded",
        topic="data",
        scope="outcome",
        number_format="percent",
        max_threshold=1,
        conditions=("p_below",),
        invalidates="outcomes",
    ),
    measure_exclusion_bias,
)
