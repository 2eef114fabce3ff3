"""The stored results of a sample. They contain aggregates only, and no rows."""

import math
from collections.abc import Iterable
from datetime import date
from typing import Literal, Self

from govreport.base_record import NAN, NullableFloat, Record
from govreport.config.policy import NO_SUPPRESSION
from govreport.config.sample import Role
from govreport.data.exclusions import ExclusionReason
from govreport.evaluation.benchmark_records import BenchmarkResult
from govreport.evaluation.bin_edge_records import BinEdgeDiagnosis
from govreport.evaluation.cohort_part_records import ScoreHistogram
from govreport.evaluation.explanation_records import ExplanationResult
from govreport.evaluation.fairness_records import FairnessResult
from govreport.evaluation.outcome_timing_records import MonthOutcomes, OutcomeTiming
from govreport.evaluation.row_reuse_records import RowReuse
from govreport.evaluation.value_screen_records import ValueScreens
from govreport.outcomes.binary_metrics import DesignEffects, Metrics, Recalibration
from govreport.stats.calibration import HosmerLemeshow
from govreport.stats.confusion_matrix import ConfusionMatrix
from govreport.stats.discrimination import Concordance, RocCurve
from govreport.stats.inference import Estimate
from govreport.stats.score_groups import Reversal, ScoreGroup
from govreport.stats.stability import BinDistribution


class ExclusionCount(Record):
    """One line of the waterfall from rows read to rows used."""

    reason: ExclusionReason
    subject: str
    row_count: int


class PredictorProfile(Record):
    """One predictor in one sample. Each list has one element per bin."""

    distribution: BinDistribution
    csi: Estimate = Estimate()
    non_events: list[NullableFloat]
    events: list[NullableFloat]
    woe: list[NullableFloat]
    information_value: NullableFloat
    effective_counts: tuple[NullableFloat, NullableFloat]  # non-events and events
    scored_rows: list[NullableFloat]  # this and the next two count the rows with a score and an outcome
    scored_events: list[NullableFloat]
    expected: list[NullableFloat]
    means: tuple[NullableFloat, NullableFloat] = (NAN, NAN)  # of non-events and of events
    is_constant: bool = False
    out_of_range_share: NullableFloat = NAN
    # The mean of ln |x| over the nonzero values, and its standard error.
    log_magnitude: tuple[NullableFloat, NullableFloat] = (NAN, NAN)
    unseen_levels: dict[str, int] = {}
    pooled_bins: list[int] = []  # indices of the bins that share one event rate, because some have too few rows


class GradeMetrics(ScoreGroup):
    grade: str
    share: NullableFloat
    jeffreys_p: NullableFloat
    binomial_p: NullableFloat
    correlated_p: NullableFloat


class GradeSummary(Record):
    overall: GradeMetrics
    reversals: list[Reversal]  # indices into the grades that have outcomes
    herfindahl: NullableFloat
    ungraded_row_count: int
    migration: list[list[NullableFloat]] = []  # rows: each previous grade, then none; columns: current grade


class SwapSet(Record):
    row_count: NullableFloat
    events: NullableFloat
    effective_row_count: NullableFloat  # allows for sampling weights and repeated ids


class SwapSets(Record):
    """The labeled rows by which score flags them, when both scores flag as nearly the same share as ties allow."""

    neither: SwapSet
    model_only: SwapSet
    challenger_only: SwapSet
    both: SwapSet

    def has_small_set(self, min_cell_rows: int) -> bool:
        """The other sets and the totals determine a small set, so all four are withheld together."""
        sets = (self.neither, self.model_only, self.challenger_only, self.both)
        return min_cell_rows != NO_SUPPRESSION and any(
            0 < round(item.effective_row_count, 6) < min_cell_rows for item in sets
        )


class ChallengerMetrics(Record):
    """Metrics on the rows that both the challenger and the model score."""

    auc: NullableFloat = NAN
    p_value: NullableFloat = NAN
    model_auc: NullableFloat = NAN
    gain: Estimate = Estimate()
    metrics: Metrics = Metrics()
    brier: Estimate = Estimate()
    slope: Estimate = Estimate()
    is_training_sample: bool = False
    swap_sets: SwapSets | None = None  # None without a cut-off, or if a set is too small to be described


class SuspectCoefficient(Record):
    """The one coefficient whose change would best explain the production scores."""

    term: str | None  # None is the intercept
    specified: NullableFloat
    implied: NullableFloat
    explained_share: NullableFloat


class ScoreReconciliation(Record):
    compared_row_count: int
    differing_row_count: int
    blank_row_count: int  # the differing rows that have no production score
    max_difference: NullableFloat
    max_tolerance: NullableFloat
    suspect_coefficient: SuspectCoefficient | None
    suspect_bin_edges: BinEdgeDiagnosis | None = None


class IdStatistics(Record):
    repeated_share: NullableFloat = NAN  # the share of rows that repeat another's id, and date if there is one
    overlap_share: NullableFloat = NAN
    overlap_by: Literal["id", "id and date", "content"] | None = None
    is_sampled: bool = False  # above the exact row limit, only a subsample of the ids is counted


