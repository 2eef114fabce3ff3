"""The sizes, actual decisions and proxies of protected groups. `fairness_scores` adds the figures of their scores."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from govreport.array_types import IntArray, NumericArray
from govreport.base_record import divide_or_nan
from govreport.config.fairness import FairnessSpec
from govreport.config.field_types import fold_level
from govreport.data.batch import ColumnKey, RowBatch
from govreport.data.observations import Observations
from govreport.engine.protocols import BatchCollection
from govreport.errors import InputError, suggest_closest_name
from govreport.evaluation.analyses.protocols import Analysis, EvaluationSettings, ResultContext, ScoredBatch
from govreport.evaluation.fairness_proxies import add_proxies
from govreport.evaluation.fairness_records import AttributeResult, FairnessResult, ProtectedGroup
from govreport.evaluation.id_counts import IdAggregate, get_row_counts
from govreport.evaluation.row_sample import get_row_sample
from govreport.evaluation.score_tables import group_rows_by_level, list_protected_columns, require_segment_limit
from govreport.models.preprocessing.binning import MISSING, escape_level
from govreport.models.preprocessing.encoder_fitting import get_level_sort_key
from govreport.stats.disparity import RateSums
from govreport.stats.frequency_table import compute_totals, count_outcomes

_DECISION_CODES = _UNFAVOURABLE, _FAVOURABLE, _UNDECIDED = 0, 1, 2


@dataclass(frozen=True)
class GroupSums:
    """Sums over a group's rows in scope, because a row without a score can have a decision."""

    row_count: float
    decision_sums: NumericArray  # a result of `count_outcomes`, with one column per decision code
    ids: IdAggregate


@dataclass(frozen=True)
class FairnessSums:
    groups: dict[str, dict[str, GroupSums]]  # by column and level
    decision_counts: dict[str, int]  # by value of the decision column


@dataclass(frozen=True)
class FairnessAnalysis(Analysis[FairnessSums, FairnessResult]):
    fairness_spec: FairnessSpec
    settings: EvaluationSettings

    @classmethod
    def from_settings(cls, settings: EvaluationSettings, batches: BatchCollection[Observations]) -> Self | None:
        return cls(settings.spec.fairness, settings) if settings.spec.fairness else None

    def aggregate_batch(self, scored_batch: ScoredBatch) -> FairnessSums:
        observations, settings = scored_batch.observations, self.settings
        batch = observations.batch
        decision_codes, decision_counts = self._encode_decisions(batch)
        row_counts = scored_batch.count_weights.apply_weights(np.ones(batch.row_count))
        id_keys = {key: values for key, values in batch.columns.items() if key.column_type in ("id", "date")}
        id_rows = replace(observations, batch=replace(batch, columns=id_keys), weights=scored_batch.count_weights)

        def sum_group(rows: IntArray) -> GroupSums:
            outcomes, weights = observations.outcome[rows], observations.weights[rows]
            return GroupSums(
                row_count=float(row_counts[rows].sum()),
                decision_sums=count_outcomes(decision_codes[rows], len(_DECISION_CODES), outcomes, weights),
                ids=IdAggregate.from_observations(settings.spec, scored_batch.sample_name, id_rows.take_rows(rows)),
            )

        groups = {
            column: {level: sum_group(rows) for level, rows in group_rows_by_level(batch, column, settings.source_name)}
            for column in list_protected_columns(self.fairness_spec, batch)
        }
        return FairnessSums(groups, decision_counts)

    def _encode_decisions(self, batch: RowBatch) -> tuple[IntArray, dict[str, int]]:
        """Return each row's decision code, and the row count of each value of the decision column."""
        decision = self.fairness_spec.decision
        if decision is None or ColumnKey("level", decision.column) not in batch.columns:
            return np.full(batch.row_count, _UNDECIDED), {}
        levels, favourable = batch.get_levels(decision.column), fold_level(decision.favourable)
        level_counts = levels.count_levels()
        require_segment_limit(decision.column, len(level_counts), self.settings.source_name)
        codes = levels.map_levels(
            lambda name: _FAVOURABLE if fold_level(name) == favourable else _UNFAVOURABLE, _UNDECIDED
        )
        return codes, level_counts

    def compute_result(self, aggregate: FairnessSums, context: ResultContext) -> FairnessResult:
        self._validate_named_levels(aggregate, context)
        attributes = {}
        for column, sums_by_level in aggregate.groups.items():
            require_segment_limit(column, len(sums_by_level), self.settings.source_name)
            levels = sorted(sums_by_level, key=get_level_sort_key)
            groups = {level: _build_group(sums_by_level[level], context) for level in levels}
            total_weight = sum(group.weight for group in groups.values())
            unknown = groups.pop(MISSING, ProtectedGroup())
            attribute = AttributeResult(
                reference=escape_level(self.fairness_spec.attributes[column].reference),
                groups=groups,
                unknown=unknown,
                unknown_share=divide_or_nan(unknown.weight, total_weight),
            )
            if row_sample := get_row_sample(context):
                attribute = add_proxies(attribute, column, row_sample, self.settings.model)
            attributes[column] = attribute
        return FairnessResult(protected_attributes=attributes)

    def _validate_named_levels(self, aggregate: FairnessSums, context: ResultContext) -> None:
        """Reject a level that the spec misspells. Once the baseline has shown it, its absence is only not assessed."""
        known_attributes = context.baseline.protected_attributes if context.baseline else {}
        if not self.settings.includes_cohorts:  # a review, whose cohort can be too small to have every level
            return
        for column, sums_by_level in aggregate.groups.items():
            reference = escape_level(self.fairness_spec.attributes[column].reference)
            levels = sums_by_level.keys() - {MISSING}
            if (
                levels
                and reference not in levels
                and not (column in known_attributes and known_attributes[column].groups)
            ):
                raise self._create_level_error(f"attributes.{column}.reference", column, reference, levels)
        decision, values = self.fairness_spec.decision, aggregate.decision_counts.keys()
        is_known = any(group.decisions.total for item in known_attributes.values() for group in item.groups.values())
        if decision and values and not is_known and fold_level(decision.favourable) not in map(fold_level, values):
            raise self._create_level_error("decision.favourable", decision.column, decision.favourable, values)

    def _create_level_error(self, key: str, column: str, level: str, levels: Collection[str]) -> InputError:
        cause = f"`fairness.{key}` is {level!r}, which the column {column!r} does not contain"
        remedy = suggest_closest_name(level, sorted(levels))
        return InputError(self.settings.source_name, cause, remedy, code="unknown_level")


def _build_group(sums: GroupSums, context: ResultContext) -> ProtectedGroup:
    weights, squared_weights = compute_totals(sums.decision_sums)
    id_counts = sums.ids.counts_by_sample.get(context.sample_name)
    if context.copies:
        id_counts = context.copies.discount_copies(id_counts)
    repeated_row_count = (get_row_counts(id_counts.by_id) - 1).sum() if id_counts else 0
    return ProtectedGroup(
        row_count=sums.row_count,
        account_count=sums.row_count - repeated_row_count,
        weight=weights.sum(),
        cluster_size=id_counts.mean_cluster_size if id_counts else 1.0,
        decisions=RateSums.from_bins(weights[:_UNDECIDED], squared_weights[:_UNDECIDED], success_index=_FAVOURABLE),
    ).rescale_weights(context.weight_scale)
