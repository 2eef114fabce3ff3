"""The mean contribution of each model term to the score."""

from dataclasses import dataclass
from typing import Self

from govreport.base_record import NullableFloat, Record, divide_or_nan
from govreport.data.exclusions import count_rows_and_weight
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.analyses.row_accounting import WEIGHT


@dataclass(frozen=True)
class ContributionSums:
    """Weighted sums over the scored rows."""

    sums_by_term: dict[str, float]
    total_weight: float


class ScoreContributionResult(Record):
    mean_contributions: dict[str, NullableFloat]


@dataclass(frozen=True)
class ScoreContributionAnalysis(Analysis[ContributionSums, ScoreContributionResult]):
    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self:
        return cls()

    def aggregate_batch(self, scored_batch: ScoredBatch) -> ContributionSums:
        weights = scored_batch.scored_observations.weights
        return ContributionSums(
            sums_by_term={
                term: float(weights.apply_weights(contributions[scored_batch.scored_rows]).sum())
                for term, contributions in scored_batch.predictions.contributions.items()
            },
            total_weight=count_rows_and_weight(scored_batch.has_score, scored_batch.observations.weights)[WEIGHT],
        )

    def compute_result(self, aggregate: ContributionSums, context: ResultContext) -> ScoreContributionResult:
        means = {term: divide_or_nan(total, aggregate.total_weight) for term, total in aggregate.sums_by_term.items()}
        return ScoreContributionResult(mean_contributions=means)
