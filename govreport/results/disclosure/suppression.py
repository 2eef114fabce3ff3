"""Suppressing what a run's stored aggregates say about few rows, after its statuses are assigned."""

import numpy as np

from govreport.base_record import NAN
from govreport.config.policy import NO_SUPPRESSION
from govreport.evaluation.benchmark_records import SegmentSearch
from govreport.evaluation.cohort_part_records import ScoreHistogram
from govreport.evaluation.records import ChallengerMetrics, IdStatistics, PredictorProfile, SampleResult
from govreport.evaluation.value_screen_records import ExclusionTotals, OutcomeTotals, ProbabilityTotals, ValueScreens
from govreport.models.protocols import Model
from govreport.outcomes.binary_metrics import DesignEffects, Metrics
from govreport.results.cohort_parts import StoredCohort
from govreport.results.cohort_periods import get_cohort_start
from govreport.results.disclosure.small_counts import is_small
from govreport.results.run import HistoryEntry, Run
from govreport.stats.discrimination import RocCurve
from govreport.stats.frequency_table import ClassCounts
from govreport.stats.rounding import round_down, round_up
from govreport.stats.score_groups import ScoreGroup
from govreport.stats.stability import compute_weights_of_evidence

_SCORE_DIGIT_COUNT = 3


def is_small_sample(sample: SampleResult, min_cell_rows: int) -> bool:
    """The rows without a score count too, since the profiles describe them."""
    return is_small(max(sample.value_screens.row_count or sample.rows_read, sample.scored_row_count), min_cell_rows)


def suppress_run(run: Run) -> Run:
    """Return `run` as it may be stored and shown. Applying this twice changes nothing more."""
    min_cell_rows, model = run.policy.min_cell_rows, run.model.scorer
    if min_cell_rows == NO_SUPPRESSION:
        return run

    def suppress_cohort(cohort: StoredCohort) -> StoredCohort:
        parts = [part for part in cohort.parts if not is_small_sample(part, min_cell_rows)]
        return cohort.replace_fields(parts=[suppress_sample(part, model, min_cell_rows) for part in parts])

    stored = {name: suppress_cohort(cohort) for name, cohort in run.cohort_parts.stored.items()}
    extract = run.extract
    if extract:
        extract = extract.replace_fields(incomplete_rows=_suppress_exclusions(extract.incomplete_rows, min_cell_rows))
    return run.replace_fields(
        baseline=run.baseline.replace_fields(sample=suppress_sample(run.baseline.sample, model, min_cell_rows)),
        samples={name: suppress_sample(sample, model, min_cell_rows) for name, sample in run.samples.items()},
        history=[
            _suppress_entry(entry, min_cell_rows)
            for entry in run.history
            if not is_small(entry.figures.scored_row_count, min_cell_rows)
        ],
        cohort_parts=run.cohort_parts.replace_fields(
            stored={name: item for name, item in stored.items() if item.parts}
        ),
        extract=extract,
    )


def suppress_sample(sample: SampleResult, model: Model, min_cell_rows: int) -> SampleResult:
    if is_small_sample(sample, min_cell_rows):
        return _reduce_to_row_counts(sample)
    return sample.replace_fields(
        profiles={
            name: _suppress_profile(profile, model.encoders[name].binning.regular_bin_count, min_cell_rows)
            for name, profile in sample.profiles.items()
        },
        challengers={name: _suppress_swap_sets(item, min_cell_rows) for name, item in sample.challengers.items()},
        segment_search=_suppress_search(sample.segment_search, min_cell_rows),
        deciles=_round_score_range(sample.deciles),
        curve=_round_curve_ends(sample.curve, min_cell_rows),
        value_screens=_suppress_screens(sample.value_screens, min_cell_rows),
        score_histogram=sample.score_histogram and _pool_small_months(sample.score_histogram, min_cell_rows),
    )


