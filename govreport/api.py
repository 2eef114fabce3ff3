"""The Python interface. Numerical libraries are imported lazily, after the arguments have been validated."""

import datetime
import json
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

lazy import pandas as pd
lazy from pydantic import JsonValue

from govreport.arguments import (
    ConfigSource,
    DataSources,
    SpecFile,
    normalize_sample_sources,
    parse_as_of_date,
    parse_formats,
    read_control_totals,
    read_notes,
    resolve_estimator,
)
from govreport.audit.verification_result import Verification
from govreport.base_record import Status
from govreport.checks.definition import CheckDefinition
from govreport.config.notes import Decision
from govreport.config.sample import DataSource, ReadOptions, SampleSource, SampleSpec
from govreport.config.style import load_style
from govreport.config.yaml_loader import read_config_document
from govreport.differences_request import DifferencesRequest
from govreport.errors import InputError, Notice, Parameter, require_extra
from govreport.filesystem import read_file_bytes, require_writable_directory
from govreport.output_formats import DEFAULT_FORMATS, DOCUMENT_FORMATS
from govreport.progress import ProgressCallback, ignore_progress
from govreport.storage.atomic_write import apply_changes, create_file
from govreport.storage.directory_lock import lock_directory
lazy from govreport.audit.signature import sign_pdf
lazy from govreport.audit.verification import verify_reports
lazy from govreport.checks.policy_loader import add_default_rules, load_policy
lazy from govreport.checks.recommendation import Action
lazy from govreport.checks.registry import CheckRegistry
lazy from govreport.checks.user_checks import create_absent_checks, load_user_checks
lazy from govreport.config.policy import Policy
lazy from govreport.engine.process_settings import configure_numerics
lazy from govreport.pipeline import RunSettings, run_review, run_validation
lazy from govreport.rendering.registry import render_document, render_documentation, render_run
lazy from govreport.report.decision_banner import format_decision_label
lazy from govreport.report.portfolio import build_portfolio_document
lazy from govreport.results.apply_notes import apply_new_notes
lazy from govreport.results.policy_upgrade import upgrade_policy
lazy from govreport.results.run import Run
lazy from govreport.spec_generation.yaml_writer import generate_spec
lazy from govreport.storage.file_ownership import OwnedFiles
lazy from govreport.storage.output_directory import OutputDirectory, find_unapplied_notes
lazy from govreport.storage.results_json import StoredRun, load_stored_run, serialize_run

type RunSource = str | Path | Results

_SIGN_LOCK_TIMEOUT_SECONDS = 10  # several PDFs of one directory can be signed at once


