"""Finds the `Predictor` that reproduces every factor of one input field.

The field's domain is split into regions in which each factor is constant or affine. A candidate predictor is derived
from the regions and is then verified in each of them, so a translation is either exact or rejected.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from xml.etree.ElementTree import Element

from govreport.config.field_types import fold_level
from govreport.config.predictor import MAX_BIN_EDGES, Bound, Missing, Predictor, ValidRange
from govreport.models.adapters.pmml.document import PmmlError, UnsupportedPmmlError
from govreport.models.adapters.pmml.evaluator import FieldEvaluator
from govreport.models.adapters.pmml.fields import FieldCatalog
from govreport.models.adapters.pmml.values import (
    Affine,
    NotRepresentableError,
    Number,
    OtherLevel,
    apply_transform,
    to_constant,
)
from govreport.models.equation_parser import VALUE_KEY
from govreport.models.preprocessing.binning import MISSING, OTHER, Binning
from govreport.models.preprocessing.encoder_fitting import MAX_LEVELS

_MAX_BREAKPOINTS = 2 * MAX_BIN_EDGES
_TOLERANCE = 1e-11
_FILL_DIGITS = 14  # removes the rounding error of solving for an imputed value

type _Outputs = list[Number] | None  # the value of each factor; None if the model gives no score
type Expansion = dict[str | None, float]  # the weight of each level, or of VALUE_KEY; the key None is a constant


@dataclass(frozen=True)
class FieldEncoding:
    predictor: Predictor
    expansions: dict[Element, Expansion]  # by factor


@dataclass(frozen=True)
class _Region:
    """An open interval, or a single value if `lower == upper`."""

    lower: float
    upper: float
    outputs: _Outputs

    @property
    def is_point(self) -> bool:
        return self.lower == self.upper

    @property
    def is_sloped(self) -> bool:
        return any(isinstance(output, Affine) for output in self.outputs or ())


def encode_field(catalog: FieldCatalog, name: str, factors: list[Element]) -> FieldEncoding:
    evaluator = FieldEvaluator(catalog, name)
    missing_outputs = evaluator.evaluate_factors(factors, None)
    if catalog.is_categorical(name):
        predictor, outputs_by_level = _encode_levels(name, evaluator, factors, missing_outputs)
        return _build_level_encoding(name, predictor, factors, outputs_by_level)
    regions = _split_domain(name, evaluator, factors)
    if not any(region.is_sloped for region in regions):
        predictor, outputs_by_level = _encode_bins(regions, missing_outputs)
        return _build_level_encoding(name, predictor, factors, outputs_by_level)
    try:
        return _encode_slope(factors, regions, missing_outputs)
    except NotRepresentableError:
        elements = ", ".join(f"<{tag}>" for tag in sorted(evaluator.discoveries.element_names)) or "<DerivedField>"
        cause = f"the effect of {name!r} through {elements} is neither one linear term nor constant within bins"
        raise UnsupportedPmmlError(cause) from None


def _build_level_encoding(
    name: str, predictor: Predictor, factors: list[Element], outputs_by_level: dict[str, _Outputs]
) -> FieldEncoding:
    scored_levels = {level: outputs for level, outputs in outputs_by_level.items() if outputs is not None}
    if not scored_levels:
        raise PmmlError(f"the model gives no score for any value of {name!r}")
    expansions: dict[Element, Expansion] = {
        factor: {level: to_constant(outputs[index]) for level, outputs in scored_levels.items()}
        for index, factor in enumerate(factors)
    }
    return FieldEncoding(predictor, expansions)


def _encode_levels(
    name: str, evaluator: FieldEvaluator, factors: list[Element], missing_outputs: _Outputs
) -> tuple[Predictor, dict[str, _Outputs]]:
    other_outputs = evaluator.evaluate_factors(factors, OtherLevel())
    if other_outputs is None:  # evaluation stopped at the first missing factor, before the levels of the others
        for factor in factors:
            evaluator.evaluate_factors([factor], OtherLevel())
    levels = list(filter(None, evaluator.discoveries.levels))
    if len(levels) > MAX_LEVELS:
        raise UnsupportedPmmlError(f"the field {name!r} has more than {MAX_LEVELS:,} levels")

    outputs_by_level: dict[str, _Outputs] = {}
    outputs_by_folded_form: dict[str, _Outputs] = {}
    for level in levels:
        outputs = evaluator.evaluate_factors(factors, level)
        if outputs is None and other_outputs is not None:
            raise UnsupportedPmmlError(f"<DataField> {name!r} rejects the level {level!r}, but accepts unlisted levels")
        if outputs_by_folded_form.get(fold_level(level)) != outputs:  # omits an equivalent second spelling
            outputs_by_level[level] = outputs_by_folded_form[fold_level(level)] = outputs
    other_level = OTHER if OTHER not in outputs_by_level else f"{OTHER} unlisted"
    outputs_by_level |= {other_level: other_outputs, MISSING: missing_outputs}

    # Truncation has no effect if `DataField` lists longer levels, which are then validated before it.
    max_length = min(evaluator.discoveries.max_lengths, default=None)
    predictor = Predictor(
        type="categorical",
        missing=Missing(method="drop" if missing_outputs is None else "level"),
        unseen=None if other_outputs is None else other_level,
        max_length=max_length if max_length and max(map(len, levels), default=0) <= max_length else None,
    )
    return predictor, outputs_by_level


def _split_domain(name: str, evaluator: FieldEvaluator, factors: list[Element]) -> list[_Region]:
    """Return the regions in increasing order. They alternate between open intervals and breakpoints."""
    while True:
        breakpoints = sorted(filter(math.isfinite, evaluator.discoveries.breakpoints))
        if len(breakpoints) > _MAX_BREAKPOINTS:
            raise UnsupportedPmmlError(f"the field {name!r} has more than {_MAX_BREAKPOINTS} bin edges")
        known_count = len(evaluator.discoveries.breakpoints)
        regions = []
        for lower, upper in pairwise([-math.inf, *breakpoints, math.inf]):
            regions.append(
                _Region(lower, upper, evaluator.evaluate_factors(factors, Affine(_pick_probe(lower, upper))))
            )
            if math.isfinite(upper):
                regions.append(_Region(upper, upper, evaluator.evaluate_factors(factors, upper)))
        if len(evaluator.discoveries.breakpoints) == known_count:
            return regions


def _pick_probe(lower: float, upper: float) -> float:
    if math.isinf(lower):
        return 1.0 if math.isinf(upper) else upper - abs(upper) - 1
    return lower + abs(lower) + 1 if math.isinf(upper) else lower / 2 + upper / 2


def _encode_bins(regions: list[_Region], missing_outputs: _Outputs) -> tuple[Predictor, dict[str, _Outputs]]:
    edges: list[tuple[float, bool]] = []  # each edge, and whether it belongs to the bin above it
    bin_outputs = [regions[0].outputs]
    special_outputs: dict[float, _Outputs] = {}
    for below, point, above in zip(regions[::2], regions[1::2], regions[2::2], strict=False):
        if point.outputs not in (below.outputs, above.outputs):
            special_outputs[point.lower] = point.outputs
        if below.outputs != above.outputs:
            edges.append((point.lower, point.outputs == above.outputs))
            bin_outputs.append(above.outputs)
    if not edges:  # `bins` requires an edge
        edges, bin_outputs = [(0.0, False)], bin_outputs * 2

    # An edge with the less frequent closure moves to the adjacent float, which selects the same values.
    is_left_closed = 2 * sum(is_in_upper_bin for _, is_in_upper_bin in edges) > len(edges)
    direction = math.inf if is_left_closed else -math.inf
    cuts = [edge if closure == is_left_closed else math.nextafter(edge, direction) for edge, closure in edges]
    predictor = Predictor(
        type="numeric",
        bins=cuts,
        closed="left" if is_left_closed else None,
        coding="levels",
        special=list(special_outputs),
        missing=Missing(method="level" if special_outputs or missing_outputs is not None else "drop"),
    )
    bin_names = Binning.from_cuts(cuts, predictor).get_bin_names()
    return predictor, dict(zip(bin_names, [*bin_outputs, *special_outputs.values(), missing_outputs], strict=True))


@dataclass(frozen=True)
class _Line:
    """The factors of a field as affine functions of its bounded and transformed value."""

    outputs: list[Number]
    floor: float
    cap: float

    @property
    def first_affine(self) -> tuple[int, Affine]:
        return next((index, output) for index, output in enumerate(self.outputs) if isinstance(output, Affine))

    def is_defined(self, raw_value: float) -> bool:
        return not math.isnan(apply_transform(self._clip_value(raw_value), self.first_affine[1].transform))

    def compute_residuals(self, outputs: list[Number], raw_value: float) -> list[float]:
        """Return `outputs` minus the line's values at `raw_value`, with 0 for rounding error."""
        residuals = []
        for actual, expected in zip(outputs, self.outputs, strict=True):
            scale = abs(expected.offset) if isinstance(expected, Affine) else 0
            actual_value, expected_value = (
                _evaluate_at(actual, raw_value),
                _evaluate_at(expected, self._clip_value(raw_value)),
            )
            is_equal = math.isclose(actual_value, expected_value, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE * (1 + scale))
            residuals.append(0.0 if is_equal else actual_value - expected_value)
        return residuals

    def matches_region(self, region: _Region) -> bool:
        middle = region.lower if region.is_point else _pick_probe(region.lower, region.upper)
        if region.outputs is None:
            return not self.is_defined(middle)
        probes = [middle] if region.is_point else [middle, _pick_probe(middle, region.upper)]
        return not any(any(self.compute_residuals(region.outputs, probe)) for probe in probes)

    def _clip_value(self, raw_value: float) -> float:
        return min(max(raw_value, self.floor), self.cap)


