"""Pooling the small segments and cohorts of a sample, before its checks run.

Pooling keeps the totals, so that subtracting the disclosed groups from them reveals nothing.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from govreport.evaluation.cohort_part_records import ScoreCells
from govreport.evaluation.profile_merging import merge_distributions
from govreport.evaluation.records import PooledGroups, SampleResult
from govreport.evaluation.validation import Evaluation
from govreport.outcomes.binary_metrics import DesignEffects, Metrics
from govreport.results.cohort_periods import get_cohort_dates, get_cohort_start
from govreport.results.disclosure.protected_groups import pool_protected_groups
from govreport.results.disclosure.small_counts import is_small
from govreport.stats.calibration import compute_observed_expected, to_log_odds
from govreport.stats.frequency_table import ClassCounts

SMALL_SEGMENTS = "(small segments)"


def count_group_rows(metrics: Metrics) -> float:
    """Sampling weights can make one row count as many, so take the effective count where that is lower."""
    return min(metrics.scored_row_count, metrics.distribution.effective_row_count or metrics.scored_row_count)


def list_small_groups(groups: Mapping[str, Metrics], min_cell_rows: int) -> list[str]:
    return [name for name, metrics in groups.items() if is_small(count_group_rows(metrics), min_cell_rows)]


def list_small_segments(sample: SampleResult, column: str, min_cell_rows: int) -> list[str]:
    """Return the levels of `column` with too few rows or too few accounts."""
    levels = list_small_groups(sample.segments.get(column, {}), min_cell_rows)
    by_accounts = sample.small_segments.get(column)
    return list(dict.fromkeys([*levels, *by_accounts.levels])) if by_accounts else levels


def pool_evaluation[Result: Evaluation](evaluation: Result, min_cell_rows: int) -> Result:
    baseline = evaluation.baseline
    return evaluation.replace_fields(
        baseline=baseline.replace_fields(sample=pool_small_groups(baseline.sample, min_cell_rows)),
        samples={name: pool_small_groups(sample, min_cell_rows) for name, sample in evaluation.samples.items()},
    )


def pool_small_groups(sample: SampleResult, min_cell_rows: int) -> SampleResult:
    for column in sample.segments:
        sample = _pool_segments(sample, column, min_cell_rows)
    if sample.protected_attributes:
        sample = sample.replace_fields(**dict(pool_protected_groups(sample, min_cell_rows)))
    return _pool_cohorts(sample.replace_fields(small_segments={}), min_cell_rows)


def _pool_segments(sample: SampleResult, column: str, min_cell_rows: int) -> SampleResult:
    """The small segments form SMALL_SEGMENTS or, if that would be small too, join the largest segment."""
    segments = dict(sample.segments[column])
    small_levels = list_small_segments(sample, column, min_cell_rows)
    if not small_levels:
        return sample
    pool = _add_metrics(Metrics(), [segments.pop(level) for level in small_levels], sample.design_effects)
    histogram = sample.score_histogram
    stored_cells = histogram.segment_cells.get(column, {}) if histogram else {}
    cells = {level: level_cells for level, level_cells in stored_cells.items() if level in segments}
    host: str | None = SMALL_SEGMENTS
    by_accounts = sample.small_segments.get(column)
    if is_small(min(count_group_rows(pool), by_accounts.account_count if by_accounts else np.inf), min_cell_rows):
        host = max(segments, key=lambda level: segments[level].scored_row_count, default=None)
    if host is not None:
        segments[host] = _add_metrics(segments[host], [pool], sample.design_effects) if host in segments else pool
        if host in cells:
            cells[host] = _add_to_nearest_cell(cells[host], pool)
    if histogram and stored_cells:
        histogram = histogram.replace_fields(segment_cells=histogram.segment_cells | {column: cells})
    groups = PooledGroups(column=column, group_count=len(small_levels), row_count=pool.scored_row_count, host=host)
    return sample.replace_fields(
        segments=sample.segments | {column: segments},
        score_histogram=histogram,
        pooled_groups=[*sample.pooled_groups, groups],
    )


def _pool_cohorts(sample: SampleResult, min_cell_rows: int) -> SampleResult:
    """Each small cohort joins the nearest other cohort, and no longer extends `date_range`."""
    small_names = list_small_groups(sample.cohorts, min_cell_rows)
    if not small_names:
        return sample
    cohorts = {name: metrics for name, metrics in sample.cohorts.items() if name not in small_names}
    members_by_host: dict[str | None, list[Metrics]] = {}
    for name in small_names:
        distances = {other: abs(get_cohort_start(other) - get_cohort_start(name)) for other in cohorts}
        host = min(distances, key=distances.__getitem__, default=None)
        members_by_host.setdefault(host, []).append(sample.cohorts[name])
    pooled_groups = list(sample.pooled_groups)
    for host, members in members_by_host.items():
        row_count = sum(member.scored_row_count for member in members)
        pooled_groups.append(PooledGroups(column=None, group_count=len(members), row_count=row_count, host=host))
        if host is not None:
            cohorts[host] = _add_metrics(cohorts[host], members, sample.design_effects)
    date_range = sample.date_range
    if date_range and cohorts:
        start_date, end_date = get_cohort_dates(min(cohorts))[0], get_cohort_dates(max(cohorts))[1]
        date_range = max(date_range[0], start_date), min(date_range[1], end_date)
    return sample.replace_fields(cohorts=cohorts, date_range=date_range, pooled_groups=pooled_groups)


def _add_metrics(host: Metrics, members: Sequence[Metrics], design_effects: DesignEffects) -> Metrics:
    """Add the counts of `members` to `host`. The AUC, KS and PSI cannot be added, and remain those of `host`."""
    groups = [host, *members]
    distribution = merge_distributions([(group.distribution, 1.0) for group in groups if group.distribution.counts])
    scored_row_count = sum(group.scored_row_count for group in groups)
    host = host.replace_fields(scored_row_count=scored_row_count, distribution=distribution)
    labeled = [group for group in groups if group.labeled_row_count]
    if not labeled:
        return host
    row_count = sum(group.labeled_row_count for group in labeled)
    observed, expected = sum(group.observed for group in labeled), sum(group.expected for group in labeled)
    class_counts = np.array([[max(row_count - observed, 0)], [observed]])
    mean_weight = scored_row_count / distribution.effective_row_count
    counts = ClassCounts(*class_counts, *(class_counts * mean_weight))
    host = host.replace_fields(
        labeled_row_count=row_count,
        observed=observed,
        expected=expected,
        effective_minority_count=float(class_counts.min() / mean_weight),
    )
    if np.isnan(expected):
        return host
    ratio = compute_observed_expected(counts, expected, design_effects.observed_expected)
    return host.replace_fields(observed_expected=ratio)


def _add_to_nearest_cell(cells: ScoreCells, pool: Metrics) -> ScoreCells:
    if not pool.labeled_row_count:
        return cells
    scores, index = list(cells.scores), len(cells.scores) // 2
    if not np.isnan(pool.expected):
        probabilities = special.expit(scores)
        index = int(np.abs(probabilities - pool.expected / pool.labeled_row_count).argmin())
        row_count = cells.non_events[index] + cells.events[index]
        mean = (probabilities[index] * row_count + pool.expected) / (row_count + pool.labeled_row_count)
        scores[index] = float(to_log_odds(np.array(mean)))
    non_event_count = max(pool.labeled_row_count - pool.observed, 0)

    def add_count(counts: list[float], count: float) -> list[float]:
        return [value + count * (cell_index == index) for cell_index, value in enumerate(counts)]

    return ScoreCells(
        scores=scores,
        non_events=add_count(cells.non_events, non_event_count),
        events=add_count(cells.events, pool.observed),
        non_events_squared=add_count(cells.non_events_squared, non_event_count),
        events_squared=add_count(cells.events_squared, pool.observed),
    )