class PooledGroups(Record):
    """Segments or cohorts with too few rows to be described."""

    column: str | None  # the segment column, or None for cohorts
    group_count: int
    row_count: float
    host: str | None  # the segment or cohort whose counts include their rows, if there is one


class SmallSegments(Record):
    """The segments of one column that have fewer than `min_cell_rows` accounts, in a sample whose ids repeat."""

    levels: list[str]
    account_count: int  # of their union


class SampleResult(Metrics, FairnessResult, BenchmarkResult, ExplanationResult):
    role: Role
    rows_read: int
    rows_used: int
    events: int | None
    waterfall: list[ExclusionCount]
    skipped_lines: dict[str, int]  # counts of the file's non-data lines, by type
    excluded_share: NullableFloat
    is_mature: bool
    date_range: tuple[date, date] | None
    not_later_share: NullableFloat  # the share of rows dated on or before the baseline's last date
    id_statistics: IdStatistics
    design_effects: DesignEffects
    is_quantized: bool
    auc_error_bound: NullableFloat = NAN
    is_training_sample: bool = False
    is_reweighted: bool = False
    is_suppressed: bool = False  # it has too few rows to be described, so only its row counts are stored

    concordance: Concordance | None = None
    ks_score: NullableFloat = NAN
    curve: RocCurve = RocCurve()
    deciles: list[ScoreGroup] = []
    reversals: list[Reversal] = []
    confusion: ConfusionMatrix | None = None

    hosmer_lemeshow: HosmerLemeshow = HosmerLemeshow()
    calibration_intercept: Estimate = Estimate()
    calibration_slope: Estimate = Estimate()
    brier: Estimate = Estimate()
    spiegelhalter_z: NullableFloat = NAN
    recalibration: Recalibration | None = None

    csi: dict[str, NullableFloat]
    profiles: dict[str, PredictorProfile]
    mean_contributions: dict[str, NullableFloat]

    grades: list[GradeMetrics] = []
    grade_summary: GradeSummary | None = None
    segments: dict[str, dict[str, Metrics]] = {}
    cohorts: dict[str, Metrics] = {}
    small_segments: dict[str, SmallSegments] = {}  # by column; pooling empties it
    pooled_groups: list[PooledGroups] = []
    challengers: dict[str, ChallengerMetrics] = {}
    implementation: ScoreReconciliation | None = None

    row_reuse: RowReuse = RowReuse()
    value_screens: ValueScreens = ValueScreens()
    outcome_timing: OutcomeTiming = OutcomeTiming()
    score_histogram: ScoreHistogram | None = None

    @classmethod
    def from_records(cls, records: Iterable[Record]) -> Self:
        """Combine the fields of `records`. Raise ValueError if a field is repeated, unknown, missing or invalid."""
        values: dict[str, object] = {}
        for record in records:
            if repeated_names := values.keys() & type(record).model_fields.keys():
                raise ValueError(f"{type(record).__name__} repeats the field {min(repeated_names)!r}")
            values.update(record)
        return cls.model_validate(values)

    @property
    def has_outcomes(self) -> bool:
        return self.events is not None

    def get_headline_metrics(self) -> Metrics:
        return Metrics(**{name: getattr(self, name) for name in Metrics.model_fields})


class CohortSummary(Record):
    """What later runs know about a cohort or, without dates, a sample."""

    name: str
    sample: str | None  # None once a review has measured it
    role: Role
    measured: date
    figures: Metrics
    date_range: tuple[date, date] | None = None  # None for one of several cohorts of a validation's sample
    row_reuse: RowReuse = RowReuse()  # of the whole sample, in its last cohort only
    part_count: int = 1  # the number of extracts from which it was added up
    months: dict[str, MonthOutcomes] = {}
    peak_figures: Metrics | None = None  # the earlier version with the highest observed / expected, if above `figures`


class Baseline(Record):
    """The reference for every other sample: the development sample or, without one, the first sample."""

    name: str
    cuts: list[float]
    cutoff: NullableFloat
    non_event: str | None
    sample: SampleResult
    holdout: Metrics | None = None  # of the in-time sample with the most events

    @property
    def development_end_date(self) -> date | None:
        """The last date of the development sample, or None if the baseline is undated or has another role."""
        if self.sample.role != "dev" or self.sample.date_range is None:
            return None
        _, end_date = self.sample.date_range
        return end_date

    def compute_score_shift(self, sample: SampleResult) -> dict[str, float]:
        """Return each term's contribution to the change in the mean score, by descending absolute value."""
        baseline_means = self.sample.mean_contributions
        shifts = {term: mean - baseline_means[term] for term, mean in sample.mean_contributions.items()}
        terms = [term for term, shift in shifts.items() if not math.isnan(shift)]
        return {term: shifts[term] for term in sorted(terms, key=lambda term: -abs(shifts[term]))}
