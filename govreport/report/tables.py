"""Table layouts that several sections use."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import batched

from govreport.formatting import EMPTY_CELL
from govreport.report.document import Cell, PreformattedCell, Table

HEATMAP_LEGEND = "A circle is green, a triangle amber, a square red, and a ring not assessed."
EMPTY_NUMBER_CELL = PreformattedCell(EMPTY_CELL)


def batch_samples[Value](values_by_sample: Mapping[str, Value], batch_size: int) -> list[dict[str, Value]]:
    """Split the samples into groups of at most `batch_size`, so that each group's columns fit across a page."""
    return [dict(batch) for batch in batched(values_by_sample.items(), batch_size, strict=False)]


def build_comparison_tables(caption: str, cells_by_sample: Mapping[str, Mapping[str, Cell]]) -> list[Table]:
    """Return tables with one column per sample. Every sample's cells are keyed by the same row labels."""
    batch_size = 2 if len(cells_by_sample) == 4 else 3  # four samples give two equal tables
    row_labels = next(iter(cells_by_sample.values()))
    return [
        Table(caption, ["", *batch], [[label, *(cells[label] for cells in batch.values())] for label in row_labels])
        for batch in batch_samples(cells_by_sample, batch_size)
    ]


def drop_columns(table: Table, headers: Collection[str]) -> Table:
    """Return `table`, which must have no spanners, without the columns in `headers`."""
    indices = [index for index, header in enumerate(table.header) if header not in headers]
    return replace(
        table,
        header=[table.header[index] for index in indices],
        rows=[[row[index] for index in indices] for row in table.rows],
    )
