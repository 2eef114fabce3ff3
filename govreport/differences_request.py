"""A request for the file of differing rows, from the check of its path to the write after the run."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from govreport.config.model_spec import Spec
from govreport.config.sample import SampleSource
from govreport.errors import InputError, Notice, Parameter
from govreport.storage.differences_file import DifferencesFile
lazy from govreport.evaluation.differing_rows import DifferingRows, build_differences_table
lazy from govreport.results.run import Run

type _RowsBySample = dict[str, DifferingRows]  # an alias is evaluated on demand, so this does not import NumPy


@dataclass(frozen=True)
class DifferencesRequest:
    file: DifferencesFile
    rows_by_sample: _RowsBySample = field(default_factory=dict)  # the evaluation fills it

    @classmethod
    def from_arguments(
        cls, path: str | Path | None, spec: Spec, sources: list[SampleSource], *, force: bool
    ) -> Self | None:
        if path is None:
            return None
        if not spec.score or spec.source == "score":
            cause = "the spec has no production score beside a model, so no rows are compared"
            remedy = "Add `score` beside the equation, scorecard or estimator."
            raise InputError(Parameter("differences"), cause, remedy, code="no_production_score")
        file = DifferencesFile(Path(path).expanduser(), force)
        file.require_writable(source.source for source in sources)
        return cls(file)

    def write_file(self, run: Run) -> None:
        self.file.write_rows(build_differences_table(self.rows_by_sample, run.model.scorer, run.spec.id))
        for name, rows in self.rows_by_sample.items():
            if len(rows.keyed_rows) < rows.total_row_count:
                counts = f"{len(rows.keyed_rows):,} of the {rows.total_row_count:,}"
                message = t"{self.file.path} lists the first {counts} differing rows of {name}."
                warnings.warn(Notice(message), stacklevel=3)
