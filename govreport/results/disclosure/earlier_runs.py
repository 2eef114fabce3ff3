"""Applying the rule to the previous run, which an earlier release or a lower `min_cell_rows` may have written."""

import re
from collections.abc import Callable, Mapping

from govreport.base_record import FrozenModel
from govreport.data.id_filters import conceal_id_filters
from govreport.data.row_filters import describe_condition
from govreport.evaluation.encoder_disclosure import assign_digest_names, list_declared_levels
from govreport.models.factory import ModelSummary, StoredModel
from govreport.models.linear import LinearModel
from govreport.models.preprocessing.encoder import PredictorEncoder
from govreport.results.disclosure.check_redaction import redact_checks, remove_figures
from govreport.results.disclosure.pooling import list_small_groups, pool_evaluation
from govreport.results.disclosure.protected_groups import is_small_group
from govreport.results.disclosure.small_counts import is_small
from govreport.results.disclosure.suppression import suppress_run
from govreport.results.run import Run
from govreport.stats.rounding import round_down, round_up

type NewNames = Mapping[str, Mapping[str, str]]  # by column and level

_RANGE_DIGIT_COUNT = 3


def protect_earlier_run(run: Run, min_cell_rows: int) -> Run:
    """Return `run` without the small groups that a later run would copy from it. Its scores are unchanged."""
    is_format_1 = run.status_rules_version == 1
    if min_cell_rows <= run.applied_min_cell_rows:
        return run
    run = _conceal_filtered_ids(run)
    level_names = _name_small_levels(run, min_cell_rows)
    segment_names = _name_small_segments(run, min_cell_rows)
    for column, names in _name_small_protected_groups(run, min_cell_rows).items():
        segment_names = {**segment_names, column: {**segment_names.get(column, {}), **names}}
    checks = [
        remove_figures(check, min_cell_rows).replace_fields(subject_level=None)
        if check.subject_level and check.subject_level.level in segment_names.get(check.subject_level.column, ())
        else check
        for check in redact_checks(run.checks, run.samples, min_cell_rows)
    ]
    subjects = [f"{column} = {level}" for column, names in segment_names.items() for level in names]
    findings = [
        finding.replace_fields(
            evidence=f"Its figures are withheld, since they describe fewer than {min_cell_rows} rows."
        )
        if finding.check
        and (finding.is_segment or run.spec.fairness)
        and any(subject in finding.key + finding.title or subject in finding.subjects for subject in subjects)
        else finding
        for finding in run.findings
    ]
    protected = pool_evaluation(run, min_cell_rows).replace_fields(
        model=_rename_summary(run.model, level_names, rounds_range=is_format_1),
        challengers={
            name: _rename_model(model, level_names, rounds_range=is_format_1) for name, model in run.challengers.items()
        },
        checks=checks,
        findings=findings,
        policy=run.policy.replace_fields(min_cell_rows=min_cell_rows),
    )
    protected = suppress_run(protected).replace_fields(policy=run.policy)
    replacements = {
        f"{column} = {level}": f"{column} = {new_name}"
        for new_names in (level_names, segment_names)
        for column, names in new_names.items()
        for level, new_name in names.items()
    }
    if not replacements:
        return protected
    pattern = re.compile(rf"(?:{'|'.join(map(re.escape, sorted(replacements, key=len, reverse=True)))})(?![\w-])")
    return protected.replace_fields(
        **{
            name: _map_strings(getattr(protected, name), lambda text: pattern.sub(lambda m: replacements[m[0]], text))
            for name in ("model", "checks", "findings", "waived_findings", "notes")
        }
    )


def _conceal_filtered_ids(run: Run) -> Run:
    spec, sample = conceal_id_filters(run.spec), run.baseline.sample
    old_filters, new_filters = (
        [item.where, *(options.where for options in item.samples.values())] for item in (run.spec, spec)
    )
    descriptions = {
        describe_condition(column, condition): describe_condition(column, new[column], spec.id)
        for old, new in zip(old_filters, new_filters, strict=True)
        for column, condition in old.items()
    }
    waterfall = [item.replace_fields(subject=descriptions.get(item.subject, item.subject)) for item in sample.waterfall]
    baseline = run.baseline.replace_fields(sample=sample.replace_fields(waterfall=waterfall))
    return run.replace_fields(spec=spec, baseline=baseline)


