"""The interface through which evaluation scores rows.

An internal score is the log-odds of the event or, if the model has no probability, points that increase with risk.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from govreport.array_types import BoolArray, FloatArray, IntArray
from govreport.data.batch import RowBatch
from govreport.data.exclusions import ExclusionReason
from govreport.models.preprocessing.encoder import EncodedPredictor, PredictorEncoder
from govreport.models.score_scale import ScoreScale


@dataclass(frozen=True)
class Predictions:
    """The output of a model for one batch."""

    scores: FloatArray  # internal scores, NaN for an excluded row
    bin_indices: dict[str, IntArray]  # by predictor, for every entry of `Model.encoders`
    encoded: dict[str, EncodedPredictor]  # by predictor of the equation; empty if there is none
    contributions: dict[str, FloatArray]  # by term of the equation; empty if there is none
    # By (reason, column). The masks are disjoint: a row is excluded for the first reason that applies.
    exclusion_masks: dict[tuple[ExclusionReason, str], BoolArray]


class Model(Protocol):
    """An immutable model that scores batches of rows: a `LinearModel`, `EstimatorModel` or `ScoreColumnModel`.

    An implementation must be picklable, because Dask sends it to the workers.
    """

    @property
    def encoders(self) -> Mapping[str, PredictorEncoder]:
        """The encoder of each predictor that the model uses or monitors, by column name."""

    @property
    def scale(self) -> ScoreScale:
        """The conversion between internal scores and display scores."""

    def can_score(self, batch: RowBatch) -> bool:
        """Return whether `batch` has the model's input columns."""

    def predict_scores(self, batch: RowBatch, source_name: str) -> Predictions:
        """Score every row of `batch`. `source_name` identifies the data in an InputError."""
