"""Merge keys, and text that must survive being written as YAML and read back."""

import random

import pytest

from govreport import InputError
from govreport.config.yaml_loader import read_config_document
from govreport.storage.notes_template import dump_yaml


@pytest.fixture
def parse_yaml(tmp_path):
    def parse_text(text):
        (tmp_path / "config.yaml").write_text(text, encoding="utf-8")
        return read_config_document(tmp_path / "config.yaml", "spec").content

    return parse_text


def test_merge_key_precedence(parse_yaml):
    # https://yaml.org/type/merge.html: own keys override merged ones, and earlier mappings override later ones.
    content = parse_yaml("a: &a {x: 1, y: 1}\nb: &b {<<: *a, y: 2, z: 2}\nc: {z: 3, <<: [*b, *a]}\nd: {'<<': text}")
    assert content["b"] == {"x": "1", "y": "2", "z": "2"}
    assert content["c"] == {"x": "1", "y": "2", "z": "3"}
    assert content["d"] == {"<<": "text"}


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("a: {<<: text}", "invalid_value"),
        ("a: {<<: {x: 1, x: 2}}", "duplicate_key"),
        ("a: &a {<<: *a}", "yaml_expansion_limit"),
        (
            "k0: &k0 {}\n" + "".join(f"k{n + 1}: &k{n + 1} {{<<: [{f'*k{n},' * 9}]}}\n" for n in range(12)),
            "yaml_expansion_limit",
        ),
    ],
    ids=["scalar", "duplicate", "cycle", "exponential"],
)
def test_invalid_merge_is_rejected(parse_yaml, text, code):
    with pytest.raises(InputError) as error:
        parse_yaml(text)
    assert error.value.code == code


@pytest.mark.parametrize("separator", ["\x85", "\u2028", "\u2029"])
def test_pasted_unicode_separator_is_text(parse_yaml, separator):
    content = parse_yaml(f"plain: a{separator}b\nblock: |\n  a{separator}b\n")
    assert content == {"plain": f"a{separator}b", "block": f"a{separator}b\n"}


def test_dumped_no_break_space_does_not_become_syntax(parse_yaml):
    assert parse_yaml(dump_yaml({"opinion": "Avis:\xa0voir\xa0#1"})) == {"opinion": "Avis: voir #1"}


def test_dumped_text_round_trips(parse_yaml):
    rng = random.Random(1)
    fragments = [*"a é#:'\"\\-|\n\n\r\t\0\x0b\x1b\x7f\x85\u2028\u2029\ufeff\U0001f600", "<<", "null", "---", "..."]
    for _ in range(150):
        first, second, third = ("".join(rng.choices(fragments, k=rng.randint(1, 5))) for _ in range(3))
        sections = [{"text": first}, {"list": [{"reason": second}]}, {"mapping": {third: first}}]
        text = "\n# A comment\n".join(map(dump_yaml, sections))
        assert parse_yaml(text) == sections[0] | sections[1] | sections[2]
