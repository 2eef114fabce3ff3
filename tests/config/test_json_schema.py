"""The published JSON Schema is current, and validates specs as parsed by an editor's YAML parser."""

import json

import pytest
from helpers.fixtures import EXAMPLES, ROOT, SPEC, run_cli
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

SCHEMA = json.loads((ROOT / "docs" / "spec.schema.json").read_text(encoding="utf-8"))
SCHEMA_VALIDATOR = Draft202012Validator(SCHEMA)


def test_published_schema_is_current():
    assert json.loads(run_cli("schema").out) == SCHEMA, "run: govreport schema > docs/spec.schema.json"


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*/model.yaml")), ids=lambda path: path.parent.name)
def test_schema_accepts_example_specs(path):
    spec = json.loads(json.dumps(YAML(typ="safe").load(path), default=str))
    assert [error.message for error in SCHEMA_VALIDATOR.iter_errors(spec)] == []


@pytest.mark.parametrize(
    "misspelled_entry", [{"predictor": {}}, {"predictors": {"x": {"type": "numeric", "mising": "median"}}}]
)
def test_schema_rejects_unknown_key(misspelled_entry):
    assert SCHEMA_VALIDATOR.is_valid(SPEC)
    assert not SCHEMA_VALIDATOR.is_valid(SPEC | misspelled_entry)
