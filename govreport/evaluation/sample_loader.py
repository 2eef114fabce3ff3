"""Opening each sample's data source with the columns that the spec needs.

The rows are read in the background while the statistical libraries load, so this module must not import the analyses.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from govreport.base_record import Record
from govreport.config.model_spec import Spec
from govreport.config.sample import Role, SampleSource
from govreport.data.batch import ColumnKey
from govreport.data.control_totals import compute_totals, describe_totals, list_total_keys, require_matching_totals
from govreport.data.dataset import Dataset, TypedBatch, TypedPartition, open_dataset, open_raw_table
from govreport.data.input_columns import inspect_column_dtypes
from govreport.data.observations import Observations, SampleScope
from govreport.data.readers.base import RawTable
from govreport.data.row_filters import get_filter_columns
from govreport.data.unused_columns import inspect_unused_columns
from govreport.engine.protocols import BatchCollection, Engine, Partition
from govreport.errors import InputError, Parameter
from govreport.evaluation.estimator_binding import bind_inputs, match_input_columns
from govreport.models.bound_estimator import BoundEstimator
from govreport.models.equation_parser import EquationParser
from govreport.models.estimator_source import EstimatorSource
lazy from govreport.models.adapters.translation import translate_model_file


class InputFile(Record):
    """A data source, and the settings with which it was read."""

    sample: str
    role: Role
    name: str
    size: int | None  # in bytes; None for a DataFrame
    sha256: str
    read: dict[str, str]


class Labels(Record):
    """The column labels and value labels that are stored in the data files."""

    columns: dict[str, str] = {}
    values: dict[str, dict[str, str]] = {}


@dataclass(frozen=True)
class SampleReader:
    """An open data source. A holdout splits one into two samples, and a dated review pools several."""

    source: SampleSource
    dataset: Dataset
    scope: SampleScope
    wait_for_fingerprint: Callable[[], tuple[int | None, str]]  # returns the size and the SHA-256

    @property
    def partitions(self) -> list[Partition[Observations]]:
        return [partial(_iter_read_tasks, self.scope, partition) for partition in self.dataset.partitions]

    def describe_input(self) -> InputFile:
        byte_count, sha256 = self.wait_for_fingerprint()
        return InputFile(
            sample=self.source.name,
            role=self.source.role,
            name=self.dataset.name,
            size=byte_count,
            sha256=sha256,
            read=self.dataset.read_settings,
        )


@dataclass(frozen=True)
class Sample:
    """The rows of one sample of a validation."""

    name: str
    role: Role
    batches: BatchCollection[Observations]
    reader: SampleReader

    @property
    def source_name(self) -> str:
        return self.reader.dataset.source_name

    @property
    def is_oversampled(self) -> bool:
        """Whether `target.population_rate` applies. A holdout inherits this from the development data."""
        return self.reader.source.role == "dev" or self.reader.source.options.oversampled


@dataclass(frozen=True)
class ValidationInputs:
    spec: Spec
    spec_source_name: str
    equation_parser: EquationParser
    samples: list[Sample]  # the batches of the first are persisted
    estimator: BoundEstimator | None = None


def open_samples(
    spec: Spec,
    spec_source_name: str,
    sources: list[SampleSource],
    as_of: date,
    engine: Engine,
    estimator_source: EstimatorSource | None = None,
    model_path: str | None = None,
) -> ValidationInputs:
    """Open `sources`, and start reading the first, which is the development sample if there is one.

    `model_path` is the resolved path of `spec.model_file`.
    """
    estimator, first_raw_table = None, None
    if estimator_source:
        spec, estimator, first_raw_table = _resolve_estimator(spec, estimator_source, sources[0])
    elif model_path:
        first_raw_table = open_estimator_table(sources[0], spec, ())
        spec = translate_model_file(model_path, spec, first_raw_table.header)
    equation_parser = EquationParser(spec, spec_source_name)
    if sources[0].role != "dev" and (untrained_predictors := equation_parser.list_predictors_needing_training()):
        raise InputError(
            spec_source_name,
            f"the treatment of {untrained_predictors[0]!r} is learned from development data, and there is none",
            t"Add {Parameter('dev')}, or state the treatment's values in the spec.",
            code="missing_development_sample",
        )
    is_numeric = {name: predictor.type == "numeric" for name, predictor in equation_parser.predictors.items()}
    # Development data predates the production system, so it may lack the columns that the system writes.
    production_keys = _list_production_keys(spec) if len(sources) > 1 else []
    readers = [
        open_sample_reader(
            source,
            spec,
            is_numeric,
            as_of,
            engine,
            production_keys if source.role == "dev" else [],
            first_raw_table if source is sources[0] else None,
        )
        for source in sources
    ]
    _require_comparison_columns(spec, spec_source_name, readers)
    samples = [
        Sample(
            name=reader.source.name,
            role=reader.source.role,
            batches=engine.read_batches(reader.partitions, persist=index == 0),
            reader=reader,
        )
        for index, reader in enumerate(readers)
    ]
    return ValidationInputs(spec, spec_source_name, equation_parser, samples, estimator)


def open_estimator_table(source: SampleSource, spec: Spec, input_names: Collection[str]) -> RawTable:
    """Open `source` to inspect its columns. Pass the result to `open_sample_reader`, since a stream opens only once."""
    expected_columns = [*(key.column for key in _list_spec_keys(spec)), *spec.predictors, *input_names]
    return open_raw_table(source.source, expected_columns, source.options.read.merge_over(spec.read))


def _resolve_estimator(
    spec: Spec, estimator_source: EstimatorSource, source: SampleSource
) -> tuple[Spec, BoundEstimator | None, RawTable]:
    """Return `spec` with the estimator's inputs as predictors, or with the model that the file translates to."""
    if path := estimator_source.translatable_path:
        raw_table = open_estimator_table(source, spec, ())
        return translate_model_file(path, spec.replace_fields(estimator=None), raw_table.header), None, raw_table
    estimator = estimator_source.load_estimator(spec)
    raw_table = open_estimator_table(source, spec, [item.name for item in estimator.description.inputs])
    role_columns = {key.column for key in _list_spec_keys(spec) + _list_comparison_keys(spec)} - set(spec.segments)
    inputs_by_column = match_input_columns(
        spec, estimator, raw_table.header, role_columns, is_function=estimator_source.is_function
    )
    dtypes = inspect_column_dtypes(source, raw_table, list(inputs_by_column), spec.read)
    return *bind_inputs(spec, estimator, inputs_by_column, dtypes), raw_table


