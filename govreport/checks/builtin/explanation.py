"""Checks of how the model responds to changed inputs."""

import math
from collections.abc import Iterator

from govreport.checks.definition import CheckDefinition, CheckMetadata, Measurement
from govreport.formatting import format_number, format_significant
lazy from govreport.checks.context import CheckContext
lazy from govreport.evaluation.explanation_records import EffectCurve, Reversal
lazy from govreport.models.linear import LinearModel

SECTION_KEY = "explainability"


def measure_monotonicity(context: CheckContext) -> Iterator[Measurement]:
    explanation = context.sample.explanation
    for name in _list_signed_inputs(context):
        curve = explanation.curves.get(name) if explanation else None
        if curve is None or curve.reversal is None:
            yield Measurement(subject=name, not_assessed_reason="there are too few values for an effect curve")
            continue
        size = curve.reversal.size
        summary = _describe_reversal(context, name, curve, curve.reversal) if size.value else ""
        yield Measurement(subject=name, value=size.value, interval=size.interval, summary=summary)


def _list_signed_inputs(context: CheckContext) -> list[str]:
    """Omit the inputs of an equation that are in no interaction, because the check `sign` decides those."""
    model = context.model.scorer
    if context.model.source == "score":
        return []
    names = set(model.encoders)
    if isinstance(model, LinearModel):
        names = {name for column in model.equation.columns if len(column.factors) > 1 for name in column.predictors}
    return [name for name, predictor in context.spec.predictors.items() if predictor.sign and name in names]


def _describe_reversal(context: CheckContext, name: str, curve: EffectCurve, reversal: Reversal) -> str:
    indices = (reversal.start_index, reversal.end_index)
    start, end = (format_significant(curve.grid[index]) for index in indices)
    start_mean, end_mean = (format_number(curve.means[index], "rate") for index in indices)
    expected, observed = ("rise", "falls") if context.spec.predictors[name].sign == "positive" else ("fall", "rises")
    return (
        f"The predicted {context.event.rate} should {expected} with {context.get_predictor_label(name)}, but "
        f"{observed} from {start_mean} at {start} to {end_mean} at {end} in {context.sample_phrase}."
    )


MONOTONICITY = CheckDefinition(
    CheckMetadata(
        id="monotonicity",
        title="Monotonicity",
        description="An effect curve's largest move against its expected sign, in standard deviations of the score",
        value_label="the reversal in standard deviations of the score",
        topic="specification",
        scope="population",
        number_format="ratio",
        merges_findings=True,
        section=SECTION_KEY,
    ),
    measure_monotonicity,
)


def measure_robustness(context: CheckContext) -> Iterator[Measurement]:
    """Development is not graded, because noise also removes the part of its AUC that is due to overfitting."""
    explanation, options = context.sample.explanation, context.spec.explanation
    if context.is_development or explanation is None or explanation.robustness is None:
        return
    falls = {
        f"noise of {options.noise:g} standard deviations is added to the inputs": explanation.robustness.noise,
        f"{options.missing_share * 100:g}% of each input's values are missing": explanation.robustness.missing,
    }
    if falls := {cause: fall for cause, fall in falls.items() if not math.isnan(fall.value)}:
        cause, fall = max(falls.items(), key=lambda item: item[1].value)
        yield Measurement(
            value=fall.value,
            interval=fall.interval,
            detail=f"The fall is largest when {cause}.",
            summary=f"The AUC in {context.sample_phrase} falls by {format_number(fall.value, 'stat')} when {cause}.",
        )


ROBUSTNESS = CheckDefinition(
    CheckMetadata(
        id="robustness",
        title="Robustness",
        description="The larger of the falls in AUC under noisy inputs and under missing inputs",
        value_label="the fall in AUC",
        topic="specification",
        scope="outcome",
        max_threshold=1,
        section=SECTION_KEY,
    ),
    measure_robustness,
)
