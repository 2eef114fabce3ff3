"""The schema of a policy: the limits that turn a measurement into a status."""

from typing import Literal

from pydantic import Field

from govreport.config.field_types import ConfigModel, Name

DEFAULT_MIN_CELL_ROWS = 5
NO_SUPPRESSION = 1  # the `min_cell_rows` at which no group is small


class Limit(ConfigModel):
    """Breached when the value passes any of the bounds, and all of the conditions hold."""

    below: float | None = None
    at_most: float | None = None
    above: float | None = None
    at_least: float | None = None
    factor: float | None = Field(None, gt=1, description="Above this, or below its inverse.")
    p_below: float | None = None
    p_at_least: float | None = None
    misfit_above: float | None = None
    reversals_above: float | None = None

    @property
    def sides(self) -> set[str]:
        """The directions, "below" and "above", in which the limit has a bound."""
        bounds = {"below": (self.below, self.at_most, self.factor), "above": (self.above, self.at_least, self.factor)}
        return {side for side, side_bounds in bounds.items() if any(bound is not None for bound in side_bounds)}


class Rule(ConfigModel):
    role: Literal["primary", "supporting", "info"]
    amber: Limit | None = None
    red: Limit | None = None
    always_red: Limit | None = Field(None, description="Red whatever the interval.")


class Policy(ConfigModel):
    name: Name
    extends: Literal["standard", "classic"] | None = None
    red_needs_evidence: bool = Field(description="Red also needs the whole interval past the amber limit.")
    min_events: int = Field(ge=0, description="With fewer events or non-events, outcome checks cannot be green.")
    min_cell_rows: int = Field(DEFAULT_MIN_CELL_ROWS, ge=1, description="No output describes a group of fewer rows.")
    escalate_after: int | None = Field(None, ge=2, description="Amber in this many reviews in a row is red.")
    checks: dict[str, Rule]

    def get_rule(self, check_id: str) -> Rule:
        """Return the check's rule. A stored policy that predates the check sets no limit on it."""
        return self.checks.get(check_id) or Rule(role="info")
