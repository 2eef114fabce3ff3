"""Validation of a run's arguments. It imports no numerical library, so that mistakes are reported quickly."""

import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeGuard, cast, get_args

from pydantic import ConfigDict, RootModel

from govreport.config.chapter_loader import load_notes
from govreport.config.model_spec import Spec
from govreport.config.notes import Notes
from govreport.config.sample import ArrowStream, ControlTotals, DataSource, LazyFrame, Role, SampleSource, SampleSpec
from govreport.config.yaml_loader import read_config_document
from govreport.errors import InputError, Parameter, suggest_closest_name
from govreport.models.estimator_source import EstimatorSource
from govreport.output_formats import REPORT_FORMATS

type ConfigSource = str | Path | Mapping[str, object]  # a YAML file, or its content
type DataSources = DataSource | Sequence[DataSource] | Mapping[str, DataSource]

MAX_SAMPLE_COUNT = 24
MAX_SAMPLE_NAME_LENGTH = 40


class _TotalsBySample(RootModel[dict[str, ControlTotals]]):
    model_config = ConfigDict(coerce_numbers_to_str=True)


@dataclass(frozen=True)
class SpecFile:
    spec: Spec
    source_name: str
    directory: Path = field(default_factory=Path)  # the base of the spec's relative paths

    @classmethod
    def from_source(cls, source: ConfigSource, *, has_estimator: bool = False) -> Self:
        """With `has_estimator`, the model is an argument, so the spec need not define one."""
        document = read_config_document(source, "spec")
        if has_estimator and isinstance(document.content, dict) and not document.content.get("estimator"):
            document = replace(document, content={**document.content, "estimator": {}})
        directory = Path() if isinstance(source, Mapping) else Path(source).parent
        return cls(document.parse_as(Spec), document.name, directory)

    def resolve_path(self, path: str) -> str:
        try:
            return path if "://" in path else str(self.directory / Path(path).expanduser())
        except RuntimeError:  # the name starts with ~, but is no user's home directory
            return str(self.directory / path)

    def resolve_samples(
        self, sources_by_role: Mapping[Role, DataSources | None], holdout: float | None
    ) -> list[SampleSource]:
        """Return the samples in role order. An entry of `sources_by_role` replaces the spec's file of that name."""
        sample_specs = self.spec.samples
        roles = {name: sample.role or cast(Role, name) for name, sample in sample_specs.items()}
        supplied: dict[str, DataSource] = {}
        for role, sources in sources_by_role.items():
            default_name = next((name for name in roles if role == roles[name] == "dev"), role)
            for name, source in normalize_sample_sources(sources, default_name, Parameter(role)).items():
                if name in supplied or roles.setdefault(name, role) != role:
                    cause, remedy = f"two samples are called {name!r}", "Give each sample its own name."
                    raise InputError(Parameter(role), cause, remedy, code="duplicate_sample_name")
                supplied[name] = source

        samples = []
        for name in sorted(roles, key=lambda name: get_args(Role).index(roles[name])):
            sample_spec = sample_specs.get(name, SampleSpec())
            if name not in supplied:
                if not sample_spec.file:
                    remedy_template = t"Add `file`, or give {Parameter(roles[name])} a sample named {name!r}."
                    raise InputError(
                        self.source_name,
                        f"the sample {name!r} has no file",
                        remedy_template,
                        code="missing_sample_file",
                    )
                supplied[name] = self.resolve_path(sample_spec.file)
            samples.append(SampleSource(name, roles[name], supplied[name], sample_spec))
        self._validate_samples(samples, holdout)
        return samples

    def _validate_samples(self, samples: Sequence[SampleSource], holdout: float | None) -> None:
        development_count = sum(sample.role == "dev" for sample in samples)
        needs_development = not samples or self.spec.source == "fitted" or holdout is not None
        if needs_development and not development_count:
            raise InputError(
                self.source_name,
                "there is no development sample",
                t"Give {Parameter('dev')}, or list it under `samples`.",
                code="missing_development_sample",
            )
        if development_count > 1:
            cause = f"there are {development_count} development samples"
            raise InputError(self.source_name, cause, "Keep one with `role: dev`.", code="multiple_development_samples")
        if len(samples) > MAX_SAMPLE_COUNT:
            cause = f"there are {len(samples)} samples, and the limit is {MAX_SAMPLE_COUNT}"
            remedy = "Give one sample and a `date`, and its cohorts are shown as trends."
            raise InputError(self.source_name, cause, remedy, code="too_many_samples")
        if holdout is None:
            return
        if not 0 < holdout < 1:
            cause, remedy = f"{holdout:g} is not a share", "Give one between 0 and 1, such as 0.3."
            raise InputError(Parameter("holdout"), cause, remedy, code="invalid_holdout")
        if any(sample.name == "val" for sample in samples):
            cause, remedy = "there is already a sample called 'val'", "Omit the holdout, or rename that sample."
            raise InputError(Parameter("holdout"), cause, remedy, code="duplicate_sample_name")


