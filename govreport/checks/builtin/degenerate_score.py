"""The check for a constant score, class labels given as probabilities, and certainties that outcomes contradict."""

from collections.abc import Iterator

from govreport.checks.definition import CheckDefinition, CheckMetadata, Measurement
from govreport.formatting import format_count, format_list
lazy from govreport.checks.context import CheckContext
lazy from govreport.evaluation.value_screen_records import ScoreDegeneracy

_MIN_LABEL_ROW_COUNT = 20
_MAX_CHANCE_PROBABILITY = 1e-4


def _is_constant_beyond_chance(context: CheckContext) -> bool:
    scores, baseline = context.sample.value_screens.scores, context.baseline.sample
    # A fit that selected no predictor is a fault of the specification, not of the data.
    if scores.constant_score is None or (context.model.source == "fitted" and not context.model.predictors):
        return False
    if baseline.value_screens.scores.constant_score is not None:
        return True
    independent_row_count = scores.row_count / max(1.0, context.sample.design_effects.mean_cluster_size)
    chance_probability = (baseline.distribution.shares**independent_row_count).sum()
    return bool(chance_probability < _MAX_CHANCE_PROBABILITY)


def _describe_contradictions(context: CheckContext, scores: ScoreDegeneracy) -> str:
    cases = (
        (scores.events_at_zero, context.event.format_count(scores.events_at_zero), 0),
        (scores.non_events_at_one, format_count(scores.non_events_at_one, "non-event"), 1),
    )
    return format_list(f"exactly {value} for {text}" for count, text, value in cases if count)


def measure_degenerate_score(context: CheckContext) -> Iterator[Measurement]:
    scores = context.sample.value_screens.scores
    if not scores.row_count:
        return
    certain_count = scores.zero_count + scores.one_count
    share, defect, detail = 1.0, "", ""
    if _is_constant_beyond_chance(context):
        defect = f"all {format_count(scores.row_count, 'row')} have the same score, so it ranks nothing"
    elif certain_count == scores.row_count >= _MIN_LABEL_ROW_COUNT:
        defect = f"all {format_count(scores.row_count, 'row')} have a probability of 0 or 1: these are class labels"
    else:
        share = (scores.events_at_zero + scores.non_events_at_one) / scores.row_count
        if share:
            defect = f"the probability is {_describe_contradictions(context, scores)}"
    if certain_count:
        detail = (
            f"The calibration slope leaves out the {format_count(certain_count, 'row')} with a probability of 0 or 1."
        )
    sentences = [f"In {context.sample_phrase}, {defect}." if defect else "", detail]
    detail = " ".join(filter(None, sentences))
    yield Measurement(
        value=share, detail=detail, summary=f"{detail} Check how the scores were exported." if defect else ""
    )


DEGENERATE_SCORE = CheckDefinition(
    CheckMetadata(
        id="degenerate_score",
        title="Degenerate scores",
        description="Share of rows with a constant score, a class label, or a contradicted probability of 0 or 1",
        value_label="the share of observations with a degenerate score",
        topic="data",
        scope="population",  # so that a review also measures it on a cohort without outcomes
        number_format="percent",
        max_threshold=1,
        affects_outcomes=True,
        invalidates="sample",
    ),
    measure_degenerate_score,
)
