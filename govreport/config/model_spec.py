"""Schema of the model spec."""

from itertools import chain
from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from govreport.config.explanation import ExplanationSpec
from govreport.config.fairness import FairnessSpec
from govreport.config.field_types import (
    SCALAR_OR_LIST,
    ConfigModel,
    ConfigValueError,
    Level,
    Name,
    Share,
    create_shorthand_validator,
)
from govreport.config.model_sources import EquationSpec, EstimatorSpec, Scaling, Scorecard, ScoreColumn
from govreport.config.predictor import Predictor
from govreport.config.sample import ReadOptions, Role, SampleSpec, Where
from govreport.errors import suggest_closest_name

CohortFrequency = Literal["month", "quarter", "year"]
ModelSource = Literal["fitted", "equation", "scorecard", "estimator", "score"]


class ModelCard(ConfigModel):
    name: Name
    id: Name | None = None
    version: Name | None = None
    owner: Name | None = None
    tier: int | None = Field(None, ge=1, le=9, description="The model's tier in the inventory; 1 is the most material.")
    developer: Name | None = None
    validator: Name | None = None
    exposure: Name | None = Field(None, description="The amount that depends on the model, such as EUR 4.2bn.")
    use: str | None = Field(None, max_length=300, description="What the model is used for.")
    review_every_months: int = Field(
        3, gt=0, le=120, description="The interval after which a portfolio pack shows a review as due."
    )


class Target(ConfigModel):
    column: Name
    event: Level = Field("1", description="The target value whose probability the model predicts.")
    event_label: Name | None = Field(None, description="A singular noun for the event, such as default or response.")
    definition: str | None = Field(None, max_length=300, description="What counts as the event.")
    horizon_months: int | None = Field(
        None, gt=0, le=1200, description="The number of months until an outcome is mature."
    )
    population_rate: Share | None = Field(
        None, description="The true event rate, if the development sample is oversampled."
    )


class DateColumn(ConfigModel):
    column: Name
    format: Name | None = Field(None, description="A strptime format, such as %d/%m/%Y.")
    cohorts: CohortFrequency = "quarter"


class Weight(ConfigModel):
    column: Name
    kind: Literal["sampling", "frequency"]


class Selection(ConfigModel):
    method: Literal["none", "backward", "forward", "stepwise"] = "none"
    enter: Share = 0.05
    stay: Share = 0.05


class Fit(ConfigModel):
    method: Literal["ml", "firth", "l1", "l2"] = "ml"
    strength: float | None = Field(None, gt=0, description="The penalty per row on standardised coefficients.")

    @property
    def is_penalized(self) -> bool:
        return self.method in ("l1", "l2")

    @model_validator(mode="after")
    def _validate_strength(self) -> Self:
        if self.is_penalized and self.strength is None:
            raise ConfigValueError(
                f"`method: {self.method}` requires `strength`",
                f"Write `fit: {{method: {self.method}, strength: 0.01}}`.",
                code="missing_key",
            )
        if not self.is_penalized and self.strength is not None:
            raise ConfigValueError(
                f"`strength` applies only to l1 and l2, but `method` is {self.method}",
                "Remove `strength`, or write `fit: {method: l2, strength: 0.01}`.",
                code="inapplicable_key",
            )
        return self


class GradeSpec(ConfigModel):
    column: Name | None = None
    order: list[Level] = Field([], description="The grades, lowest risk first.")
    scale: dict[Level, Annotated[float, Field(gt=0, le=1)]] = Field(
        {}, description="Instead of `column`: each grade's highest probability."
    )
    previous: Name | None = Field(None, description="The column of each account's previous grade, for migration.")
    correlation: Share | None = Field(None, description="Asset correlation, for the correlated binomial test.")

    @property
    def names(self) -> list[str]:
        return self.order or sorted(self.scale, key=self.scale.__getitem__)

    @model_validator(mode="after")
    def _validate_grade_definition(self) -> Self:
        if bool(self.column) != bool(self.order) or bool(self.column) == bool(self.scale):
            raise ConfigValueError(
                "the grade definition is incomplete or ambiguous",
                "Give `column` with `order`, or `scale` alone.",
                code="invalid_key_combination",
            )
        if len(set(self.order)) < len(self.order) or len(set(self.scale.values())) < len(self.scale):
            raise ConfigValueError(
                "`order` has a duplicate grade, or `scale` has a duplicate bound",
                "List each once.",
                code="duplicate_value",
            )
        return self