def _suppress_swap_sets(challenger: ChallengerMetrics, min_cell_rows: int) -> ChallengerMetrics:
    """The evaluation withholds small sets already, but a review's policy can raise `min_cell_rows`."""
    is_withheld = challenger.swap_sets and challenger.swap_sets.has_small_set(min_cell_rows)
    return challenger.replace_fields(swap_sets=None) if is_withheld else challenger


def _suppress_search(search: SegmentSearch | None, min_cell_rows: int) -> SegmentSearch | None:
    """The search omits small segments already, but a review's policy can raise `min_cell_rows`."""
    is_withheld = search and search.segment and is_small(search.segment.min_group_size, min_cell_rows)
    return search.replace_fields(segment=None) if search and is_withheld else search


def _pool_small_months(histogram: ScoreHistogram, min_cell_rows: int) -> ScoreHistogram:
    """Count each small month under the nearest other month or, if all are small, under the largest."""
    row_counts = histogram.row_counts_by_month
    small_months = [month for month, row_count in row_counts.items() if is_small(row_count, min_cell_rows)]
    if not small_months:
        return histogram
    pooled_counts = {month: row_count for month, row_count in row_counts.items() if month not in small_months}
    pooled_counts = pooled_counts or {max(row_counts, key=row_counts.__getitem__): 0.0}
    for month in small_months:
        distances = {other: abs(get_cohort_start(other) - get_cohort_start(month)) for other in pooled_counts}
        pooled_counts[min(distances, key=distances.__getitem__)] += row_counts[month]
    return histogram.replace_fields(row_counts_by_month=pooled_counts)


def _reduce_to_row_counts(sample: SampleResult) -> SampleResult:
    """List the kept fields, so that a field added later is suppressed by default."""
    return SampleResult(
        role=sample.role,
        rows_read=sample.rows_read,
        rows_used=sample.rows_used,
        scored_row_count=sample.scored_row_count,
        waterfall=sample.waterfall,
        skipped_lines=sample.skipped_lines,
        excluded_share=sample.excluded_share,
        is_mature=sample.is_mature,
        is_suppressed=True,
        events=None,
        date_range=None,
        not_later_share=NAN,
        id_statistics=IdStatistics(),
        design_effects=DesignEffects(),
        is_quantized=False,
        csi={},
        profiles={},
        mean_contributions={},
    )


def _suppress_entry(entry: HistoryEntry, min_cell_rows: int) -> HistoryEntry:
    def suppress_metrics(metrics: Metrics | None) -> Metrics | None:
        return None if metrics is None or is_small(metrics.scored_row_count, min_cell_rows) else metrics

    return entry.replace_fields(
        restated_from=suppress_metrics(entry.restated_from), peak_figures=suppress_metrics(entry.peak_figures)
    )


def _suppress_profile(profile: PredictorProfile, regular_bin_count: int, min_cell_rows: int) -> PredictorProfile:
    class_counts = [sum(counts[:regular_bin_count]) for counts in (profile.non_events, profile.events)]
    means = [
        NAN if is_small(min(count, effective_count), min_cell_rows) else mean
        for mean, count, effective_count in zip(profile.means, class_counts, profile.effective_counts, strict=True)
    ]
    has_few_values = is_small(sum(profile.distribution.counts[:regular_bin_count]), min_cell_rows)
    return _pool_bin_outcomes(profile, min_cell_rows).replace_fields(
        means=tuple(means),
        log_magnitude=(NAN, NAN) if has_few_values else profile.log_magnitude,
        unseen_levels={level: count for level, count in profile.unseen_levels.items() if count >= min_cell_rows},
    )


