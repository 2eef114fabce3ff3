"""An estimator with its input columns. Samples are opened with it, so it imports no statistical library."""

from dataclasses import dataclass

import pandas as pd

from govreport.array_types import FloatArray
from govreport.data.batch import RowBatch
from govreport.data.input_columns import InputColumn
from govreport.models.adapters.protocols import Estimator
from govreport.models.estimator_frame import build_input_frame


@dataclass(frozen=True)
class BoundEstimator:
    estimator: Estimator
    inputs: list[InputColumn]
    category_dtypes: dict[str, pd.CategoricalDtype]  # by column; not stored, because a category can identify a row

    def predict_probabilities(self, batch: RowBatch, source_name: str) -> FloatArray:
        """Return a probability or NaN for each row. The adapter raises InputError for any other output."""
        frame = build_input_frame(batch, self.inputs, self.category_dtypes, source_name)
        return self.estimator.predict_probabilities(frame)
