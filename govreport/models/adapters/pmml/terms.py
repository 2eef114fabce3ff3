"""Expands a PMML expression into a sum of products, in which each factor depends on one input field."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from xml.etree.ElementTree import Element

from govreport.models.adapters.pmml.document import (
    UnsupportedPmmlError,
    create_unsupported_error,
    get_attribute,
    get_child,
    parse_number,
)
from govreport.models.adapters.pmml.fields import FieldCatalog

MAX_EXPONENT = 4
_MAX_TERM_COUNT = 20_000
_MAX_FACTOR_COUNT = 8
_MAX_STEP_COUNT = 200_000


@dataclass(frozen=True)
class Term:
    coefficient: float
    factors: tuple[Element, ...] = ()


def multiply_sums(sums: Iterable[list[Term]]) -> list[Term]:
    result = [Term(1.0)]
    for terms in sums:
        require_term_count(len(result) * len(terms))
        result = [Term(a.coefficient * b.coefficient, a.factors + b.factors) for a, b in product(result, terms)]
        if any(len(term.factors) > _MAX_FACTOR_COUNT for term in result):
            raise UnsupportedPmmlError(f"a term has more than {_MAX_FACTOR_COUNT} factors")
    return result


def scale_terms(terms: Iterable[Term], scale: float) -> list[Term]:
    return [Term(term.coefficient * scale, term.factors) for term in terms]


def require_term_count(term_count: int) -> None:
    if term_count > _MAX_TERM_COUNT:
        raise UnsupportedPmmlError(f"the model expands to more than {_MAX_TERM_COUNT:,} terms")


class TermExpander:
    def __init__(self, catalog: FieldCatalog) -> None:
        self._catalog = catalog
        self._step_count = 0

    def expand_field(self, name: str) -> list[Term]:
        return self.expand_expression(Element("FieldRef", field=name))

    def expand_expression(self, element: Element) -> list[Term]:
        self._step_count += 1
        if self._step_count > _MAX_STEP_COUNT:
            raise UnsupportedPmmlError(f"the derived fields exceed {_MAX_STEP_COUNT:,} steps")
        input_count = len(self._catalog.find_inputs(element))
        has_default = not element.attrib.keys().isdisjoint(("mapMissingTo", "defaultValue"))
        if element.tag == "Constant" and (number := parse_number(element.text or "")) is not None:
            return [Term(number)]
        if element.tag == "FieldRef" and not has_default:
            derived_field = self._catalog.derived_fields.get(get_attribute(element, "field"))
            if derived_field is not None and derived_field.get("dataType") in ("double", "float"):
                return self.expand_expression(get_child(derived_field))
        if element.tag == "Apply" and not has_default and (terms := self._expand_arithmetic(element)) is not None:
            return terms
        if input_count != 1:
            attribute = "function" if element.tag == "Apply" else None
            raise create_unsupported_error(element, attribute, f"as a function of {input_count} input fields")
        return [Term(1.0, (element,))]

    def _expand_arithmetic(self, element: Element) -> list[Term] | None:
        """Return None unless `element` is a polynomial of its arguments."""
        function = element.get("function")
        if function not in ("+", "-", "*", "/", "pow") or len(element) != 2:
            return None
        left, right = map(self.expand_expression, element)
        require_term_count(len(left) + len(right))
        if function in ("+", "-"):
            return left + scale_terms(right, 1 if function == "+" else -1)
        if function == "*":
            return multiply_sums([left, right])
        if any(term.factors for term in right):
            return None
        constant = math.fsum(term.coefficient for term in right)
        if function == "/":
            return scale_terms(left, 1 / constant) if constant else None
        return multiply_sums([left] * int(constant)) if constant in range(1, MAX_EXPONENT + 1) else None
