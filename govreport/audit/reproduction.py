"""Recomputing a run from its inputs, and comparing the result with the record."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from govreport.arguments import SpecFile
from govreport.audit.input_lookup import DataDirectory
from govreport.audit.record_diff import list_differences, list_status_differences
from govreport.audit.verification_result import Answer, Verification
from govreport.checks.context import CheckContext
from govreport.checks.definition import CheckDefinition, Measurement
from govreport.checks.registry import CheckRegistry
from govreport.checks.status import CheckResult
from govreport.checks.user_checks import BUILTIN_CHECK_IDS
from govreport.config.sample import SampleSource, SampleSpec
from govreport.errors import InputError
from govreport.evaluation.sample_loader import InputFile
from govreport.evaluation.sample_merging import remove_derived_results
from govreport.evaluation.validation import Evaluation
from govreport.formatting import format_list
from govreport.models.estimator_model import EstimatorModel
from govreport.models.estimator_source import EstimatorSource, ModelFile
from govreport.pipeline import RunSettings, run_review, run_validation
from govreport.results.apply_notes import apply_notes
from govreport.results.cohort_parts import CohortParts
from govreport.results.run import STATUS_RULES_VERSION, Run
from govreport.results.versions import get_versions

_MAX_LISTED_DIFFERENCES = 20
_RENDERING_LIBRARIES = {"matplotlib", "weasyprint"}  # their versions cannot affect a computed value

_COMPUTED_FIELDS = Run.model_fields.keys() - {"digest", "results_id", "spec", "policy", "notes", "manifest"}
_FIELDS_COMPUTED_FROM_ROWS = {*Evaluation.model_fields, "extract"}
_FIELDS_USING_PREVIOUS_NOTES = {"findings", "previous", "decision", "decision_origin"}


def reproduce_run(
    run: Run,
    data_directory: DataDirectory,
    previous_run: Run | None,
    user_checks: Sequence[CheckDefinition],
    verification: Verification,
    *,
    allow_pickle: bool = False,
) -> None:
    """Recompute `run` from the inputs in `data_directory`, and add the result to `verification`."""
    sources = _find_sample_sources(run, data_directory, verification)
    model_path = _find_model_file(run, data_directory, verification)
    if sources is None or (run.spec.estimator and model_path is None):
        verification.unchecked.append("The figures against the data: not every input was found.")
        return
    input_names = format_list((input_file.name for input_file in run.manifest.inputs), 12)
    verification.confirmed.append(f"Found by their hashes: {input_names}.")

    version_changes = _describe_version_changes(run, get_versions())
    estimator = EstimatorSource(model_path, allow_pickle) if run.spec.estimator else None
    registry = _create_registry(run, user_checks, verification)
    is_previous_run_missing = run.previous is not None and previous_run is None

    def add_failure(answer: Answer, *differences: str) -> None:
        if version_changes:  # added first, so that it becomes the answer
            verification.add_failure("method changed", f"Versions: {format_list(version_changes.values(), 20)}.")
        verification.add_failure(answer, *differences)

    try:
        recomputed = _recompute_run(run, sources, previous_run, registry, estimator)
        version_changes |= _describe_version_changes(run, recomputed.manifest.versions)
        recomputed = _copy_model_origin(run, recomputed)
        if not is_previous_run_missing:
            recomputed = apply_notes(recomputed.replace_fields(results_id=run.results_id), run.notes, "the notes")
    except (InputError, LookupError, ValueError, AssertionError) as error:
        if isinstance(error, InputError) and error.code == "pickle_not_allowed":
            verification.update_answer("not reproduced")
            verification.unchecked.append(
                "The figures against the data: the model file is a pickle, and loading it can run arbitrary code. "
                "If you trust it, set --allow-pickle (in Python, allow_pickle=True)."
            )
            return
        cause = error.cause if isinstance(error, InputError) else "its record is inconsistent"
        add_failure("not reproduced", f"The run cannot be recomputed: {cause}.")
        return

    field_names = _select_comparable_fields(run, previous_run, verification)
    if is_previous_run_missing:
        run, recomputed = _select_extract_samples(run, recomputed, verification)
    differences = list_differences(run, recomputed, field_names, ignore_text="govreport" in version_changes)
    if "checks" not in field_names and not is_previous_run_missing:
        differences += list_status_differences(run, recomputed)
    if differences:
        add_failure("numbers differ", *_truncate_differences(differences))
        return
    verification.update_answer("partly reproduced" if is_previous_run_missing else "reproduced")
    compared_values = "figures for each sample" if is_previous_run_missing else "figures and statuses"
    version_note = f", though with {format_list(version_changes.values(), 20)}" if version_changes else ""
    verification.confirmed.append(f"Recomputing the run gives the same {compared_values}{version_note}.")


def _find_sample_sources(
    run: Run, data_directory: DataDirectory, verification: Verification
) -> list[SampleSource] | None:
    """Return a source for each input of `run`, or None if any input is not in `data_directory`."""
    sample_specs = run.spec.samples if run.kind == "validation" else {}
    sources = []
    for input_file in run.manifest.inputs:
        sample_name = input_file.sample
        if input_file.size is None:
            message = f"The sample {sample_name} was a DataFrame, so there is no file to find."
            verification.add_failure("not reproduced", message)
        elif path := data_directory.find_input(input_file):
            sources.append(
                SampleSource(sample_name, input_file.role, path, sample_specs.get(sample_name, SampleSpec()))
            )
        else:
            verification.add_failure("inputs changed", _describe_missing_file(input_file, data_directory))
    if len(sources) == len(run.manifest.inputs):
        return sources
    if data_directory.skipped_names:
        skipped_names = format_list(data_directory.skipped_names)
        verification.unchecked.append(f"Unreadable paths, and symlinks out of the data directory: {skipped_names}.")
    return None


def _find_model_file(run: Run, data_directory: DataDirectory, verification: Verification) -> Path | None:
    """A translated model is recomputed from the record's own equation or scorecard, so its file is optional."""
    model_file = run.model.model_file
    if model_file is None:
        if run.spec.estimator:
            verification.add_failure("not reproduced", "The model was a Python object, so there is no file to find.")
        return None
    path = data_directory.find_model_file(model_file)
    if path:
        verification.confirmed.append(f"Found by its hash: the model file {model_file.name}.")
    elif run.spec.estimator or data_directory.has_name(model_file.name):
        verification.add_failure("inputs changed", _describe_missing_file(model_file, data_directory))
    else:
        verification.unchecked.append(f"The model file {model_file.name}, which is not in the data directory.")
    return path


