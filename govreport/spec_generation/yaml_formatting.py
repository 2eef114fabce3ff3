"""Formatting of single-line YAML entries and comments."""

import datetime
import io
import sys
from collections.abc import Mapping, Sequence
from typing import override

from ruamel.yaml import YAML
from ruamel.yaml.emitter import Emitter

type YamlValue = str | float | datetime.date | Sequence[YamlValue] | Mapping[str, YamlValue]


class _SingleLineEmitter(Emitter):
    @override
    def choose_scalar_style(self) -> str:
        """Use double quotes wherever quotes are needed, since only that style can escape a line break."""
        text = self.event.value
        # ruamel.yaml emits a leading ":" or "?" unquoted, but cannot parse it back inside a flow collection.
        needs_quotes = super().choose_scalar_style() or not text.isprintable() or text.startswith((":", "?"))
        return '"' if needs_quotes else ""


def format_yaml_entry(key: str, value: YamlValue, comment: str = "") -> str:
    entry = f"{_format_flow_value(key)}: {_format_flow_value(value)}"
    return f"{entry}  {format_yaml_comment(comment)}" if comment else entry


def format_yaml_comment(text: str) -> str:
    """Return `text` as a one-line comment, with a space for each non-printable character."""
    return "# " + "".join(character if character.isprintable() else " " for character in text)


def _format_flow_value(value: YamlValue) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Emitter = _SingleLineEmitter
    yaml.default_flow_style = True
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = sys.maxsize
    stream = io.StringIO()
    # Wrap `value` in a mapping, because a scalar at the top level is followed by a document end marker.
    yaml.dump({"value": value}, stream)
    return stream.getvalue().removeprefix("{value: ").removesuffix("}\n")