def open_sample_reader(
    source: SampleSource,
    spec: Spec,
    is_numeric: Mapping[str, bool],
    as_of: date,
    engine: Engine,
    optional_keys: Collection[ColumnKey] = (),
    raw_table: RawTable | None = None,
) -> SampleReader:
    """Open `source`, and start computing its fingerprint. `is_numeric` has an entry for each predictor.

    The source may lack the comparison columns, and any of `optional_keys` that no predictor or filter uses.
    `raw_table` is `source`, if that is already open.
    """
    filters = [spec.where, source.options.where]
    spec_keys = _list_spec_keys(spec)
    mandatory_keys = [ColumnKey("number" if is_number else "level", name) for name, is_number in is_numeric.items()]
    mandatory_keys += [key for where in filters for key in get_filter_columns(where)]
    required_columns = {key.column for key in mandatory_keys}
    required_columns |= {key.column for key in spec_keys if key not in optional_keys}
    column_keys = list(dict.fromkeys(spec_keys + mandatory_keys + _list_comparison_keys(spec)))
    column_names = list(dict.fromkeys(key.column for key in column_keys))
    read_options = source.options.read.merge_over(spec.read)
    date_formats = {spec.date.column: spec.date.format} if spec.date else None
    raw_table = raw_table or open_raw_table(source.source, column_names, read_options)
    dataset = open_dataset(
        source.source,
        source.name,
        column_keys,
        read_options,
        set(column_names) - required_columns,
        date_formats,
        raw_table,
        keeps_origins=source.keeps_origins,
    )
    if totals := source.options.totals:
        # The other numeric columns are evidence of the decimal separator, and one column is required to count rows.
        context_keys = [key for key in dataset.column_keys if key.column_type == "number"] or dataset.column_keys[:1]
        total_keys = list(dict.fromkeys(list_total_keys(totals, spec) + context_keys))
        totals_dataset = open_dataset(source.source, source.name, total_keys, read_options, (), date_formats, raw_table)
        observed = engine.read_batches(totals_dataset.partitions).map_reduce(partial(compute_totals, totals, spec))
        require_matching_totals(totals, observed, dataset.source_name)
        dataset = replace(dataset, read_settings=dataset.read_settings | {"control totals": describe_totals(totals)})
    unused_columns = inspect_unused_columns(raw_table, spec, [*column_names, *spec.predictors])
    scope = SampleScope(spec, filters, as_of, dataset.source_name, unused_columns)
    return SampleReader(source, dataset, scope, engine.submit_task(dataset.compute_fingerprint))