def _describe_missing_file(file: InputFile | ModelFile, data_directory: DataDirectory) -> str:
    problem = "has changed" if data_directory.has_name(file.name) else "is not in the data directory, under any name"
    return f"{file.name} {problem}: no file has the SHA-256 {file.sha256[:16]}..."


def _copy_model_origin(run: Run, recomputed: Run) -> Run:
    """Return `recomputed` with the model's recorded file name and library versions, which are not results."""
    scorer, recorded_scorer = recomputed.model.scorer, run.model.scorer
    if isinstance(scorer, EstimatorModel) and isinstance(recorded_scorer, EstimatorModel):
        description = scorer.description.replace_fields(library_versions=recorded_scorer.description.library_versions)
        scorer = scorer.replace_fields(description=description)
    model = recomputed.model.replace_fields(scorer=scorer, model_file=run.model.model_file)
    return recomputed.replace_fields(model=model)


def _describe_version_changes(run: Run, installed_versions: Mapping[str, str]) -> dict[str, str]:
    """Return a description, by package name, of each installed version that differs from the one in `run`."""
    recorded_versions = run.manifest.versions
    return {
        name: f"{name} {recorded_versions.get(name)} then, {installed_version} now"
        for name, installed_version in installed_versions.items()
        if installed_version != recorded_versions.get(name) and name not in _RENDERING_LIBRARIES
    }


