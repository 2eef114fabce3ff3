"""Adding up the results of disjoint samples: the parts of a cohort, or the cohorts of a pool."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import get_args

import numpy as np

from govreport.array_types import FloatArray
from govreport.base_record import NAN, divide_or_nan
from govreport.config.model_spec import Spec
from govreport.data.exclusions import ExclusionReason
from govreport.evaluation.analyses.protocols import ResultContext
from govreport.evaluation.analyses.rating_grades import GradeSums, RatingGradeAnalysis
from govreport.evaluation.cohort_part_records import MAX_CELL_COUNT, MAX_SEGMENT_CELL_COUNT, ScoreCells, ScoreHistogram
from govreport.evaluation.fairness_merging import merge_fairness_results
from govreport.evaluation.perturbation.merging import merge_explanations
from govreport.evaluation.profile_merging import Scaled, compute_weighted_mean, merge_distributions, merge_profiles
from govreport.evaluation.records import (
    Baseline,
    ExclusionCount,
    IdStatistics,
    PredictorProfile,
    SampleResult,
    ScoreReconciliation,
)
from govreport.models.preprocessing.encoder_fitting import get_level_sort_key
from govreport.models.protocols import Model
from govreport.outcomes.binary import CalibrationResult, DiscriminationResult, ScoreStatistics
from govreport.outcomes.binary_metrics import DesignEffects, Metrics
from govreport.stats.calibration import to_log_odds
from govreport.stats.confusion_matrix import ConfusionMatrix, compute_confusion_matrix
from govreport.stats.frequency_table import OUTCOME_COUNT, FrequencyTable, has_squared_weight_sums
from govreport.stats.stability import BinDistribution, compute_stability_index


def remove_derived_results(sample: SampleResult) -> SampleResult:
    """Return `sample` without the tables that `SampleMerger` recomputes, for storage as a part."""
    derived_values = dict(DiscriminationResult(confusion=sample.confusion)) | dict(CalibrationResult())
    return sample.replace_fields(cohorts={}, **derived_values)


def get_histogram(sample: SampleResult) -> ScoreHistogram:
    if sample.score_histogram is None:
        raise ValueError("sample.score_histogram is None, so the sample cannot be merged")
    return sample.score_histogram


@dataclass(frozen=True)
class SampleMerger:
    spec: Spec
    model: Model
    baseline: Baseline

    def merge_samples(self, samples: Sequence[SampleResult]) -> SampleResult:
        """Return the result for the rows of all of `samples`. It has no challengers, whose test needs the rows."""
        return _Merge(self.spec, self.model, self.baseline, samples).build_result()


@dataclass(frozen=True)
class _Merge:
    spec: Spec
    model: Model
    baseline: Baseline
    samples: Sequence[SampleResult]

    @cached_property
    def _weight_scale(self) -> float:
        """The factor that scales the sampling weights of all the rows to a mean of 1."""
        total_weight = sum(sample.scored_row_count / get_histogram(sample).weight_scale for sample in self.samples)
        return sum(sample.scored_row_count for sample in self.samples) / total_weight if total_weight else 1.0

    @cached_property
    def _parts(self) -> Scaled[SampleResult]:
        return [(sample, self._weight_scale / get_histogram(sample).weight_scale) for sample in self.samples]

    @cached_property
    def _design_effects(self) -> DesignEffects:
        """Ids are not stored, so assume that they recur across the parts as far as they do within the baseline."""

        def merge_effect(name: str) -> float:
            effects = [getattr(sample.design_effects, name) for sample in self.samples]
            weights = [sample.labeled_row_count or sample.scored_row_count for sample in self.samples]
            mean_effect = compute_weighted_mean(zip(effects, weights, strict=True))
            baseline_effect: float = getattr(self.baseline.sample.design_effects, name)
            if math.isnan(mean_effect):
                return 1.0
            return max(mean_effect, min(baseline_effect, mean_effect * len(effects)))

        return DesignEffects(**{name: merge_effect(name) for name in DesignEffects.model_fields})

    def build_result(self) -> SampleResult:
        samples, design_effects = self.samples, self._design_effects
        metrics, scores = self._merge_metrics(
            [((sample, get_histogram(sample).cells), factor) for sample, factor in self._parts],
            self.baseline.sample.distribution,
        )
        segments, segment_cells = self._merge_segments()
        profiles = {name: self._merge_profile(name) for name in self.model.encoders}
        month_counts = Counter[str]()
        for sample in samples:
            month_counts.update(get_histogram(sample).row_counts_by_month)
        dates = [day for sample in samples for day in sample.date_range or ()]
        discrimination = scores.compute_discrimination(NAN, design_effects)
        return SampleResult(
            **dict(metrics),
            **dict(discrimination.replace_fields(confusion=self._merge_confusion_matrices(scores))),
            **dict(scores.compute_calibration(design_effects, is_training_sample=False)),
            **dict(merge_fairness_results(self._parts, design_effects.mean_cluster_size)),
            **dict(merge_explanations(samples)),
            role="oot",
            rows_read=sum(sample.rows_read for sample in samples),
            rows_used=sum(sample.rows_used for sample in self._list_used_samples()),
            events=sum(sample.events or 0 for sample in samples) if self._has_outcomes else None,
            waterfall=self._merge_waterfalls(),
            skipped_lines={},
            excluded_share=self._compute_row_mean([sample.excluded_share for sample in samples]),
            is_mature=any(sample.is_mature for sample in samples),
            date_range=(min(dates), max(dates)),
            not_later_share=self._compute_row_mean([sample.not_later_share for sample in samples]),
            id_statistics=IdStatistics(
                repeated_share=self._compute_row_mean([sample.id_statistics.repeated_share for sample in samples]),
                is_sampled=any(sample.id_statistics.is_sampled for sample in samples),
            ),
            design_effects=design_effects,
            is_quantized=False,
            csi={name: profile.csi.value for name, profile in profiles.items()},
            profiles=profiles,
            mean_contributions={
                term: compute_weighted_mean(
                    (sample.mean_contributions[term], sample.scored_row_count * factor)
                    for sample, factor in self._parts
                )
                for term in samples[-1].mean_contributions
            },
            segments=segments,
            pooled_groups=[groups for sample in samples for groups in sample.pooled_groups if groups.column],
            implementation=self._merge_reconciliations(),
            row_reuse=reduce(type(samples[0].row_reuse).merge_part, (sample.row_reuse for sample in samples)),
            value_screens=reduce(
                type(samples[0].value_screens).merge_part, (sample.value_screens for sample in samples)
            ),
            outcome_timing=reduce(
                type(samples[0].outcome_timing).merge_part, (sample.outcome_timing for sample in samples)
            ),
            score_histogram=ScoreHistogram(
                cells=self._build_cells(scores, MAX_CELL_COUNT),
                segment_cells=segment_cells,
                weight_scale=self._weight_scale,
                row_counts_by_month=dict(sorted(month_counts.items())),
            ),
        ).replace_fields(**self._merge_grades())

    @property
    def _has_outcomes(self) -> bool:
        return any(sample.has_outcomes for sample in self.samples)

    def _list_used_samples(self) -> list[SampleResult]:
        return [sample for sample in self.samples if sample.has_outcomes == self._has_outcomes]

    def _compute_row_mean(self, shares: Sequence[float]) -> float:
        row_counts = (sum(get_histogram(sample).row_counts_by_month.values()) for sample in self.samples)
        return compute_weighted_mean(zip(shares, row_counts, strict=True))

    def _merge_waterfalls(self) -> list[ExclusionCount]:
        """Beside parts with outcomes, the rows of a part without them get a line, but are not in `excluded_share`."""
        row_counts = Counter[tuple[ExclusionReason, str]]()
        for sample in self.samples:
            row_counts.update({(item.reason, item.subject): item.row_count for item in sample.waterfall})
            if sample.has_outcomes != self._has_outcomes:
                row_counts["no_outcome", ""] += sample.rows_used
        return [
            ExclusionCount(reason=reason, subject=subject, row_count=row_counts[reason, subject])
            for reason, subject in sorted(row_counts, key=lambda key: (get_args(ExclusionReason).index(key[0]), key[1]))
        ]

    def _merge_metrics(
        self, parts: Scaled[tuple[Metrics, ScoreCells]], reference: BinDistribution | None
    ) -> tuple[Metrics, ScoreStatistics]:
        """`reference` is the baseline's distribution, or None if there is no PSI."""
        tables = [self._build_table(metrics, cells).rescale_weights(factor) for (metrics, cells), factor in parts]
        if any(has_squared_weight_sums(table.sums) for table in tables):
            tables = list(map(_add_squared_weight_sums, tables))
        table = FrequencyTable.group_by_key(
            np.concatenate([table.keys for table in tables]), np.hstack([table.sums for table in tables])
        )
        scores = ScoreStatistics(table, self.model.scale)
        distribution = merge_distributions([(metrics.distribution, factor) for (metrics, _), factor in parts])
        merged = scores.compute_metrics(None, self._design_effects).replace_fields(
            scored_row_count=sum(metrics.scored_row_count * factor for (metrics, _), factor in parts),
            distribution=distribution,
        )
        if reference is not None:
            psi = compute_stability_index(reference, distribution, self._get_cluster_sizes())
            merged = merged.replace_fields(psi=psi.value, psi_interval=psi.interval)
        return merged, scores

    def _build_table(self, metrics: Metrics, cells: ScoreCells) -> FrequencyTable:
        """A part that is too small for a histogram becomes one cell, at its mean probability or the median score."""
        if cells.scores or not metrics.labeled_row_count:
            return cells.to_table()
        score = float(np.median(self.baseline.cuts))
        if self.model.scale.has_probability:
            score = float(to_log_odds(np.array(min(metrics.expected / metrics.labeled_row_count, 1))))
        non_event_count = max(metrics.labeled_row_count - metrics.observed, 0)
        return ScoreCells(scores=[score], non_events=[non_event_count], events=[metrics.observed]).to_table()

    def _build_cells(self, scores: ScoreStatistics, max_cell_count: int) -> ScoreCells:
        table, has_probability = scores.labeled_table, self.model.scale.has_probability
        value_sums = scores.counts.row_counts * (scores.probabilities if has_probability else table.keys)
        return ScoreCells.from_table(table, value_sums, max_cell_count, has_probability=has_probability)

    def _get_cluster_sizes(self) -> tuple[float, float]:
        return self.baseline.sample.design_effects.mean_cluster_size, self._design_effects.mean_cluster_size

    def _merge_segments(self) -> tuple[dict[str, dict[str, Metrics]], dict[str, dict[str, ScoreCells]]]:
        segments: dict[str, dict[str, Metrics]] = {column: {} for column in self.spec.segments}
        segment_cells: dict[str, dict[str, ScoreCells]] = {}
        for column in segments:
            parts_by_level: dict[str, list[tuple[tuple[Metrics, ScoreCells], float]]] = {}
            for sample, factor in self._parts:
                cells_by_level = get_histogram(sample).segment_cells.get(column, {})
                for level, metrics in sample.segments.get(column, {}).items():
                    part = metrics, cells_by_level.get(level, ScoreCells())
                    parts_by_level.setdefault(level, []).append((part, factor))
            for level in sorted(parts_by_level, key=get_level_sort_key):
                baseline_metrics = self.baseline.sample.segments.get(column, {}).get(level)
                reference = baseline_metrics.distribution if baseline_metrics else None
                segments[column][level], scores = self._merge_metrics(parts_by_level[level], reference)
                if (cells := self._build_cells(scores, MAX_SEGMENT_CELL_COUNT)).scores:
                    segment_cells.setdefault(column, {})[level] = cells
        return segments, segment_cells

    def _merge_profile(self, name: str) -> PredictorProfile:
        regular_bin_count = self.model.encoders[name].binning.regular_bin_count
        profile = merge_profiles([(sample.profiles[name], factor) for sample, factor in self._parts], regular_bin_count)
        reference = self.baseline.sample.profiles[name].distribution
        csi = compute_stability_index(reference, profile.distribution, self._get_cluster_sizes())
        return profile.replace_fields(csi=csi)

    def _merge_confusion_matrices(self, scores: ScoreStatistics) -> ConfusionMatrix | None:
        matrices = [(sample.confusion, factor) for sample, factor in self._parts if sample.confusion]
        if not matrices:
            return None
        sums = np.zeros((OUTCOME_COUNT, 2))
        for matrix, factor in matrices:
            sums[:2] += factor * np.array(
                [[matrix.true_negatives, matrix.false_positives], [matrix.false_negatives, matrix.true_positives]]
            )
        squared_sums = sums * np.array([*scores.counts.compute_mean_weights(), 0])[:, None]
        cutoff = matrices[-1][0].cutoff
        table = FrequencyTable(np.array([-np.inf, cutoff]), np.vstack([sums, squared_sums]))
        return compute_confusion_matrix(table.rescale_weights(1, self._design_effects.mean_cluster_size), cutoff)

    def _merge_grades(self) -> dict[str, object]:
        """Return the grade fields of the result. The rows of a part that has other grades, or none, are ungraded."""
        grade_spec = self.spec.grade
        if grade_spec is None:
            return {}
        outcome_sums, expected_events = np.zeros((2 * OUTCOME_COUNT, len(grade_spec.names))), []
        migrations, ungraded_row_count = [], 0
        for sample, factor in self._parts:
            summary = sample.grade_summary
            if summary is None or [grade.grade for grade in sample.grades] != list(grade_spec.names):
                ungraded_row_count += sample.rows_used
                continue
            outcome_sums += _restore_grade_sums(sample, summary.ungraded_row_count, factor)
            expected_events.append(np.array([grade.expected for grade in sample.grades]) * factor)
            ungraded_row_count += summary.ungraded_row_count
            if summary.migration:
                migrations.append(np.array(summary.migration) * factor)
        if not expected_events:
            return {}
        migration = np.sum(migrations, axis=0) if migrations else None
        sums = GradeSums(outcome_sums, np.sum(expected_events, axis=0), ungraded_row_count, migration)
        context = ResultContext(
            sample_name="",
            role="oot",
            weight_scale=1.0,
            design_effects=self._design_effects,
            baseline=self.baseline.sample,
            development_ids=None,
        )
        return dict(RatingGradeAnalysis(grade_spec, "").compute_result(sums, context))

    def _merge_reconciliations(self) -> ScoreReconciliation | None:
        parts = [sample.implementation for sample in self.samples if sample.implementation]
        if not parts:
            return None
        return max(parts, key=lambda part: part.differing_row_count).replace_fields(
            compared_row_count=sum(part.compared_row_count for part in parts),
            differing_row_count=sum(part.differing_row_count for part in parts),
            blank_row_count=sum(part.blank_row_count for part in parts),
            max_difference=float(np.fmax.reduce([part.max_difference for part in parts])),
            max_tolerance=float(np.fmax.reduce([part.max_tolerance for part in parts])),
        )


def _add_squared_weight_sums(table: FrequencyTable) -> FrequencyTable:
    return table if has_squared_weight_sums(table.sums) else FrequencyTable(table.keys, np.tile(table.sums, (2, 1)))


def _restore_grade_sums(sample: SampleResult, ungraded_row_count: int, factor: float) -> FloatArray:
    """Return the `sums` array by grade, with weights multiplied by `factor` and without the effect of clustering."""
    graded_weight = max(sample.scored_row_count - ungraded_row_count, 0)
    columns = []
    for grade in sample.grades:
        unlabeled_weight = max(float(np.nan_to_num(grade.share)) * graded_weight - grade.row_count, 0)
        weights = np.array([grade.row_count - grade.events, grade.events, unlabeled_weight])
        mean_weight = divide_or_nan(grade.row_count, grade.effective_row_count * sample.design_effects.groups)
        columns.append([*(weights * factor), *(weights * factor**2 * np.nan_to_num(mean_weight, nan=1))])
    return np.array(columns).T
