"""Evaluates PMML expressions and predicates of one input field, for a constant or symbolic value of that field."""

import re
from collections.abc import Mapping
from itertools import pairwise
from xml.etree.ElementTree import Element

from govreport.config.field_types import normalize_level
from govreport.models.adapters.pmml.document import (
    PmmlError,
    UnsupportedPmmlError,
    create_unsupported_error,
    get_attribute,
    get_child,
    get_choice,
    get_number,
    require_known_children,
)
from govreport.models.adapters.pmml.fields import FieldCatalog
from govreport.models.adapters.pmml.functions import COMPARISONS, apply_function
from govreport.models.adapters.pmml.values import (
    Affine,
    Discoveries,
    InvalidValueError,
    NotRepresentableError,
    Number,
    OtherLevel,
    Value,
    add_numbers,
    multiply_numbers,
    to_constant,
    to_lookup_key,
    to_number,
)

_MAX_STEP_COUNT = 3_000_000  # for each field; nested functions can take exponential time
_ARRAY_ITEM = re.compile(r'"((?:\\"|[^"])*)"|(\S+)')
_CLOSURES = ("openOpen", "openClosed", "closedOpen", "closedClosed")
_OUTLIER_TREATMENTS = ("asIs", "asMissingValues", "asExtremeValues")

type _Scope = Mapping[str, Value]  # the arguments of a `DefineFunction`, by parameter name