class Results:
    """A finished run. It holds no rows."""

    def __init__(self, stored: StoredRun, *, inherits_notes: bool = False, notes_directory: Path | None = None) -> None:
        self._stored = stored
        self._inherits_notes = inherits_notes  # it was computed without notes, so it takes those of a run it replaces
        self._notes_directory = notes_directory  # where its notes were carried over from

    def __repr__(self) -> str:
        summary = f"{self.status}, {self.recommendation}"
        if standing := self.record.standing_decision:
            summary = f"{format_decision_label(standing, self.record.as_of).lower()}, computed {self.status}"
        return f"<Results of {self.record.spec.model.name!r}: {summary}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Results) and self.record.digest == other.record.digest

    @property
    def record(self) -> Run:
        return self._stored.run

    @property
    def status(self) -> Status:
        return self.record.status

    @property
    def recommendation(self) -> Action:
        return self.record.recommendation.action

    @property
    def decision(self) -> Decision | None:
        """The validator's latest decision, with `outcome`, `conditions` and `expires`. It may have expired."""
        return self.record.decision

    @property
    def checks(self) -> pd.DataFrame:
        return _to_frame(self.record.checks, ["id", "sample", "subject", "value", "interval", "status", "reason"])

    @property
    def findings(self) -> pd.DataFrame:
        columns = ["id", "check", "state", "severity", "title", "raised", "owner", "due"]
        return _to_frame(self.record.findings, [*columns, "cause", "impact", "action", "computed_severity"])

    def to_dict(self) -> dict[str, JsonValue]:
        """Return the content of results.json."""
        return dict(json.loads(self._stored.content))

    def with_notes(self, notes: ConfigSource) -> Results:
        """Return the same results with `notes` applied. It needs no data."""
        return Results(self._stored.replace_run(apply_new_notes(self.record, *read_notes(notes))))

    def with_notes_from(self, out: str | Path, *, force: bool = False) -> Results:
        """Return the results that `write` puts in `out`: a rerun without notes keeps those of the run there."""
        if not self._inherits_notes:
            return self
        run = OutputDirectory(Path(out), force=force).carry_over_notes(self.record)
        return self if run is self.record else Results(serialize_run(run), notes_directory=Path(out))

    def write(
        self,
        out: str | Path,
        formats: str | Iterable[str] = DEFAULT_FORMATS,
        *,
        style: ConfigSource | None = None,
        force: bool = False,
    ) -> list[Path]:
        """Write results.json, notes.yaml and the reports to the directory `out`, and return their paths."""
        format_names, house_style, output_directory = parse_formats(formats), load_style(style), Path(out)
        require_writable_directory(output_directory)
        with lock_directory(output_directory):
            results = self.with_notes_from(output_directory, force=force)
            directory = OutputDirectory(output_directory, force=force)
            directory.require_replaceable(results.record, [f"report.{extension}" for extension in format_names])
            reports = {}
            if format_names:
                with configure_numerics():
                    reports = render_run(results._stored, format_names, house_style)
            paths = directory.write_run(results._stored, reports)
        if source := results._notes_directory:
            message = t"The notes of the run in {source} were carried over. To change them, give {Parameter('notes')}."
            warnings.warn(Notice(message), stacklevel=2)
        return paths


