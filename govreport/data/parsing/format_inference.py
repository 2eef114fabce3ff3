"""Inference of the decimal separator and the day-month order of text columns."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from govreport.config.sample import ReadOptions
from govreport.data.batch import ColumnKey
from govreport.data.parsing import dates
from govreport.data.parsing.cells import CellParseError, is_text, normalize_arrow_type
from govreport.data.parsing.numbers import MAX_EXAMPLE_COUNT, detect_decimal_separator
from govreport.data.readers.base import RawPartition
from govreport.errors import InputError, format_quoted_list

_INITIAL_SAMPLE_ROW_COUNT = 500


@dataclass(frozen=True)
class ColumnFormats:
    """Each mapping is keyed by column name."""

    decimal_separators: dict[str, str]
    date_formats: dict[str, str | None]  # None for a date column without a specified format
    is_day_first: dict[str, bool]  # only the columns whose order was detected


@dataclass(frozen=True)
class DecimalSeparators:
    """The evidence from the numeric columns of one table. Each mapping is keyed by column name."""

    detected: dict[str, str] = field(default_factory=dict)
    ambiguous_cells: dict[str, list[str]] = field(default_factory=dict)  # examples, for columns not in `detected`

    @property
    def shared_separator(self) -> str | None:
        """The separator of all columns in `detected`, or None if there are none or they differ."""
        separators = set(self.detected.values())
        return separators.pop() if len(separators) == 1 else None

    @property
    def unresolved_cells(self) -> dict[str, list[str]]:
        """The ambiguous cells whose separator cannot be taken from other columns."""
        return {} if self.shared_separator else self.ambiguous_cells

    def get_separator(self, column: str) -> str:
        return self.detected.get(column, self.shared_separator or ".")


def infer_decimal_separators(
    cells_by_column: Mapping[str, pa.Array], *, points_are_decimal: bool, previous: DecimalSeparators | None = None
) -> DecimalSeparators:
    """Return the evidence of `cells_by_column`, added to the `previous` evidence from earlier rows.

    If `points_are_decimal`, as in a comma-delimited file, a cell such as 1.234 is ambiguous only among whole numbers.
    """
    previous = previous or DecimalSeparators()
    detected = dict(previous.detected)
    ambiguous_cells = dict(previous.ambiguous_cells)
    for column, cells in cells_by_column.items():
        evidence = detect_decimal_separator(cells)
        is_point_ambiguous = evidence.has_whole_numbers or not points_are_decimal
        if evidence.separator:
            detected[column] = evidence.separator
            ambiguous_cells.pop(column, None)
        elif examples := [cell for cell in evidence.ambiguous_cells if "," in cell or is_point_ambiguous]:
            ambiguous_cells.setdefault(column, examples)
    return DecimalSeparators(detected, ambiguous_cells)


def infer_column_formats(
    partitions: list[RawPartition],
    column_indices: Mapping[ColumnKey, int],
    read_options: ReadOptions,
    date_formats: Mapping[str, str | None],
    *,
    points_are_decimal: bool,
    source_name: str,
) -> ColumnFormats:
    """Read `partitions` until every unspecified format is determined, which usually takes only the first rows.

    Raise InputError if a column is still ambiguous after the last row.
    """
    number_indices = {key.column: index for key, index in column_indices.items() if key.column_type == "number"}
    date_indices = {key.column: index for key, index in column_indices.items() if key.column_type == "date"}
    specified_formats = {column: read_options.date_format or date_formats.get(column) for column in date_indices}
    separators = DecimalSeparators(dict.fromkeys(number_indices, read_options.decimal) if read_options.decimal else {})
    date_orders = _DateOrderDetector(read_options.na, source_name)
    pending_numbers = [column for column in number_indices if column not in separators.detected]
    pending_dates = [column for column in date_indices if not specified_formats[column]]

    for sample_index, raw_columns in enumerate(_iter_sample_batches(partitions)):
        number_cells = _select_text_columns(raw_columns, number_indices, pending_numbers)
        separators = infer_decimal_separators(number_cells, points_are_decimal=points_are_decimal, previous=separators)
        has_default = bool(separators.detected) or (points_are_decimal and sample_index > 0)
        if has_default and not separators.unresolved_cells:
            pending_numbers = []
        else:
            pending_numbers = [column for column in number_cells if column not in separators.detected]

        pending_dates = date_orders.add_evidence(_select_text_columns(raw_columns, date_indices, pending_dates))
        if not pending_numbers and not pending_dates:
            break

    if separators.unresolved_cells:
        column, examples = next(iter(separators.unresolved_cells.items()))
        cause = f"{_describe_examples(column, examples)}, in which the separator could be for decimals or thousands"
        remedy = 'Add `read: {decimal: "."}` or `read: {decimal: ","}` to the spec.'
        raise InputError(source_name, cause, remedy, code="ambiguous_decimal_separator")
    date_orders.require_unambiguous_orders()
    decimal_separators = {column: separators.get_separator(column) for column in number_indices}
    return ColumnFormats(decimal_separators, specified_formats, date_orders.is_day_first)


@dataclass
class _DateOrderDetector:
    missing_tokens: list[str]
    source_name: str
    is_day_first: dict[str, bool] = field(default_factory=dict)
    ambiguous_texts: dict[str, list[str]] = field(default_factory=dict)  # for columns not in `is_day_first`

    def add_evidence(self, cells_by_column: Mapping[str, pa.Array]) -> list[str]:
        """Record the evidence of `cells_by_column`, and return the columns that require more rows."""
        pending_columns = []
        for column, cells in cells_by_column.items():
            texts = [text for text in dates.extract_date_texts(cells, None, self.missing_tokens).names if text]
            if dates.is_likely_year_first(texts):
                candidate_formats = (
                    dates.build_year_first_format(texts[0]),
                    dates.build_day_month_formats(texts[0]).day_first,
                )
                raise self._create_error(column, texts, "the year could be first or last", candidate_formats)
            is_day_first, ambiguous_texts = dates.detect_day_month_order(texts)
            if is_day_first is not None:
                self.is_day_first[column] = is_day_first
                self.ambiguous_texts.pop(column, None)
                continue
            if ambiguous_texts:
                self.ambiguous_texts.setdefault(column, ambiguous_texts)
            if not texts or any(map(dates.is_order_dependent, texts)):
                pending_columns.append(column)
        return pending_columns

    def require_unambiguous_orders(self) -> None:
        if self.ambiguous_texts:
            column, texts = next(iter(self.ambiguous_texts.items()))
            raise self._create_error(
                column, texts, "the day or the month could be first", dates.build_day_month_formats(texts[0])
            )

    def _create_error(
        self, column: str, texts: list[str], ambiguity: str, candidate_formats: tuple[str, str]
    ) -> InputError:
        cause = f"{_describe_examples(column, texts)}, in which {ambiguity}"
        remedy = f"Add {' or '.join(map(dates.format_date_setting, candidate_formats))} to the spec."
        return InputError(self.source_name, cause, remedy, code="ambiguous_date_order")


def _describe_examples(column: str, texts: list[str]) -> str:
    return f"the column {column!r} contains {format_quoted_list(texts[:MAX_EXAMPLE_COUNT])}"


def _iter_sample_batches(partitions: list[RawPartition]) -> Iterator[list[pa.Array]]:
    """Yield the first rows of each batch and then the whole batch, so that the caller can stop early."""
    for partition in partitions:
        for read_batch in partition():
            raw_columns = read_batch().columns
            yield [cells.slice(0, _INITIAL_SAMPLE_ROW_COUNT) for cells in raw_columns]
            yield raw_columns


def _select_text_columns(
    raw_columns: list[pa.Array], column_indices: Mapping[str, int], columns: Collection[str]
) -> dict[str, pa.Array]:
    """Return the normalized cells of those `columns` that contain text."""
    cells_by_column = {}
    for column in columns:
        cells = raw_columns[column_indices[column]]
        try:
            if is_text(normalize_arrow_type(cells.slice(0, 0))):  # an empty slice avoids converting other types
                cells_by_column[column] = normalize_arrow_type(cells)
        except CellParseError:  # reported with its row and column when the batch is converted
            continue
    return cells_by_column
