"""A model that is supplied as a column of precomputed scores."""

import numpy as np

from govreport.array_types import FloatArray
from govreport.base_record import Record
from govreport.config.model_sources import ScoreColumn
from govreport.data.batch import ColumnKey, RowBatch
from govreport.errors import InputError
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.models.protocols import Predictions
from govreport.models.score_scale import ScoreScale


def get_score_values(batch: RowBatch, column: ScoreColumn, source_name: str) -> FloatArray:
    """Return the display scores in `column`. Raise InputError for a probability outside [0, 1]."""
    values = batch.get_numbers(column.column)
    if column.kind == "probability":
        invalid_values = values[(values < 0) | (values > 1)]
        if len(invalid_values):
            raise InputError(
                source_name,
                f"the score column {column.column!r} contains {invalid_values[0]:g}, "
                "but a probability must be between 0 and 1",
                "For points write `kind: points` with `higher_is`. Divide percentages by 100, or add a % sign.",
                code="probability_out_of_range",
            )
    return values


class ScoreColumnModel(Record):
    """A `Model` that reads each row's score from `column`."""

    encoders: dict[str, PredictorEncoder]  # of monitored predictors, which do not affect the score
    column: ScoreColumn
    scale: ScoreScale

    def can_score(self, batch: RowBatch) -> bool:
        return ColumnKey("number", self.column.column) in batch.columns

    def predict_scores(self, batch: RowBatch, source_name: str) -> Predictions:
        scores = self.scale.to_internal_score(get_score_values(batch, self.column, source_name))
        return Predictions(
            scores=scores,
            bin_indices={name: encoder.assign_bins(batch) for name, encoder in self.encoders.items()},
            encoded={},
            contributions={},
            exclusion_masks={("no_score", self.column.column): np.isnan(scores)},
        )