def _to_frame(records: Iterable[object], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame([[getattr(record, column) for column in columns] for record in records], columns=columns)


def _load_previous_run(source: RunSource, *, has_notes: bool) -> Run:
    run = load(source).record
    if not has_notes and not isinstance(source, Results):
        directory = Path(source) if Path(source).is_dir() else Path(source).parent
        if path := find_unapplied_notes(directory, run):
            remedy = t"First render that run with it as {Parameter('notes')}."
            warnings.warn(
                Notice(t"{path} holds edits that its run does not, so they are left out. {remedy}"), stacklevel=3
            )
    return run


def _load_checks_and_policy(
    checks: Iterable[CheckDefinition], policy: ConfigSource | None, previous: Run | None
) -> tuple[CheckRegistry, Policy]:
    """A user check of `previous` stays in the registry without its code, so that its absence is never green."""
    user_checks = load_user_checks(checks)
    if previous is None:
        registry = CheckRegistry(user_checks)
        return registry, load_policy("standard" if policy is None else policy, registry)
    registry = CheckRegistry(
        [*user_checks, *create_absent_checks(previous.check_metadata, previous.policy, user_checks)]
    )
    if policy is not None:
        return registry, load_policy(policy, registry)
    return registry, add_default_rules(upgrade_policy(previous.policy, previous.status_rules_version), registry)


def validate(
    spec: ConfigSource,
    dev: DataSource | None = None,
    val: DataSources | None = None,
    oot: DataSources | None = None,
    *,
    estimator: object = None,
    allow_pickle: bool = False,
    holdout: float | None = None,
    policy: ConfigSource | None = None,
    checks: Iterable[CheckDefinition] = (),
    as_of: str | datetime.date | None = None,
    notes: ConfigSource | None = None,
    previous: RunSource | None = None,
    differences: str | Path | None = None,
    force: bool = False,
    engine: str = "local",
    scheduler: str | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Results:
    """Fit or load the spec's model, and test it.

    `estimator` is a fitted model, a function of a DataFrame or a model file. A pickle requires `allow_pickle`.
    `checks` are user checks, which run beside the built-in and installed ones. With `previous`, the run starts a new
    baseline in that run's chain, and inherits its policy and findings.
    `differences` is a CSV file for the rows whose production score differs, which only `force` replaces.
    """
    spec_file = SpecFile.from_source(spec, has_estimator=estimator is not None)
    estimator_source = resolve_estimator(estimator, spec_file, allow_pickle=allow_pickle)
    sources = spec_file.resolve_samples({"dev": dev, "val": val, "oot": oot}, holdout)
    as_of_date = parse_as_of_date(as_of)
    new_notes, notes_name = read_notes(notes)
    previous_run = None if previous is None else _load_previous_run(previous, has_notes=notes is not None)
    registry, run_policy = _load_checks_and_policy(checks, policy, previous_run)
    request = DifferencesRequest.from_arguments(differences, spec_file.spec, sources, force=force)
    settings = RunSettings(
        sources, registry, run_policy, as_of_date, engine, scheduler, progress, estimator_source, differences=request
    )
    run = run_validation(spec_file, holdout, previous_run, settings)
    results = Results(serialize_run(apply_new_notes(run, new_notes, notes_name)), inherits_notes=notes is None)
    if request:
        request.write_file(run)
    return results


def review(
    previous: RunSource,
    data: DataSources,
    *,
    estimator: object = None,
    allow_pickle: bool = False,
    spec: ConfigSource | None = None,
    totals: ConfigSource | None = None,
    policy: ConfigSource | None = None,
    checks: Iterable[CheckDefinition] = (),
    as_of: str | datetime.date | None = None,
    notes: ConfigSource | None = None,
    differences: str | Path | None = None,
    force: bool = False,
    engine: str = "local",
    scheduler: str | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Results:
    """Test the frozen model of `previous` on `data`. `spec` only changes how the data is read, or the model's card.

    `totals` has the control totals of `data`, under each extract's name if there are several.
    If the validation had an `estimator`, give the same one.
    `differences` is a CSV file for the rows whose production score differs, which only `force` replaces.
    """
    as_of_date = parse_as_of_date(as_of)
    new_notes, notes_name = read_notes(notes)
    sources_by_name = normalize_sample_sources(data, as_of_date.isoformat(), Parameter("data"))
    totals_by_name = read_control_totals(totals, sources_by_name)
    sources = [
        SampleSource(name, "oot", source, SampleSpec(totals=totals_by_name.get(name)))
        for name, source in sources_by_name.items()
    ]
    previous_run = _load_previous_run(previous, has_notes=notes is not None)
    had_estimator = bool(previous_run.spec.estimator or previous_run.model.model_file)
    spec_file = None if spec is None else SpecFile.from_source(spec, has_estimator=had_estimator)
    estimator_source = resolve_estimator(estimator, spec_file, allow_pickle=allow_pickle)
    registry, run_policy = _load_checks_and_policy(checks, policy, previous_run)
    request = DifferencesRequest.from_arguments(differences, previous_run.spec, sources, force=force)
    settings = RunSettings(
        sources, registry, run_policy, as_of_date, engine, scheduler, progress, estimator_source, differences=request
    )
    run = run_review(previous_run, spec_file, settings)
    results = Results(serialize_run(apply_new_notes(run, new_notes, notes_name)), inherits_notes=notes is None)
    if request:
        request.write_file(run)
    return results


def init(
    data: str | Path,
    target: str,
    *,
    event: str | None = None,
    out: str | Path = "model.yaml",
    read: Mapping[str, object] | None = None,
    header: bool = True,
    estimator: str | Path | None = None,
    allow_pickle: bool = False,
) -> str:
    """Write a spec for a data file to `out`, and return a one-line summary of it. `read` is as in a spec.

    `estimator` is a model file, whose inputs become the predictors. A pickle requires `allow_pickle`.
    """
    read_options = read_config_document(read or {}, "reading options").parse_as(ReadOptions)
    output_path = Path(out)
    if output_path.exists() or output_path.is_symlink():
        remedy = t"Give another path as {Parameter('out')}."
        raise InputError(str(output_path), "it exists, and a spec is never overwritten", remedy, code="spec_exists")
    event_level = None if event is None else str(event)
    with configure_numerics():
        spec_text, summary = generate_spec(
            str(data),
            target,
            event_level,
            read_options,
            output_path,
            header=header,
            estimator_path=None if estimator is None else Path(estimator).expanduser(),
            allow_pickle=allow_pickle,
        )
    create_file(output_path, spec_text.encode())
    return summary


def load(run: RunSource) -> Results:
    """Load a run from its directory, its results.json or its PDF."""
    return run if isinstance(run, Results) else Results(load_stored_run(run))


def document(
    run: RunSource,
    out: str | Path,
    formats: str | Iterable[str] = DEFAULT_FORMATS,
    *,
    style: ConfigSource | None = None,
    force: bool = False,
) -> list[Path]:
    """Write the model documentation of a validation to the directory `out`, and return its paths. It needs no data."""
    format_names, house_style, output_directory = parse_formats(formats, DOCUMENT_FORMATS), load_style(style), Path(out)
    require_writable_directory(output_directory)
    record = load(run).record
    with configure_numerics():
        files = render_documentation(record, format_names, house_style)
    with lock_directory(output_directory):
        return OutputDirectory(output_directory, force=force).write_documents(record, files)


def portfolio(
    runs: Iterable[RunSource],
    out: str | Path,
    formats: str | Iterable[str] = DEFAULT_FORMATS,
    *,
    as_of: str | datetime.date | None = None,
    style: ConfigSource | None = None,
    force: bool = False,
) -> list[Path]:
    """Write one committee pack from the latest runs of many models, and return its paths."""
    format_names, as_of_date, house_style = (
        parse_formats(formats, DOCUMENT_FORMATS),
        parse_as_of_date(as_of),
        load_style(style),
    )
    records = [_load_previous_run(run, has_notes=False) for run in runs]
    file_names = {extension: f"portfolio.{extension}" for extension in DOCUMENT_FORMATS}
    with lock_directory(Path(out)):
        with configure_numerics():
            contents = render_document(build_portfolio_document(records, as_of_date), format_names, house_style)
        files = {file_names[extension]: content for extension, content in contents.items()}
        return OwnedFiles(Path(out)).write_files(files, file_names.values(), force=force)


def verify(
    *reports: str | Path,
    data_dir: str | Path | None = None,
    trust: Iterable[str | Path] = (),
    checks: Iterable[CheckDefinition] = (),
    allow_pickle: bool = False,
) -> list[Verification]:
    """Check each PDF against its embedded record and, with `data_dir`, reproduce its run.

    A model file is found in `data_dir` by its digest. If it is a pickle, it loads only with `allow_pickle`.
    """
    data_directory = None if data_dir is None else Path(data_dir)
    with configure_numerics():
        return verify_reports(
            list(map(Path, reports)), data_directory, list(map(Path, trust)), checks, allow_pickle=allow_pickle
        )


def sign(report: str | Path, key: str | Path, passphrase: str | None = None) -> None:
    """Add a PAdES signature to a report that is intact. `key` is a PKCS#12 file."""
    path = Path(report)
    content = read_file_bytes(path)
    [verification] = verify(path)
    if not verification.passed:
        cause = f"it is not as it was written. {verification.differences[0]}"
        raise InputError(str(path), cause, "Sign the original.", code="report_altered")
    with require_extra("sign", "sign"):
        signed_content = sign_pdf(content, Path(key), passphrase)
    target = path.resolve()  # a symlink stays one
    with lock_directory(target.parent, _SIGN_LOCK_TIMEOUT_SECONDS):
        if read_file_bytes(target) != content:
            cause = "it was replaced while it was being signed"
            raise InputError(str(path), cause, "Check the new report, and sign it again.", code="report_altered")
        apply_changes(target.parent, [(target.name, signed_content)])
