"""Conversion of cells to numbers, including currency amounts, percentages and grouped digits."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from govreport.array_types import BoolArray, FloatArray
from govreport.data.parsing.cells import CellParseError, build_missing_tokens, is_one_of, is_text
from govreport.data.parsing.sas_tags import restore_sas_tags
from govreport.errors import format_quoted_list

MAX_EXAMPLE_COUNT = 3
_TRIAL_CAST_ROW_COUNT = 50
_CURRENCY_PATTERN = r"(?:(?:US|R|C|A|HK)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
_SPACE_PATTERN = r"[\s\x{a0}\x{202f}\x{2009}]"
_DIGIT_GROUP_SUBSTITUTION = (rf"(\d)(?:{_SPACE_PATTERN}|['’])(\d{{3}})", r"\1_\2")
_NOTATION_SUBSTITUTIONS = [
    (r'^="(.*)"$|^"(.*)"$|^\'(.*)$', r"\1\2\3"),  # spreadsheet quoting
    (rf"{_SPACE_PATTERN}*{_CURRENCY_PATTERN}{_SPACE_PATTERN}*", ""),
    (r"^\((.*)\)$|^[−–](.*)$|^(.+)-$", r"-\1\2\3"),  # negative numbers
    _DIGIT_GROUP_SUBSTITUTION,
    _DIGIT_GROUP_SUBSTITUTION,  # twice, because each match consumes the first digit of the next
    (rf"{_SPACE_PATTERN}*%$", "e-2"),
    (r"(?i)^true$", "1"),  # consistent with a boolean column of a typed format
    (r"(?i)^false$", "0"),
]


@dataclass(frozen=True)
class DecimalSeparatorEvidence:
    point_count: int = 0  # cells that are numbers only if the decimal separator is a point
    comma_count: int = 0
    ambiguous_cells: tuple[str, ...] = ()  # examples, such as 1.234, whose value depends on the separator
    has_whole_numbers: bool = False  # whether cells such as 649, which need no thousands separator, accompany those

    @property
    def separator(self) -> str | None:
        """The separator with more evidence, or None if there is no evidence."""
        if not self.point_count and not self.comma_count:
            return None
        return "." if self.point_count >= self.comma_count else ","


def detect_decimal_separator(cells: pa.Array) -> DecimalSeparatorEvidence:
    if not is_text(cells):
        return DecimalSeparatorEvidence()
    cells_with_separator = cells.filter(pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ",")))
    if not len(cells_with_separator):
        return DecimalSeparatorEvidence()
    texts = _normalize_notation(pc.utf8_trim_whitespace(cells_with_separator))
    is_valid_with_point = _is_valid_number(texts, ".")
    is_valid_with_comma = _is_valid_number(texts, ",")
    ambiguous_cells = cells_with_separator.filter(is_valid_with_point & is_valid_with_comma)
    return DecimalSeparatorEvidence(
        point_count=int((is_valid_with_point & ~is_valid_with_comma).sum()),
        comma_count=int((is_valid_with_comma & ~is_valid_with_point).sum()),
        ambiguous_cells=tuple(ambiguous_cells.slice(0, MAX_EXAMPLE_COUNT).to_pylist()),
        has_whole_numbers=bool(len(ambiguous_cells))
        and pc.any(pc.match_substring_regex(cells, r"^[^\d.,]*[1-9]\d{0,2}[^\d.,]*$")).as_py(),
    )


def find_non_numbers(cells: pa.Array, missing_tokens: Collection[str]) -> pa.Array:
    """Return the non-missing cells that are invalid with both decimal separators."""
    texts = _replace_missing_with_null(cells, missing_tokens)
    normalized_texts = _normalize_notation(texts)
    return texts.filter(~(_is_valid_number(normalized_texts, ".") | _is_valid_number(normalized_texts, ",")))


def parse_numbers(cells: pa.Array, decimal_separator: str, missing_tokens: Collection[str]) -> FloatArray:
    if pa.types.is_date(cells.type) and cells.null_count < len(cells):
        row_index = pc.index(cells.is_valid(), True).as_py()
        raise CellParseError(row_index, "contains dates, not numbers", "Use another column.", "invalid_number")
    if is_text(cells):
        values = _parse_texts(cells, decimal_separator, missing_tokens)
    else:
        values = cells.cast(pa.float64(), safe=False)
    numbers: FloatArray = values.to_numpy(zero_copy_only=False) + 0.0  # makes a writable copy, and converts -0 to 0
    if is_text(cells) and values.null_count > cells.null_count:
        restore_sas_tags(numbers, cells)
    for token in missing_tokens:
        if (sentinel := _try_cast_to_float(pa.array([token]))) is not None:
            numbers[numbers == sentinel[0].as_py()] = np.nan
    if (is_out_of_range := np.abs(numbers) > 1e100).any():
        row_index = int(is_out_of_range.argmax())
        cause = f"contains {format_quoted_list([cells[row_index]])}, which is infinite or exceeds 1e100 in magnitude"
        raise CellParseError(row_index, cause, "Correct the value, or leave the cell empty.", "number_out_of_range")
    return numbers


def _parse_texts(cells: pa.Array, decimal_separator: str, missing_tokens: Collection[str]) -> pa.Array:
    """Return `cells` as float64. Two direct casts are tried before the slower regular expressions."""
    if decimal_separator == "." and (numbers := _try_cast_to_float(cells)) is not None:
        return numbers
    texts = _replace_missing_with_null(cells, missing_tokens)
    thousands_separator = "," if decimal_separator == "." else "."
    if not pc.any(pc.match_substring(texts, thousands_separator)).as_py():
        numbers = _try_cast_to_float(texts if decimal_separator == "." else pc.replace_substring(texts, ",", "."))
        if numbers is not None:
            return numbers

    normalized_texts = _normalize_notation(texts)
    is_valid = _is_valid_number(normalized_texts, decimal_separator)
    if not is_valid.all():
        row_index = int(is_valid.argmin())
        quoted_value = format_quoted_list([texts[row_index]])
        if _is_valid_number(normalized_texts.slice(row_index, 1), thousands_separator).item():
            cause = f"contains {quoted_value}, but the decimal separator is {decimal_separator!r} elsewhere"
            raise CellParseError(row_index, cause, "Use one separator in all rows.", "mixed_decimal_separators")
        remedy = f"Correct it or, if it denotes a missing value, add `read: {{na: [{quoted_value}]}}` to the spec."
        if normalized_texts[row_index].as_py() == "-":
            remedy = f"Excel's accounting format writes zero as a dash: if it is zero, replace it with 0. {remedy}"
        raise CellParseError(row_index, f"contains {quoted_value}, which is not a number", remedy, "invalid_number")
    for substring, replacement in ((thousands_separator, ""), ("_", ""), (",", ".")):
        normalized_texts = pc.replace_substring(normalized_texts, substring, replacement)
    numbers = normalized_texts.cast(pa.float64())
    _require_consistent_percentages(texts, numbers)
    return numbers


def _require_consistent_percentages(texts: pa.Array, numbers: pa.Array) -> None:
    """Reject a value above 1 in magnitude without a % sign among percentages: its sign was probably omitted."""
    is_percentage = pc.ends_with(texts, "%")
    lacks_percent_sign = pc.and_not(pc.greater(pc.abs(numbers), 1), is_percentage)
    if pc.any(is_percentage).as_py() and pc.any(lacks_percent_sign).as_py():
        row_index = pc.index(lacks_percent_sign, True).as_py()
        cause = f"contains {format_quoted_list([texts[row_index]])} among percentages"
        raise CellParseError(row_index, cause, "Write all values with a % sign, or none.", "mixed_percentages")


def _replace_missing_with_null(cells: pa.Array, missing_tokens: Collection[str]) -> pa.Array:
    texts = pc.utf8_trim_whitespace(cells)
    return pc.if_else(is_one_of(pc.utf8_lower(texts), build_missing_tokens(missing_tokens)), None, texts)


def _normalize_notation(texts: pa.Array) -> pa.Array:
    if not pc.any(pc.match_substring_regex(texts, r"[^\d.,eE+-]|-$")).as_py():
        return texts
    for pattern, replacement in _NOTATION_SUBSTITUTIONS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _is_valid_number(normalized_texts: pa.Array, decimal_separator: str) -> BoolArray:
    """Return which texts are null or a number, with digits ungrouped or in Western or Indian groups."""
    group_separator = "[_,]" if decimal_separator == "." else "[_.]"
    western_groups = rf"[1-9]\d{{0,2}}(?:{group_separator}\d{{3}})+"
    indian_groups = rf"[1-9]\d?(?:{group_separator}\d\d)+{group_separator}\d{{3}}"
    mantissa = rf"(?:\d+|{western_groups}|{indian_groups})(?:[{decimal_separator}]\d*)?|[{decimal_separator}]\d+"
    pattern = rf"^[+-]?(?:{mantissa})(?:[eE][+-]?\d+)?$"
    return np.asarray(pc.match_substring_regex(normalized_texts, pattern).fill_null(True))


def _try_cast_to_float(texts: pa.Array) -> pa.Array | None:
    try:
        texts.slice(0, _TRIAL_CAST_ROW_COUNT).cast(pa.float64())  # a failing cast is slow, so try a few rows first
        return texts.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
