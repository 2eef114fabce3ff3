"""The statistics of one sample after the main pass, from which the variance pass and the result are derived."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from govreport.array_types import FloatArray
from govreport.config.model_spec import Spec
from govreport.engine.local_engine import run_tasks_ordered
from govreport.evaluation.aggregation import BatchAggregates
from govreport.evaluation.analyses.id_overlap import IdOverlapAnalysis
from govreport.evaluation.analyses.protocols import EvaluationSettings
from govreport.evaluation.analyses.row_accounting import RowAccountingAnalysis
from govreport.evaluation.challengers import ChallengerPair, pair_challengers
from govreport.evaluation.id_counts import IdCounts
from govreport.evaluation.records import Baseline
from govreport.evaluation.row_copies import SampleCopies
from govreport.evaluation.score_tables import ScoreTables, TableKey
from govreport.models.score_scale import ScoreScale
from govreport.outcomes.binary import ScoreStatistics
from govreport.stats.binning import compute_decile_cuts, upgrade_exact_cuts
from govreport.stats.frequency_table import compute_totals
from govreport.stats.frequency_table_set import quantize_scores

# With fewer distinct scores, threads cost more time than they save. With more, concurrent tasks use too much memory.
_THREADED_SCORE_COUNTS = range(50_000, 4_000_000)


@dataclass(frozen=True)
class SampleStatistics:
    tables: ScoreTables
    scores: ScoreStatistics  # of the whole sample
    challenger_pairs: dict[str, ChallengerPair]
    id_counts: IdCounts | None
    cuts: FloatArray  # the edges of the PSI bins, as internal scores
    cutoff: float  # an internal score, or NaN

    @classmethod
    def from_aggregates(
        cls,
        aggregates: BatchAggregates,
        sample_name: str,
        settings: EvaluationSettings,
        baseline: Baseline | None,
        copies: SampleCopies | None,
    ) -> Self:
        spec = settings.spec
        scored_row_count, scored_weight = aggregates.get_aggregate(RowAccountingAnalysis, sample_name).scored
        has_sampling_weights = spec.weight is not None and spec.weight.kind == "sampling"
        tables = ScoreTables(
            table_set=aggregates.score_tables,
            sample_name=sample_name,
            model_scale=settings.model.scale,
            weight_scale=scored_row_count / scored_weight if has_sampling_weights and scored_weight else 1.0,
            is_quantized=aggregates.score_tables.is_thinned or (baseline is not None and baseline.sample.is_quantized),
        )
        id_counts = aggregates.get_aggregate(IdOverlapAnalysis, sample_name).counts_by_sample.get(sample_name)
        if copies:
            id_counts = copies.discount_copies(id_counts)
        scores = tables.compute_statistics(TableKey("sample"))
        cuts = upgrade_exact_cuts(np.array(baseline.cuts)) if baseline else _compute_cuts(scores)
        cutoff = baseline.cutoff if baseline else _choose_cutoff(scores, spec)
        if tables.is_quantized:
            cuts = _quantize_cuts(cuts)
            cutoff = float(quantize_scores(np.array(cutoff)))
        return cls(tables, scores, pair_challengers(tables, scores, settings.challengers), id_counts, cuts, cutoff)

    def run_tasks[Result](self, tasks: Sequence[Callable[[], Result]]) -> list[Result]:
        """Run `tasks` on threads if the sample's number of distinct scores warrants it, and otherwise in sequence."""
        if len(self.scores.frequency_table.keys) in _THREADED_SCORE_COUNTS:
            return list(run_tasks_ordered(tasks))
        return [task() for task in tasks]


def _compute_cuts(scores: ScoreStatistics) -> FloatArray:
    weights = compute_totals(scores.frequency_table.sums).weights
    return compute_decile_cuts(scores.frequency_table.keys, weights)


def _choose_cutoff(scores: ScoreStatistics, spec: Spec) -> float:
    if spec.cutoff is None:
        return scores.ks_cutoff
    scaling = spec.cutoff_scaling
    scale = ScoreScale(kind="points", higher_is="safer", scaling=scaling) if scaling else scores.scale
    return float(scale.to_internal_score(np.array(spec.cutoff)))


def _quantize_cuts(cuts: FloatArray) -> FloatArray:
    """Round `cuts` to the score grid. A cut one ulp below the next, which isolates one score, stays one ulp below."""
    is_strict = np.append(np.nextafter(cuts[:-1], np.inf) == cuts[1:], False)
    quantized_cuts = quantize_scores(cuts)
    return np.maximum.accumulate(np.where(is_strict, np.nextafter(quantized_cuts, -np.inf), quantized_cuts))
