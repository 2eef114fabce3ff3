"""The main pass, which scores each batch once and returns the aggregates of every analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from govreport.base_record import Record
from govreport.data.observations import Observations
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.analyses.registry import AnyAnalysis
from govreport.evaluation.row_hashing import list_content_keys, sum_column_hashes
from govreport.evaluation.row_sample import HashedBatch, RowSample, SampledResultContext
from govreport.evaluation.score_tables import aggregate_scores
from govreport.stats.frequency_table_set import FrequencyTableSet

type _AggregateKey = tuple[type[AnyAnalysis], str | None]


@dataclass(frozen=True)
class BatchAggregates:
    """Mergeable aggregates, keyed by sample name so that one pass can serve many cohorts."""

    score_tables: FrequencyTableSet
    analysis_aggregates: dict[_AggregateKey, object]
    row_samples: dict[str, RowSample]

    @property
    def sample_names(self) -> list[str]:
        return sorted({sample_name for sample_name, _ in self.score_tables.tables_by_name})

    def get_aggregate[Aggregate](self, analysis_type: type[Analysis[Aggregate, Record]], sample_name: str) -> Aggregate:
        return cast(Aggregate, self.analysis_aggregates[_get_aggregate_key(analysis_type, sample_name)])

    def compute_results(self, analyses: Sequence[AnyAnalysis], context: ResultContext) -> list[Record]:
        """Return the result of each of `analyses` that has an aggregate for the sample of `context`."""
        context = SampledResultContext(
            **vars(context), row_sample=self.row_samples[context.sample_name], sample_count=len(self.row_samples)
        )
        results = []
        for analysis in analyses:
            aggregate = self.get_aggregate(type(analysis), context.sample_name)
            if aggregate is not None:
                results.append(analysis.compute_result(aggregate, context))
        return results


@dataclass(frozen=True)
class BatchAggregator:
    settings: EvaluationSettings
    analyses: Sequence[AnyAnalysis]

    def aggregate_batch(self, sample_name: str, observations: Observations) -> BatchAggregates:
        scored_batch = ScoredBatch.from_observations(sample_name, observations, self.settings)
        content_keys = list_content_keys(self.settings.spec, self.settings.model)
        scored_batch = HashedBatch(
            **vars(scored_batch), content_sums=sum_column_hashes(observations.batch, content_keys)
        )
        analysis_aggregates = {
            _get_aggregate_key(type(analysis), sample_name): analysis.aggregate_batch(scored_batch)
            for analysis in self.analyses
        }
        row_samples = {sample_name: RowSample.from_scored_batch(scored_batch, self.settings)}
        return BatchAggregates(aggregate_scores(scored_batch, self.settings), analysis_aggregates, row_samples)


def _get_aggregate_key(analysis_type: type[AnyAnalysis], sample_name: str) -> _AggregateKey:
    return analysis_type, None if analysis_type.is_pooled else sample_name
