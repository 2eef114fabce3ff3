"""Conversion between display scores and internal scores."""

from typing import Literal, Self

import numpy as np
from scipy import special

from govreport.array_types import FloatArray
from govreport.base_record import Record
from govreport.config.model_sources import Scaling, ScoreColumn
from govreport.stats.calibration import to_log_odds


class ScoreScale(Record):
    """The unit of display scores, which are the scores in the user's data and in the report."""

    kind: Literal["probability", "points"] = "probability"
    higher_is: Literal["safer", "riskier"] = "riskier"
    scaling: Scaling | None = None

    @classmethod
    def from_column(cls, column: ScoreColumn) -> Self:
        return cls(kind=column.kind, higher_is=column.higher_is or "riskier", scaling=column.scaling)

    @property
    def has_probability(self) -> bool:
        return self.kind == "probability" or self.scaling is not None

    def to_internal_score(self, display_scores: FloatArray) -> FloatArray:
        if self.kind == "probability":
            return to_log_odds(display_scores)
        if self.scaling:
            return np.asarray((self.scaling.offset - display_scores) / self.scaling.factor)
        return self._orient_points(display_scores)

    def to_display_score(self, internal_scores: FloatArray) -> FloatArray:
        if self.kind == "probability":
            return self.to_probability(internal_scores)
        if self.scaling:
            return self.scaling.offset - internal_scores * self.scaling.factor
        return self._orient_points(internal_scores)

    def to_probability(self, internal_scores: FloatArray) -> FloatArray:
        """Return the event probabilities, or NaN for points without `scaling`."""
        if self.has_probability:
            return np.asarray(special.expit(internal_scores))
        return np.full(len(internal_scores), np.nan)

    def _orient_points(self, points: FloatArray) -> FloatArray:
        """Negate `points` if higher is safer. Subtraction from 0.0 avoids the result -0.0."""
        return 0.0 - points if self.higher_is == "safer" else points