def merge_labels(readers: Sequence[SampleReader]) -> Labels:
    """Return the labels of all `readers`. Where they conflict, the first reader takes precedence."""
    datasets = [reader.dataset for reader in reversed(readers)]
    return Labels(
        columns={name: label for dataset in datasets for name, label in dataset.labels.items()},
        values={name: labels for dataset in datasets for name, labels in dataset.value_labels.items()},
    )


def _list_spec_keys(spec: Spec) -> list[ColumnKey]:
    """Return the columns that `spec` assigns a role other than predictor, filter or comparison."""
    keys = [ColumnKey("level", spec.target.column)]
    if spec.id:
        keys.append(ColumnKey("id", spec.id))
    if spec.date:
        keys.append(ColumnKey("date", spec.date.column))
    if spec.weight:
        keys.append(ColumnKey("number", spec.weight.column))
    if spec.score:
        keys.append(ColumnKey("number", spec.score.column))
    if spec.grade and spec.grade.column:
        keys.append(ColumnKey("level", spec.grade.column))
    return keys + [ColumnKey("level", column) for column in spec.segments] + _list_fairness_keys(spec)


def _list_production_keys(spec: Spec) -> list[ColumnKey]:
    keys = []
    if spec.score and spec.source != "score":
        keys.append(ColumnKey("number", spec.score.column))
    if spec.grade and spec.grade.column:
        keys.append(ColumnKey("level", spec.grade.column))
    # Protected attributes are often collected for testing alone. A column that has another role stays required.
    required_columns = {spec.target.column, *spec.segments}
    return keys + [key for key in _list_fairness_keys(spec) if key.column not in required_columns]


def _list_fairness_keys(spec: Spec) -> list[ColumnKey]:
    return [ColumnKey("level", column) for column in (spec.fairness.named_levels if spec.fairness else ())]


def _list_comparison_keys(spec: Spec) -> list[ColumnKey]:
    """Return the columns of the challengers' scores and of the previous grade."""
    keys = [ColumnKey("number", challenger.column) for challenger in spec.challengers.values() if challenger.column]
    if spec.grade and spec.grade.previous:
        keys.append(ColumnKey("level", spec.grade.previous))
    return keys


def _require_comparison_columns(spec: Spec, spec_source_name: str, readers: Sequence[SampleReader]) -> None:
    """Reject a comparison column that every sample lacks, since its name is probably misspelled."""
    available_columns = {key.column for reader in readers for key in reader.dataset.column_keys}
    for key in _list_comparison_keys(spec):
        if key.column not in available_columns:
            cause = f"no sample has the column {key.column!r}"
            raise InputError(spec_source_name, cause, "Correct its name, or remove it.", code="missing_column")


def _iter_read_tasks(scope: SampleScope, partition: TypedPartition) -> Iterator[Callable[[], Observations]]:
    return (partial(_read_observations, scope, read_batch) for read_batch in partition())


def _read_observations(scope: SampleScope, read_batch: Callable[[], TypedBatch]) -> Observations:
    return scope.build_observations(read_batch())