def _select_comparable_fields(run: Run, previous_run: Run | None, verification: Verification) -> set[str]:
    """Return the names of the fields of `run` that can be recomputed, given `previous_run`."""
    if run.previous is not None and previous_run is None:
        verification.unchecked.append(
            "The statuses, findings, trends and baseline. They need the previous run: give its PDF."
        )
        return _FIELDS_COMPUTED_FROM_ROWS
    if run.status_rules_version != STATUS_RULES_VERSION:
        version = run.manifest.versions.get("govreport")
        verification.unchecked.append(f"The checks' values, findings and trends, which follow govreport {version}.")
        return _FIELDS_COMPUTED_FROM_ROWS
    if run.previous and previous_run and previous_run.digest != run.previous.digest:
        verification.unchecked.append("The findings and the decision, which depend on the previous run's notes.")
        return _COMPUTED_FIELDS - _FIELDS_USING_PREVIOUS_NOTES
    return _COMPUTED_FIELDS


def _select_extract_samples(run: Run, recomputed: Run, verification: Verification) -> tuple[Run, Run]:
    """Reduce `samples` to what the inputs alone determine: of a merged cohort, the stored part that they supplied."""
    recorded_samples = {name: sample for name, sample in run.samples.items() if name != run.pool_name}
    actual_samples = {name: sample for name, sample in recomputed.samples.items() if name != recomputed.pool_name}
    for name in run.cohort_parts.merged.keys() & recorded_samples.keys() & actual_samples.keys():
        del recorded_samples[name]
        actual, stored = actual_samples.pop(name), run.cohort_parts.stored.get(name)
        for part in stored.parts if stored else []:
            if (part.date_range, part.has_outcomes) == (actual.date_range, actual.has_outcomes):
                recorded_samples[name], actual_samples[name] = part, remove_derived_results(actual)
    if names := [name for name in run.samples if name in run.cohort_parts.merged or name == run.pool_name]:
        verification.unchecked.append(f"The totals of {format_list(names)}, which add the previous run's parts.")
    return run.replace_fields(samples=recorded_samples), recomputed.replace_fields(samples=actual_samples)


def _truncate_differences(differences: list[str]) -> list[str]:
    omitted_count = len(differences) - _MAX_LISTED_DIFFERENCES
    if omitted_count <= 0:
        return differences
    return [*differences[:_MAX_LISTED_DIFFERENCES], f"and {omitted_count:,} more."]


def _recompute_run(
    run: Run,
    sources: list[SampleSource],
    previous_run: Run | None,
    registry: CheckRegistry,
    estimator: EstimatorSource | None,
) -> Run:
    if not sources or run.spec.model_file:
        cause = "it names no input, or a file outside its manifest"
        raise InputError("the record", cause, "Use the original report.", code="invalid_manifest")
    spec_file = SpecFile(run.spec, "the record's spec")
    policy = run.policy.replace_fields(min_cell_rows=run.applied_min_cell_rows)
    settings = RunSettings(sources, registry, policy, run.as_of, estimator=estimator)
    if run.kind == "review":
        # Without `previous_run`, use the copy of the model and baseline that `run` stores, and none of its cohorts.
        previous_run = previous_run or run.replace_fields(history=[], cohort_parts=CohortParts())
        return run_review(previous_run, spec_file, settings)
    return run_validation(spec_file, run.manifest.holdout, previous_run, settings)


def _create_registry(run: Run, user_checks: Sequence[CheckDefinition], verification: Verification) -> CheckRegistry:
    """Return the checks that `run` had. A user check whose code is absent replays its stored measurements."""
    definitions_by_id = {definition.id: definition for definition in user_checks}
    definitions = []
    for check_id, metadata in run.check_metadata.items():
        if check_id in BUILTIN_CHECK_IDS:
            continue
        if check_id in definitions_by_id:
            definitions.append(definitions_by_id[check_id])
        else:
            verification.unchecked.append(f"The values of the user check {check_id}: its code is not installed.")
            stored_checks = [check for check in run.checks if check.id == check_id and not check.carried]
            definitions.append(CheckDefinition(metadata, partial(_replay_measurements, stored_checks)))
    return CheckRegistry(definitions)


def _replay_measurements(stored_checks: Sequence[CheckResult], context: CheckContext) -> Iterator[Measurement]:
    for check in stored_checks:
        segment = check.subject_level if check.is_segment else None
        if check.sample == context.sample_name and segment == context.segment:
            yield check.to_measurement()
