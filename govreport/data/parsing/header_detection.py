"""Detection of the header row and of column indices, from the expected column names."""

import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

from govreport.errors import InputError, format_quoted_list, suggest_closest_name

HEADER_SEARCH_ROW_COUNT = 50


class HeaderScore(NamedTuple):
    """How closely a row resembles the header. Scores compare in field order."""

    matched_column_count: int
    filled_cell_count: int


def normalize_column_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold().split())


def score_header_match(row: Sequence[str], expected_columns: Collection[str]) -> HeaderScore:
    cells = [normalize_column_name(cell) for cell in row if cell.strip()]
    return HeaderScore(len(set(cells) & set(map(normalize_column_name, expected_columns))), len(cells))


def find_header_index(rows: Sequence[Sequence[str]], expected_columns: Collection[str]) -> int:
    return max(range(len(rows)), key=lambda index: score_header_match(rows[index], expected_columns))


def locate_columns(
    header: Sequence[str], names: Collection[str], optional_names: Collection[str], source_name: str
) -> dict[str, int]:
    """Return the index in `header` of each of `names`. Case and whitespace count only to distinguish two columns."""
    indices_by_normalized_name: dict[str, list[int]] = {}
    for index, cell in enumerate(header):
        indices_by_normalized_name.setdefault(normalize_column_name(cell), []).append(index)
    column_indices = {}
    for name in names:
        normalized_matches = indices_by_normalized_name.get(normalize_column_name(name), [])
        matches = [index for index in normalized_matches if header[index].strip() == name] or normalized_matches
        if len(matches) > 1:
            cause = f"the header has the column {name!r} {len(matches)} times"
            raise InputError(source_name, cause, "Rename all but one.", code="duplicate_column")
        if matches:
            column_indices[name] = matches[0]
    if missing_names := [name for name in names if name not in column_indices and name not in optional_names]:
        if unused_names := [
            cell for index, cell in enumerate(header) if cell.strip() and index not in column_indices.values()
        ]:
            remedy = suggest_closest_name(missing_names[0], unused_names)
        else:
            remedy = "Add it to the data, or remove it from the spec."
        if not column_indices:
            remedy += " If the file has no header, name its columns in the spec: `read: {columns: [...]}`."
        cause = f"there is no column {format_quoted_list(missing_names)}"
        raise InputError(source_name, cause, remedy, code="missing_column")
    return column_indices