def _select_pooled_bins(profile: PredictorProfile, min_cell_rows: int) -> list[int]:
    """Return the small bins and, if they are small together too, the largest bin that has both outcomes."""
    row_counts = np.add(profile.non_events, profile.events)
    indices = [index for index, row_count in enumerate(row_counts) if is_small(row_count, min_cell_rows)]
    if set(indices) <= set(profile.pooled_bins):
        return []
    indices = sorted({*indices, *profile.pooled_bins})
    other_indices = [int(index) for index in np.flatnonzero(row_counts) if index not in indices]
    if other_indices and is_small(row_counts[indices].sum(), min_cell_rows):
        is_mixed = np.minimum(profile.non_events, profile.events) > 0
        indices.append(max(other_indices, key=lambda index: (is_mixed[index], row_counts[index])))
    return sorted(indices)


def _pool_bin_outcomes(profile: PredictorProfile, min_cell_rows: int) -> PredictorProfile:
    """Give the pooled bins their common event rate and mean prediction. Row counts and totals are unchanged."""
    indices = _select_pooled_bins(profile, min_cell_rows)
    if not indices:
        return profile

    def distribute_total(values: list[float], row_counts: list[float]) -> list[float]:
        result, weights = np.array(values, float), np.array(row_counts)[indices]
        if weights.any():
            result[indices] = result[indices].sum() * weights / weights.sum()
        return [float(value) for value in result]

    row_counts = np.add(profile.non_events, profile.events).tolist()
    non_events, events = (np.array(distribute_total(item, row_counts)) for item in (profile.non_events, profile.events))
    squared_counts = [
        counts * (counts.sum() / effective_count if effective_count else 0)
        for counts, effective_count in zip((non_events, events), profile.effective_counts, strict=True)
    ]
    woe, information_value_terms = compute_weights_of_evidence(ClassCounts(non_events, events, *squared_counts))
    return profile.replace_fields(
        non_events=non_events.tolist(),
        events=events.tolist(),
        woe=woe.tolist(),
        information_value=float(information_value_terms.sum()),
        scored_events=distribute_total(profile.scored_events, profile.scored_rows),
        expected=distribute_total(profile.expected, profile.scored_rows),
        pooled_bins=indices,
    )


def _round_score_range(groups: list[ScoreGroup]) -> list[ScoreGroup]:
    """Round the lowest and the highest score outwards, unless the whole group has that score."""
    groups = list(groups)
    if groups and groups[0].min_score != groups[0].max_score:
        groups[0] = groups[0].replace_fields(min_score=round_down(groups[0].min_score, _SCORE_DIGIT_COUNT))
    if groups and groups[-1].min_score != groups[-1].max_score:
        groups[-1] = groups[-1].replace_fields(max_score=round_up(groups[-1].max_score, _SCORE_DIGIT_COUNT))
    return groups


def _round_curve_ends(curve: RocCurve, min_cell_rows: int) -> RocCurve:
    inner_indices = range(min_cell_rows, len(curve.score) - min_cell_rows)
    scores = [
        score if index in inner_indices else round_down(score, _SCORE_DIGIT_COUNT)
        for index, score in enumerate(curve.score)
    ]
    return curve.replace_fields(score=scores)


def _suppress_exclusions(totals: ExclusionTotals, min_cell_rows: int) -> ExclusionTotals:
    return ExclusionTotals() if is_small(totals.excluded.row_count, min_cell_rows) else totals


def _suppress_screens(screens: ValueScreens, min_cell_rows: int) -> ValueScreens:
    return screens.replace_fields(
        sentinels={
            name: [sentinel for sentinel in sentinels if sentinel.group_size >= min_cell_rows]
            for name, sentinels in screens.sentinels.items()
        },
        excluded=OutcomeTotals() if is_small(screens.excluded.row_count, min_cell_rows) else screens.excluded,
        incomplete_rows=_suppress_exclusions(screens.incomplete_rows, min_cell_rows),
        labeled=ProbabilityTotals() if is_small(screens.labeled.row_count, min_cell_rows) else screens.labeled,
        unlabeled=ProbabilityTotals() if is_small(screens.unlabeled.row_count, min_cell_rows) else screens.unlabeled,
    )
