"""The columns of a source that the spec does not use, and those among them that resemble an absent target."""

import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from govreport.config.model_spec import Spec
from govreport.data.parsing.categories import parse_categories
from govreport.data.parsing.cells import CellParseError, normalize_arrow_type
from govreport.data.parsing.footer_detection import find_data_rows
from govreport.data.parsing.header_detection import normalize_column_name
from govreport.data.readers.base import RawTable
from govreport.data.target_encoding import encode_target, list_non_event_values
from govreport.errors import InputError

_MIN_NAME_SIMILARITY = 0.8
_MAX_NAME_MATCH_VALUE_COUNT = 5  # with more values, a column such as `default_probability` is not an outcome
_MAX_RAW_VALUE_COUNT = 20  # before spellings and missing tokens are normalized


class TargetMatch(NamedTuple):
    column: str
    non_event: str | None  # its value other than the event; None if the column matches by name


@dataclass(frozen=True)
class UnusedColumns:
    name_checksums: frozenset[int] = frozenset()
    target_matches: frozenset[TargetMatch] = frozenset()  # empty if the source has the target
    has_target: bool = False

    def __add__(self, other: UnusedColumns) -> UnusedColumns:
        return UnusedColumns(
            self.name_checksums | other.name_checksums,
            self.target_matches | other.target_matches,
            self.has_target or other.has_target,
        )


def compute_name_checksum(column: str) -> int:
    return zlib.crc32(normalize_column_name(column).encode(errors="replace"))


def inspect_unused_columns(raw_table: RawTable, spec: Spec, used_columns: Collection[str]) -> UnusedColumns:
    """Describe the columns other than `used_columns`. Their first batch is read only if the target is absent."""
    used_names = set(map(normalize_column_name, used_columns))
    names = [normalize_column_name(cell) for cell in raw_table.header]
    indices = [index for index, name in enumerate(names) if name and name not in used_names]
    checksums = frozenset(compute_name_checksum(names[index]) for index in indices)
    has_target = normalize_column_name(spec.target.column) in names
    if not indices or has_target:
        return UnusedColumns(checksums, has_target=has_target)
    matches = (
        _match_target(raw_table.header[index].strip(), cells, spec)
        for index, cells in read_first_batch(raw_table, indices).items()
    )
    return UnusedColumns(checksums, frozenset(filter(None, matches)))


def read_first_batch(raw_table: RawTable, indices: list[int]) -> dict[int, pa.Array]:
    """Return the cells at `indices` of the first batch that has rows. An unreadable batch gives no cells."""
    selected_indices = sorted({0, *indices})  # a total row has its label in the first column
    try:
        partitions = raw_table.create_partitions(selected_indices)
        batches = (read_batch() for partition in partitions for read_batch in partition())
        batch = next((batch for batch in batches if batch.row_count), None)
    except InputError, CellParseError, OSError, pa.ArrowException:
        return {}
    if batch is None:
        return {}
    columns = batch.columns
    if raw_table.may_have_non_data_rows:
        is_data, _ = find_data_rows(batch)
        columns = [cells.filter(is_data) for cells in columns]
    return {index: cells for index, cells in zip(selected_indices, columns, strict=True) if index in indices}


def _match_target(column: str, cells: pa.Array, spec: Spec) -> TargetMatch | None:
    try:
        distinct_cells = pc.unique(normalize_arrow_type(cells))
    except CellParseError, pa.ArrowException:  # an unsupported type, such as a list
        return None
    if len(distinct_cells) > _MAX_RAW_VALUE_COUNT:
        return None
    _, value_counts = encode_target(parse_categories(distinct_cells), spec)
    if 0 < len(value_counts) <= _MAX_NAME_MATCH_VALUE_COUNT and _is_similar_name(column, spec.target.column):
        return TargetMatch(column, None)
    non_events = list_non_event_values(value_counts, spec)
    return TargetMatch(column, non_events[0]) if (len(value_counts), len(non_events)) == (2, 1) else None


def _is_similar_name(column: str, target_column: str) -> bool:
    words, target_words = (
        re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()) for name in (column, target_column)
    )
    similarity = SequenceMatcher(None, "".join(words), "".join(target_words)).ratio()
    is_subset = set(target_words) <= set(words) or set(words) <= set(target_words)
    return bool(words and target_words) and (is_subset or similarity >= _MIN_NAME_SIMILARITY)
