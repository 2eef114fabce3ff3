"""Loading of YAML into validated models, with errors that give the line number."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from govreport.config.field_types import ConfigValueError, normalize_level
from govreport.encoding import decode_text
from govreport.errors import InputError, suggest_closest_name
from govreport.filesystem import read_limited_bytes
from govreport.formatting import truncate_text

MAX_CONFIG_BYTES = 512 * 1024
MAX_DEPTH = 20
MAX_VALUE_COUNT = 100_000
_NULL_LITERALS = ("", "~", "null")
_MERGE_KEY = "<<"
# YAML 1.2 reads these as text, but ruamel.yaml as line breaks. Unicode noncharacters replace them during parsing.
_SEPARATORS, _PLACEHOLDERS = "\x85\u2028\u2029", "\ufdd0\ufdd1\ufdd2"
_MASK_SEPARATORS = str.maketrans(_SEPARATORS, _PLACEHOLDERS)
_UNMASK_SEPARATORS = str.maketrans(_PLACEHOLDERS, _SEPARATORS)
# Keyed by the prefix of pydantic's error type, such as "float" for "float_parsing" and "float_type".
_EXPECTED_TYPE_DESCRIPTIONS = {
    "model": "a mapping of 'key: value' lines",
    "dict": "a mapping of 'key: value' lines",
    "float": "a number",
    "date": "a date, as YYYY-MM-DD",
}

type KeyPath = tuple[str | int, ...]


@dataclass
class ConfigDocument:
    """The unvalidated content of a configuration file, and the line number of each value in it."""

    name: str
    content: object = None
    line_numbers: dict[KeyPath, int] = field(default_factory=dict)
    value_count: int = 0  # after the expansion of aliases

    def parse_as[Config: BaseModel](self, model_class: type[Config]) -> Config:
        try:
            return model_class.model_validate(self.content)
        except ValidationError as error:
            raise self._create_input_error(self._select_error(error), model_class) from None

    def locate_key(self, key_path: KeyPath) -> str:
        """Return the document name, with the line number of the longest prefix of `key_path` that has one."""
        for length in range(len(key_path), 0, -1):
            if line_number := self.line_numbers.get(key_path[:length]):
                return f"{self.name}, line {line_number}"
        return self.name

    def _get_key_path(self, details: ErrorDetails) -> KeyPath:
        """Return the error's location without the union branches and shorthand keys that pydantic inserts."""
        key_path: list[str | int] = []
        content = self.content
        for key in details["loc"]:
            children = dict(enumerate(content)) if isinstance(content, list) else content
            if isinstance(children, dict) and key in children:
                key_path.append(key)
                content = children[key]
        return tuple(key_path)

    def _select_error(self, error: ValidationError) -> ErrorDetails:
        """Return the one entry of `error` to report."""
        all_details = error.errors()
        # A misspelled key is reported as both unknown and missing. Only the unknown key gives a suggestion.
        for details in all_details:
            if details["type"] == "extra_forbidden":
                return details
        selected = all_details[0]
        if selected["type"] == "missing":
            return selected
        # Every branch of a union reports an error. The deepest one is from the branch that the user intended.
        selected_path = self._get_key_path(selected)
        for details in all_details:
            key_path = self._get_key_path(details)
            if len(key_path) > len(selected_path) and key_path[: len(selected_path)] == selected_path:
                selected, selected_path = details, key_path
        return selected

    def _create_input_error(self, details: ErrorDetails, model_class: type[BaseModel]) -> InputError:
        key_path = self._get_key_path(details)
        location = self.locate_key(key_path)
        dotted_key = _format_key_path(key_path)
        key_prefix = f"{dotted_key}: " if dotted_key else ""
        match details:
            case {"type": "extra_forbidden", "loc": (*parent_path, key)}:
                remedy = suggest_closest_name(str(key), _list_valid_keys(model_class, tuple(parent_path)))
                return InputError(location, f"unknown key {dotted_key!r}", remedy, code="unknown_key")
            case {"type": "missing", "loc": (*_, key)}:
                cause = f"the required key {_format_key_path((*key_path, key))!r} is missing"
                return InputError(location, cause, f"Add {key!r}.", code="missing_key")
            case {"ctx": {"error": ConfigValueError() as error}}:
                return InputError(location, key_prefix + error.cause, error.remedy, code=error.code)
            case {"type": "value_error", "ctx": {"error": error}}:
                return InputError(location, f"{key_prefix}{error}", "Correct the value.", code="invalid_value")
        value_text = "blank" if details["input"] is None else repr(truncate_text(str(details["input"]), 60, "..."))
        cause = f"{dotted_key or 'the content'} cannot be {value_text}"
        return InputError(location, cause, _describe_expected_value(details), code="invalid_value")

    def convert_yaml_node(self, node: Node, key_path: KeyPath = ()) -> object:
        """Return `node` as dicts, lists and strings, and record its line numbers.

        Scalars are not resolved to other types, so `yes`, `010` and `1.10` reach the validators unchanged.
        """
        self.line_numbers.setdefault(key_path, node.start_mark.line + 1)
        self._count_value(len(key_path))
        if isinstance(node, SequenceNode):
            return [self.convert_yaml_node(item, (*key_path, index)) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._convert_mapping_node(node, key_path)
        return node.value.translate(_UNMASK_SEPARATORS)

    def _count_value(self, depth: int) -> None:
        self.value_count += 1
        if self.value_count > MAX_VALUE_COUNT or depth > MAX_DEPTH:
            cause = f"the YAML aliases expand to more than {MAX_VALUE_COUNT:,} values or {MAX_DEPTH} levels"
            raise InputError(self.name, cause, "Replace the aliases with their values.", code="yaml_expansion_limit")

    def _convert_mapping_node(self, node: MappingNode, key_path: KeyPath) -> dict[str, object]:
        mapping: dict[str, object] = {}
        for key_node, value_node in self._resolve_entries(node, len(key_path)).values():
            key = key_node.value.translate(_UNMASK_SEPARATORS)
            self.line_numbers[*key_path, key] = key_node.start_mark.line + 1
            is_null = isinstance(value_node, ScalarNode) and value_node.value in _NULL_LITERALS and not value_node.style
            mapping[key] = None if is_null else self.convert_yaml_node(value_node, (*key_path, key))
        return mapping

    def _resolve_entries(self, node: MappingNode, depth: int) -> dict[str, tuple[Node, Node]]:
        """Return the key and value nodes by normalized key, since keys such as 1 and 1.0 name the same level.

        The mapping's own keys override those of a `<<` merge key, and an earlier merged mapping overrides a later one.
        """
        own_entries: dict[str, tuple[Node, Node]] = {}
        merged_entries: dict[str, tuple[Node, Node]] = {}
        for key_node, value_node in node.value:
            key = key_node.value
            location = f"{self.name}, line {key_node.start_mark.line + 1}"
            if not isinstance(key, str):
                raise InputError(location, "a key must be plain text", "Put the key in quotes.", code="invalid_key")
            if key == _MERGE_KEY and not key_node.style:
                for source in value_node.value if isinstance(value_node, SequenceNode) else [value_node]:
                    if not isinstance(source, MappingNode):
                        cause = f"the value of {_MERGE_KEY!r} must be a mapping, or a list of mappings"
                        raise InputError(location, cause, "Give an alias, as in `<<: *name`.", code="invalid_value")
                    self._count_value(depth + 1)
                    for merged_key, entry in self._resolve_entries(source, depth + 1).items():
                        self._count_value(depth)
                        merged_entries.setdefault(merged_key, entry)
            elif normalize_level(key) in own_entries:
                raise InputError(location, f"duplicate key {key!r}", "Keep one of them.", code="duplicate_key")
            else:
                own_entries[normalize_level(key)] = key_node, value_node
        return merged_entries | own_entries


def read_config_document(source: str | Path | Mapping[str, object], document_type: str) -> ConfigDocument:
    """Read a YAML file, or wrap a mapping. `document_type`, such as "spec", names the document in errors."""
    if isinstance(source, Mapping):
        return ConfigDocument(f"the {document_type}", dict(source))
    document = ConfigDocument(str(source))
    yaml = YAML(typ="base", pure=True)
    yaml.max_depth = MAX_DEPTH
    text = decode_text(read_limited_bytes(Path(source), MAX_CONFIG_BYTES), document.name)
    try:
        root_node = yaml.compose(text.translate(_MASK_SEPARATORS))
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        # ruamel.yaml raises the built-in exceptions for an invalid %YAML version or \U escape.
        raise _create_syntax_error(document.name, error) from None
    if root_node is None:
        cause = f"the {document_type} file is empty"
        raise InputError(document.name, cause, f"Write the {document_type} in it.", code="empty_config")
    document.content = document.convert_yaml_node(root_node)
    return document


def _create_syntax_error(document_name: str, error: Exception) -> InputError:
    problem_mark = getattr(error, "problem_mark", None)
    problem = str(getattr(error, "problem", None) or error).strip().splitlines()[0]
    return InputError(
        f"{document_name}, line {problem_mark.line + 1}" if problem_mark else document_name,
        f"the file is not valid YAML ({problem})",
        f"Indent with spaces, at most {MAX_DEPTH} levels deep, and quote text that contains ': ', '#' or '%'.",
        code="invalid_yaml",
    )


def _format_key_path(key_path: KeyPath) -> str:
    return ".".join(map(str, key_path))


def _describe_expected_value(details: ErrorDetails) -> str:
    type_prefix, _, _ = details["type"].partition("_")
    if description := _EXPECTED_TYPE_DESCRIPTIONS.get(type_prefix):
        return f"It should be {description}."
    return details["msg"].replace("Input should", "It should") + "."


def _iter_model_classes(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _iter_model_classes(argument)


def _list_valid_keys(model_class: type[BaseModel], key_path: KeyPath) -> list[str]:
    """Return the keys of the model that is nested in `model_class` at `key_path`."""
    annotations = {info.alias or name: info.annotation for name, info in model_class.model_fields.items()}
    for index, key in enumerate(key_path):
        if nested_class := next(_iter_model_classes(annotations.get(str(key))), None):
            return _list_valid_keys(nested_class, key_path[index + 1 :])
    return list(annotations)