def _name_small_levels(run: Run, min_cell_rows: int) -> NewNames:
    """The row counts of the levels that `rare` merged are not stored, so any of them may be small."""
    new_names = {}
    for name, encoder in run.model.scorer.encoders.items():
        binning, predictor = encoder.binning, run.spec.predictors.get(name)
        row_counts = zip(binning.levels, run.baseline.sample.profiles[name].distribution.counts, strict=False)
        small_levels = [level for level, row_count in row_counts if is_small(row_count, min_cell_rows)]
        declared_levels = list_declared_levels(predictor) if predictor else []
        if run.model.source in ("equation", "scorecard"):
            declared_levels += encoder.levels
        new_names[name] = assign_digest_names(name, [*small_levels, *binning.merged], declared_levels)
    return new_names


def _name_small_segments(run: Run, min_cell_rows: int) -> NewNames:
    """A segment that any sample discloses keeps its name, so that its findings still match it."""
    samples, new_names = [run.baseline.sample, *run.samples.values()], {}
    for column in run.spec.segments:
        small_levels, disclosed_levels = set[str](), set[str]()
        for sample in samples:
            segments = sample.segments.get(column, {})
            levels = list_small_groups(segments, min_cell_rows)
            small_levels.update(levels)
            disclosed_levels.update(segments.keys() - levels)
        new_names[column] = assign_digest_names(column, small_levels, disclosed_levels)
    return new_names


def _name_small_protected_groups(run: Run, min_cell_rows: int) -> NewNames:
    """As for segments, a group that any sample discloses keeps its name."""
    small_levels: dict[str, set[str]] = {}
    disclosed_levels: dict[str, set[str]] = {}
    for sample in (run.baseline.sample, *run.samples.values()):
        for column, attribute in sample.protected_attributes.items():
            for level, group in attribute.groups.items():
                levels_by_column = small_levels if is_small_group(group, min_cell_rows) else disclosed_levels
                levels_by_column.setdefault(column, set()).add(level)
    return {
        column: assign_digest_names(column, levels, disclosed_levels.get(column, set()))
        for column, levels in small_levels.items()
    }


def _rename_model(model: StoredModel, new_names: NewNames, *, rounds_range: bool) -> StoredModel:
    encoders = {name: encoder.rename_levels(new_names.get(name, {})) for name, encoder in model.encoders.items()}
    if rounds_range:
        encoders = {name: _round_range(encoder) for name, encoder in encoders.items()}
    if not isinstance(model, LinearModel):
        return model.replace_fields(encoders=encoders)
    columns = [
        column.replace_fields(
            factors=tuple((name, level and new_names[name].get(level, level)) for name, level in column.factors)
        )
        for column in model.equation.columns
    ]
    return model.replace_fields(encoders=encoders, equation=model.equation.replace_fields(columns=columns))


def _rename_summary(summary: ModelSummary, new_names: NewNames, *, rounds_range: bool) -> ModelSummary:
    """A supplied equation names its levels in the spec, so only a fitted one has coefficients to rename."""
    scorer = _rename_model(summary.scorer, new_names, rounds_range=rounds_range)
    if not (isinstance(scorer, LinearModel) and isinstance(summary.scorer, LinearModel)):
        return summary.replace_fields(scorer=scorer)
    column_pairs = zip(summary.scorer.equation.columns, scorer.equation.columns, strict=True)
    levels = {(old.term, old.level): new.level for old, new in column_pairs}
    coefficients = [
        item.replace_fields(level=levels.get((item.predictor, item.level), item.level)) for item in summary.coefficients
    ]
    return summary.replace_fields(scorer=scorer, coefficients=coefficients)


def _round_range(encoder: PredictorEncoder) -> PredictorEncoder:
    """Round outwards, since the rows at each end are no longer known, and may be many."""
    return encoder.replace_fields(
        min_value=round_down(encoder.min_value, _RANGE_DIGIT_COUNT),
        max_value=round_up(encoder.max_value, _RANGE_DIGIT_COUNT),
    )


def _map_strings(value: object, map_text: Callable[[str], str]) -> object:
    match value:
        case str():
            return map_text(value)
        case FrozenModel():
            return value.replace_fields(**{name: _map_strings(field, map_text) for name, field in value})
        case list():
            return [_map_strings(item, map_text) for item in value]
        case dict():
            return {_map_strings(key, map_text): _map_strings(item, map_text) for key, item in value.items()}
    return value
