"""Checks of how well the score separates events from non-events."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from govreport.checks.definition import (
    NO_DEVELOPMENT,
    CheckDefinition,
    CheckMetadata,
    Measurement,
)
from govreport.formatting import format_number
lazy from govreport.checks.context import CheckContext
lazy from govreport.checks.fit_allowance import FitAllowance
lazy from govreport.stats.inference import Estimate

_DROP_DESCRIPTION = (
    "Relative fall from development. Out of time, where red needs evidence: from the holdout, or from development "
    "less optimism"
)


def measure_auc(context: CheckContext) -> Iterator[Measurement]:
    auc = context.metrics.auc_estimate
    is_reversed = auc.value < 0.5 and not context.segment
    yield Measurement(
        value=auc.value,
        interval=auc.interval,
        baseline_value=context.baseline.sample.auc,
        detail="The ranking is inverted: check the event's value and the score's direction." if is_reversed else "",
    )


AUC = CheckDefinition(
    CheckMetadata(
        id="auc",
        title="AUC",
        description="Area under the ROC curve",
        value_label="the AUC",
        topic="discrimination",
        scope="outcome",
        max_threshold=1,
        max_value=1,
        requires_interval=True,
        breakdowns=("segment", "cohort"),
        is_trended=True,
        short_title="AUC",
    ),
    measure_auc,
)


def measure_ks(context: CheckContext) -> Iterator[Measurement]:
    ks = context.metrics.ks_estimate
    yield Measurement(value=ks.value, interval=ks.interval, baseline_value=context.baseline.sample.ks)


KS = CheckDefinition(
    CheckMetadata(
        id="ks",
        title="KS",
        description="Largest gap between the cumulative score distributions of the two outcomes",
        value_label="the KS statistic",
        topic="discrimination",
        scope="outcome",
        max_threshold=1,
        breakdowns=("cohort",),
        is_trended=True,
        short_title="KS",
    ),
    measure_ks,
)


def _measure_drop(context: CheckContext, statistic: Literal["Gini", "KS"]) -> Iterator[Measurement]:
    if context.is_development:
        return
    metrics = context.metrics
    reference_name, reference = FitAllowance.from_context(context).select_drop_reference(metrics)
    if statistic == "Gini":
        drop = metrics.compute_gini_drop(reference)
        reference_value, value = reference.gini_estimate.value, metrics.gini_estimate.value
    else:
        drop, reference_value, value = metrics.compute_ks_drop(reference), reference.ks, metrics.ks
    if context.is_baseline:
        drop, undefined_reason = Estimate(), NO_DEVELOPMENT
    else:
        undefined_reason = f"{reference_name} has no positive {statistic}"
    yield Measurement(
        value=drop.value,
        interval=drop.interval,
        baseline_value=reference_value,
        effective_minority_count=min(metrics.effective_minority_count, reference.effective_minority_count),
        detail=f"{statistic} went from {format_number(reference_value, 'stat')} ({reference_name}) "
        f"to {format_number(value, 'stat')}.",
        not_assessed_reason=context.describe_missing_outcomes() or undefined_reason,
    )


def measure_gini_drop(context: CheckContext) -> Iterator[Measurement]:
    return _measure_drop(context, "Gini")


GINI_DROP = CheckDefinition(
    CheckMetadata(
        id="gini_drop",
        title="Fall in Gini",
        description=_DROP_DESCRIPTION,
        value_label="the relative fall in Gini",
        topic="discrimination",
        scope="outcome",
        number_format="percent",
        max_threshold=1,
        requires_interval=True,
        breakdowns=("cohort",),
        is_trended=True,
        short_title="Gini fall",
        baseline_label="Gini",
    ),
    measure_gini_drop,
)


def measure_ks_drop(context: CheckContext) -> Iterator[Measurement]:
    return _measure_drop(context, "KS")


KS_DROP = CheckDefinition(
    CheckMetadata(
        id="ks_drop",
        title="Fall in KS",
        description=_DROP_DESCRIPTION,
        value_label="the relative fall in KS",
        topic="discrimination",
        scope="outcome",
        number_format="percent",
        max_threshold=1,
        breakdowns=("cohort",),
        is_trended=True,
        short_title="KS fall",
        baseline_label="KS",
    ),
    measure_ks_drop,
)


def measure_challenger(context: CheckContext) -> Iterator[Measurement]:
    if not context.sample.has_outcomes:
        return
    for name in context.spec.challengers:
        challenger = context.sample.challengers.get(name)
        if challenger is None:
            if not context.is_development:
                yield Measurement(subject=name, not_assessed_reason="its column is not in this sample")
            continue
        gain = Estimate() if math.isnan(challenger.p_value) else challenger.gain
        measurement = Measurement(
            subject=name,
            value=gain.value,
            interval=gain.interval,
            p_value=challenger.p_value,
            detail=f"The challenger's AUC is {format_number(challenger.auc, 'stat')}, "
            f"against the model's {format_number(challenger.model_auc, 'stat')}.",
            not_applicable_reason="the challenger was fitted to this sample" if challenger.is_training_sample else "",
        )
        yield replace(context, part=challenger.metrics).attach_outcome_count(measurement)


CHALLENGER = CheckDefinition(
    CheckMetadata(
        id="challenger",
        title="Challenger's gain in AUC",
        description="The challenger's AUC less the model's, with the paired DeLong p-value",
        value_label="the challenger's gain in AUC",
        topic="discrimination",
        scope="outcome",
        max_threshold=1,
        conditions=("p_below",),
        subject_type="challenger",
        section="challengers",
    ),
    measure_challenger,
)
