"""The JSON Schema of the spec, for editors."""

from typing import override

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from govreport.config.model_spec import Spec

_SCALAR_SCHEMA = {"type": ["string", "number", "boolean"]}


class _EditorSchemaGenerator(GenerateJsonSchema):
    @override
    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        """Accept any scalar as a string, because an editor's YAML parser reads `2.10` as a number."""
        return super().str_schema(schema) | _SCALAR_SCHEMA

    @override
    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        """Also accept the shorthand forms that a BeforeValidator expands: a scalar, or a list of scalars."""
        expanded_schema = super().function_before_schema(schema)
        if expanded_schema.get("type") == _SCALAR_SCHEMA["type"]:
            return expanded_schema
        return {"anyOf": [expanded_schema, _SCALAR_SCHEMA, {"type": "array", "items": _SCALAR_SCHEMA}]}


def build_spec_schema() -> JsonSchemaValue:
    schema = Spec.model_json_schema(schema_generator=_EditorSchemaGenerator)
    return {"$schema": _EditorSchemaGenerator.schema_dialect} | schema
