"""Adding up the protected groups of disjoint samples."""

from govreport.evaluation.fairness_records import AttributeResult, FairnessResult, ProtectedGroup
from govreport.evaluation.profile_merging import Scaled, compute_weighted_mean
from govreport.models.preprocessing.encoder_fitting import get_level_sort_key


def merge_fairness_results(parts: Scaled[FairnessResult], min_cluster_size: float) -> FairnessResult:
    """Ids are not stored, so `min_cluster_size` allows for those that recur across `parts`."""
    parts_by_column: dict[str, list[tuple[AttributeResult, float]]] = {}
    for part, factor in parts:
        for column, attribute in part.protected_attributes.items():
            parts_by_column.setdefault(column, []).append((attribute, factor))
    return FairnessResult.from_attributes(
        {column: _merge_attribute(attributes, min_cluster_size) for column, attributes in parts_by_column.items()}
    )


def _merge_attribute(parts: Scaled[AttributeResult], min_cluster_size: float) -> AttributeResult:
    def merge_groups(groups: Scaled[ProtectedGroup]) -> ProtectedGroup:
        total = sum((group.rescale_weights(factor) for group, factor in groups), ProtectedGroup())
        return total.replace_fields(cluster_size=max(total.cluster_size, min_cluster_size))

    levels = sorted({level for part, _ in parts for level in part.groups}, key=get_level_sort_key)
    return AttributeResult(
        reference=parts[-1][0].reference,
        groups={
            level: merge_groups([(part.groups[level], factor) for part, factor in parts if level in part.groups])
            for level in levels
        },
        unknown=merge_groups([(part.unknown, factor) for part, factor in parts]),
        unknown_share=compute_weighted_mean(
            (part.unknown_share, sum(part.groups.values(), part.unknown).weight * factor) for part, factor in parts
        ),
        pooled_group_count=max(part.pooled_group_count for part, _ in parts),
        host=next((part.host for part, _ in parts if part.host), None),
    )
