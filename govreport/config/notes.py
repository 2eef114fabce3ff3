"""Schema of the notes file: commentary, findings, overrides and sign-offs."""

import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from govreport.config.chapter import Chapter
from govreport.config.field_types import ConfigModel, ConfigValueError, Name

Severity = Literal["high", "medium", "low"]
DecisionOutcome = Literal["approved", "approved_with_conditions", "restricted", "rejected"]
MarkdownText = Annotated[str, Field(max_length=20_000)]


class Commentary(ConfigModel):
    summary: MarkdownText = ""
    findings: MarkdownText = ""
    model: MarkdownText = ""
    data: MarkdownText = ""
    discrimination: MarkdownText = ""
    calibration: MarkdownText = ""
    stability: MarkdownText = ""
    cutoffs: MarkdownText = ""
    grades: MarkdownText = ""
    segments: MarkdownText = ""
    trends: MarkdownText = ""
    challengers: MarkdownText = ""
    explainability: MarkdownText = ""


class Closure(ConfigModel):
    by: Name
    on: datetime.date
    reason: MarkdownText


class FindingNote(ConfigModel):
    title: Name | None = Field(None, description="Defines a manual finding, or retitles one that a check raised.")
    severity: Severity | None = None
    reason: MarkdownText = Field("", description="Why the severity differs from the computed one.")
    impact: MarkdownText = ""
    action: MarkdownText = ""
    evidence: MarkdownText = ""
    owner: Name | None = None
    due: datetime.date | None = None
    response: MarkdownText = ""
    closed: Closure | None = None


class Override(ConfigModel):
    check: Name
    sample: Name | None = Field(None, description="By default, every sample.")
    subject: Name | None = None
    status: Literal["green", "amber", "red"]
    by: Name
    reason: Annotated[str, Field(min_length=1, max_length=2_000)]


class Waiver(ConfigModel):
    check: Name
    subject: Name | None = Field(None, description="By default, every subject.")
    until: datetime.date
    by: Name
    reason: Annotated[str, Field(min_length=1, max_length=2_000)]


class Decision(ConfigModel):
    outcome: DecisionOutcome
    conditions: list[MarkdownText] = Field([], max_length=20)
    expires: datetime.date | None = None

    @model_validator(mode="after")
    def _validate_conditions(self) -> Self:
        if self.outcome == "approved_with_conditions" and not any(map(str.strip, self.conditions)):
            raise ConfigValueError(
                "`approved_with_conditions` requires `conditions`",
                "List them, or give the outcome `approved`.",
                code="missing_key",
            )
        return self


class SignOff(ConfigModel):
    role: Name
    name: Name | None = None
    date: datetime.date | None = None

    @model_validator(mode="after")
    def _validate_name_and_date(self) -> Self:
        if (self.name is None) != (self.date is None):
            raise ConfigValueError(
                "a sign-off requires both `name` and `date`", "Give both, or neither.", code="missing_key"
            )
        return self


class Notes(ConfigModel):
    """A govreport notes file."""

    results: Name | None = Field(None, description="Identifies the results that the sign-offs and overrides apply to.")
    purpose: MarkdownText = ""
    scope: MarkdownText = ""
    limitations: MarkdownText = ""
    commentary: Commentary = Commentary()
    findings: dict[Name, FindingNote] = {}
    overrides: list[Override] = []
    waivers: list[Waiver] = []
    chapters: list[Chapter] = Field([], max_length=40)
    chapters_id: Name | None = Field(None, description="Identifies the chapters that the sign-offs apply to.")
    opinion: MarkdownText = ""
    decision: Decision | None = None
    sign_offs: list[SignOff] = Field([], max_length=6)

    @model_validator(mode="before")
    @classmethod
    def _normalize_blank_values(cls, content: object) -> object:
        if not isinstance(content, dict):
            return content
        normalized_content = _drop_blank_entries(content)
        findings = content.get("findings")
        if isinstance(findings, dict):
            normalized_content["findings"] = {key: _normalize_finding_note(note) for key, note in findings.items()}
        if "waivers" in content:  # a blank withdraws the inherited waivers
            normalized_content.setdefault("waivers", [])
        if "chapters" in content:  # a blank removes the run's chapters
            normalized_content.setdefault("chapters", [])
        if "decision" in content:  # a blank withdraws the run's own decision, but not an inherited one
            normalized_content.setdefault("decision", None)
        return normalized_content


def _normalize_finding_note(note: object) -> object:
    """Replace each blank field of `note` with its default, so that it counts as set.

    An explicit blank is how a user clears the `owner` or `closed` of an earlier run.
    """
    if not isinstance(note, dict):
        return note or {}
    defaults = {name: field.default for name, field in FindingNote.model_fields.items() if name in note}
    return defaults | _drop_blank_entries(note)


def _drop_blank_entries(mapping: dict[str, object]) -> dict[str, object]:
    """Return `mapping` without the entries that are None or empty, at any depth."""
    entries = {key: _drop_nested_blanks(value) for key, value in mapping.items()}
    return {key: value for key, value in entries.items() if value not in (None, "", {}, [])}


def _drop_nested_blanks(value: object) -> object:
    if isinstance(value, dict):
        return _drop_blank_entries(value)
    if isinstance(value, list):
        return [_drop_nested_blanks(item) for item in value]
    return value