def resolve_estimator(estimator: object, spec_file: SpecFile | None, *, allow_pickle: bool) -> EstimatorSource | None:
    """Return `estimator` or, if that is None, the `estimator.file` of `spec_file`."""
    if estimator is None and spec_file and spec_file.spec.estimator and spec_file.spec.estimator.file:
        estimator = spec_file.resolve_path(spec_file.spec.estimator.file)
    return None if estimator is None else EstimatorSource(estimator, allow_pickle)


def normalize_sample_sources(
    sources: DataSources | None, default_name: str, parameter: Parameter
) -> dict[str, DataSource]:
    """Return `sources` by sample name. Several unnamed ones are called `default_name` plus a number."""
    named_sources: list[tuple[str, object]]
    if sources is None:
        return {}
    if isinstance(sources, Mapping):
        named_sources = [(str(name).strip(), source) for name, source in sources.items()]
    elif not isinstance(sources, list | tuple):
        named_sources = [(default_name, sources)]
    elif len(sources) == 1:
        named_sources = [(default_name, sources[0])]
    else:
        named_sources = [(f"{default_name}{number}", source) for number, source in enumerate(sources, 1)]

    sources_by_name: dict[str, DataSource] = {}
    for name, source in named_sources:
        if name in sources_by_name:
            cause, remedy = f"two samples are called {name!r}", "Give each sample its own name."
            raise InputError(parameter, cause, remedy, code="duplicate_sample_name")
        if not 0 < len(name) <= MAX_SAMPLE_NAME_LENGTH:
            cause, remedy = f"{name[:50]!r} cannot name a sample", f"Use 1 to {MAX_SAMPLE_NAME_LENGTH} characters."
            raise InputError(parameter, cause, remedy, code="invalid_sample_name")
        if not _is_data_source(source):
            cause, remedy = (
                f"the sample {name!r} is a {type(source).__name__}",
                "Give a path, a DataFrame or an Arrow table.",
            )
            raise InputError(parameter, cause, remedy, code="invalid_sample_type")
        sources_by_name[name] = source
    return sources_by_name


def _is_data_source(source: object) -> TypeGuard[DataSource]:
    """Compare class names, so that neither pandas nor Dask is imported."""
    class_names = {(base.__module__.partition(".")[0], base.__name__) for base in type(source).__mro__}
    is_data_frame = bool(class_names & {("pandas", "DataFrame"), ("dask", "DataFrame")})
    return is_data_frame or isinstance(source, str | Path | ArrowStream | LazyFrame)


def read_control_totals(source: ConfigSource | None, sample_names: Collection[str]) -> dict[str, ControlTotals]:
    """Return the totals by sample name. `source` has the totals of the only sample, or maps several names to theirs."""
    if source is None:
        return {}
    document = read_config_document(source, "control totals")
    if len(sample_names) <= 1:
        return dict.fromkeys(sample_names, document.parse_as(ControlTotals))
    names = set(map(str, document.content)) if isinstance(document.content, dict) else set()
    if unknown_names := names - set(sample_names):
        cause = f"there are several extracts, and none is called {min(unknown_names)!r}"
        remedy = f"Put each extract's totals under its name: {', '.join(sample_names)}."
        raise InputError(document.name, cause, remedy, code="unknown_sample")
    return document.parse_as(_TotalsBySample).root


def read_notes(source: ConfigSource | None) -> tuple[Notes | None, str]:
    """Return the notes, and their name for error messages."""
    return (None, "the notes") if source is None else load_notes(source)


def parse_as_of_date(value: str | datetime.date | None) -> datetime.date:
    if value is None:
        return datetime.date.today()
    with suppress(ValueError):
        as_of = datetime.datetime.fromisoformat(str(value)).date()
        if 1900 <= as_of.year < 2200:
            return as_of
    raise InputError(Parameter("as_of"), f"{value!r} is not a date", "Write it as YYYY-MM-DD.", code="invalid_date")


def parse_formats(formats: str | Iterable[str], valid_formats: Collection[str] = (*REPORT_FORMATS, "json")) -> set[str]:
    """Return the formats to render. That omits "json", since results.json is always written."""
    names = {name.strip().lower() for name in (formats.split(",") if isinstance(formats, str) else formats)}
    if unknown_names := names - set(valid_formats):
        name = min(unknown_names)
        remedy = suggest_closest_name(name, valid_formats)
        raise InputError(Parameter("formats"), f"there is no format {name!r}", remedy, code="unknown_format")
    return names - {"json"}
