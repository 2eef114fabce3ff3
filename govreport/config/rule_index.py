"""Schema and loader of a rule index, which maps a regulation's paragraphs to the evidence in a report."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from govreport.config.field_types import SCALAR_OR_LIST, ConfigModel, ConfigValueError, Name
from govreport.config.yaml_loader import read_config_document
from govreport.errors import InputError, format_quoted_list

BUILTIN_INDEX_NAMES = ("themes", "ecb", "ai_act")
_BUILTIN_DIRECTORY = Path(__file__).parent / "rule_indexes"

Names = Annotated[list[Name], SCALAR_OR_LIST]
EvidenceCondition = Literal[
    "purpose", "version", "developer", "limitations", "model_definition", "finding_owners", "decision", "signed"
]


class Evidence(ConfigModel):
    """It is present in a written `chapter`, or in a `section` for which `checks` and `condition` hold."""

    name: Name = Field(description="Displayed if the evidence is missing.")
    section: Names = Field([], description="Section keys. The first that the report has is used.")
    checks: Names = Field([], description="Check ids, of which the run must have graded at least one.")
    condition: EvidenceCondition | None = None
    chapter: Names = Field([], description="Titles of the validator's chapters, in any case.")
    optional: bool = Field(False, description="If true, it is listed where present, and is never missing.")

    @model_validator(mode="after")
    def _validate_location(self) -> Self:
        if not self.section and (self.checks or self.condition or not self.chapter):
            raise ConfigValueError(
                f"the evidence {self.name!r} has no `section`",
                "Add `section`, or give `chapter` without `checks` and `condition`.",
                code="missing_key",
            )
        return self


class Rule(ConfigModel):
    reference: Name
    topic: str = Field("", max_length=300)
    evidence: list[Evidence]
    remaining: str = Field("", max_length=500, description="What people must supply outside the report.")

    @model_validator(mode="after")
    def _validate_required_evidence(self) -> Self:
        if all(evidence.optional for evidence in self.evidence):
            raise ConfigValueError(
                f"the rule {self.reference!r} requires no evidence",
                "Give it at least one item of `evidence` that is not `optional`.",
                code="missing_key",
            )
        return self


class RuleIndex(ConfigModel):
    """A govreport rule index."""

    title: Name
    source: str = Field("", max_length=500, description="The text and the edition that the references cite.")
    rules: list[Rule] = Field(min_length=1, max_length=500)


def load_rule_index(source: str, base_directory: Path, style_name: str) -> RuleIndex:
    """`source` is one of BUILTIN_INDEX_NAMES, or a path relative to `base_directory`."""
    path = _BUILTIN_DIRECTORY / f"{source}.yaml" if source in BUILTIN_INDEX_NAMES else base_directory / source
    if not path.is_file():
        cause = f"the `guidance` entry {source!r} is neither a built-in index nor a file"
        remedy = (
            f"The built-in ones are {format_quoted_list(BUILTIN_INDEX_NAMES)}. Paths are relative to the style file."
        )
        raise InputError(style_name, cause, remedy, code="file_not_found")
    return read_config_document(path, "rule index").parse_as(RuleIndex)
