"""Schema of the spec's `fairness` key."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from govreport.config.field_types import ConfigModel, ConfigValueError, Level, Name, create_shorthand_validator


class ProtectedAttribute(ConfigModel):
    reference: Level = Field(description="The group with which every other group is compared.")


class DecisionColumn(ConfigModel):
    column: Name
    favourable: Level = Field(description="The value of a favourable decision. Any other value is unfavourable.")


class FairnessSpec(ConfigModel):
    attributes: dict[Name, Annotated[ProtectedAttribute, create_shorthand_validator("reference")]] = Field(
        min_length=1, description="The protected attributes, by column. Naming one does not make it a model input."
    )
    decision: DecisionColumn | None = Field(
        None, description="The actual decision. By default, a score on the safe side of the cut-off is favourable."
    )
    event_is_favourable: bool = Field(
        False, description="Whether a higher probability of the event benefits the person, as for an approval."
    )

    @property
    def named_levels(self) -> dict[str, str]:
        """The reference group of each attribute and the favourable decision, by column."""
        levels = {column: attribute.reference for column, attribute in self.attributes.items()}
        return levels | ({self.decision.column: self.decision.favourable} if self.decision else {})

    @model_validator(mode="after")
    def _validate_decision_column(self) -> Self:
        if self.decision and self.decision.column.casefold() in map(str.casefold, self.attributes):
            raise ConfigValueError(
                f"{self.decision.column!r} is both the decision and a protected attribute",
                "Remove it from `attributes`, or name another column in `decision`.",
                code="conflicting_keys",
            )
        return self