class Challenger(ConfigModel):
    column: Name | None = None
    kind: Literal["probability", "points"] | None = None
    higher_is: Literal["safer", "riskier"] | None = None
    scaling: Scaling | None = None
    refit: Name | None = Field(None, description="Instead of `column`: the sample to refit the model's terms on.")

    @property
    def score(self) -> ScoreColumn | None:
        if self.column is None or self.kind is None:
            return None
        return ScoreColumn(column=self.column, kind=self.kind, higher_is=self.higher_is, scaling=self.scaling)

    @model_validator(mode="after")
    def _validate_score_source(self) -> Self:
        if (self.score is None) == (self.refit is None):
            raise ConfigValueError(
                "the challenger definition is incomplete or ambiguous",
                "Give `column` with `kind`, or `refit` alone.",
                code="invalid_key_combination",
            )
        return self


class Spec(ConfigModel):
    """A govreport model spec."""

    model: Annotated[ModelCard, create_shorthand_validator("name")]
    target: Annotated[Target, create_shorthand_validator("column")]
    id: Name | None = Field(None, description="The account's id. Rows that share one are treated as a cluster.")
    date: Annotated[DateColumn | None, create_shorthand_validator("column")] = None
    segments: Annotated[list[Name], SCALAR_OR_LIST] = []
    weight: Weight | None = None
    predictors: dict[Name, Annotated[Predictor, create_shorthand_validator("type")]] = {}
    levels: dict[Name, Annotated[list[Level], SCALAR_OR_LIST]] = Field(
        {},
        description="By column, the spellings of levels. Other cases and spacings of a listed level are read as it; "
        "two listed spellings are two levels.",
    )
    period_predictors: Annotated[list[Name], SCALAR_OR_LIST] = Field(
        [], description="Predictors with one value per period, such as GDP growth. With a `date` they are detected."
    )
    interactions: list[Annotated[list[Name], Field(min_length=2, max_length=2)]] = []
    selection: Annotated[Selection, create_shorthand_validator("method")] = Selection()
    fit: Annotated[Fit, create_shorthand_validator("method")] = Fit()
    equation: EquationSpec | None = None
    scorecard: Scorecard | None = None
    estimator: Annotated[EstimatorSpec | None, create_shorthand_validator("file")] = None
    scaling: Scaling | None = Field(
        None, description="Converts log-odds to points, or a scorecard's points to log-odds."
    )
    score: ScoreColumn | None = None
    grade: GradeSpec | None = None
    challengers: dict[Name, Challenger] = {}
    explanation: ExplanationSpec = ExplanationSpec()
    fairness: FairnessSpec | None = None
    cutoff: float | None = Field(
        None,
        description="A probability, or points. By default, the score that maximises KS in the development sample.",
    )
    read: ReadOptions = ReadOptions()
    where: Where = Field({}, description="A row filter for every sample.")
    samples: dict[Name, Annotated[SampleSpec, create_shorthand_validator("file")]] = {}

    @property
    def source(self) -> ModelSource:
        if self.equation:
            return "equation"
        if self.scorecard:
            return "scorecard"
        if self.estimator:
            return "estimator"
        return "score" if self.score else "fitted"

    @property
    def model_file(self) -> str | None:
        """The file that `equation` or `scorecard` names, until it is translated."""
        definition = self.equation or self.scorecard
        return definition.file if definition else None

    @property
    def is_probit(self) -> bool:
        return self.equation is not None and self.equation.link == "probit"

    @property
    def is_score_in_points(self) -> bool:
        """Whether the model's native score is in points, rather than a probability."""
        if self.source == "score" and self.score:
            return self.score.kind == "points"
        return self.source == "scorecard"

    @property
    def cutoff_scaling(self) -> Scaling | None:
        """The `scaling` of `cutoff`, if that is in points although the model's native score is a probability."""
        if self.cutoff is None or self.is_score_in_points or 0 < self.cutoff < 1:
            return None
        return self.scaling or (self.score.scaling if self.score else None)

    @property
    def has_probability(self) -> bool:
        if not self.is_score_in_points:
            return True
        scaling = self.score.scaling if self.source == "score" and self.score else self.scaling
        return scaling is not None

    @model_validator(mode="after")
    def _validate_model_source(self) -> Self:
        if self.source == "fitted" and not self.predictors:
            raise ConfigValueError(
                "the spec defines no model",
                "Add `predictors`, an `equation`, a `scorecard`, an `estimator` or a `score`.",
                code="missing_model",
            )
        if self.equation and self.scorecard:
            raise ConfigValueError(
                "`equation` and `scorecard` are both set", "Keep one of them.", code="conflicting_keys"
            )
        if self.estimator and self.source != "estimator":
            raise ConfigValueError(
                f"both `{self.source}` and an estimator are given", "Keep one of them.", code="conflicting_keys"
            )
        has_selection = self.selection.method != "none"
        has_custom_fit = self.fit.method != "ml"
        if self.source != "fitted" and (has_selection or has_custom_fit or self.interactions):
            raise ConfigValueError(
                f"a model that is supplied as `{self.source}` is never refitted",
                "Remove `selection`, `fit` and `interactions`.",
                code="inapplicable_key",
            )
        if has_selection and has_custom_fit:
            raise ConfigValueError(
                f"`selection` requires the significance tests of `fit: ml`, but `fit` is {self.fit.method}",
                "Remove `selection` or `fit`.",
                code="conflicting_keys",
            )
        if self.source in ("score", "estimator") and any(challenger.refit for challenger in self.challengers.values()):
            subject = "a `score` column" if self.source == "score" else "an estimator"
            raise ConfigValueError(
                f"{subject} has no terms to refit", "Remove the `refit` challenger.", code="inapplicable_key"
            )
        return self

    @model_validator(mode="after")
    def _validate_scaling(self) -> Self:
        if self.scorecard and self.scaling and self.scorecard.higher_is == "riskier":
            raise ConfigValueError(
                "`scaling` requires points that increase as risk decreases, but `scorecard.higher_is` is riskier",
                "Remove `higher_is` or `scaling`.",
                code="conflicting_keys",
            )
        if self.source == "score" and self.scaling:
            raise ConfigValueError(
                "the top-level `scaling` does not apply to a `score` column",
                "Move it inside `score`.",
                code="inapplicable_key",
            )
        if self.equation and self.score and self.score.kind == "points":
            has_scaling = bool(self.scaling or self.score.scaling)
            if not has_scaling or self.score.higher_is == "riskier":
                raise ConfigValueError(
                    "the points of `score` cannot be compared with `equation`",
                    "Add `scaling`, which requires `higher_is: safer`.",
                    code="missing_scaling",
                )
        if self.scorecard and self.score and self.score.kind == "probability" and not self.scaling:
            raise ConfigValueError(
                "the probabilities of `score` cannot be compared with the points of `scorecard`",
                "Add `scaling`.",
                code="missing_scaling",
            )
        if self.grade and self.grade.scale and not self.has_probability:
            raise ConfigValueError(
                "`grade.scale` requires probabilities, but the score is in points",
                "Add `scaling` to the points, or set `grade.column`.",
                code="missing_scaling",
            )
        return self

    @model_validator(mode="after")
    def _validate_predictor_names(self) -> Self:
        predictor_names = list(self.predictors)
        if self.equation:
            predictor_names.extend(self.equation.coefficients)
        if self.scorecard:
            predictor_names.extend(self.scorecard.points)
        if self.target.column.casefold() in map(str.casefold, predictor_names):
            raise ConfigValueError(
                f"the target {self.target.column!r} is also a predictor",
                "Remove it from the predictors.",
                code="target_is_predictor",
            )
        for name in self.period_predictors:
            if name not in predictor_names and not (self.estimator or self.model_file):
                raise ConfigValueError(
                    f"`period_predictors` contains {name!r}, which is not a predictor",
                    suggest_closest_name(name, predictor_names),
                    code="unknown_predictor",
                )
        for name in chain.from_iterable(self.interactions):
            if name not in self.predictors:
                raise ConfigValueError(
                    f"`interactions` contains {name!r}, which is not in `predictors`",
                    suggest_closest_name(name, self.predictors),
                    code="unknown_predictor",
                )
        return self

    @model_validator(mode="after")
    def _validate_sample_roles(self) -> Self:
        for name, sample in self.samples.items():
            if sample.role is None and name not in get_args(Role):
                raise ConfigValueError(
                    f"the sample {name!r} has no `role`",
                    "Add `role: dev`, `role: val` or `role: oot`.",
                    code="missing_key",
                )
        return self

    @model_validator(mode="after")
    def _validate_cutoff(self) -> Self:
        is_in_points = self.is_score_in_points or self.cutoff_scaling
        if self.cutoff is not None and not is_in_points and not 0 < self.cutoff < 1:
            raise ConfigValueError(
                f"`cutoff` must be a probability, but is {self.cutoff:g}",
                "Give a value between 0 and 1 or, for a cut-off in points, add `scaling`.",
                code="invalid_value",
            )
        return self

    @model_validator(mode="after")
    def _validate_oversampling_correction(self) -> Self:
        if self.target.population_rate and self.weight and self.weight.kind == "sampling":
            raise ConfigValueError(
                "`target.population_rate` and a sampling `weight` would correct oversampling twice",
                "Keep one of them.",
                code="conflicting_keys",
            )
        return self
