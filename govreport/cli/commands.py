"""The command line: a thin layer over the Python interface."""

import io
import json
import os
import shlex
import sys
import warnings
from collections.abc import Callable
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from govreport import api
from govreport.arguments import parse_formats
from govreport.cli import console
from govreport.config.json_schema import build_spec_schema
from govreport.config.style import load_style
from govreport.errors import InputError, Notice, Parameter
from govreport.exit_codes import ExitCode
from govreport.filesystem import require_writable_directory
from govreport.formatting import format_list
from govreport.output_formats import DEFAULT_FORMATS
from govreport.progress import ProgressCallback
from govreport.storage.differences_file import DifferencesFile
from govreport.storage.directory_lock import lock_directory

app = typer.Typer(
    help="Validation reports for binary risk models.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


class _GateFailedError(Exception):
    """`--fail-on` was met, or `verify` did not pass. Nothing else exits with `ExitCode.GATE_FAILED`."""


class FailOnStatus(StrEnum):
    red = "red"
    amber = "amber"


class EngineName(StrEnum):
    local = "local"
    dask = "dask"


_RUN_HELP = "An earlier run's directory, its results.json or its PDF."
OutputOption = Annotated[Path, Option(metavar="DIR", help="The directory to write to.")]
FormatsOption = Annotated[
    str, Option("--format", metavar="LIST", help="Any of html, pdf, docx, xlsx; json alone renders no report.")
]
PolicyOption = Annotated[str | None, Option(metavar="NAME|FILE", help="standard, classic or your own file.")]
AsOfOption = Annotated[
    str | None, Option(metavar="YYYY-MM-DD", help="The report's date, on which maturity is judged. Default today.")
]
NotesOption = Annotated[
    Path | None, Option(metavar="FILE", help="Commentary, findings, overrides, the decision and sign-offs.")
]
StyleOption = Annotated[Path | None, Option(metavar="FILE", help="Logo, colours, paper, marking and templates.")]
FailOnOption = Annotated[
    FailOnStatus | None,
    Option(help="Exit 1 at this status or worse, or if not assessed, rejected or expired."),
]
EngineOption = Annotated[EngineName, Option(help="Where the passes over rows run.")]
SchedulerOption = Annotated[
    str | None, Option(metavar="ADDRESS", help="Your Dask scheduler. By default a local cluster.")
]
EstimatorOption = Annotated[
    Path | None, Option(metavar="FILE", help="The model: LightGBM, XGBoost, skops, PMML or a coefficient table.")
]
AllowPickleOption = Annotated[
    bool, Option("--allow-pickle", help="Load a pickle or joblib model, which runs the code in it.")
]
DifferencesOption = Annotated[
    Path | None,
    Option(metavar="FILE", help="A CSV of up to 10,000 rows per sample whose scores differ. --force replaces it."),
]
ForceOption = Annotated[bool, Option("--force", help="Replace another run, or edited or signed files, in --out.")]


def _show_version(is_requested: bool) -> None:
    if is_requested:
        console.print_line(f"govreport {version('govreport')}")
        raise typer.Exit


@app.callback()
def _accept_global_options(
    _: Annotated[bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Validation reports for binary risk models."""


@app.command()
def init(
    data: Annotated[str, Argument(help="A CSV, Excel, Parquet, SAS, SPSS or Stata file.")],
    target: Annotated[str, Option(metavar="COLUMN", help="The outcome.")],
    event: Annotated[str | None, Option(metavar="VALUE", help="By default 1, yes or else the rarer value.")] = None,
    out: Annotated[Path, Option(metavar="SPEC", help="It is never overwritten.")] = Path("model.yaml"),
    estimator: Annotated[
        Path | None, Option(metavar="FILE", help="A model file, whose inputs become the predictors.")
    ] = None,
    allow_pickle: AllowPickleOption = False,
    header: Annotated[bool, Option(help="Without one, columns are called column1, column2 and so on.")] = True,
    columns: Annotated[str | None, Option(metavar="A,B,...", help="The names, for a file with no header.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="Of a workbook.")] = None,
    delimiter: Annotated[str | None, Option(metavar="MARK", help="If it cannot be detected.")] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="If it cannot be detected.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="If it cannot be detected.")] = None,
) -> None:
    """Draft a spec from a data file."""
    column_names = columns and [name.strip() for name in columns.split(",")]
    read = {"columns": column_names, "sheet": sheet, "delimiter": delimiter, "decimal": decimal, "encoding": encoding}
    with console.show_progress() as report_progress:
        report_progress("Reading the file")
        summary = api.init(
            data, target, event=event, out=out, read=read, header=header, estimator=estimator, allow_pickle=allow_pickle
        )
    options = "--holdout 0.3" if estimator is None else "--allow-pickle" if allow_pickle else ""
    command = f"govreport validate {shlex.quote(out.as_posix())} {options}".rstrip()
    console.print_line(f"{summary}\nWrote {out}. Check it, then run: {command}")


@app.command()
def validate(
    spec: Annotated[Path, Argument(help="The model spec, in YAML.")],
    dev: Annotated[str | None, Option(metavar="FILE", help="The development sample.")] = None,
    val: Annotated[list[str] | None, Option(metavar="[NAME=]FILE", help="An in-time sample. Repeatable.")] = None,
    oot: Annotated[list[str] | None, Option(metavar="[NAME=]FILE", help="An out-of-time sample. Repeatable.")] = None,
    estimator: EstimatorOption = None,
    allow_pickle: AllowPickleOption = False,
    holdout: Annotated[float | None, Option(metavar="SHARE", help="Hold this share of --dev out, as val.")] = None,
    previous: Annotated[
        Path | None, Option(metavar="RUN", help="The last run of the model that this one replaces.")
    ] = None,
    out: OutputOption = Path("report"),
    formats: FormatsOption = DEFAULT_FORMATS,
    policy: PolicyOption = None,
    as_of: AsOfOption = None,
    notes: NotesOption = None,
    style: StyleOption = None,
    differences: DifferencesOption = None,
    fail_on: FailOnOption = None,
    engine: EngineOption = EngineName.local,
    scheduler: SchedulerOption = None,
    force: ForceOption = False,
) -> None:
    """Fit or take a model, test it, and write the report."""

    def compute_results(report_progress: ProgressCallback) -> api.Results:
        return api.validate(
            spec,
            dev,
            _parse_sample_arguments(val, "val"),
            _parse_sample_arguments(oot, "oot"),
            estimator=estimator,
            allow_pickle=allow_pickle,
            holdout=holdout,
            policy=policy,
            as_of=as_of,
            notes=notes,
            previous=previous,
            differences=differences,
            force=force,
            engine=engine,
            scheduler=scheduler,
            progress=report_progress,
        )

    _require_separate_differences(differences, out)
    _run_and_write_report(compute_results, out, formats, style, fail_on, force)


@app.command()
def review(
    previous: Annotated[Path, Argument(help=_RUN_HELP)],
    data: Annotated[list[str], Option(metavar="[NAME=]FILE", help="The new extract. Repeatable.")],
    estimator: EstimatorOption = None,
    allow_pickle: AllowPickleOption = False,
    spec: Annotated[Path | None, Option(metavar="FILE", help="Only to change how the data is read.")] = None,
    totals: Annotated[Path | None, Option(metavar="FILE", help="The extract's control totals, in YAML.")] = None,
    out: OutputOption = Path("review"),
    formats: FormatsOption = DEFAULT_FORMATS,
    policy: PolicyOption = None,
    as_of: AsOfOption = None,
    notes: NotesOption = None,
    style: StyleOption = None,
    differences: DifferencesOption = None,
    fail_on: FailOnOption = None,
    engine: EngineOption = EngineName.local,
    scheduler: SchedulerOption = None,
    force: ForceOption = False,
) -> None:
    """Test an earlier run's frozen model on new data."""

    def compute_results(report_progress: ProgressCallback) -> api.Results:
        return api.review(
            previous,
            _parse_sample_arguments(data, "data"),
            estimator=estimator,
            allow_pickle=allow_pickle,
            spec=spec,
            totals=totals,
            policy=policy,
            as_of=as_of,
            notes=notes,
            differences=differences,
            force=force,
            engine=engine,
            scheduler=scheduler,
            progress=report_progress,
        )

    _require_separate_differences(differences, out)
    _run_and_write_report(compute_results, out, formats, style, fail_on, force)


@app.command()
def render(
    run: Annotated[Path, Argument(help=_RUN_HELP)],
    notes: NotesOption = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default the run's own directory.")] = None,
    formats: FormatsOption = DEFAULT_FORMATS,
    style: StyleOption = None,
    fail_on: FailOnOption = None,
    force: ForceOption = False,
) -> None:
    """Render a run again, with notes or in other formats. It needs no data."""

    def load_results(_: ProgressCallback) -> api.Results:
        return api.load(run) if notes is None else api.load(run).with_notes(notes)

    _run_and_write_report(load_results, out or (run if run.is_dir() else run.parent), formats, style, fail_on, force)


@app.command()
def document(
    run: Annotated[Path, Argument(help="A validation's directory, its results.json or its PDF.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="By default the run's own directory.")] = None,
    formats: Annotated[str, Option("--format", metavar="LIST", help="Any of html, pdf, docx.")] = DEFAULT_FORMATS,
    style: StyleOption = None,
    force: ForceOption = False,
) -> None:
    """Write the developer's model documentation from a validation. It needs no data."""
    with console.show_progress() as report_progress:
        report_progress("Writing the documentation")
        paths = api.document(run, out or (run if run.is_dir() else run.parent), formats, style=style, force=force)
    console.print_written_paths(paths)


@app.command()
def portfolio(
    runs: Annotated[list[Path], Argument(help="Each model's latest run: a directory, a results.json or a PDF.")],
    out: OutputOption = Path("portfolio"),
    formats: Annotated[str, Option("--format", metavar="LIST", help="Any of html, pdf, docx.")] = DEFAULT_FORMATS,
    as_of: Annotated[str | None, Option(metavar="YYYY-MM-DD", help="When findings and reviews count as due.")] = None,
    style: StyleOption = None,
    force: ForceOption = False,
) -> None:
    """Put many models' latest runs into one committee pack."""
    with console.show_progress() as report_progress:
        report_progress("Writing the pack")
        paths = api.portfolio(runs, out, formats, as_of=as_of, style=style, force=force)
    console.print_written_paths(paths)


@app.command()
def verify(
    reports: Annotated[list[Path], Argument(help="A report.pdf, or several of one chain.")],
    data_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Find the inputs here, and perform the run again.")
    ] = None,
    trust: Annotated[
        list[Path] | None, Option(metavar="CERT", help="A root to check signatures by. Repeatable.")
    ] = None,
    allow_pickle: AllowPickleOption = False,
) -> None:
    """Check that a PDF is untouched and, with the data, that its numbers come from it."""
    with console.show_progress() as report_progress:
        report_progress("Checking")
        verifications = api.verify(*reports, data_dir=data_dir, trust=trust or [], allow_pickle=allow_pickle)
    for verification in verifications:
        console.print_verification(verification)
    if not all(verification.passed for verification in verifications):
        raise _GateFailedError


@app.command()
def sign(
    report: Annotated[Path, Argument(help="The report.pdf, which is signed in place.")],
    key: Annotated[Path, Option(metavar="FILE", help="Your key and certificate, as .p12 or .pfx.")],
) -> None:
    """Sign a PDF. The passphrase is prompted for, or read from GOVREPORT_PASSPHRASE."""
    passphrase = os.environ.get("GOVREPORT_PASSPHRASE")
    if passphrase is None and sys.stdin.isatty():
        passphrase = typer.prompt("Passphrase", default="", hide_input=True, show_default=False)
    api.sign(report, key, passphrase)
    console.print_line(f"Signed {report}")


@app.command()
def schema() -> None:
    """Print the spec's JSON Schema, for editors."""
    typer.echo(json.dumps(build_spec_schema(), indent=1))


def _require_separate_differences(differences: Path | None, output_directory: Path) -> None:
    if differences:
        DifferencesFile(differences).require_outside(output_directory)


def _parse_sample_arguments(arguments: list[str] | None, parameter: str) -> dict[str, str] | list[str]:
    """Parse `[NAME=]FILE` values. An equals sign can also be part of a path, as in a partitioned table."""
    arguments = arguments or []
    if not any(map(_has_sample_name, arguments)):
        return arguments
    paths_by_name: dict[str, str] = {}
    for argument in arguments:
        name, path = argument.split("=", 1) if _has_sample_name(argument) else (parameter, argument)
        if name in paths_by_name:
            cause, remedy = f"two samples are called {name!r}", "Name each, as in NAME=FILE."
            raise InputError(Parameter(parameter), cause, remedy, code="duplicate_sample_name")
        paths_by_name[name] = path
    return paths_by_name


def _has_sample_name(argument: str) -> bool:
    name, separator, _ = argument.partition("=")
    return bool(separator) and "/" not in name and "\\" not in name and not Path(argument).exists()


def _run_and_write_report(
    compute_results: Callable[[ProgressCallback], api.Results],
    output_directory: Path,
    formats: str,
    style: Path | None,
    fail_on: FailOnStatus | None,
    force: bool,
) -> None:
    # Validate the output options before the work starts.
    parse_formats(formats)
    load_style(style)
    require_writable_directory(output_directory)
    with lock_directory(output_directory), console.show_progress() as report_progress:
        results = compute_results(report_progress).with_notes_from(output_directory, force=force)
        report_progress("Writing the report")
        earlier_paths = list(output_directory.glob("report.*"))
        paths = results.write(output_directory, formats, style=style, force=force)
    console.print_run_summary(results.record)
    console.print_written_paths(paths)
    if removed_names := format_list(sorted(path.name for path in earlier_paths if not path.exists())):
        console.print_line(f"Removed as out of date: {removed_names}. To redraw a format, name it in --format.")
    if fail_on and _is_gate_failed(results, fail_on):
        raise _GateFailedError


def _is_gate_failed(results: api.Results, fail_on: FailOnStatus) -> bool:
    standing = results.record.standing_decision
    is_use_forbidden = standing is not None and standing.forbids_use(results.record.as_of)
    return is_use_forbidden or results.status in ("red", "not_assessed", fail_on.value)


def _format_option(parameter: str) -> str:
    return "--format" if parameter == "formats" else "--" + parameter.replace("_", "-")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        with warnings.catch_warnings(record=True) as notices:
            warnings.simplefilter("ignore")
            warnings.simplefilter("default", Notice)
            app(prog_name="govreport")
    except InputError as error:
        console.print_line(
            console.sanitize_text("Error: ", "bold red"), error.format_message(_format_option), stderr=True
        )
        sys.exit(ExitCode.INPUT_ERROR)
    except _GateFailedError:
        sys.exit(ExitCode.GATE_FAILED)
    except SystemExit as system_exit:
        # Typer and Rich exit 1 on an aborted prompt or a broken pipe, and a user check can call `sys.exit`.
        if isinstance(system_exit.code, str):
            console.print_line(system_exit.code, stderr=True)
        elif system_exit.code != ExitCode.GATE_FAILED:
            raise
        sys.exit(ExitCode.UNEXPECTED_ERROR)
    finally:
        for notice in notices:
            if isinstance(notice.message, Notice):
                console.print_line(f"Note: {notice.message.format_message(_format_option)}", stderr=True)
