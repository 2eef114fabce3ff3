"""Schema of a predictor and its preprocessing."""

import math
from string import ascii_uppercase
from typing import Annotated, Literal, Self, SupportsFloat

from pydantic import BeforeValidator, Field, model_validator

from govreport.config.field_types import (
    SCALAR_OR_LIST,
    ConfigModel,
    ConfigValueError,
    Level,
    Share,
    create_shorthand_validator,
)

_NUMERIC_ONLY_KEYS = ("special", "floor", "cap", "transform", "bins", "closed", "unit", "valid")
_CATEGORICAL_ONLY_KEYS = ("reference", "merge", "rare", "unseen", "max_length")
MAX_BIN_EDGES = 100

# The `reference` of a supplied equation whose table omits it: the only level in the data that has no coefficient.
OMITTED_REFERENCE = "(omitted)"
SAS_TAGS = tuple(f".{character}" for character in f"_{ascii_uppercase}")


class Missing(ConfigModel):
    method: Literal["drop", "median", "indicator", "level", "constant"] = "constant"
    value: Level | None = Field(None, description="The imputed value, for the methods `constant` and `indicator`.")


def _is_finite_number(value: object) -> bool:
    if not isinstance(value, str | SupportsFloat):
        return False
    try:
        return math.isfinite(float(value))
    except TypeError, ValueError:
        return False


def _expand_missing_shorthand(value: object) -> object:
    if isinstance(value, dict | Missing):
        return value
    return {"value": value} if _is_finite_number(value) else {"method": value}


def _parse_special_code(value: object) -> object:
    if isinstance(value, str) and value.strip().upper() in SAS_TAGS:
        return value.strip().upper()
    if isinstance(value, str | SupportsFloat) and _is_finite_number(value):
        return float(value)
    raise ConfigValueError(
        f"the special code {value!r} is neither a finite number nor a SAS tag",
        "Give a number such as -999, or a tag from .A to .Z or ._.",
        code="invalid_value",
    )


class Bound(ConfigModel):
    value: float | None = None
    quantile: Share | None = Field(None, description="A quantile of the development sample.")

    @model_validator(mode="after")
    def _validate_value_or_quantile(self) -> Self:
        if (self.value is None) == (self.quantile is None):
            raise ConfigValueError(
                "exactly one of `value` and `quantile` is required",
                "For example `cap: 100` or `cap: {quantile: 0.99}`.",
                code="invalid_key_combination",
            )
        return self


