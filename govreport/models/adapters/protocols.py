"""The interface of a model that another library computes."""

from typing import Literal, Protocol

lazy import pandas as pd

from govreport.array_types import FloatArray
from govreport.base_record import Record


class EstimatorInput(Record):
    name: str
    type: Literal["numeric", "categorical"] | None = None  # None if the model does not state it


class EstimatorDescription(Record):
    """What a run stores about an estimator."""

    kind: str  # for display, such as "LightGBM booster with 200 trees"
    inputs: list[EstimatorInput]  # empty if the model does not name them
    library_versions: dict[str, str] = {}
    file_name: str | None = None
    sha256: str | None = None  # of the file


class Estimator(Protocol):
    """An implementation is picklable, and safe to call from several threads."""

    @property
    def description(self) -> EstimatorDescription: ...

    def has_escaped_name(self, input_name: str) -> bool:
        """Return whether an underscore in `input_name` can represent a space in the training column's name."""

    def predict_probabilities(self, frame: pd.DataFrame) -> FloatArray:
        """Return the probability of the event for each row. `frame` has the inputs by name, in any order."""
