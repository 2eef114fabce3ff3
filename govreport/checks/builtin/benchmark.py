"""The check for a segment, found by a search of the inputs, in which the model performs worse than elsewhere."""

from collections.abc import Callable, Iterator

from govreport.checks.definition import CheckDefinition, CheckMetadata, Measurement
from govreport.checks.terminology import EventTerms
from govreport.formatting import format_number, format_p_value_label, format_significant
lazy from govreport.checks.context import CheckContext
lazy from govreport.evaluation.benchmark_records import MIN_SEARCH_EVENTS, SegmentCondition, WeakSegment
lazy from govreport.models.preprocessing.binning import MISSING

_MAX_CONFIRMED_P = 0.05


def describe_segment(segment: WeakSegment, get_label: Callable[[str], str]) -> str:
    """Return a phrase such as "age ≤ 30 and channel “broker”"."""
    return " and ".join(f"{get_label(item.column)} {_describe_condition(item)}" for item in segment.conditions)


def _describe_condition(condition: SegmentCondition) -> str:
    if condition.level is not None:
        return "missing" if condition.level == MISSING else f"“{condition.level}”"
    lower, upper = (
        "" if bound is None else format_significant(bound, 12).replace("-", "−")
        for bound in (condition.above, condition.at_most)
    )
    if lower and upper:
        return f"in ({lower}, {upper}]"
    return f"> {lower}" if lower else f"≤ {upper}"


def describe_weakness(segment: WeakSegment, event: EventTerms) -> str:
    """Return a clause that compares the segment with the other observations."""
    ratio_text = format_number(segment.ratio.value, "ratio")
    if segment.weakness == "ranking":
        return f"the score ranks weakly, with {ratio_text} times the slope that it has elsewhere"
    noun = "the event" if event.is_generic else event.singular
    return f"the odds of {noun} are {ratio_text} times those of other observations with the same score"


def measure_weak_segment(context: CheckContext) -> Iterator[Measurement]:
    sample = context.sample
    if context.is_development or not context.model.scorer.encoders or not sample.has_outcomes:
        return
    segment = sample.segment_search.segment if sample.segment_search else None
    if segment is None:
        yield Measurement(not_applicable_reason=_describe_missing_search(context))
        return
    subject = describe_segment(segment, context.get_predictor_label)
    weakness = describe_weakness(segment, context.event)
    share_text = format_number(segment.share, "percent")
    p_value_text = format_p_value_label(format_number(segment.p_value, "p"), "p")
    is_confirmed = segment.p_value < _MAX_CONFIRMED_P
    # A pass must not make calibration green for a score that has no probabilities to test.
    is_graded = is_confirmed or context.model.scorer.scale.has_probability
    yield Measurement(
        subject=subject if is_confirmed else None,
        value=segment.ratio.value,
        p_value=segment.p_value,
        detail=f"In this segment, {share_text} of the observations, {weakness} (adjusted {p_value_text})."
        if is_confirmed
        else f"No candidate was confirmed on the other half of the observations (adjusted {p_value_text}).",
        summary=f"In the segment with {subject} ({share_text} of {context.sample_phrase}), {weakness}."
        if is_confirmed
        else "",
        not_applicable_reason="" if is_graded else "the score has no probabilities, and no segment was confirmed",
    )


def _describe_missing_search(context: CheckContext) -> str:
    if context.sample.segment_search:
        return "the inputs form no segment that is large enough to test"
    if context.sample.effective_minority_count < MIN_SEARCH_EVENTS:
        return f"the search needs at least {MIN_SEARCH_EVENTS} observations of each outcome"
    return f"the search needs at least {MIN_SEARCH_EVENTS} observations of each outcome in a single extract"


WEAK_SEGMENT = CheckDefinition(
    CheckMetadata(
        id="weak_segment",
        title="Weak segment",
        description="Odds at equal scores, or the score's slope, in the worst segment found, relative to the other "
        "observations. It is measured on the half that was not searched",
        value_label="the ratio to the other observations",
        topic="calibration",
        scope="outcome",
        number_format="ratio",
        conditions=("p_below",),
        p_value_label="adjusted p",
        inapplicable_status="info",
        merges_findings=True,
        section="segments",
    ),
    measure_weak_segment,
)
