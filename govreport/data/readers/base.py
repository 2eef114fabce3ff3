"""The types that every reader returns: a header, and partitions that yield batches of unparsed cells."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import pandas.core.arrays.arrow.extension_types  # type: ignore[import-not-found]  # noqa: F401 (registers the types)
import pyarrow as pa


@dataclass(frozen=True)
class RawBatch:
    columns: list[pa.Array]
    first_row_number: int  # as a text editor or spreadsheet would display it
    is_last: bool = False
    skipped_footer_count: int = 0  # trailing lines that the reader has already removed
    source_name: str = ""  # the batch's file, if the table is a directory

    @property
    def row_count(self) -> int:
        return len(self.columns[0])


type RawBatchTask = Callable[[], RawBatch]
# A partition can be read independently, on any machine. It yields tasks, so that threads can parse them in parallel.
type RawPartition = Callable[[], Iterable[RawBatchTask]]


@dataclass(frozen=True)
class RawTable:
    header: list[str]
    create_partitions: Callable[[list[int]], list[RawPartition]]  # takes a list of indices into `header`
    read_settings: dict[str, str]  # printed in the report
    row_noun: str = "row"  # precedes a row number in an error message
    may_have_non_data_rows: bool = False  # whether the format may contain blank rows and totals
    points_are_decimal: bool = False  # whether 1.234 has a decimal point unless other cells show otherwise
    labels: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    compute_digest: Callable[[list[int]], str] | None = None  # of the columns at these indices; None for a file


def split_into_batches(columns: list[pa.Array], first_row_number: int, batch_row_count: int) -> Iterator[RawBatchTask]:
    """Yield one task per `batch_row_count` rows, or one task with an empty batch if there are no rows."""
    row_count = len(columns[0])
    for start in range(0, max(row_count, 1), batch_row_count):
        slices = [cells.slice(start, batch_row_count) for cells in columns]
        yield partial(RawBatch, slices, first_row_number + start, is_last=start + batch_row_count >= row_count)


def restore_extension_type(arrow_field: pa.Field, cells: pa.Array) -> pa.Array:
    """Wrap the cells of an unregistered extension type, which Arrow exposes as raw storage, in an opaque type."""
    extension_name = (arrow_field.metadata or {}).get(b"ARROW:extension:name")
    if not extension_name or isinstance(cells, pa.ExtensionArray):
        return cells
    return pa.opaque(cells.type, extension_name.decode(errors="replace"), "unknown").wrap_array(cells)


def to_contiguous_array(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
