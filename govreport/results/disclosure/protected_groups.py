"""Pooling the protected groups that have too few rows or accounts to be described."""

from govreport.evaluation.fairness_records import SMALL_GROUPS, AttributeResult, FairnessResult, ProtectedGroup
from govreport.results.disclosure.small_counts import is_small

_OUTCOME_FIELDS = ("outcomes", "expected", "false_positives", "false_negatives", "auc", "calibration_slope")


def pool_protected_groups(result: FairnessResult, min_cell_rows: int) -> FairnessResult:
    """Return the fairness fields of `result`, with the comparisons recomputed from the pooled groups."""
    return FairnessResult.from_attributes(
        {column: _pool_groups(attribute, min_cell_rows) for column, attribute in result.protected_attributes.items()}
    )


def _pool_groups(attribute: AttributeResult, min_cell_rows: int) -> AttributeResult:
    """The small groups form SMALL_GROUPS. If that is small too, it joins the unknown rows.

    If those are then still too few, they join the largest group, since the sample's totals would reveal them.
    """
    groups = {level: group for level, group in attribute.groups.items() if not is_small_group(group, min_cell_rows)}
    small_groups = [group for level, group in attribute.groups.items() if level not in groups]
    pool = sum([*small_groups, groups.pop(SMALL_GROUPS, ProtectedGroup())], ProtectedGroup())
    unknown, host = attribute.unknown, attribute.host if attribute.host in groups else None
    if is_small_group(pool, min_cell_rows):
        unknown += pool
    elif pool.row_count:
        groups[SMALL_GROUPS] = pool
    if is_small_group(unknown, min_cell_rows):
        if host := max(groups, key=lambda level: groups[level].row_count, default=None):
            groups[host] += unknown
        unknown = ProtectedGroup()
    return attribute.replace_fields(
        groups={level: _withhold_small_subsets(group, min_cell_rows) for level, group in groups.items()},
        unknown=_withhold_small_subsets(unknown, min_cell_rows),
        pooled_group_count=attribute.pooled_group_count + len(small_groups),
        host=host,
    )


def is_small_group(group: ProtectedGroup, min_cell_rows: int) -> bool:
    return is_small(min(group.row_count, group.account_count), min_cell_rows)


def _withhold_small_subsets(group: ProtectedGroup, min_cell_rows: int) -> ProtectedGroup:
    """Reset the sums over the rows with a decision, a score or an outcome, where those rows are too few."""
    row_counts = {
        ("decisions",): group.decisions.to_proportion(1).row_count,
        ("scores",): group.scores.effective_row_count,
        _OUTCOME_FIELDS: group.outcomes.to_proportion(1).row_count,
    }
    names = [name for fields, count in row_counts.items() if is_small(count, min_cell_rows) for name in fields]
    return group.replace_fields(**{name: ProtectedGroup.model_fields[name].default for name in names})