class FieldEvaluator:
    def __init__(self, catalog: FieldCatalog, name: str) -> None:
        self.discoveries = Discoveries()
        self._catalog = catalog
        self._name = name
        self._field_values: dict[str, Value] = {}
        self._tables: dict[Element, dict[float | str, tuple[str, str | None]]] = {}
        self._step_count = 0

    def evaluate_factors(self, factors: list[Element], raw_value: Value) -> list[Number] | None:
        """Return the value of each of `factors`, or None if the model gives no score for `raw_value`."""
        try:
            self._field_values = {self._name: self._prepare_input(raw_value)}
        except InvalidValueError:
            return None
        except NotRepresentableError:
            raise create_unsupported_error(self._catalog.data_fields[self._name], "name") from None
        numbers = []
        for factor in factors:
            try:
                if (value := self._evaluate_expression(factor, {})) is None:
                    return None
                numbers.append(to_number(value))
            except InvalidValueError:
                return None
            except NotRepresentableError:
                raise create_unsupported_error(self._catalog.data_fields[self._name], "name", "as a number") from None
        return numbers

    def _prepare_input(self, value: Value) -> Value:
        """Apply the missing, invalid and outlier treatments of the `DataField` and the `MiningField`."""
        data_field, mining_field = self._catalog.data_fields[self._name], self._catalog.mining_fields[self._name]
        if value is not None and self._has_property(data_field, value, "missing"):
            value = None
        if value is not None and not self._is_valid(data_field, value):
            treatments = ("returnInvalid", "asIs", "asMissing", "asValue")
            match get_choice(mining_field, "invalidValueTreatment", treatments, "returnInvalid"):
                case "returnInvalid":
                    raise InvalidValueError
                case "asMissing":
                    value = None
                case "asValue":
                    value = get_attribute(mining_field, "invalidValueReplacement")
                case "asIs":
                    value = mining_field.get("invalidValueReplacement", value)
        outliers = get_choice(mining_field, "outliers", _OUTLIER_TREATMENTS, "asIs")
        for attribute, sign in (("lowValue", -1), ("highValue", 1)):
            if value is not None and outliers != "asIs" and attribute in mining_field.attrib:
                bound = get_number(mining_field, attribute)
                if sign * self.discoveries.compare_numbers(value, bound) > 0:
                    value = bound if outliers == "asExtremeValues" else None
        if value is None and mining_field.get("missingValueTreatment") == "returnInvalid":
            raise InvalidValueError
        return mining_field.get("missingValueReplacement") if value is None else value

    def _has_property(self, data_field: Element, value: Value, property_name: str) -> bool:
        return any(
            self.discoveries.is_equal(value, get_attribute(entry, "value"))
            for entry in data_field.iterfind("Value")
            if entry.get("property", "valid") == property_name
        )

    def _is_valid(self, data_field: Element, value: Value) -> bool:
        if self._has_property(data_field, value, "invalid"):
            return False
        if self._has_property(data_field, value, "valid"):
            return True
        if intervals := data_field.findall("Interval"):
            return any(self._is_in_interval(value, interval) for interval in intervals)
        if any(entry.get("property", "valid") == "valid" for entry in data_field.iterfind("Value")):
            return False
        is_boolean = data_field.get("dataType") == "boolean"
        return not is_boolean or any(self.discoveries.is_equal(value, level) for level in ("False", "True"))

    def _is_in_interval(self, value: Value, interval: Element) -> bool:
        closure = get_choice(interval, "closure", _CLOSURES)
        ends = (("leftMargin", 1, closure.startswith("closed")), ("rightMargin", -1, closure.endswith("Closed")))
        for attribute, sign, is_closed in ends:
            if attribute in interval.attrib and "inf" not in interval.attrib[attribute].lower():
                distance = sign * self.discoveries.compare_numbers(value, get_number(interval, attribute))
                if distance < 0 or (distance == 0 and not is_closed):
                    return False
        return True

    def _evaluate_expression(self, element: Element, scope: _Scope) -> Value:
        self._step_count += 1
        if self._step_count > _MAX_STEP_COUNT:
            raise UnsupportedPmmlError(f"the transformations of {self._name!r} exceed {_MAX_STEP_COUNT:,} steps")
        breakpoint_count = len(self.discoveries.breakpoints)
        try:
            value = self._dispatch_element(element, scope)
        except NotRepresentableError:
            attribute = "function" if element.tag == "Apply" else None
            raise create_unsupported_error(element, attribute, f"for the field {self._name!r}") from None
        if len(self.discoveries.breakpoints) > breakpoint_count and element.tag != "FieldRef":
            self.discoveries.element_names.add(element.tag)
        return value

    def _dispatch_element(self, element: Element, scope: _Scope) -> Value:
        match element.tag:
            case "Constant":
                text = element.text or ""
                is_missing = element.get("missing") == "true" or (not text and element.get("dataType") != "string")
                return None if is_missing else scope.get(text, text)  # SAS refers to a parameter with a `Constant`
            case "Apply":
                return self._evaluate_apply(element, scope)
            case "MapValues":
                return self._evaluate_map(element, scope)
            case "Characteristic":
                return self._evaluate_characteristic(element)
            case "FieldRef" | "NormDiscrete" | "NormContinuous" | "Discretize":
                value = self._get_field_value(element, scope)
                return element.get("mapMissingTo") if value is None else self._transform_value(element, value)
        raise create_unsupported_error(element)

    def _get_field_value(self, element: Element, scope: _Scope) -> Value:
        name = get_attribute(element, "field")
        if name in scope:
            return scope[name]
        if name not in self._field_values:
            if name not in self._catalog.derived_fields:
                raise create_unsupported_error(element, "field", "in <DefineFunction>")
            derived_field = self._catalog.derived_fields[name]
            value = self._evaluate_expression(get_child(derived_field), {})
            is_fractional = isinstance(value, Affine) and (value.transform or value.slope % 1 or value.offset % 1)
            is_input_integer = self._catalog.data_fields[self._name].get("dataType") == "integer"
            is_truncated = is_fractional or (isinstance(value, Affine) and not is_input_integer)
            if derived_field.get("dataType") == "integer" and is_truncated:
                raise create_unsupported_error(derived_field, "dataType", "for a fractional value")
            self._field_values[name] = value
        return self._field_values[name]

    def _transform_value(self, element: Element, value: Value) -> Value:
        match element.tag:
            case "NormDiscrete":
                return float(self.discoveries.is_equal(value, get_attribute(element, "value")))
            case "NormContinuous":
                return self._interpolate_value(element, to_number(value))
            case "Discretize":
                require_known_children(element, ["DiscretizeBin"])
                for entry in element:
                    if self._is_in_interval(value, get_child(entry)):
                        return get_attribute(entry, "binValue")
                return element.get("defaultValue")
        return value

    def _interpolate_value(self, element: Element, value: Number) -> Value:
        require_known_children(element, ["LinearNorm"])
        knots = [(get_number(knot, "orig"), get_number(knot, "norm")) for knot in element]
        segments = list(pairwise(knots))
        if not segments or any(start[0] >= end[0] for start, end in segments):
            raise PmmlError("<NormContinuous> requires two or more <LinearNorm> elements in increasing order")
        outliers = get_choice(element, "outliers", _OUTLIER_TREATMENTS, "asIs")
        for (bound, normalized), sign in ((knots[0], -1), (knots[-1], 1)):
            if outliers != "asIs" and sign * self.discoveries.compare_numbers(value, bound) > 0:
                return normalized if outliers == "asExtremeValues" else None
        start, end = next(
            (segment for segment in segments[:-1] if self.discoveries.compare_numbers(value, segment[1][0]) <= 0),
            segments[-1],
        )
        slope = (end[1] - start[1]) / (end[0] - start[0])
        return add_numbers(multiply_numbers(slope, add_numbers(value, -start[0])), start[1])

    def _evaluate_map(self, element: Element, scope: _Scope) -> Value:
        require_known_children(element, ["FieldColumnPair", "InlineTable"])
        pairs = element.findall("FieldColumnPair")
        if len(pairs) != 1:
            raise NotRepresentableError
        if (value := self._get_field_value(pairs[0], scope)) is None:
            return element.get("mapMissingTo")
        if element not in self._tables:
            self._tables[element] = _read_inline_table(element, get_attribute(pairs[0], "column"))
        table = self._tables[element]
        if isinstance(value, OtherLevel | Affine):
            row = next((row for row in table.values() if self.discoveries.is_equal(value, row[0])), None)
        else:
            row = table.get(to_lookup_key(str(value)))
        return element.get("defaultValue") if row is None or row[1] is None else row[1]

    def _evaluate_apply(self, element: Element, scope: _Scope) -> Value:
        treatments = ("returnInvalid", "asIs", "asMissing")
        treatment = get_choice(element, "invalidValueTreatment", treatments, "returnInvalid")
        name = get_attribute(element, "function")
        if name == "if":
            if (condition := self._evaluate_expression(get_child(element), scope)) is None:
                return element.get("mapMissingTo", element.get("defaultValue"))
            branch_index = 1 if to_constant(condition) else 2
            if branch_index >= len(element):
                return element.get("defaultValue")
            result = self._evaluate_expression(element[branch_index], scope)
            return element.get("mapMissingTo", element.get("defaultValue")) if result is None else result
        arguments = [self._evaluate_expression(child, scope) for child in element]
        if None in arguments and "mapMissingTo" in element.attrib:
            return element.get("mapMissingTo")
        try:
            result = self._call_function(name, arguments)
        except InvalidValueError:
            if treatment != "asMissing":
                raise
            result = None
        return element.get("defaultValue") if result is None else result

    def _call_function(self, name: str, arguments: list[Value]) -> Value:
        if (definition := self._catalog.functions.get(name)) is not None:
            parameters = [get_attribute(parameter, "name") for parameter in definition.iterfind("ParameterField")]
            if len(parameters) != len(arguments):
                raise PmmlError(f"<DefineFunction> {name!r} has {len(parameters)} parameters, not {len(arguments)}")
            return self._evaluate_expression(
                get_child(definition, len(parameters)), dict(zip(parameters, arguments, strict=True))
            )
        if name in ("isMissing", "isNotMissing") and len(arguments) == 1:
            return float((arguments[0] is None) == (name == "isMissing"))
        if name in ("min", "max", "sum", "product"):  # PMML's aggregate functions skip missing arguments
            arguments = [argument for argument in arguments if argument is not None] or [None]
        return None if None in arguments else apply_function(name, arguments, self.discoveries)

    def _evaluate_characteristic(self, element: Element) -> Value:
        require_known_children(element, ["Attribute"])
        for attribute in element:
            if self._evaluate_predicate(get_child(attribute)):
                if (expression := attribute.find("ComplexPartialScore")) is None:
                    return get_number(attribute, "partialScore")
                if isinstance(points := self._evaluate_expression(get_child(expression), {}), Affine):
                    raise create_unsupported_error(expression, context="where points vary within a bin")
                return points
        return None

    def _evaluate_predicate(self, element: Element) -> bool | None:
        """Return None if the result is unknown, because the field is missing."""
        match element.tag:
            case "True" | "False":
                return element.tag == "True"
            case "SimplePredicate":
                operator = get_choice(element, "operator", (*COMPARISONS, "isMissing", "isNotMissing"))
                operands = [] if operator.endswith("Missing") else [get_attribute(element, "value")]
            case "SimpleSetPredicate":
                operator = get_choice(element, "booleanOperator", ("isIn", "isNotIn"))
                items = _ARRAY_ITEM.findall(get_child(element).text or "")
                operands = [quoted.replace('\\"', '"') or bare for quoted, bare in items]
            case "CompoundPredicate":
                operator = get_choice(element, "booleanOperator", ("and", "or", "xor", "surrogate"))
                return _combine_predicates(operator, [self._evaluate_predicate(child) for child in element])
            case _:
                raise create_unsupported_error(element)
        result = self._call_function(operator, [self._get_field_value(element, {}), *operands])
        return None if result is None else bool(result)


def _combine_predicates(operator: str, results: list[bool | None]) -> bool | None:
    if operator == "surrogate":
        return next((result for result in results if result is not None), None)
    if operator == "xor":
        return None if None in results else results.count(True) % 2 == 1
    deciding_result = operator == "or"
    if deciding_result in results:
        return deciding_result
    return None if None in results else not deciding_result


def _read_inline_table(element: Element, input_column: str) -> dict[float | str, tuple[str, str | None]]:
    """Return the (input, output) cells of each row of a `MapValues`, by the lookup key of the input."""
    input_tag, output_tag = (name.rpartition(":")[2] for name in (input_column, get_attribute(element, "outputColumn")))
    table: dict[float | str, tuple[str, str | None]] = {}
    for row in element.iterfind("InlineTable/row"):
        cells = {cell.tag: cell.text for cell in row}
        if input_tag not in cells:
            raise PmmlError(f"a row of <InlineTable> has no column {input_column!r}")
        level = normalize_level(cells[input_tag] or "")
        table.setdefault(to_lookup_key(level), (level, cells.get(output_tag)))
    return table
