"""Checks of the predicted probabilities against the outcomes."""

import math
from collections.abc import Iterator

lazy import numpy as np

from govreport.checks.definition import (
    CheckDefinition,
    CheckMetadata,
    Measurement,
)
from govreport.formatting import NumberFormat, format_number, format_p_value_label
lazy from govreport.checks.context import CheckContext
lazy from govreport.checks.fit_allowance import FitAllowance
lazy from govreport.stats.calibration import HosmerLemeshow
lazy from govreport.stats.inference import adjust_holm

NO_PROBABILITY = "the score is in points, with no mapping to a probability"


def _get_inapplicable_reason(context: CheckContext, *, is_exact_on_training: bool = False) -> str:
    """`is_exact_on_training` says that fitting forces the statistic to its ideal value on the training sample."""
    if not context.model.scorer.scale.has_probability:
        return NO_PROBABILITY
    return "the model was fitted to this sample" if is_exact_on_training and context.sample.is_training_sample else ""


def _describe_counts(observed: float, expected: float, expected_format: NumberFormat) -> str:
    return (
        f"The observed count is {format_number(observed, 'count')}, "
        f"against {format_number(expected, expected_format)} expected."
    )


def measure_observed_expected(context: CheckContext) -> Iterator[Measurement]:
    metrics, is_whole_sample = context.metrics, context.part is None
    reason = _get_inapplicable_reason(context, is_exact_on_training=is_whole_sample)
    if reason and context.segment:
        return
    if not reason and is_whole_sample and context.sample.is_reweighted:
        reason = f"the {context.event.rate} was set by the correction for oversampling"
    detail = "" if math.isnan(metrics.expected) else _describe_counts(metrics.observed, metrics.expected, "count")
    yield Measurement(
        value=metrics.observed_expected.value,
        interval=FitAllowance.from_context(context).adjust_observed_expected(metrics, context.segment).interval,
        baseline_value=context.baseline.sample.observed_expected.value,
        detail=detail,
        not_applicable_reason=reason,
    )


OBSERVED_EXPECTED = CheckDefinition(
    CheckMetadata(
        id="observed_expected",
        title="Observed / expected",
        description="Observed events divided by the sum of the predicted probabilities",
        value_label="the ratio of observed to expected",
        topic="calibration",
        scope="outcome",
        number_format="ratio",
        breakdowns=("segment", "cohort"),
        is_trended=True,
        short_title="O / E",
    ),
    measure_observed_expected,
)


def create_misfit_measurement(context: CheckContext, test: HosmerLemeshow) -> Measurement:
    adjusted = FitAllowance.from_context(context).adjust_hosmer_lemeshow(test)
    detail = f"Chi-square is {format_number(test.chi2, 'ratio')} on {test.df} degrees of freedom, with "
    if context.run.uses_literal_rules:
        detail += f"a misfit of {format_number(test.misfit, 'stat')}."
    else:
        p_value_text = format_p_value_label(format_number(adjusted.p_value, "p"), "p")
        detail += f"adjusted {p_value_text} and a misfit of {format_number(adjusted.misfit, 'stat')}."
    measurement = Measurement(
        value=test.p_value,
        baseline_value=context.baseline.sample.hosmer_lemeshow.p_value,
        p_value=adjusted.p_value,
        misfit=adjusted.misfit,
        detail=detail,
        not_assessed_reason="the scores form fewer than three groups",
        not_applicable_reason=_get_inapplicable_reason(context),
    )
    return context.attach_outcome_count(measurement)


def measure_hosmer_lemeshow(context: CheckContext) -> Iterator[Measurement]:
    yield create_misfit_measurement(context, context.sample.hosmer_lemeshow)


HOSMER_LEMESHOW = CheckDefinition(
    CheckMetadata(
        id="hosmer_lemeshow",
        title="Hosmer-Lemeshow",
        description="P-value, with the misfit in log-odds. The adjusted p allows for estimation error and small counts",
        value_label="the Hosmer-Lemeshow p-value",
        topic="calibration",
        scope="outcome",
        number_format="p",
        max_threshold=1,
        conditions=("p_below", "misfit_above"),
        p_value_label="adjusted p",
        is_trended=True,
        short_title="H-L p",
    ),
    measure_hosmer_lemeshow,
)


def measure_calibration_slope(context: CheckContext) -> Iterator[Measurement]:
    slope = FitAllowance.from_context(context).adjust_calibration_slope()
    yield Measurement(
        value=slope.value,
        interval=slope.interval,
        baseline_value=context.baseline.sample.calibration_slope.value,
        not_assessed_reason="the slope has no finite estimate on these scores",
        not_applicable_reason=_get_inapplicable_reason(context, is_exact_on_training=True),
    )


CALIBRATION_SLOPE = CheckDefinition(
    CheckMetadata(
        id="calibration_slope",
        title="Calibration slope",
        description="Slope of the outcome on the model's log-odds",
        value_label="the calibration slope",
        topic="calibration",
        scope="outcome",
        number_format="ratio",
    ),
    measure_calibration_slope,
)


def _adjust_grade_family(p_values: list[float]) -> list[float]:
    """Apply Holm's adjustment to all but the first of `p_values`, which is that of all grades together."""
    return [p_values[0], *adjust_holm(np.array(p_values[1:]))]


def measure_grade_calibration(context: CheckContext) -> Iterator[Measurement]:
    sample = context.sample
    if _get_inapplicable_reason(context) or not sample.has_outcomes or not sample.grade_summary:
        return
    overall = sample.grade_summary.overall
    grades = [overall, *sample.grades]
    allowance = FitAllowance.from_context(context)
    p_values = _adjust_grade_family([grade.jeffreys_p for grade in grades])
    adjusted_p_values = _adjust_grade_family(
        [allowance.adjust_grade_p_value(grade, grade.jeffreys_p) for grade in grades]
    )
    for grade, p_value, adjusted_p_value in zip(grades, p_values, adjusted_p_values, strict=True):
        yield Measurement(
            subject=None if grade is overall else grade.grade,
            value=p_value,
            p_value=adjusted_p_value,
            effective_minority_count=grade.effective_row_count * min(grade.rate, 1 - grade.rate),
            detail=_describe_counts(grade.events, grade.expected, "amount"),
            not_assessed_reason="the grade has no observations",
        )


GRADE_CALIBRATION = CheckDefinition(
    CheckMetadata(
        id="grade_calibration",
        title="Jeffreys test",
        description="Holm-adjusted p-value against a PD that is too low. The adjusted p allows for estimation error",
        value_label="the Jeffreys p-value",
        topic="calibration",
        scope="outcome",
        number_format="p",
        max_threshold=1,
        conditions=("p_below",),
        p_value_label="adjusted p",
        subject_type="grade",
        merges_findings=True,
        section="grades",
    ),
    measure_grade_calibration,
)