class ValidRange(ConfigModel):
    min: float | None = None
    max: float | None = None
    outside: Literal["drop", "missing"] = Field("drop", description="The treatment of a value outside the range.")

    @model_validator(mode="after")
    def _validate_order(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ConfigValueError("`min` is above `max`", "Swap or correct the two values.", code="invalid_value")
        return self


class Predictor(ConfigModel):
    type: Literal["numeric", "categorical"]
    label: str | None = Field(None, description="The display name in the report.")
    unit: str | None = Field(None, description="As in 'each extra year lowers the odds'.")
    sign: Literal["positive", "negative"] | None = Field(None, description="The expected sign of the coefficient.")
    missing: Annotated[Missing, BeforeValidator(_expand_missing_shorthand)] = Missing(method="drop")
    special: Annotated[list[Annotated[float | str, BeforeValidator(_parse_special_code)]], SCALAR_OR_LIST] = Field(
        [], max_length=50, description="Sentinel codes that are not amounts, such as -999 or the SAS tag .A."
    )
    valid: ValidRange | None = Field(None, description="The inclusive range of values that the model accepts.")
    floor: Annotated[Bound | None, create_shorthand_validator("value")] = None
    cap: Annotated[Bound | None, create_shorthand_validator("value")] = None
    transform: Literal["log", "log1p"] | None = None
    reference: Level | None = Field(None, description="By default the most frequent level.")
    merge: dict[Level, list[Level]] = Field({}, description="Each new level, with the levels that it replaces.")
    rare: Share | None = Field(None, description="Levels under this share of development rows are pooled.")
    unseen: Level | None = Field(None, description="`reference`, or the level that replaces an unseen level.")
    max_length: int | None = Field(None, gt=0, description="Levels are truncated to this length, as by a SAS format.")
    bins: Literal["auto"] | list[float] | None = Field(None, description="The edges between the bins.")
    closed: Literal["left", "right"] | None = Field(
        None, description="The edge that a bin includes: `left` is [30, 45). The default, `right`, is (30, 45]."
    )
    coding: Literal["woe", "levels"] | None = Field(None, description="Bins default to woe, categories to levels.")

    @property
    def has_levels(self) -> bool:
        return self.type == "categorical" or self.bins is not None

    @property
    def is_woe(self) -> bool:
        return self.coding == "woe" or (self.coding is None and self.bins is not None)

    @property
    def special_numbers(self) -> list[float]:
        return [code for code in self.special if not isinstance(code, str)]

    @property
    def special_tags(self) -> list[str]:
        return list(dict.fromkeys(code for code in self.special if isinstance(code, str)))

    @property
    def merged_levels(self) -> dict[str, str]:
        """Maps each level that `merge` lists to the level that replaces it."""
        return {member: level for level, members in self.merge.items() for member in members}

    @property
    def named_levels(self) -> list[str]:
        """The levels that the predictor's settings refer to."""
        unseen_level = None if self.unseen == "reference" else self.unseen
        return [*self.merge, *self.merged_levels, *filter(None, (self.reference, unseen_level, self.missing.value))]

    @model_validator(mode="after")
    def _validate_keys_for_type(self) -> Self:
        inapplicable_keys = _CATEGORICAL_ONLY_KEYS if self.type == "numeric" else _NUMERIC_ONLY_KEYS
        for key in inapplicable_keys:
            if getattr(self, key):
                raise ConfigValueError(
                    f"`{key}` does not apply to a {self.type} predictor",
                    "Remove it, or change `type`.",
                    code="inapplicable_key",
                )
        return self

    @model_validator(mode="after")
    def _validate_missing_treatment(self) -> Self:
        is_numeric = self.type == "numeric"
        method = self.missing.method
        if method in ("median", "indicator") and not is_numeric:
            raise ConfigValueError(
                f"`missing: {method}` does not apply to a categorical predictor",
                "Use `missing: level`.",
                code="invalid_missing_treatment",
            )
        if method == "level" and not self.has_levels:
            raise ConfigValueError(
                "`missing: level` requires a categorical predictor or `bins`",
                "Use `missing: indicator`.",
                code="invalid_missing_treatment",
            )
        if self.missing.value is None:
            is_value_valid = method != "constant"
        else:
            is_value_valid = not is_numeric or _is_finite_number(self.missing.value)
        if not is_value_valid:
            raise ConfigValueError(
                f"`missing.value` must be a constant of the predictor's type, which is {self.type}",
                "Write `missing: {value: 0}`.",
                code="invalid_missing_treatment",
            )
        return self

    @model_validator(mode="after")
    def _validate_levels_and_bins(self) -> Self:
        if self.coding and not self.has_levels:
            raise ConfigValueError(
                "`coding` requires a categorical predictor or `bins`", "Add `bins: auto`.", code="inapplicable_key"
            )
        if self.closed and self.bins is None:
            raise ConfigValueError(
                "`closed` requires `bins`", "Add `bins`, or remove `closed`.", code="inapplicable_key"
            )
        if self.sign and self.has_levels:
            raise ConfigValueError(
                "`sign` applies only to a numeric predictor without `bins`", "Remove `sign`.", code="inapplicable_key"
            )
        if self.bins is not None and (self.floor or self.cap or self.transform):
            raise ConfigValueError(
                "`bins` applies to the raw values", "Remove `floor`, `cap` and `transform`.", code="conflicting_keys"
            )
        has_indicator = self.missing.method == "indicator"
        if self.valid and (self.bins is not None or (has_indicator and self.valid.outside == "missing")):
            raise ConfigValueError(
                "`valid` does not apply to `bins`, nor `outside: missing` to `missing: indicator`",
                "Remove `valid`.",
                code="conflicting_keys",
            )
        if isinstance(self.bins, list):
            is_strictly_increasing = self.bins == sorted(set(self.bins))
            if not is_strictly_increasing or not 0 < len(self.bins) <= MAX_BIN_EDGES:
                raise ConfigValueError(
                    f"`bins` must have 1 to {MAX_BIN_EDGES} strictly increasing edges",
                    "List the edges from low to high, each once.",
                    code="invalid_bin_edges",
                )
        merged_levels = [level for group in self.merge.values() for level in group]
        if len(merged_levels) != len(set(merged_levels)):
            raise ConfigValueError(
                "`merge` lists a level more than once", "List each level in one group.", code="duplicate_value"
            )
        return self
