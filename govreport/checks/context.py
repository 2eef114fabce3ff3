"""The input of a check's function."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Self

from govreport.checks.definition import Measurement, SubjectLevel
from govreport.checks.sample_names import describe_sample
from govreport.checks.terminology import EventTerms
from govreport.config.model_spec import Spec
from govreport.evaluation.records import Baseline, CohortSummary, SampleResult
from govreport.models.factory import ModelSummary
from govreport.outcomes.binary_metrics import Metrics


@dataclass(frozen=True)
class RunContext:
    """What a check may know about the whole run, and about the chain before it."""

    as_of: date
    samples: Mapping[str, SampleResult]  # in a dated review, its cohorts
    previous_as_of: date | None  # None in a validation
    previous_cohorts: Sequence[CohortSummary]  # the history before this run, which is empty in a validation
    uses_literal_rules: bool  # the policy asks for no evidence, so comparisons make no allowance for the fit
    min_cell_rows: int  # the text of a measurement must not describe a smaller group

    @property
    def is_review(self) -> bool:
        return self.previous_as_of is not None


@dataclass(frozen=True)
class CheckContext:
    """One sample's aggregates, and the model and baseline that it is compared with. It holds no rows."""

    run: RunContext
    spec: Spec
    model: ModelSummary
    baseline: Baseline
    sample_name: str
    sample: SampleResult
    is_baseline: bool = False
    part: Metrics | None = None  # a segment or a cohort of `sample`
    segment: SubjectLevel | None = None

    @property
    def metrics(self) -> Metrics:
        """The metrics under test: those of `part`, or else of the whole sample."""
        return self.part or self.sample

    @property
    def is_development(self) -> bool:
        return self.sample.role == "dev"

    @property
    def sample_phrase(self) -> str:
        return self.describe_sample(self.sample_name)

    @property
    def event(self) -> EventTerms:
        return EventTerms.from_target(self.spec.target)

    def describe_sample(self, name: str) -> str:
        return describe_sample(name, is_review=self.run.is_review)

    def get_predictor_label(self, name: str) -> str:
        predictor = self.spec.predictors.get(name)
        return (predictor and predictor.label) or name

    def iter_segment_contexts(self) -> Iterator[Self]:
        for column, metrics_by_level in self.sample.segments.items():
            for level, metrics in metrics_by_level.items():
                yield replace(self, part=metrics, segment=SubjectLevel(column=column, level=level))

    def describe_missing_outcomes(self) -> str:
        """Return why `metrics` lacks events or non-events, or "" if it has both."""
        if not self.metrics.scored_row_count:
            return "none of its rows has a score"
        if not self.metrics.labeled_row_count:
            return "it has no outcomes" if self.sample.is_mature else "its outcomes are not mature yet"
        if not self.metrics.effective_minority_count:
            return "it has no non-events" if self.metrics.observed else f"it has no {self.event.plural}"
        return ""

    def attach_outcome_count(self, measurement: Measurement) -> Measurement:
        """Return `measurement` with the effective count of the rarer outcome, and the reason if that is zero."""
        return measurement.replace_fields(
            effective_minority_count=self.metrics.effective_minority_count,
            not_assessed_reason=self.describe_missing_outcomes() or measurement.not_assessed_reason,
        )
