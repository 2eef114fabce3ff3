"""Translates the table of optbinning's `Scorecard.table()` into a scorecard."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from statistics import covariance
from typing import Literal

from govreport.config.field_types import normalize_level
from govreport.config.model_sources import Scorecard
from govreport.config.model_spec import Spec
from govreport.config.predictor import Missing, Predictor
from govreport.errors import InputError, format_quoted_list
from govreport.models.adapters.translated_model import TranslatedModel, find_declared_predictor, merge_descriptions
from govreport.models.coefficient_reader import ModelTable
from govreport.models.preprocessing.binning import MISSING, Binning

_SPECIAL_BIN, _MISSING_BIN = "Special", "Missing"
_NUMBER = r"-?(?:inf|\d+(?:\.\d+)?)"
_INTERVAL = re.compile(rf"[\[(]({_NUMBER}), ({_NUMBER})\)")
# The text of a list, or of a NumPy or pandas array, which may have a line before it and lines after it.
_LEVEL_LIST = re.compile(r"(?:<\w+>\s*)?\[(?P<items>.*?)\](?:\s*(?:Length|Categories)\b.*)?", re.DOTALL)
_QUOTED_ITEM = re.compile(r"""(?:np\.\w+\()?(?:'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)"|([^\s,()]+))\)?""")


@dataclass(frozen=True)
class _Bin:
    label: str
    points: float
    row_count: float  # NaN unless the table has the detailed style
    event_rate: float


def is_points_table(table: ModelTable) -> bool:
    return all(table.has_column(name) for name in ("variable", "bin", "points"))


def translate_points(table: ModelTable, spec: Spec) -> TranslatedModel:
    bins_by_name: dict[str, list[_Bin]] = defaultdict(list)
    for name, label, *numbers in table.read_rows(["variable", "bin"], ["points", "count", "event rate"]):
        entry = _Bin(label, *numbers)
        if not (name and label) or math.isnan(entry.points):
            raise _create_bin_error(table.path, name, f"has an incomplete row for the bin {label!r}")
        bins_by_name[name].append(entry)
    if not bins_by_name:
        raise InputError(table.path, "the table has no bins", "Export it again.", code="invalid_points_table")

    # optbinning gives every unused Special bin the same points, those of a weight of evidence of 0.
    special_points = Counter(b.points for bins in bins_by_name.values() for b in bins if b.label == _SPECIAL_BIN)
    neutral_points = {points for points, count in special_points.most_common(1) if count > 1}
    predictors, points = {}, {}
    for name, bins in bins_by_name.items():
        declared = find_declared_predictor(spec, name)
        predictor, points[name] = _translate_bins(name, bins, declared, neutral_points, table.path)
        predictors[name] = merge_descriptions(name, predictor, spec, table.path)
    return TranslatedModel(Scorecard(points=points, higher_is=_infer_direction(bins_by_name)), predictors)


def _translate_bins(
    name: str, bins: list[_Bin], declared: Predictor | None, neutral_points: set[float], path: str
) -> tuple[Predictor, dict[str, float]]:
    bins_by_label = {entry.label: entry for entry in bins}
    if len(bins_by_label) < len(bins):
        raise _create_bin_error(path, name, "has two bins with the same label")
    special_bin, missing_bin = bins_by_label.pop(_SPECIAL_BIN, None), bins_by_label.pop(_MISSING_BIN, None)
    missing_points = {MISSING: missing_bin.points} if missing_bin else {}
    codes = declared.special if declared and special_bin else []
    intervals = [match for label in bins_by_label if (match := _INTERVAL.fullmatch(label))]
    if special_bin and not codes and _is_in_use(special_bin, {*neutral_points, *missing_points.values()}):
        raise InputError(
            path,
            f"{name!r} has points for special codes, which the table does not list",
            f"Declare them, as in `{name}: {{type: numeric, special: [-9, -8]}}`, or delete its Special row.",
            code="unknown_special_codes",
        )
    missing = Missing(method="level" if missing_bin or codes else "drop")
    if not intervals:
        points = _map_level_points(name, list(bins_by_label.values()), path)
        return Predictor(type="categorical", missing=missing), points | missing_points

    edges = [(float(match[1]), float(match[2])) for match in intervals]
    is_contiguous = all(below[1] == above[0] for below, above in pairwise(edges))
    is_complete = len(intervals) == len(bins_by_label) and (edges[0][0], edges[-1][1]) == (-math.inf, math.inf)
    if not (is_contiguous and is_complete and all(lower < upper for lower, upper in edges)):
        raise _create_bin_error(path, name, "has bins that are not consecutive intervals from -inf to inf")
    cuts, regular_points = [upper for _, upper in edges[:-1]], [entry.points for entry in bins_by_label.values()]
    if not cuts:  # `bins` requires an edge
        cuts, regular_points = [0.0], regular_points * 2
    predictor = Predictor(type="numeric", bins=cuts, closed="left", coding="levels", special=codes, missing=missing)
    bin_names = Binning.from_cuts(cuts, predictor).get_bin_names()[:-1]
    points = dict.fromkeys(bin_names, special_bin.points) if special_bin else {}
    return predictor, points | dict(zip(bin_names, regular_points, strict=False)) | missing_points


def _is_in_use(special_bin: _Bin, neutral_points: set[float]) -> bool:
    return special_bin.points not in neutral_points if math.isnan(special_bin.row_count) else special_bin.row_count > 0


def _map_level_points(name: str, bins: list[_Bin], path: str) -> dict[str, float]:
    points: dict[str, float] = {}
    for entry in bins:
        match = _LEVEL_LIST.fullmatch(entry.label)
        levels = _split_levels(match["items"]) if match else []
        if not levels or "..." in levels:
            label = format_quoted_list([entry.label])
            raise _create_bin_error(
                path, name, f"has the bin {label}, which is not an interval or a full list of levels"
            )
        for level in levels:
            if points.setdefault(level, entry.points) != entry.points:
                raise _create_bin_error(path, name, f"has the level {level!r} in two bins")
    if not points:
        raise _create_bin_error(path, name, "has no regular bins")
    return points


def _split_levels(text: str) -> list[str]:
    if "," in text and not re.search(r"""^['"]|^np\.""", text):
        return [normalize_level(item) for item in text.split(",")]
    levels = []
    for single_quoted, double_quoted, bare in _QUOTED_ITEM.findall(text):
        quoted = re.sub(r"\\(['\"\\])", r"\1", single_quoted or double_quoted)
        levels.append(normalize_level(quoted or re.sub(r"(?<=\d)\.$", "", bare)))  # NumPy prints 1.0 as "1."
    return levels


def _infer_direction(bins_by_name: dict[str, list[_Bin]]) -> Literal["safer", "riskier"]:
    """Use the event rates of a detailed table. Without them, assume optbinning's default for scaled points."""
    association = 0.0
    for bins in bins_by_name.values():
        used_bins = [entry for entry in bins if entry.row_count > 0 and not math.isnan(entry.event_rate)]
        if len(used_bins) > 1:
            association += covariance([entry.points for entry in used_bins], [entry.event_rate for entry in used_bins])
    return "riskier" if association > 0 else "safer"


def _create_bin_error(path: str, name: str, problem: str) -> InputError:
    remedy = "Export `Scorecard.table()` with every level listed, and with enough `show_digits` for the edges."
    return InputError(path, f"{name!r} {problem}", remedy, code="invalid_points_table")
