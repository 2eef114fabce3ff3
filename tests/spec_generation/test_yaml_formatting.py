"""Generated YAML entries occupy one line, and the config loader reads them back unchanged."""

import pytest

from govreport.config.yaml_loader import read_config_document
from govreport.spec_generation.yaml_formatting import format_yaml_entry


@pytest.mark.parametrize(
    "text",
    ["null", "~", "---", "<<", "?a", ":a", "a: b", "a #b", "a,b", "%d", "two\nlines", "a\x85b", "\ufeff", "a b" * 66],
)
def test_text_round_trips_as_key_and_value(tmp_path, text):
    value = {"column": text, "na": [text]}
    entry = format_yaml_entry(text, value, comment=text)
    path = tmp_path / "entry.yaml"
    path.write_text(entry, encoding="utf-8")
    assert entry.splitlines() == [entry]
    assert read_config_document(path, "spec").content == {text: value}


def test_entry_keeps_key_order_and_omits_unnecessary_quotes():
    entry = format_yaml_entry("Größe", {"type": "numeric", "special": [-999], "rare": "5%"}, "a comment")
    assert entry == "Größe: {type: numeric, special: [-999], rare: 5%}  # a comment"
