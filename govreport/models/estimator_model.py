"""A model that another library computes. A run stores its description, and never its code."""

from typing import Self

import numpy as np
from pydantic import PrivateAttr

from govreport.array_types import FloatArray
from govreport.base_record import NullableFloat, Record
from govreport.data.batch import ColumnKey, RowBatch
from govreport.data.input_columns import InputColumn
from govreport.data.parsing.categories import format_level
from govreport.models.adapters.protocols import EstimatorDescription
from govreport.models.bound_estimator import BoundEstimator
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.models.protocols import Predictions
from govreport.models.score_scale import ScoreScale

ESTIMATOR_SUBJECT = "the estimator's probability"  # replaces a column name in the count of rows without a score


class EstimatorModel(Record):
    """A `Model` that calls an estimator. Only a copy that `bind_estimator` returns can score rows."""

    encoders: dict[str, PredictorEncoder]  # they bin the inputs for monitoring, and do not affect the score
    description: EstimatorDescription
    inputs: list[InputColumn]
    scale: ScoreScale = ScoreScale()
    fingerprint: list[NullableFloat] = []  # of an estimator without a file; see `estimator_fingerprint`
    _bound: BoundEstimator | None = PrivateAttr(None)

    @property
    def input_columns(self) -> list[str]:
        """The keys of `encoders` that the estimator reads."""
        return [item.column for item in self.inputs]

    def bind_estimator(self, bound: BoundEstimator | None) -> Self:
        model = self.model_copy()
        model._bound = bound
        return model

    def record_categories(self, bound: BoundEstimator) -> Self:
        """Return a copy that stores the order of each input's categories, if its encoder discloses every one."""
        inputs = []
        for item in self.inputs:
            if (dtype := bound.category_dtypes.get(item.column)) is None:
                inputs.append(item)
                continue
            binning = self.encoders[item.column].binning
            is_disclosed = set(map(format_level, dtype.categories)) <= {*binning.levels, *binning.merged}
            categories = list(map(str, dtype.categories)) if is_disclosed else []
            inputs.append(item.replace_fields(categories=categories, is_ordered=bool(dtype.ordered)))
        return self.replace_fields(inputs=inputs)

    def can_score(self, batch: RowBatch) -> bool:
        keys = (ColumnKey("number" if item.type == "numeric" else "level", item.column) for item in self.inputs)
        return self._bound is not None and all(key in batch.columns for key in keys)

    def compute_scores(self, batch: RowBatch, source_name: str) -> FloatArray:
        """Return `Predictions.scores` alone, without binning the inputs."""
        assert self._bound, "a stored run has no estimator"
        return self.scale.to_internal_score(self._bound.predict_probabilities(batch, source_name))

    def build_predictions(self, batch: RowBatch, scores: FloatArray) -> Predictions:
        return Predictions(
            scores=scores,
            bin_indices={name: encoder.assign_bins(batch) for name, encoder in self.encoders.items()},
            encoded={},
            contributions={},
            exclusion_masks={("no_score", ESTIMATOR_SUBJECT): np.isnan(scores)},
        )

    def predict_scores(self, batch: RowBatch, source_name: str) -> Predictions:
        return self.build_predictions(batch, self.compute_scores(batch, source_name))
