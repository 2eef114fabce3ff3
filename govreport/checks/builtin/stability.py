"""Checks of whether the population still matches the baseline."""

from collections.abc import Iterator

from govreport.checks.builtin.data_quality import exempt_period_level
from govreport.checks.definition import (
    NO_DEVELOPMENT,
    CheckDefinition,
    CheckMetadata,
    Measurement,
)
lazy from govreport.checks.context import CheckContext


def measure_psi(context: CheckContext) -> Iterator[Measurement]:
    is_compared_with_itself = context.is_baseline if context.segment else context.is_development and not context.part
    if is_compared_with_itself:
        return
    if context.is_baseline:
        reason = NO_DEVELOPMENT
    else:
        reason = "it was not in the baseline" if context.metrics.scored_row_count else "none of its rows has a score"
    psi = context.metrics.psi_estimate
    yield Measurement(value=psi.value, interval=psi.interval, not_assessed_reason=reason)


PSI = CheckDefinition(
    CheckMetadata(
        id="psi",
        title="Score PSI",
        description="Population stability index of the score, over the development deciles",
        value_label="the PSI",
        topic="stability",
        scope="population",
        max_threshold=1,
        breakdowns=("segment", "cohort"),
        is_trended=True,
        short_title="PSI",
    ),
    measure_psi,
)


def measure_csi(context: CheckContext) -> Iterator[Measurement]:
    if not context.is_baseline:
        for name, profile in context.sample.profiles.items():
            measurement = Measurement(subject=name, value=profile.csi.value, interval=profile.csi.interval)
            yield exempt_period_level(context, measurement)


CSI = CheckDefinition(
    CheckMetadata(
        id="csi",
        title="CSI",
        description="Characteristic stability index of a predictor, over its development bins",
        value_label="the CSI",
        topic="stability",
        scope="population",
        max_threshold=1,
    ),
    measure_csi,
)
