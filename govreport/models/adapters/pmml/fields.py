"""The fields and functions that a PMML document declares."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from govreport.errors import format_quoted_list
from govreport.models.adapters.pmml.document import PmmlError, get_attribute

_REFERENCE_ATTRIBUTE = "field"


class FieldCatalog:
    def __init__(self, root: Element, model: Element) -> None:
        self.data_fields = _index_by_name(root.findall("DataDictionary/DataField"))
        self.mining_fields = _index_by_name(model.findall("MiningSchema/MiningField"))
        self.functions = _index_by_name(root.findall("TransformationDictionary/DefineFunction"))
        self.derived_fields = _index_by_name(
            root.findall("TransformationDictionary/DerivedField") + model.findall("LocalTransformations/DerivedField")
        )
        self._inputs_by_field: dict[str, frozenset[str]] = {}

    def is_categorical(self, name: str) -> bool:
        optype = self.mining_fields[name].get("optype") or get_attribute(self.data_fields[name], "optype")
        return optype != "continuous"

    def find_inputs(self, element: Element) -> frozenset[str]:
        """Return the names of the data fields on which `element` depends."""
        return frozenset[str]().union(*map(self._find_field_inputs, _iter_references(element)))

    def _find_field_inputs(self, name: str) -> frozenset[str]:
        if name not in self._inputs_by_field:
            if name in self.derived_fields:
                self._inputs_by_field[name] = self.find_inputs(self.derived_fields[name])
            elif name in self.data_fields and name in self.mining_fields:
                self._inputs_by_field[name] = frozenset([name])
            else:
                raise PmmlError(f"the field {format_quoted_list([name])} is used, but is not declared as an input")
        return self._inputs_by_field[name]


def _iter_references(element: Element) -> Iterator[str]:
    return (node.attrib[_REFERENCE_ATTRIBUTE] for node in element.iter() if _REFERENCE_ATTRIBUTE in node.attrib)


def _index_by_name(elements: list[Element]) -> dict[str, Element]:
    elements_by_name: dict[str, Element] = {}
    for element in elements:
        name = get_attribute(element, "name")
        if elements_by_name.setdefault(name, element) is not element:
            raise PmmlError(f"<{element.tag}> declares {format_quoted_list([name])} twice")
    return elements_by_name
