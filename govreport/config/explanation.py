"""Schema of the spec's `explanation` key."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from govreport.config.field_types import ConfigModel, ConfigValueError, Level, Name, Share


class InputChange(ConfigModel):
    add: float | None = None
    multiply: float | None = None
    set: Level | None = Field(None, description="The number or level that every observation receives.")

    @model_validator(mode="after")
    def _validate_single_operation(self) -> Self:
        if sum(operand is not None for operand in (self.add, self.multiply, self.set)) != 1:
            raise ConfigValueError(
                "exactly one of `add`, `multiply` and `set` is required",
                "For example `income: {multiply: 0.9}`.",
                code="invalid_key_combination",
            )
        return self


class ExplanationSpec(ConfigModel):
    scenarios: dict[Name, Annotated[dict[Name, InputChange], Field(min_length=1)]] = Field(
        {}, max_length=20, description="By scenario, the changes that are applied to the inputs together."
    )
    noise: Share = Field(0.1, description="The noise of the robustness test, in standard deviations.")
    missing_share: Share = Field(0.02, description="The share of each input that the robustness test sets to missing.")
