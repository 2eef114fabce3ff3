"""The scorecard points of each term of a linear model."""

from dataclasses import dataclass

from govreport.config.model_sources import Scaling
from govreport.models.linear import LinearModel

type PointsByLevel = dict[str | None, float]  # the key None holds the points per unit of a numeric value


@dataclass(frozen=True)
class PointsAllocation:
    base_points: float
    points_by_term: dict[str, PointsByLevel]


def compute_scorecard_points(model: LinearModel, scaling: Scaling | None) -> PointsAllocation:
    """Convert the log-odds of `model` to points. Pass None as `scaling` if its equation is already in points."""
    offset, factor = (scaling.offset, -scaling.factor) if scaling else (0, 1)
    points_by_term: dict[str, PointsByLevel] = {}
    for column, estimate in model.equation.iter_coefficients():
        points_by_term.setdefault(column.term, {})[column.level] = factor * estimate

    for term, points in points_by_term.items():
        encoder = model.encoders.get(term)  # None for an interaction
        if encoder and encoder.coding == "woe":
            woe_by_level = zip(encoder.levels, encoder.woe, strict=True)
            points_by_term[term] = {level: points[None] * woe for level, woe in woe_by_level}
        elif encoder and encoder.coding == "levels":
            points_by_term[term] = {level: points.get(level, 0) for level in encoder.levels}
    return PointsAllocation(offset + factor * model.equation.intercept, points_by_term)