def _evaluate_at(number: Number, raw_value: float) -> float:
    return number.compute_value(raw_value) if isinstance(number, Affine) else number


def _fit_line(regions: list[_Region]) -> _Line:
    """Return the line of the sloped regions, with a floor or a cap where the adjacent interval continues it."""
    sloped = [region for region in regions if region.is_sloped]
    line = _Line(sloped[0].outputs or [], sloped[0].lower, sloped[-1].upper)
    if len({output.transform for output in line.outputs if isinstance(output, Affine)}) > 1:
        raise NotRepresentableError
    scored = [region for region in regions if not region.is_point and region.outputs and line.matches_region(region)]
    has_floor = any(region.upper == line.floor for region in scored)
    has_cap = any(region.lower == line.cap for region in scored)
    return _Line(line.outputs, line.floor if has_floor else -math.inf, line.cap if has_cap else math.inf)


def _find_valid_range(matching: list[_Region], outside: list[_Region], missing_outputs: _Outputs) -> ValidRange:
    is_dropped = all(region.outputs is None for region in outside)
    if not is_dropped and any(region.outputs != missing_outputs for region in outside):
        raise NotRepresentableError
    first, last = matching[0], matching[-1]
    lower = first.lower if first.is_point else math.nextafter(first.lower, math.inf)
    upper = last.upper if last.is_point else math.nextafter(last.upper, -math.inf)
    return ValidRange(
        min=None if math.isinf(first.lower) else lower,
        max=None if math.isinf(last.upper) else upper,
        outside="drop" if is_dropped else "missing",
    )


