"""Reads a table of estimates exported by SAS, R, statsmodels or a spreadsheet."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from govreport.config.model_sources import EquationSpec
from govreport.config.sample import ReadOptions
from govreport.data.batch import ColumnKey
from govreport.data.dataset import open_dataset, open_raw_table
from govreport.data.readers.base import RawTable
from govreport.errors import InputError, format_quoted_list
from govreport.models.equation_parser import VALUE_KEY, TermCoefficients

_ROW_NAMES_HEADER = "(row names)"  # replaces the blank header that R and pandas write above row names
# The accepted header names of each column, in order of precedence.
_TERM_HEADERS = ("predictor", "variable", "parameter", "term", "effect", _ROW_NAMES_HEADER)
_LEVEL_HEADERS = ("level", "classval0", "class", "category")
_ESTIMATE_HEADERS = ("estimate", "coefficient", "coef", "coef.", "params")
_UNNAMED_VECTOR_HEADERS = ("0", "x")  # of a pandas Series and an R vector
_INTERCEPT_NAMES = ("intercept", "(intercept)", "const", "constant", "_cons")


class CoefficientRow(NamedTuple):
    term: str
    level: str  # empty if the row has no level
    estimate: float


class ModelTable:
    """A table of estimates or points. Its column names are case-folded."""

    def __init__(self, path: str, read_options: ReadOptions) -> None:
        self.path = path
        self._read_options = read_options
        raw_table = _open_table(path, read_options)
        self._original_header = raw_table.header
        header = [cell.strip().casefold() for cell in raw_table.header]
        if header and not header[0]:
            header[0] = _ROW_NAMES_HEADER
            if _is_unnamed_vector(raw_table):
                header[1] = _ESTIMATE_HEADERS[0]
        self._raw_table = replace(raw_table, header=header)

    @property
    def has_unnamed_terms(self) -> bool:
        return self._find_column(_TERM_HEADERS) == _ROW_NAMES_HEADER

    def has_column(self, name: str) -> bool:
        return name in self._raw_table.header

    def read_rows(self, text_columns: Sequence[str], number_columns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
        """Yield the texts and then the numbers of each row. A blank cell or an absent column gives "" or NaN."""
        keys = [ColumnKey("level", name) for name in text_columns if self.has_column(name)]
        keys += [ColumnKey("number", name) for name in number_columns if self.has_column(name)]
        dataset = open_dataset(self.path, "estimates", keys, self._read_options, raw_table=self._raw_table)
        for partition in dataset.partitions:
            for read_batch in partition():
                batch, _ = read_batch()
                texts = [
                    batch.get_levels(name).map_levels(str, "", object)
                    if self.has_column(name)
                    else [""] * batch.row_count
                    for name in text_columns
                ]
                numbers = [
                    batch.get_numbers(name).tolist() if self.has_column(name) else [math.nan] * batch.row_count
                    for name in number_columns
                ]
                yield from zip(*texts, *numbers, strict=True)

    def read_coefficients(self) -> list[CoefficientRow]:
        term_column, estimate_column = self._find_column(_TERM_HEADERS), self._find_column(_ESTIMATE_HEADERS)
        if term_column is None or estimate_column is None:
            raise InputError(
                self.path,
                f"the columns 'predictor' and 'estimate' are required, and the header has "
                f"{format_quoted_list(self._original_header)}",
                "Rename the columns. A categorical predictor also requires a column named 'level'.",
                code="missing_column",
            )
        level_column = self._find_column(_LEVEL_HEADERS) or _LEVEL_HEADERS[0]
        return [CoefficientRow(*row) for row in self.read_rows([term_column, level_column], [estimate_column])]

    def _find_column(self, accepted_names: Iterable[str]) -> str | None:
        return next(filter(self.has_column, accepted_names), None)


def _open_table(path: str, read_options: ReadOptions) -> RawTable:
    """Open `path`. The header of an unnamed vector is searched for last, because a data row can also contain it."""
    raw_table = open_raw_table(path, [*_TERM_HEADERS, *_LEVEL_HEADERS, *_ESTIMATE_HEADERS, "bin"], read_options)
    if len(raw_table.header) != 2 or raw_table.header[1].strip().casefold() in (*_TERM_HEADERS, *_ESTIMATE_HEADERS):
        return raw_table
    vectors = (open_raw_table(path, [name], read_options) for name in _UNNAMED_VECTOR_HEADERS)
    return next(filter(_is_unnamed_vector, vectors), raw_table)


def _is_unnamed_vector(raw_table: RawTable) -> bool:
    return any(raw_table.header == ["", name] for name in _UNNAMED_VECTOR_HEADERS)


def is_intercept(term: str) -> bool:
    return term.casefold() in _INTERCEPT_NAMES


def build_equation_spec(rows: list[CoefficientRow], path: str) -> EquationSpec:
    estimates_by_term: dict[str | None, dict[str, float]] = {}  # the key None is the intercept
    remedy = "Give each term once, with its estimate. A reference level has the estimate 0."
    for term, level, estimate in rows:
        row_label = format_quoted_list([f"{term} {level}".strip()])
        if not term or math.isnan(estimate):
            cause = f"the row for {row_label} has no {'estimate' if term else 'predictor'}"
            raise InputError(path, cause, remedy, code="incomplete_coefficient_row")
        estimates_by_level = estimates_by_term.setdefault(None if is_intercept(term) else term, {})
        if level in estimates_by_level:
            raise InputError(path, f"the row for {row_label} is duplicated", remedy, code="duplicate_coefficient")
        estimates_by_level[level] = estimate

    intercepts = list(estimates_by_term.get(None, {}).values())
    coefficients = {term: _to_term_coefficients(estimates) for term, estimates in estimates_by_term.items() if term}
    if len(intercepts) != 1 or not coefficients:
        raise InputError(
            path,
            f"the table requires one intercept and at least one other term, and has {len(intercepts)} and "
            f"{len(coefficients)}",
            "Name the intercept's row Intercept.",
            code="incomplete_equation",
        )
    return EquationSpec(intercept=intercepts[0], coefficients=coefficients)


def _to_term_coefficients(estimates_by_level: dict[str, float]) -> TermCoefficients:
    if set(estimates_by_level) == {""}:
        return estimates_by_level[""]
    return {level or VALUE_KEY: estimate for level, estimate in estimates_by_level.items()}
