"""Fixed bins for one predictor."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, Self

import numpy as np

from govreport.array_types import FloatArray, IntArray
from govreport.base_record import Record
from govreport.config.field_types import fold_level
from govreport.config.predictor import Predictor
from govreport.data.batch import RowBatch
from govreport.data.parsing.sas_tags import match_sas_tag
from govreport.formatting import format_significant
from govreport.stats.binning import upgrade_exact_cuts

MISSING = "(missing)"
UNSEEN = "(unseen)"
OTHER = "(other)"

_MIN_EDGE_DIGITS = 4
_MAX_EDGE_DIGITS = 17  # distinguishes any two doubles
_SPECIAL_CODE_DIGITS = 12


def escape_level(level: str) -> str:
    """Return the display name of a level in the data, which is quoted if it equals the name of a reserved bin."""
    return f'"{level}"' if level in (MISSING, UNSEEN) else level


def map_truncated_levels(levels: Iterable[str], known_levels: Iterable[str], max_length: int | None) -> dict[str, str]:
    """Map each of `levels` that exceeds `max_length` to its prefix, in the spelling of `known_levels` if it is one."""
    if max_length is None:
        return {}
    spellings = {fold_level(level): level for level in known_levels}
    prefixes = {level: level[:max_length].rstrip() for level in levels if len(level) > max_length}
    return {level: spellings.setdefault(fold_level(prefix), prefix) for level, prefix in sorted(prefixes.items())}


def _format_left_closed_names(cuts: list[float]) -> list[str]:
    digit_count = _find_distinguishing_precision(set(cuts))
    labels = [format_significant(cut, digit_count) for cut in cuts]
    return [f"< {labels[0]}", *(f"[{lower}, {upper})" for lower, upper in pairwise(labels)), f">= {labels[-1]}"]


def _format_range_names(cuts: list[float]) -> list[str]:
    """Return the names of the `len(cuts) + 1` ranges.

    Two cuts that are adjacent floats enclose a single value. The lower cut is displayed as "< value".
    """
    if not cuts:
        return ["all"]
    exclusive_edges = {lower: upper for lower, upper in pairwise(cuts) if math.nextafter(lower, math.inf) == upper}
    edges = {cut: exclusive_edges.get(cut, cut) for cut in cuts}
    digit_count = _find_distinguishing_precision(set(edges.values()))
    labels = {cut: format_significant(edge, digit_count) for cut, edge in edges.items()}

    first_operator = "<" if cuts[0] in exclusive_edges else "<="
    names = [f"{first_operator} {labels[cuts[0]]}"]
    for lower, upper in pairwise(cuts):
        if lower in exclusive_edges:
            names.append(labels[upper])
        else:
            closing_bracket = ")" if upper in exclusive_edges else "]"
            names.append(f"({labels[lower]}, {labels[upper]}{closing_bracket}")
    return [*names, f"> {labels[cuts[-1]]}"]


def _find_distinguishing_precision(edges: set[float]) -> int:
    """Return the fewest significant digits at which all `edges` are formatted differently."""
    for digit_count in range(_MIN_EDGE_DIGITS, _MAX_EDGE_DIGITS):
        if len({format_significant(edge, digit_count) for edge in edges}) == len(edges):
            return digit_count
    return _MAX_EDGE_DIGITS


class Binning(Record):
    """The bins of a predictor, in index order.

    A numeric predictor has the ranges between `cuts`, a bin for each of `special` and `special_tags`, and MISSING.
    A categorical predictor, whose `cuts` is None, has its `levels`, UNSEEN and MISSING. Ranges and levels are the
    regular bins.
    """

    cuts: list[float] | None = None
    # If set, these assign the rows and `cuts` only name the bins, so that a rounded value stays in its bin.
    tolerant_cuts: list[float] = []
    closed: Literal["left", "right"] = "right"
    special: list[float] = []
    special_tags: list[str] = []  # SAS tags, such as .A
    levels: list[str] = []
    merged: dict[str, str] = {}  # maps each merged level to the level that replaces it
    max_length: int | None = None  # a longer level is truncated

    @classmethod
    def from_cuts(cls, cuts: list[float], predictor: Predictor) -> Self:
        return cls(
            cuts=cuts,
            closed=predictor.closed or "right",
            special=predictor.special_numbers,
            special_tags=predictor.special_tags,
        )

    @property
    def inclusive_cuts(self) -> FloatArray:
        """The highest value in each range but the last."""
        cuts = np.array(self.cuts or (), np.float64)
        return np.nextafter(cuts, -np.inf) if self.closed == "left" else cuts

    @property
    def special_names(self) -> list[str]:
        return [*(format_significant(code, _SPECIAL_CODE_DIGITS) for code in self.special), *self.special_tags]

    @property
    def regular_bin_count(self) -> int:
        return len(self.levels) if self.cuts is None else len(self.cuts) + 1

    @property
    def missing_index(self) -> int:
        return self.regular_bin_count + (1 if self.cuts is None else len(self.special) + len(self.special_tags))

    @property
    def first_missing_index(self) -> int:
        """The index of the first bin that is treated as missing: a special code, or else MISSING."""
        return self.missing_index - len(self.special) - len(self.special_tags)

    @property
    def bin_count(self) -> int:
        return self.missing_index + 1

    def get_bin_names(self) -> list[str]:
        if self.cuts is None:
            return [*map(escape_level, self.levels), UNSEEN, MISSING]
        format_names = _format_left_closed_names if self.cuts and self.closed == "left" else _format_range_names
        return [*format_names(self.cuts), *(f"code {name}" for name in self.special_names), MISSING]

    def bin_column(self, batch: RowBatch, column: str) -> IntArray:
        """Return the bin index of each row of `column`."""
        if self.cuts is not None:
            return self.bin_numbers(batch.get_numbers(column))
        indices_by_level = {level: index for index, level in enumerate(self.levels)}
        unseen_index = self.regular_bin_count
        levels = batch.get_levels(column)
        prefixes = map_truncated_levels(levels.names, [*self.levels, *self.merged], self.max_length)
        merged = {level: self.merged.get(prefix, prefix) for level, prefix in prefixes.items()} | self.merged
        return levels.map_levels(
            lambda level: indices_by_level.get(merged.get(level, level), unseen_index), self.missing_index
        )

    def bin_numbers(self, values: FloatArray) -> IntArray:
        bin_indices = np.zeros(len(values), np.uint8)
        cuts = self.tolerant_cuts or upgrade_exact_cuts(self.inclusive_cuts).tolist()
        for cut in cuts:  # faster than a binary search, for at most 100 cuts
            bin_indices += (values > cut).view(np.uint8)
        for index, code in enumerate(self.special, self.regular_bin_count):
            bin_indices[values == code] = index
        bin_indices[np.isnan(values)] = self.missing_index
        for index, tag in enumerate(self.special_tags, self.regular_bin_count + len(self.special)):
            bin_indices[match_sas_tag(values, tag)] = index
        return bin_indices
