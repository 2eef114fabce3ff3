"""The base class, validation error and field types of the configuration files."""

import re
import unicodedata
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from govreport.base_record import FrozenModel
from govreport.encoding import normalize_unicode

# Exactly three zeros do not match, because "1.000" can mean one thousand.
_INTEGER_WITH_ZERO_FRACTION = re.compile(r"(?P<integer>-?(?:0|[1-9]\d*))\.(?:0{1,2}|0{4,})")


class ConfigModel(FrozenModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class ConfigValueError(ValueError):
    """Raised by validators. `ConfigDocument.parse_as` converts it to an InputError with the file, line and key."""

    def __init__(self, cause: str, remedy: str, *, code: str) -> None:
        super().__init__(f"{cause}. {remedy}")
        self.code = code
        self.cause = cause
        self.remedy = remedy


def normalize_level(value: object) -> str:
    """Return the canonical text of a level: '1' for 1, 1.0 and ' 1 ', and 'True' for TRUE, true and True."""
    text = normalize_unicode(str(value)).strip()
    if text.lower() in ("true", "false"):
        return text.capitalize()
    match = _INTEGER_WITH_ZERO_FRACTION.fullmatch(text)
    return match["integer"] if match else text


def fold_level(level: str) -> str:
    """Return the key shared by the spellings of `level` that differ only in case, whitespace or Unicode form."""
    return "".join(unicodedata.normalize("NFKC", level).casefold().split())


def create_shorthand_validator(key: str) -> BeforeValidator:
    """Return a validator that expands a bare value to `{key: value}`."""

    def expand_shorthand(value: object) -> object:
        return value if isinstance(value, dict | BaseModel | None) else {key: value}

    return BeforeValidator(expand_shorthand)


def _normalize_scalar_level(value: object) -> object:
    return value if isinstance(value, list | dict | None) else normalize_level(value)


def _parse_percentage(value: object) -> object:
    if isinstance(value, str) and value.endswith("%"):
        return float(value.removesuffix("%")) / 100
    return value


def _wrap_scalar_in_list(value: object) -> object:
    return value if isinstance(value, list | tuple | None) else [value]


SCALAR_OR_LIST = BeforeValidator(_wrap_scalar_in_list)

MAX_NAME_LENGTH = 200
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Level = Annotated[str, BeforeValidator(_normalize_scalar_level)]
Share = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_parse_percentage)]
