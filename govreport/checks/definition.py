"""What defines a check: its stored metadata, and the function that computes its measurements."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from pydantic import Field

from govreport.base_record import NAN, NO_INTERVAL, Interval, NullableFloat, Record
from govreport.formatting import NumberFormat
lazy from govreport.checks.context import CheckContext

Topic = Literal["data", "specification", "discrimination", "rank ordering", "calibration", "stability", "fairness"]
TOPICS: tuple[Topic, ...] = get_args(Topic)
Scope = Literal["model", "population", "outcome", "run"]
LimitCondition = Literal["p_below", "p_at_least", "misfit_above", "reversals_above"]

INFINITE_VALUE = 1e12  # stands for infinity, which JSON cannot hold
NO_DEVELOPMENT = "there is no development sample to compare with"


class CheckMetadata(Record):
    """Everything about a check except its code. It is stored in the run, so that rendering needs no code."""

    id: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,59}$")]
    title: Annotated[str, Field(min_length=1, max_length=80)]
    description: str  # of the value, for the policy appendix
    topic: Topic
    # "model" runs once, on a validation's baseline. "population" and "outcome" run on each sample, and the latter
    # needs known outcomes. "run" runs once in every run, and names the sample of each of its measurements.
    scope: Scope
    number_format: NumberFormat = "stat"

    max_value: float | None = None  # clips a widened interval
    max_threshold: float | None = None  # a policy's threshold above it is a percentage written by mistake
    conditions: tuple[LimitCondition, ...] = ()  # those that a policy's limit may use
    requires_interval: bool = False  # without an interval the error is unknown, not zero
    inapplicable_status: Literal["not_assessed", "info"] = "not_assessed"  # of an inapplicable check with no value
    affects_outcomes: bool = False  # a review also measures it on the cohort whose outcomes it tests
    # Set for a validity check. While it is breached, these cannot be green: the outcome checks of its sample, all
    # checks of its sample, or the checks of every sample.
    invalidates: Literal["outcomes", "sample", "run"] | None = None

    subject_type: Literal["predictor", "grade", "challenger"] = "predictor"
    merges_findings: bool = False  # breaches on several subjects raise one finding
    breakdowns: tuple[Literal["segment", "cohort"], ...] = ()  # the parts of a sample on which it also runs
    is_trended: bool = False  # kept in the run's history
    short_title: str = ""  # heads its column in the table of statuses by cohort
    section: str = ""  # the key of the report section that shows it, if not that of its topic
    value_label: str = "the value"  # the noun phrase for `value` in a sentence
    p_value_label: str = "p"  # names `p_value` in a limit's condition
    baseline_label: str = ""  # names the statistic in `baseline_value`, if it is not the check's own


type CheckCatalog = Mapping[str, CheckMetadata]  # by id, in display order


class SubjectLevel(Record):
    """A subject that is one level of a column, such as a segment."""

    column: str
    level: str

    def __str__(self) -> str:
        return f"{self.column} = {self.level}"


class Measurement(Record):
    """One value of a check. The registry sets `id` and `sample`."""

    id: str = ""
    sample: str | None = None
    subject: str | None = None
    subject_level: SubjectLevel | None = None
    value: NullableFloat = NAN
    interval: Interval = NO_INTERVAL
    baseline_value: NullableFloat = NAN  # the same statistic on the development sample
    # Compared with a limit's `p_below`, `p_at_least`, `misfit_above` and `reversals_above`.
    p_value: NullableFloat = NAN
    misfit: NullableFloat = NAN
    reversals: NullableFloat = NAN
    effective_minority_count: NullableFloat = NAN  # compared with the policy's `min_events`
    detail: str = ""
    summary: str = ""  # page one's sentence on a breach, in place of the generic one
    not_assessed_reason: str = "the statistic is undefined on these observations"  # reported if `value` is NaN
    not_applicable_reason: str = ""  # if set, the measurement is not graded
    insufficient_evidence_reason: str = ""  # if set, a value within the limits is not assessed, rather than green
    is_segment: bool = False
    carried: bool = False  # from an earlier run, because this run has no newer data


type MeasureFunction = Callable[[CheckContext], Iterable[Measurement]]


@dataclass(frozen=True)
class CheckDefinition:
    """A check. `default_rule` is written as in a policy file; built-in checks take theirs from `standard`."""

    metadata: CheckMetadata
    compute_measurements: MeasureFunction
    default_rule: Mapping[str, object] | None = None

    @property
    def id(self) -> str:
        return self.metadata.id
