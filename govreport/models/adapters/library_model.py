"""The `Estimator` around a model of another library."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

lazy import numpy as np
lazy import pandas as pd

from govreport.array_types import FloatArray
from govreport.errors import InputError
from govreport.models.adapters.inputs import ESTIMATOR, Feature, build_model_frame
from govreport.models.adapters.protocols import EstimatorDescription


@dataclass(frozen=True)
class LibraryModel:
    """A binary model, as an adapter reads it from its library."""

    kind: str
    predict: Callable[[pd.DataFrame], Any]  # returns the probability of the second class, or one column per class
    features: Sequence[Feature] = ()  # empty if the model selects its own columns
    classes: Sequence[Any] | None = None  # None if the model does not state them; they are then 0 and 1
    has_class_columns: bool = False  # whether `predict` may return one column per class
    library_names: Sequence[str] = ()  # importable modules
    predicts_event: bool = False  # whether `predict` returns the probability of the event, whatever its label


@dataclass(frozen=True)
class LibraryEstimator:
    description: EstimatorDescription
    model: LibraryModel
    features_by_name: Mapping[str, Feature]
    event_index: int  # in `model.classes`

    def has_escaped_name(self, input_name: str) -> bool:
        return input_name in self.features_by_name and self.features_by_name[input_name].has_escaped_name

    def predict_probabilities(self, frame: pd.DataFrame) -> FloatArray:
        if len(frame) == 0:
            return np.empty(0)
        if self.features_by_name:
            model_frame = build_model_frame(frame, self.features_by_name)
        else:
            model_frame = frame.reset_index(drop=True)
        probabilities = self._select_event_probabilities(self._call_model(model_frame), len(frame))
        if ((probabilities < 0) | (probabilities > 1)).any():
            raise _build_output_error("values outside [0, 1]", "probability_out_of_range")
        return probabilities

    def _call_model(self, model_frame: pd.DataFrame) -> Any:
        """The model's exception can quote a row, so neither its message nor the exception itself is kept."""
        try:
            return self.model.predict(model_frame)
        except Exception as error:
            cause = f"the model raised {type(error).__name__}; its message is omitted because it can contain data"
        if missing_names := [str(name) for name in model_frame.columns[model_frame.isna().any()]]:
            cause += f". These inputs have missing values: {', '.join(missing_names)}"
        remedy = "Call the model on the same rows to see the message. Check for missing values and unseen levels."
        raise InputError(ESTIMATOR, cause, remedy, code="estimator_failed")

    def _select_event_probabilities(self, output: Any, row_count: int) -> FloatArray:
        if isinstance(output, pd.Series | pd.DataFrame):
            output = output.sort_index()  # restores the row order if the model sorted or grouped the frame
        values = np.asarray(output)
        if values.dtype.kind != "f":
            raise _build_output_error(
                f"values of dtype {values.dtype.name}, such as class labels", "estimator_output_type"
            )
        values = values.astype(np.float64, copy=False)
        if self.model.has_class_columns and values.shape == (row_count, 2):
            return values[:, self.event_index]
        if values.shape not in {(row_count,), (row_count, 1)}:
            raise _build_output_error(
                f"an array of shape {values.shape} for {row_count} rows", "estimator_output_shape"
            )
        return values.ravel() if self.event_index == 1 else 1 - values.ravel()


def build_non_binary_error(model_description: str) -> InputError:
    cause = f"the model is {model_description}, so it does not predict the probability of a binary outcome"
    remedy = "Supply a binary classifier, or a function that returns the probability of the event."
    return InputError(ESTIMATOR, cause, remedy, code="non_binary_estimator")


def _build_output_error(output_description: str, code: str) -> InputError:
    remedy = "Return one floating-point probability per row, such as `predict_proba(frame)[:, 1]`."
    return InputError(ESTIMATOR, f"the model returned {output_description}", remedy, code=code)
