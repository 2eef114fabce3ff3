"""Generation of the spec's YAML text, with a comment that gives the reason for each choice."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from govreport.array_types import IntArray
from govreport.config.field_types import MAX_NAME_LENGTH
from govreport.config.policy import DEFAULT_MIN_CELL_ROWS
from govreport.config.sample import ReadOptions
from govreport.data.data_path import DataPath
from govreport.data.dataset import open_raw_table, translate_os_errors
from govreport.errors import InputError
from govreport.formatting import format_count, truncate_text
from govreport.redaction import redact_urls
from govreport.spec_generation.column_profiles import ColumnProfile, profile_table
from govreport.spec_generation.column_roles import ColumnRoles, assign_roles
from govreport.spec_generation.estimator_draft import EstimatorDraft
from govreport.spec_generation.level_spellings import select_spellings
from govreport.spec_generation.sample_splits import SampleSplit, split_by_date, split_by_flag, split_by_period
from govreport.spec_generation.score_detection import GradeDraft, build_score_settings
from govreport.spec_generation.target_inference import TargetDraft, infer_target
from govreport.spec_generation.time_columns import find_date_ambiguity, is_year
from govreport.spec_generation.yaml_formatting import YamlValue, format_yaml_comment, format_yaml_entry

_MAX_LISTED_REASONS = 8
_UNCOMMENT_ADVICE = "then remove the first #"
_CREDENTIALS_NOTE = "The address may hold credentials, so the spec omits it: give it again to each run."


class GeneratedSpec(NamedTuple):
    text: str
    summary: str


def generate_spec(
    data_path: str,
    target_name: str,
    event: str | None,
    read_options: ReadOptions,
    output_path: Path,
    *,
    header: bool,
    estimator_path: Path | None = None,
    allow_pickle: bool = False,
) -> GeneratedSpec:
    """Return a spec for the file at `data_path`, whose file paths are relative to `output_path`."""
    source_name = redact_urls(data_path)
    if not header and not read_options.columns:
        column_count = len(open_raw_table(data_path, [], read_options).header)
        read_options = read_options.replace_fields(columns=[f"column{index + 1}" for index in range(column_count)])
    with translate_os_errors(source_name):
        table = open_raw_table(data_path, [target_name], read_options)
        profile = profile_table(table, target_name, read_options.decimal, source_name)
    target = infer_target(profile.target_column, event, read_options, source_name)
    columns = profile.columns
    if target.status_filter:
        columns = {name: column.select_rows(target.status_filter.kept_mask) for name, column in columns.items()}
    estimator = None
    if estimator_path:
        estimator = EstimatorDraft.from_file(
            estimator_path, target.target, columns, target.outcomes, source_name, allow_pickle=allow_pickle
        )
    roles = estimator.assign_roles(columns, target.outcomes) if estimator else assign_roles(columns, target.outcomes)
    if not roles.predictors and (estimator or not roles.scores):
        raise _create_no_predictors_error(roles.reasons, source_name)

    header_lines = [
        *_iter_title_lines(source_name, len(profile.target_column.codes), is_truncated=profile.is_truncated),
        *_iter_target_lines(target),
    ]
    if roles.id:
        header_lines.append(format_yaml_entry("id", roles.id.name))
    if roles.date:
        header_lines.append(_format_date_entry(roles.date))
    if read_settings := _build_read_settings(read_options, columns, roles):
        header_lines.append(format_yaml_entry("read", read_settings))
    header_lines.extend(_iter_level_lines(columns, roles))
    exclusion_lines = _list_exclusion_lines(roles)
    sample_path = _resolve_file_path(data_path, output_path) if source_name == data_path else None
    sections = [
        header_lines,
        list(_iter_estimator_lines(estimator, roles, output_path) if estimator else _iter_score_lines(roles)),
        list(_iter_input_lines(estimator, roles) if estimator else _iter_predictor_lines(roles)),
        ["# Left out:", *exclusion_lines] if exclusion_lines else [],
        list(_iter_sample_lines(sample_path, _list_splits(roles, target.outcomes))),
    ]
    summary = _summarize_draft(target, roles, estimator, len(exclusion_lines))
    return GeneratedSpec(
        text="\n\n".join("\n".join(lines) for lines in sections if lines) + "\n",
        summary=summary if sample_path else f"{summary} {_CREDENTIALS_NOTE}",
    )


def _summarize_draft(
    target: TargetDraft, roles: ColumnRoles, estimator: EstimatorDraft | None, excluded_count: int
) -> str:
    sentences = [f"{target.description}."]
    if estimator:
        sentences.append(f"The model is {estimator.path.name}.")
        if not estimator.input_types:
            sentences.append("It does not name its inputs: a run needs `predictors`, which is commented out.")
    elif roles.scores:
        sentences.append(f"The model is the column {roles.scores[0].name}.")
    sentences.append(f"{format_count(len(roles.predictors), 'predictor')}; {excluded_count} left out.")
    if target.status_filter and not target.status_filter.is_certain:
        sentences.append("The target has more than two values: a run needs the `where` line, which is commented out.")
    return " ".join(sentences)


def _create_no_predictors_error(reasons_by_name: dict[str, str], source_name: str) -> InputError:
    reasons = [f"{name}: {reason}" for name, reason in reasons_by_name.items()]
    reasons_text = "; ".join(reasons[:_MAX_LISTED_REASONS]) or "the target is the only column"
    cause = f"no column is usable as a predictor ({reasons_text})"
    return InputError(source_name, cause, "Check that this is the correct file.", code="no_usable_predictors")


def _iter_title_lines(source_name: str, row_count: int, *, is_truncated: bool) -> Iterator[str]:
    file_name = DataPath.from_source(source_name).name
    rows_text = ("the first " if is_truncated else "") + format_count(row_count, "row")
    yield format_yaml_comment(f"Drafted from {rows_text} of {file_name}. Check each choice.")
    stem, _, _ = file_name.partition(".")
    model_name = truncate_text(stem, MAX_NAME_LENGTH, ellipsis="") or "Model"
    yield format_yaml_entry("model", {"name": model_name}, "also takes id, version, owner and use")


def _iter_target_lines(draft: TargetDraft) -> Iterator[str]:
    target, status_filter = draft.target, draft.status_filter
    yield format_yaml_entry("target", {"column": target.column, "event": target.event}, draft.description)
    if status_filter is None:
        return
    where = {target.column: status_filter.kept_levels}
    if status_filter.is_certain:
        yield format_yaml_entry("where", where, "a target has one event and one non-event")
    else:
        yield "# " + format_yaml_entry("where", where, f"a guess: check it and the event, {_UNCOMMENT_ADVICE}")
    yield format_yaml_comment(f"  That filter omits {status_filter.omitted_text}.")
    yield format_yaml_comment("  To count any of those as an event or a non-event, recode the column.")


def _format_date_entry(column: ColumnProfile) -> str:
    """Return the `date` entry, commented out if the order of day, month and year is ambiguous."""
    if ambiguity := find_date_ambiguity(column):
        comment = f"{ambiguity.description}: check, {_UNCOMMENT_ADVICE}"
        return "# " + format_yaml_entry("date", {"column": column.name, "format": ambiguity.likely_format}, comment)
    value: YamlValue = {"column": column.name, "cohorts": "year"} if is_year(column) else column.name
    return format_yaml_entry("date", value, "for trends; add target.horizon_months to leave out immature outcomes")


def _build_read_settings(
    read_options: ReadOptions, columns: dict[str, ColumnProfile], roles: ColumnRoles
) -> dict[str, YamlValue]:
    settings: dict[str, YamlValue] = read_options.model_dump(exclude_defaults=True)
    numeric_columns = [
        *roles.scores[:1],
        *(columns[name] for name, predictor in roles.predictors.items() if predictor.settings["type"] == "numeric"),
    ]
    if missing_tokens := {token for column in numeric_columns for token in column.missing_tokens}:
        settings["na"] = sorted({*missing_tokens, *read_options.na})
    # The column that determined the separator may be excluded, and a run does not read excluded columns.
    for column in numeric_columns:
        if column.inherited_decimal_separator:
            settings["decimal"] = column.inherited_decimal_separator
    return settings


def _iter_level_lines(columns: dict[str, ColumnProfile], roles: ColumnRoles) -> Iterator[str]:
    levels = {
        name: spellings
        for name in roles.predictors
        if not columns[name].is_numeric and (spellings := select_spellings(columns[name]))
    }
    if levels:
        comment = "other cases and spacings are read as these; two listed spellings are two levels"
        yield format_yaml_entry("levels", levels, comment)


def _iter_score_lines(roles: ColumnRoles) -> Iterator[str]:
    if not roles.scores:
        return
    settings = build_score_settings(roles.scores[0])
    comment = "the model under test"
    if settings["kind"] == "points":
        comment += "; to test its calibration, divide it by 100 and set kind: probability"
    elif roles.predictors:
        comment += "; delete this line to fit a model to the predictors instead"
    yield format_yaml_entry("score", settings, comment)
    yield from _iter_grade_and_challenger_lines(roles)


def _iter_estimator_lines(estimator: EstimatorDraft, roles: ColumnRoles, output_path: Path) -> Iterator[str]:
    file_path = _resolve_file_path(str(estimator.path), output_path)
    yield format_yaml_entry("estimator", {"file": file_path}, "the model under test")
    if not roles.scores:
        return
    settings = build_score_settings(roles.scores[0])
    if settings["kind"] == "probability":
        comment = "production's output, compared row by row; if it is another model's, move it to challengers"
        yield format_yaml_entry("score", settings, comment)
    else:
        comment = f"if it is production's output in percent, divide it by 100, {_UNCOMMENT_ADVICE}"
        yield "# " + format_yaml_entry("score", {"column": settings["column"], "kind": "probability"}, comment)
    yield from _iter_grade_and_challenger_lines(roles)


def _iter_input_lines(estimator: EstimatorDraft, roles: ColumnRoles) -> Iterator[str]:
    """Yield the predictors. They are commented out if the model file defines them, or if their order is a guess."""
    prefix = "" if estimator.input_types and not estimator.is_translated else "# "
    if estimator.is_translated:
        yield "# predictors:  # the model file defines them, with their bins and treatments"
    elif estimator.input_types:
        yield "predictors:  # the model's inputs; set a sign to test the direction of an effect"
    else:
        yield "# predictors:  # a guess: list the model's inputs in the order used in training, then uncomment them"
    for name, predictor in roles.predictors.items():
        type_name = predictor.settings["type"]
        has_sign = type_name == "numeric" and not estimator.is_translated
        comment = "or {type: numeric, sign: positive}, or negative" if has_sign else ""
        yield f"{prefix}  {format_yaml_entry(name, type_name, comment)}"


def _iter_grade_and_challenger_lines(roles: ColumnRoles) -> Iterator[str]:
    if roles.grade:
        yield _format_grade_entry(roles.grade)
    if challengers := roles.scores[1:]:
        entries = {column.name: build_score_settings(column) for column in challengers}
        yield "# " + format_yaml_entry("challengers", entries, "compares them with the model")


def _format_grade_entry(grade: GradeDraft) -> str:
    """Return the `grade` entry, commented out if its order is incomplete."""
    settings: dict[str, YamlValue] = {"column": grade.column, "order": grade.order}
    if grade.previous_column:
        settings["previous"] = grade.previous_column
    if not grade.omitted_count:
        basis = "by mean PD" if grade.is_ordered_by_score else "by name, since the PD hardly differs: check the order"
        return format_yaml_entry("grade", settings, f"safest first, {basis}")
    omitted_text = f"{format_count(grade.omitted_count, 'grade')} with under {DEFAULT_MIN_CELL_ROWS} rows"
    return "# " + format_yaml_entry("grade", settings, f"safest first: insert the {omitted_text}, {_UNCOMMENT_ADVICE}")


def _iter_predictor_lines(roles: ColumnRoles) -> Iterator[str]:
    if not roles.predictors:
        return
    yield "predictors:  # only monitored, since the score is the model" if roles.scores else "predictors:"
    for name, predictor in roles.predictors.items():
        has_only_type = predictor.settings.keys() == {"type"}
        value = predictor.settings["type"] if has_only_type else predictor.settings
        yield "  " + format_yaml_entry(name, value, predictor.comment)
    if roles.scores:
        return
    if any(predictor.has_separation for predictor in roles.predictors.values()):
        yield format_yaml_entry("fit", "firth", "some level has one outcome only, so the ordinary fit has no maximum")
    else:
        yield "# " + format_yaml_entry("selection", "backward", "drops the predictors that are not significant")


def _list_exclusion_lines(roles: ColumnRoles) -> list[str]:
    used_names: set[str | None] = {column.name for column in (roles.id, roles.date, *roles.scores[:1]) if column}
    if roles.grade:
        used_names |= {roles.grade.column, roles.grade.previous_column}
    return [
        format_yaml_comment(f"  {name}: {reason}") for name, reason in roles.reasons.items() if name not in used_names
    ]


def _list_splits(roles: ColumnRoles, outcomes: IntArray) -> list[SampleSplit]:
    flag_split = split_by_flag(roles.sample_flag) if roles.sample_flag else None
    time_split = None
    if roles.date and not find_date_ambiguity(roles.date):
        time_split = split_by_date(roles.date, outcomes)
    if roles.period and not time_split:
        time_split = split_by_period(roles.period, outcomes)
    return [split for split in (flag_split, time_split) if split]


def _resolve_file_path(data_path: str, output_path: Path) -> str:
    if "://" in data_path:
        return data_path
    absolute_path = Path(data_path).expanduser().resolve()
    try:
        return Path(os.path.relpath(absolute_path, output_path.resolve().parent)).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return absolute_path.as_posix()


def _iter_sample_lines(sample_path: str | None, splits: list[SampleSplit]) -> Iterator[str]:
    """Yield the samples, then each uncertain split as a comment. `sample_path` is None if it must not be written."""
    if sample_path is None:
        yield format_yaml_comment(_CREDENTIALS_NOTE)
    yield "samples:  # --dev, --val and --oot add to these, or replace them"
    if splits and splits[0].is_certain:
        certain_split, *splits = splits
        yield from (f"  {entry}" for entry in _iter_split_entries(sample_path, certain_split))
    else:
        yield "  " + format_yaml_entry("dev", sample_path or {"role": "dev"})
    for split in splits:
        yield "  " + format_yaml_comment(f"For {split.description}, use these instead:")
        yield from (f"  # {entry}" for entry in _iter_split_entries(sample_path, split))


def _iter_split_entries(sample_path: str | None, split: SampleSplit) -> Iterator[str]:
    file_settings: dict[str, YamlValue] = {"file": sample_path} if sample_path else {}
    for sample in split.samples:
        if sample.role == "val":  # a holdout takes the name "val"
            yield format_yaml_entry("test", {**file_settings, "role": "val", "where": sample.where})
        else:
            yield format_yaml_entry(sample.role, {**file_settings, "where": sample.where})
