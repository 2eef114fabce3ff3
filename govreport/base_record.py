"""Base classes and field types of the immutable records."""

import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict

NAN = math.nan

Status = Literal["green", "amber", "red", "not_assessed", "info"]


def _convert_undefined_to_nan(value: object) -> object:
    return NAN if value is None or (isinstance(value, float) and math.isinf(value)) else value


# An undefined value is NaN in memory, so that it propagates through arithmetic, and null in JSON.
NullableFloat = Annotated[float, BeforeValidator(_convert_undefined_to_nan)]
Interval = tuple[NullableFloat, NullableFloat]
NO_INTERVAL = (NAN, NAN)


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, serialize_by_alias=True)

    def replace_fields(self, **changes: object) -> Self:
        """Return a copy with `changes` applied. Unlike `model_copy`, raise TypeError for an unknown field name."""
        if unknown_names := changes.keys() - type(self).model_fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown_names)!r}")
        return self.model_copy(update=changes)


class Record(FrozenModel):
    """A computed value that is stored in results.json."""

    model_config = ConfigDict(ser_json_inf_nan="null")


def divide_or_nan(numerator: float, denominator: float) -> float:
    return float(numerator) / float(denominator) if denominator else NAN
