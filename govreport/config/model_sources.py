"""Schemas of supplied models, which are not fitted: an equation, a scorecard, an estimator or a score column."""

import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from govreport.config.field_types import ConfigModel, ConfigValueError, Level, Name, normalize_level

Link = Literal["logit", "probit"]


class Scaling(ConfigModel):
    """Points increase as risk decreases. `base_score` corresponds to odds of `base_odds` to 1 against the event."""

    base_score: float
    base_odds: float = Field(gt=0)
    points_to_double: float = Field(gt=0)

    @property
    def factor(self) -> float:
        return self.points_to_double / math.log(2)

    @property
    def offset(self) -> float:
        """Points = offset - factor * log-odds of the event."""
        return self.base_score - self.factor * math.log(self.base_odds)


class ScoreColumn(ConfigModel):
    column: Name
    kind: Literal["probability", "points"]
    higher_is: Literal["safer", "riskier"] | None = Field(None, description="Required for `kind: points`.")
    scaling: Scaling | None = Field(None, description="Maps points to probabilities.")
    tolerance: float | None = Field(
        None,
        gt=0,
        description="For the row-level score reconciliation. By default, inferred from the column's rounding.",
    )

    @model_validator(mode="after")
    def _validate_direction(self) -> Self:
        if self.kind == "points" and self.higher_is is None:
            raise ConfigValueError(
                "`kind: points` requires `higher_is`",
                "Add `higher_is: safer` or `higher_is: riskier`.",
                code="missing_key",
            )
        if self.kind == "probability" and (self.higher_is == "safer" or self.scaling):
            raise ConfigValueError(
                "`kind: probability` is the event probability, so `higher_is: safer` and `scaling` do not apply",
                "Remove `higher_is` and `scaling`.",
                code="inapplicable_key",
            )
        if self.scaling and self.higher_is == "riskier":
            raise ConfigValueError(
                "`scaling` requires points that increase as risk decreases, but `higher_is` is riskier",
                "Write `higher_is: safer`, or remove `scaling`.",
                code="conflicting_keys",
            )
        return self


def _validate_unique_levels(terms: object) -> object:
    if not isinstance(terms, dict):
        return terms
    for term, levels in terms.items():
        if isinstance(levels, dict) and len(set(map(normalize_level, levels))) < len(levels):
            raise ConfigValueError(
                f"{term!r} has two spellings of the same level", "Keep one of them.", code="duplicate_key"
            )
    return terms


Coefficients = Annotated[dict[Name, float | dict[Level, float]], BeforeValidator(_validate_unique_levels)]


class EquationSpec(ConfigModel):
    intercept: float | None = None
    coefficients: Coefficients = Field({}, description="A number, or one for each level; `a*b` is an interaction.")
    file: str | None = Field(None, description="A table of estimates, instead of `intercept` and `coefficients`.")
    link: Link = Field("logit", description="The function of the event probability that the equation gives.")

    @model_validator(mode="after")
    def _validate_coefficient_source(self) -> Self:
        if self.file is not None and self.coefficients:
            raise ConfigValueError(
                "`file` and `coefficients` are both set",
                "Give `intercept` and `coefficients`, or `file` alone.",
                code="conflicting_keys",
            )
        if self.file is None and (self.intercept is None or not self.coefficients):
            raise ConfigValueError(
                "`intercept` or `coefficients` is missing",
                "Give `intercept` and `coefficients`, or `file` alone.",
                code="missing_key",
            )
        return self


class EstimatorSpec(ConfigModel):
    file: str | None = Field(None, description="The model file, relative to the spec. `--estimator` replaces it.")
    event_class: Level | None = Field(None, description="The model's class for the event, if it is not `target.event`.")


class Scorecard(ConfigModel):
    base_points: float = 0
    points: Annotated[dict[Name, list[float] | dict[Level, float]], BeforeValidator(_validate_unique_levels)] = Field(
        {}, description="For each predictor, the points of its bins in order, or of its levels by name."
    )
    file: str | None = Field(None, description="A PMML scorecard or a table of points, instead of `points`.")
    higher_is: Literal["safer", "riskier"] = "safer"

    @model_validator(mode="after")
    def _validate_points_source(self) -> Self:
        if (self.file is None) != bool(self.points):
            raise ConfigValueError(
                "exactly one of `points` and `file` is required",
                "Give the `points` of at least one predictor, or `file`.",
                code="conflicting_keys" if self.points else "missing_key",
            )
        return self
