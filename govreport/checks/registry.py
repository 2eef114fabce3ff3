"""The checks of a run, and running them on a sample."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from govreport.checks.builtin import (
    benchmark,
    calibration,
    data_quality,
    discrimination,
    explanation,
    fairness,
    rank_ordering,
    row_reuse,
    specification,
    stability,
    timeliness,
    value_screens,
)
from govreport.checks.definition import TOPICS, CheckCatalog, CheckDefinition, Measurement, Scope
lazy from govreport.checks.context import CheckContext
lazy from govreport.outcomes.binary_metrics import Metrics

# In order of definition. When a topic's checks tie, page one shows the first.
BUILTIN_CHECKS = tuple(
    value
    for module in (
        data_quality,
        row_reuse,
        timeliness,
        value_screens,
        specification,
        discrimination,
        rank_ordering,
        calibration,
        stability,
        fairness,
        benchmark,
        explanation,
    )
    for value in vars(module).values()
    if isinstance(value, CheckDefinition)
)


class CheckRegistry:
    """The built-in checks and `user_checks`, in display order."""

    def __init__(self, user_checks: Iterable[CheckDefinition] = ()) -> None:
        self.definitions: Sequence[CheckDefinition] = sorted(
            [*BUILTIN_CHECKS, *user_checks], key=lambda definition: TOPICS.index(definition.metadata.topic)
        )
        self.catalog: CheckCatalog = {definition.id: definition.metadata for definition in self.definitions}

    def measure_sample(self, context: CheckContext, *scopes: Scope) -> list[Measurement]:
        """Run the checks of each of `scopes` on the sample and on its segments."""
        measurements: list[Measurement] = []
        for scope in scopes:
            definitions = [definition for definition in self.definitions if definition.metadata.scope == scope]
            scope_measurements = [item for definition in definitions for item in run_check(definition, context)]
            if scope != "outcome" or context.sample.has_outcomes:
                scope_measurements += _measure_segments(definitions, context)
            measurements += sorted(scope_measurements, key=lambda item: TOPICS.index(self.catalog[item.id].topic))
        return measurements

    def measure_trends(self, context: CheckContext, cohort: Metrics | None) -> Iterator[Measurement]:
        """Run the trended checks that can be measured on `cohort` or, if it is None, on the whole sample."""
        context = replace(context, part=cohort)
        for definition in self.definitions:
            metadata = definition.metadata
            if not metadata.is_trended or (cohort and "cohort" not in metadata.breakdowns):
                continue
            if metadata.scope != "outcome":
                yield from (item for item in run_check(definition, context) if not math.isnan(item.value))
            elif context.metrics.labeled_row_count:
                yield from run_check(definition, context)


def _measure_segments(definitions: Iterable[CheckDefinition], context: CheckContext) -> Iterator[Measurement]:
    for definition in definitions:
        if "segment" in definition.metadata.breakdowns:
            for segment_context in context.iter_segment_contexts():
                yield from run_check(definition, segment_context)


def run_check(definition: CheckDefinition, context: CheckContext) -> Iterator[Measurement]:
    """Yield the check's measurements, labelled with its id, the sample and the segment."""
    for measurement in definition.compute_measurements(context):
        if definition.metadata.scope == "outcome" and math.isnan(measurement.effective_minority_count):
            measurement = context.attach_outcome_count(measurement)
        if segment := context.segment:
            measurement = measurement.replace_fields(subject=str(segment), subject_level=segment, is_segment=True)
        yield measurement.replace_fields(id=definition.id, sample=measurement.sample or context.sample_name)
