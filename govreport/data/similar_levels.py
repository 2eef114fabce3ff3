"""The warning about levels that differ by a trailing period, which folding does not remove."""

import warnings

from govreport.config.field_types import fold_level
from govreport.data.batch import RowBatch
from govreport.errors import Notice

_MAX_COMPARED_LEVEL_COUNT = 1_000


def warn_about_similar_levels(batch: RowBatch, target_column: str, source_name: str) -> None:
    """Warn once per categorical column."""
    for column_type, column in batch.columns:
        if column_type != "level" or column == target_column:
            continue
        if similar_names := _find_similar_names(batch.get_levels(column).names):
            first_name, second_name = sorted(similar_names)
            message = (
                f"{source_name}: {column!r} contains both {first_name!r} and {second_name!r}, which count as two "
                "levels. If they are the same level, correct the file or use `merge`."
            )
            warnings.warn(message, Notice, stacklevel=1)


def _find_similar_names(names: list[str]) -> tuple[str, str] | None:
    names_by_key: dict[str, str] = {}
    for name in names[:_MAX_COMPARED_LEVEL_COUNT]:
        key = fold_level(name).rstrip(".")
        if fold_level(names_by_key.setdefault(key, name)) != fold_level(name):
            return names_by_key[key], name
    return None
