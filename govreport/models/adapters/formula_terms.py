"""Parses the term names that R and statsmodels generate from a formula, such as `regionnorth:log(income)`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from govreport.config.field_types import normalize_level
from govreport.config.model_spec import Spec
from govreport.errors import InputError, format_quoted_list

_NAME = r"""(?:`[^`]+`|Q\((?:"[^"]+"|'[^']+')\)|[^()\[\],`]+?)"""
_REFERENCE = r"""(?:(?:reference|base)=)?(?:(?P<quote>['"])(?P<reference>.*)(?P=quote)|\d*)"""
_TREATMENT = rf"(?:Treatment|contr\.treatment)(?:\({_REFERENCE}\))?"
_PATSY_LEVEL = re.compile(
    rf"(?:C\((?P<wrapped>{_NAME})(?:,\s*{_TREATMENT})?\)|(?P<bare>{_NAME}))\[(?:T\.)?(?P<level>.+)\]"
)
_R_FACTOR_LEVEL = re.compile(rf"(?:(?:as\.)?factor\((?P<wrapped>{_NAME})\)|(?P<bare>`[^`]+`))(?P<level>.+)")
_LOGARITHM = re.compile(rf"(?:np\.|numpy\.)?(?P<transform>log|log1p)\((?P<name>{_NAME})\)")
_POWER = re.compile(rf"I\((?P<name>{_NAME})\s*(?:\^|\*\*)\s*(?P<exponent>[234])\)")
_OTHER_CONTRAST = re.compile(r".*\[(?:[SHD]\..*|\.(?:Linear|Quadratic|Cubic)|mean)\]")
_R_POLYNOMIAL_LEVEL = re.compile(r"\.[LQC]|\^\d+")
_FACTOR = re.compile(r"(?:`[^`]*`|\[[^\]]*\]+|\([^)]*\)|: |[^:])+")  # a colon in brackets or before a space is text


@dataclass(frozen=True)
class FormulaFactor:
    column: str
    level: str | None = None
    reference: str | None = None
    transform: Literal["log", "log1p"] | None = None


class FormulaTermParser:
    """If `has_joined_levels` is set, a term may be a column's name followed directly by a level, as R writes it."""

    def __init__(self, spec: Spec, data_columns: Sequence[str], source_name: str, *, has_joined_levels: bool) -> None:
        self._source_name = source_name
        self._has_joined_levels = has_joined_levels
        self._has_data_columns = bool(data_columns)
        self._columns = _index_columns([*data_columns, *spec.predictors])
        numeric_names = {name.casefold() for name, predictor in spec.predictors.items() if predictor.type == "numeric"}
        self._factor_columns = {
            key: name for key, name in self._columns.items() if name.casefold() not in numeric_names
        }

    def parse_term(self, term: str) -> list[FormulaFactor]:
        if column := self._columns.get(term.casefold()):
            return [FormulaFactor(column)]
        return [factor for text in _FACTOR.findall(term) or [term] for factor in self._parse_factor(text)]

    def _parse_factor(self, text: str) -> list[FormulaFactor]:
        if _OTHER_CONTRAST.fullmatch(text):
            raise self._create_term_error(text, "uses a contrast other than treatment coding")
        if match := _POWER.fullmatch(text):
            return [FormulaFactor(self._resolve_column(match["name"]))] * int(match["exponent"])
        if match := _LOGARITHM.fullmatch(text):
            column = self._resolve_column(match["name"])
            return [FormulaFactor(column, transform="log" if match["transform"] == "log" else "log1p")]
        if _unquote_name(text).casefold() in self._columns:
            return [FormulaFactor(self._resolve_column(text))]
        if match := _PATSY_LEVEL.fullmatch(text) or _R_FACTOR_LEVEL.fullmatch(text):
            column = self._resolve_column(match["wrapped"] or match["bare"])
            return [self._create_level_factor(text, column, match["level"], match.groupdict().get("reference"))]
        if self._has_joined_levels:
            prefixes = [key for key in self._factor_columns if text[: len(key)].casefold() == key]
            if prefix := max(prefixes, key=len, default=None):
                level = text[len(prefix) :].removeprefix("_")  # `pandas.get_dummies` inserts the underscore
                return [self._create_level_factor(text, self._factor_columns[prefix], level, None)]
            if self._has_data_columns:
                raise self._create_term_error(text, "is not a column of the data, a level of one, its log or its power")
        return [FormulaFactor(_unquote_name(text))]

    def _create_level_factor(self, text: str, column: str, level: str, reference: str | None) -> FormulaFactor:
        if _R_POLYNOMIAL_LEVEL.fullmatch(level):
            raise self._create_term_error(text, "uses the polynomial contrast of an ordered factor")
        return FormulaFactor(column, normalize_level(level), reference and normalize_level(reference))

    def _resolve_column(self, text: str) -> str:
        name = _unquote_name(text.strip())
        return self._columns.get(name.casefold(), name)

    def _create_term_error(self, text: str, problem: str) -> InputError:
        return InputError(
            self._source_name,
            f"the term {format_quoted_list([text])} {problem}",
            "Add a column of that name to the data, or give the table the columns predictor, level and estimate.",
            code="unsupported_term",
        )


def _index_columns(names: Iterable[str]) -> dict[str, str]:
    """Index `names` by their case-folded form, and by the form in which R's `read.csv` replaces symbols with dots."""
    columns = {name.strip().casefold(): name.strip() for name in names if name.strip()}
    return {re.sub(r"\W", ".", key): name for key, name in columns.items()} | columns


def _unquote_name(text: str) -> str:
    match = re.fullmatch(r"""`([^`]+)`|Q\(["'](.+)["']\)""", text)
    return match[1] or match[2] if match else text
