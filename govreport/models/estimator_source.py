"""The `estimator` argument: an object, a function or a model file."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from govreport.base_record import Record
from govreport.config.model_spec import Spec
from govreport.filesystem import read_file_bytes
lazy from govreport.models.adapters.loading import load_estimator
lazy from govreport.models.adapters.protocols import Estimator
lazy from govreport.models.adapters.translation import is_translatable


class ModelFile(Record):
    name: str
    size: int  # in bytes
    sha256: str


@dataclass(frozen=True)
class EstimatorSource:
    value: object
    allow_pickle: bool = False

    @property
    def path(self) -> Path | None:
        return Path(self.value) if isinstance(self.value, str | Path) else None

    @property
    def is_function(self) -> bool:
        return callable(self.value)

    @property
    def translatable_path(self) -> Path | None:
        """The path of a PMML file or a coefficient table, which becomes the spec's equation or scorecard."""
        return self.path if self.path and is_translatable(self.path) else None

    @cached_property
    def model_file(self) -> ModelFile | None:
        if self.path is None:
            return None
        content = read_file_bytes(self.path)
        return ModelFile(name=self.path.name, size=len(content), sha256=hashlib.sha256(content).hexdigest())

    def load_estimator(self, spec: Spec) -> Estimator:
        return load_estimator(
            self.path or self.value,
            spec.target.event,
            self.allow_pickle,
            predictors={name: predictor.type for name, predictor in spec.predictors.items()},
            event_class=spec.estimator.event_class if spec.estimator else None,
        )