def _solve_fill_value(line: _Line, missing_outputs: list[Number]) -> float:
    index, affine = line.first_affine
    fill_value = float(f"{affine.solve_raw_value(to_constant(missing_outputs[index])):.{_FILL_DIGITS}g}")
    if not line.is_defined(fill_value):
        raise NotRepresentableError
    return fill_value


def _encode_slope(factors: list[Element], regions: list[_Region], missing_outputs: _Outputs) -> FieldEncoding:
    line = _fit_line(regions)
    matching = [region for region in regions if line.matches_region(region)]
    if not matching:
        raise NotRepresentableError
    start, end = regions.index(matching[0]), regions.index(matching[-1])
    special = [region for region in regions[start:end] if region not in matching]
    if not all(region.is_point for region in special):
        raise NotRepresentableError
    outside = regions[:start] + regions[end + 1 :]
    special += [region for region in outside if region.is_point and region.outputs != outside[0].outputs]
    outside = [region for region in outside if region not in special]
    valid = _find_valid_range(matching, outside, missing_outputs) if outside else None
    if any((region.outputs is None) != (missing_outputs is None) for region in special):
        raise NotRepresentableError

    predictor = Predictor(
        type="numeric",
        special=[region.lower for region in special],
        valid=valid,
        floor=Bound(value=line.floor) if math.isfinite(line.floor) else None,
        cap=Bound(value=line.cap) if math.isfinite(line.cap) else None,
        transform=line.first_affine[1].transform,
    )
    expansions: list[Expansion] = [
        {VALUE_KEY: output.slope, None: output.offset} if isinstance(output, Affine) else {None: output}
        for output in line.outputs
    ]
    if missing_outputs is not None:
        fill_value = _solve_fill_value(line, missing_outputs)
        indicator_names = Binning.from_cuts([], predictor).get_bin_names()[1:]
        indicator_outputs = [*(region.outputs or [] for region in special), missing_outputs]
        residuals = [line.compute_residuals(outputs, fill_value) for outputs in indicator_outputs]
        has_indicator = any(map(any, residuals))
        if has_indicator and valid and valid.outside == "missing":
            raise NotRepresentableError
        for indicator_name, weights in zip(indicator_names, residuals, strict=True):
            for expansion, weight in zip(expansions, weights, strict=True):
                if weight:
                    expansion[indicator_name] = weight
        missing = Missing(method="indicator" if has_indicator else "constant", value=repr(fill_value))
        predictor = predictor.replace_fields(missing=missing)
    return FieldEncoding(predictor, dict(zip(factors, expansions, strict=True)))
