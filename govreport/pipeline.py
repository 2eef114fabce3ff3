"""Running a validation or a review, from validated arguments to a `Run`.

The statistical libraries are imported lazily, so that they load while rows are being read in the background.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import date

from govreport.arguments import SpecFile
from govreport.checks.registry import CheckRegistry
from govreport.config.model_spec import Spec
from govreport.config.policy import NO_SUPPRESSION, Policy
from govreport.config.sample import SampleSource
from govreport.data.id_filters import conceal_id_filters, conceal_sample_filters
from govreport.differences_request import DifferencesRequest
from govreport.engine.local_engine import LocalEngine
from govreport.engine.process_settings import configure_numerics
from govreport.engine.protocols import Engine
from govreport.errors import InputError, Parameter, require_extra
from govreport.evaluation.sample_loader import open_samples
from govreport.models.adapters.translation import translate_model_file
from govreport.models.bound_estimator import BoundEstimator
from govreport.models.estimator_source import EstimatorSource
from govreport.progress import ProgressCallback, ignore_progress
from govreport.results.versions import get_versions
lazy from govreport.engine.dask_engine import open_dask_engine
lazy from govreport.evaluation.differing_rows import DifferingRows
lazy from govreport.evaluation.review import bind_review_estimator, evaluate_review
lazy from govreport.evaluation.validation import Evaluation, evaluate_validation
lazy from govreport.models.estimator_identity import confirm_estimator, record_model_identity, require_same_file
lazy from govreport.models.estimator_model import EstimatorModel
lazy from govreport.results.disclosure.earlier_runs import protect_earlier_run
lazy from govreport.results.run import Manifest, Run
lazy from govreport.results.run_builder import RunBuilder

_REVIEW_EDITABLE_KEYS = {"model", "id", "date", "read", "where", "samples", "weight", "grade"}


@dataclass(frozen=True)
class RunSettings:
    """What a validation and a review have in common."""

    sources: list[SampleSource]
    registry: CheckRegistry
    policy: Policy
    as_of: date
    engine_name: str = "local"
    scheduler: str | None = None
    report_progress: ProgressCallback = ignore_progress
    estimator: EstimatorSource | None = None
    differences: DifferencesRequest | None = None

    @property
    def differing_rows(self) -> dict[str, DifferingRows]:
        return self.differences.rows_by_sample if self.differences else {}


@contextmanager
def _open_engine(settings: RunSettings) -> Iterator[Engine]:
    if settings.engine_name not in ("local", "dask"):
        cause = f"there is no engine {settings.engine_name!r}"
        raise InputError(Parameter("engine"), cause, "Give local or dask.", code="unknown_engine")
    has_dask_frame = any(type(sample.source).__module__.startswith("dask") for sample in settings.sources)
    engine_context: AbstractContextManager[Engine]
    if settings.engine_name == "dask" or has_dask_frame:
        with require_extra("dask", Parameter("engine")):
            engine_context = open_dask_engine(settings.scheduler)
    elif settings.scheduler:
        cause, remedy = "only the Dask engine uses a scheduler", t"Set {Parameter('engine')} to dask."
        raise InputError(Parameter("scheduler"), cause, remedy, code="scheduler_without_dask")
    else:
        engine_context = closing(LocalEngine())
    with configure_numerics(), engine_context as engine:
        yield engine


def run_validation(spec_file: SpecFile, holdout: float | None, previous: Run | None, settings: RunSettings) -> Run:
    _require_chronological_order(previous, settings.as_of)
    with _open_engine(settings) as engine:
        spec = _load_spec(spec_file, settings.policy)
        if spec.estimator and settings.estimator is None:
            remedy = t"Add `file` to it, or give {Parameter('estimator')}."
            raise InputError(spec_file.source_name, "`estimator` has no file", remedy, code="missing_estimator")
        sources, estimator = _prepare_sources(settings, spec), settings.estimator if spec.estimator else None
        model_path = spec.model_file and spec_file.resolve_path(spec.model_file)
        inputs = open_samples(spec, spec_file.source_name, sources, settings.as_of, engine, estimator, model_path)
        min_cell_rows = settings.policy.min_cell_rows
        previous = previous and protect_earlier_run(previous, min_cell_rows)
        evaluation, input_files = evaluate_validation(
            inputs, holdout, min_cell_rows, settings.report_progress, settings.differing_rows
        )
        if settings.estimator:
            evaluation = evaluation.replace_fields(model=record_model_identity(evaluation.model, settings.estimator))
        versions = _collect_versions(inputs.estimator)
        manifest = Manifest(inputs=input_files, holdout=holdout, versions=versions)
        return RunBuilder(
            _remove_paths(inputs.spec),
            evaluation,
            settings.registry,
            settings.policy,
            settings.as_of,
            manifest,
            previous,
        ).build_validation()


def run_review(previous: Run, spec_file: SpecFile | None, settings: RunSettings) -> Run:
    _require_chronological_order(previous, settings.as_of)
    if not settings.sources:
        raise InputError(
            Parameter("data"), "there is no data to review", "Give at least one extract.", code="missing_data"
        )
    require_same_file(previous.model, settings.estimator)
    with _open_engine(settings) as engine:
        min_cell_rows = settings.policy.min_cell_rows
        validated_scorer = previous.model.scorer
        previous = protect_earlier_run(previous, min_cell_rows)
        spec = previous.spec if spec_file is None else _load_review_spec(spec_file, previous, settings.policy)
        estimator = None
        if settings.estimator and isinstance(validated_scorer, EstimatorModel):
            loaded_estimator = settings.estimator.load_estimator(spec)
            estimator = bind_review_estimator(loaded_estimator, validated_scorer, spec, settings.sources[0])
            previous = previous.replace_fields(
                model=confirm_estimator(previous.model, validated_scorer, estimator.bound)
            )
        samples, extract, input_files, folded_levels = evaluate_review(
            spec,
            previous,
            _prepare_sources(settings, spec),
            settings.as_of,
            engine,
            min_cell_rows,
            settings.report_progress,
            settings.differing_rows,
            estimator,
        )
        evaluation = Evaluation(
            model=previous.model,
            challengers=previous.challengers,
            baseline=previous.baseline,
            samples=samples,
            labels=previous.labels,
            folded_levels=folded_levels,
        )
        manifest = Manifest(inputs=input_files, versions=_collect_versions(estimator.bound if estimator else None))
        return RunBuilder(
            spec, evaluation, settings.registry, settings.policy, settings.as_of, manifest, previous
        ).build_review(previous, extract)


def _collect_versions(bound: BoundEstimator | None) -> dict[str, str]:
    return get_versions() | (bound.estimator.description.library_versions if bound else {})


def _prepare_sources(settings: RunSettings, spec: Spec) -> list[SampleSource]:
    sources = [replace(source, keeps_origins=settings.differences is not None) for source in settings.sources]
    if settings.policy.min_cell_rows == NO_SUPPRESSION:
        return sources
    return [replace(source, options=conceal_sample_filters(source.options, spec.id)) for source in sources]


def _require_chronological_order(previous: Run | None, as_of: date) -> None:
    if previous and as_of < previous.as_of:
        cause = f"{as_of} is before {previous.as_of}, the date of the previous run"
        remedy = "Give a later date, or start from an earlier run."
        raise InputError(Parameter("as_of"), cause, remedy, code="as_of_before_previous")


def _load_review_spec(spec_file: SpecFile, previous: Run, policy: Policy) -> Spec:
    """Return the spec of `spec_file`, which must define the same model and cohorts as `previous`."""
    spec, previous_spec = _remove_paths(_load_spec(spec_file, policy)), previous.spec
    if spec.model_file:
        spec = translate_model_file(spec_file.resolve_path(spec.model_file), spec, list(previous.model.scorer.encoders))
    if spec.estimator:
        spec = _inherit_model(spec, previous_spec)
    relabeled_target = previous_spec.target.replace_fields(
        event_label=spec.target.event_label, definition=spec.target.definition
    )
    expected_spec = previous_spec.replace_fields(target=relabeled_target)
    changed_keys = [
        key for key, value in spec if key not in _REVIEW_EDITABLE_KEYS and value != getattr(expected_spec, key)
    ]
    if spec.model.version != previous_spec.model.version:
        changed_keys.append("model.version")
    if (spec.date and spec.date.cohorts) != (previous_spec.date and previous_spec.date.cohorts):
        changed_keys.append("date.cohorts")
    if changed_keys:
        raise InputError(
            spec_file.source_name,
            f"it changes the model or what it is measured against ({', '.join(changed_keys)}), "
            "which starts a new baseline",
            t"Validate the spec with the last run as {Parameter('previous')}, which keeps the chain and its findings.",
            code="model_changed",
        )
    return spec


def _inherit_model(spec: Spec, previous_spec: Spec) -> Spec:
    """Return `spec` with what the validation took from its estimator. A predictor that `spec` changes stays changed."""
    changed_predictors = {
        name: predictor
        for name, predictor in spec.predictors.items()
        if name not in previous_spec.predictors
        or any(
            getattr(predictor, key) != getattr(previous_spec.predictors[name], key)
            for key in predictor.model_fields_set
        )
    }
    return spec.replace_fields(
        estimator=spec.estimator if spec.estimator and spec.estimator.event_class else previous_spec.estimator,
        equation=previous_spec.equation,
        scorecard=previous_spec.scorecard,
        scaling=spec.scaling or previous_spec.scaling,
        predictors=previous_spec.predictors | changed_predictors,
    )


def _load_spec(spec_file: SpecFile, policy: Policy) -> Spec:
    spec = spec_file.spec
    return spec if policy.min_cell_rows == NO_SUPPRESSION else conceal_id_filters(spec)


def _remove_paths(spec: Spec) -> Spec:
    return spec.replace_fields(
        samples={name: sample.replace_fields(file=None) for name, sample in spec.samples.items()},
        estimator=spec.estimator and spec.estimator.replace_fields(file=None),
    )
