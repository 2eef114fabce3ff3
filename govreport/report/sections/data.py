"""The section on the samples, the rows that were used, and each predictor's preprocessing."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from govreport.checks.builtin.data_quality import describe_exclusion
from govreport.evaluation.records import ExclusionCount, PooledGroups, SampleResult
from govreport.formatting import (
    EMPTY_CELL,
    format_count,
    format_list,
    format_number,
    format_sentence,
    format_significant,
)
from govreport.models.preprocessing.encoder import NO_LEVEL, PredictorEncoder
from govreport.models.preprocessing.level_digests import is_digest_name
from govreport.report.conclusions import conclude_topics
from govreport.report.context import (
    ReportContext,
    SamplesByName,
    build_status_cell,
)
from govreport.report.document import (
    Cell,
    DocumentElement,
    NumberCell,
    Paragraph,
    Section,
    Table,
)
from govreport.report.level_order import sort_levels_naturally
from govreport.report.score_wording import (
    capitalize_first_letter,
)
from govreport.report.sections.appendices import format_check_sample
from govreport.report.sections.predictors import iter_predictor_elements
from govreport.report.sections.score_reconciliation import iter_reconciliation_elements
from govreport.report.tables import (
    batch_samples,
    drop_columns,
)

_ROLE_LABELS = {"dev": "Development", "val": "In time", "oot": "Out of time"}
_TRANSFORM_DESCRIPTIONS = {"log": "natural log", "log1p": "natural log of one plus the value"}
_MAX_BODY_ROWS = 6  # a longer table of breaches or treatments goes to the appendix


def build_data_section(context: ReportContext) -> Section:
    samples = context.omit_review_baseline(context.samples)
    status = context.run.get_topic_status("data")
    pass_text = "The data's quality was not graded."
    if status == "green":
        has_breach = any(check.is_breach for check in context.run.list_checks("data"))
        pass_text = f"The data passes the {'primary ' if has_breach else ''}quality checks."
    conclusion = conclude_topics(context, ["data"], pass_text)
    remarks = [_describe_row_usage(context, samples), *_iter_run_remarks(context)]
    for name, sample in samples.items():
        remarks += _iter_sample_remarks(context.describe_sample(name), sample)
    elements: list[DocumentElement] = [
        Paragraph(" ".join(format_sentence(remark) for remark in remarks if remark)),
        _build_samples_table(context, samples),
        *(
            _build_waterfall_table(context, batch)
            for batch in batch_samples(samples, 6)
            if any(sample.waterfall for sample in batch.values())
        ),
    ]
    breaches_table, treatments_table = _build_breaches_table(context), build_treatments_table(context)
    elements.append(conclusion.other_breaches if _is_long(breaches_table) else breaches_table)
    if context.is_review:
        elements += iter_reconciliation_elements(context)
    elif not _is_long(treatments_table):
        elements.append(treatments_table)
    return context.build_section("data", "Data", conclusion.lead, status, elements)


def iter_data_details(context: ReportContext) -> Iterator[DocumentElement]:
    """Yield the tables and charts that the section leaves to the appendix."""
    yield from filter(_is_long, [_build_breaches_table(context)])
    if not context.is_review:
        yield from filter(_is_long, [build_treatments_table(context)])
        yield from iter_predictor_elements(context)


def _is_long(table: Table) -> bool:
    return len(table.rows) > _MAX_BODY_ROWS


def _count_rows_read(context: ReportContext, samples: SamplesByName) -> int:
    """Count a file once, even if filters split it into several samples, each of which reads all of it."""
    if context.is_review:
        return sum(sample.rows_read for sample in samples.values())
    read_counts = {name: sample.rows_read for name, sample in samples.items()}
    if context.run.manifest.holdout:  # the holdout's rows were read from the first sample's file
        read_counts[context.baseline.name] += read_counts.pop("val")
    sources: dict[str, list[object]] = {name: [] for name in read_counts}
    for file in context.run.manifest.inputs:
        sources.get(file.sample, []).append((file.sha256, file.read.get("sheet")))
    counts_by_source = {(tuple(sources[name]) or name, count): count for name, count in read_counts.items()}
    return sum(counts_by_source.values())


def _describe_row_usage(context: ReportContext, samples: SamplesByName) -> str:
    focus, pool_name = context.run.focus, context.run.pool_name
    pooled_names = focus.pooled if focus and pool_name in samples else []
    disjoint_samples = {name: sample for name, sample in samples.items() if name not in pooled_names}
    used_count = sum(sample.rows_used for sample in disjoint_samples.values())
    read_count = _count_rows_read(context, disjoint_samples)
    read_text = format_count(read_count, "row")
    if not read_count:
        return ""
    if used_count > read_count:
        return f"The samples overlap: they use {format_count(used_count, 'observation')} from {read_text}."
    if used_count == read_count:
        return f"The tests use all of the {read_text} read."
    return f"The tests use {format_number(used_count, 'count')} of the {read_text} read."


def _build_samples_table(context: ReportContext, samples: SamplesByName) -> Table:
    rows: list[list[Cell]] = [
        [
            context.get_sample_label(name),
            _ROLE_LABELS[sample.role],
            " to ".join(dict.fromkeys(map(str, sample.date_range))) if sample.date_range else EMPTY_CELL,
            NumberCell(sample.rows_used, "count"),
            NumberCell(sample.events, "count"),
            NumberCell(sample.event_rate, "rate"),
        ]
        for name, sample in samples.items()
    ]
    event_labels = map(capitalize_first_letter, (context.event.plural, context.event.rate))
    table = Table("Samples", ["Sample", "Role", "Period", "Observations", *event_labels], rows)
    return table if context.spec.date else drop_columns(table, ["Period"])


def _build_waterfall_table(context: ReportContext, samples: SamplesByName) -> Table:
    counts_by_cause: dict[str, dict[str, int]] = {}
    for name, sample in samples.items():
        for exclusion in sample.waterfall:
            counts = counts_by_cause.setdefault(describe_exclusion(exclusion), dict.fromkeys(samples, 0))
            counts[name] += exclusion.row_count

    def build_row(label: str, row_counts: Iterable[int]) -> list[Cell]:
        return [label, *(NumberCell(row_count, "count") for row_count in row_counts)]

    rows = [
        build_row("Rows read", (sample.rows_read for sample in samples.values())),
        *(build_row(f"less: {cause}", counts.values()) for cause, counts in counts_by_cause.items()),
        build_row("Rows used", (sample.rows_used for sample in samples.values())),
    ]
    note = "A row is counted under the first cause that applies to it." if len(counts_by_cause) > 1 else ""
    return Table("From rows read to rows used", ["", *map(context.get_sample_label, samples)], rows, note, total=True)


def _build_breaches_table(context: ReportContext) -> Table:
    rows: list[list[Cell]] = [
        [context.format_check_title(check), format_check_sample(context, check), build_status_cell(check), check.reason]
        for check in context.run.list_checks("data")
        if check.is_breach
    ]
    return Table("Data checks outside their thresholds", ["Check", "Sample", "Status", "Evidence"], rows)


def _format_exclusions(exclusions: Iterable[ExclusionCount], skipped_lines: Mapping[str, int]) -> str:
    counts = [(describe_exclusion(exclusion), exclusion.row_count) for exclusion in exclusions if exclusion.row_count]
    counts += skipped_lines.items()
    return format_list((f"{format_number(count, 'count')} ({cause})" for cause, count in counts), 20)


def _iter_run_remarks(context: ReportContext) -> Iterator[str]:
    run = context.run
    if extract := run.extract:
        cohort_count = len(run.samples.keys() - {run.pool_name})
        yield f"The extract has {format_count(extract.rows_read, 'row')} in {format_count(cohort_count, 'cohort')}."
        exclusions_text = _format_exclusions(extract.waterfall, extract.skipped_lines)
        yield f"Excluded before the cohorts were formed: {exclusions_text}." if exclusions_text else ""
    if merged_names := [name for name in context.samples if name in run.cohort_parts.merged or name == run.pool_name]:
        yield (
            f"The figures of {format_list(merged_names)} are added up from several parts. Counts, observed / expected "
            "and stability are exact. The other statistics come from score groups, which moves the AUC by about 0.001, "
            "or by up to 0.01 for parts of a few hundred rows."
        )
    for folded in run.folded_levels:
        spellings = (
            format_list(f"“{name}” ({count:,})" for name, count in folded.spellings.items()) if folded.spellings else ""
        )
        yield (
            f"In {context.describe_sample(folded.sample)}, {context.get_column_label(folded.column)} differs "
            f"from a level only in case or "
            f"spacing in {format_count(folded.row_count, 'row')}, and is read as that level"
            f"{spellings and f': {spellings}'}."
        )
    if holdout := run.manifest.holdout:
        yield (
            f"The holdout sample is {format_number(holdout, 'percent')} of the development file, stratified by outcome."
        )
    if weight := context.spec.weight:
        yield (
            f"Every figure is weighted by the {weight.kind} weight {weight.column}; "
            "rows read and used are lines of the file."
        )
        yield (
            "Weights are scaled to average one, so they do not increase the sample size."
            if weight.kind == "sampling"
            else ""
        )


def _iter_sample_remarks(name: str, sample: SampleResult) -> Iterator[str]:
    """`name` is the sample's noun phrase."""
    if sample.skipped_lines:
        yield f"Lines of {name} that held no data: {_format_exclusions([], sample.skipped_lines)}."
    if sample.is_suppressed:
        yield f"{name} has too few rows to be described, so its figures are withheld."
        return
    yield from map(partial(_describe_pooled_groups, name), sample.pooled_groups)
    if not sample.has_outcomes:
        yield f"{name} has no {'' if sample.is_mature else 'mature '}outcomes, so its rows serve for stability only."
    if sample.is_reweighted:
        yield f"{name} is oversampled, and is weighted back to the population's rate."
    if sample.design_effects.mean_cluster_size > 1:
        yield f"Ids repeat in {name}, so its intervals and tests allow for clustering."
    if sample.grade_summary and (ungraded_count := sample.grade_summary.ungraded_row_count):
        yield f"{format_count(ungraded_count, 'row')} of {name} have no grade, and are in no test of grades."
    if sample.is_quantized:
        text = f"Because of its size, the scores of {name} were rounded to 0.0001 in log-odds"
        if not math.isnan(sample.auc_error_bound):
            text += f", which moves the AUC by at most {format_significant(sample.auc_error_bound, 2)}"
        yield f"{text}."
    if sample.id_statistics.is_sampled:
        yield f"Because of its size, repeats, overlap and clustering in {name} were measured on one id in 64."


def _describe_pooled_groups(sample_name: str, groups: PooledGroups) -> str:
    noun = f"{groups.column} segment" if groups.column else "cohort"
    destination = f"counted under {groups.host}" if groups.host else "counted in the totals only"
    return (
        f"Too small to be described in {sample_name}, and {destination}: "
        f"{format_count(groups.group_count, noun)} with {format_count(groups.row_count, 'row')}."
    )


def build_treatments_table(context: ReportContext) -> Table:
    rows = [
        [context.get_column_label(name), text]
        for name, encoder in context.model.scorer.encoders.items()
        if (text := "; ".join(_iter_treatments(encoder)))
    ]
    note = f"Estimated on {context.describe_sample(context.baseline.name)} only, and applied unchanged to the others."
    return Table("Treatments", ["Predictor", "Treatment"], rows, note)


def _iter_treatments(encoder: PredictorEncoder) -> Iterator[str]:
    binning = encoder.binning
    if binning.special_names:
        yield f"{format_list(binning.special_names)} read as a code, not an amount"
    if encoder.fill_value is not None:
        suffix = ", with an indicator" if encoder.coding == "value" and encoder.levels else ""
        yield f"missing values become {format_significant(encoder.fill_value)}{suffix}"
    elif (missing_level := _get_bin_level(encoder, binning.missing_index)) is not None:
        yield f"missing values become the level {missing_level}"
    if encoder.floor is not None:
        yield f"floored at {format_significant(encoder.floor)}"
    if encoder.cap is not None:
        yield f"capped at {format_significant(encoder.cap)}"
    if encoder.transform:
        yield _TRANSFORM_DESCRIPTIONS[encoder.transform]
    for target_level in dict.fromkeys(binning.merged.values()):
        source_levels = [source for source, target in binning.merged.items() if target == target_level]
        source_names = sort_levels_naturally(level for level in source_levels if not is_digest_name(level))
        if unnamed_count := len(source_levels) - len(source_names):
            source_names.insert(0, format_count(unnamed_count, "small level"))
        yield f"{format_list(source_names)} merged into {target_level}"
    if binning.cuts is None:
        unseen_index = binning.regular_bin_count
        if (unseen_level := _get_bin_level(encoder, unseen_index)) is not None:
            yield f"unseen levels count as {unseen_level}"
    elif encoder.coding != "value":
        yield f"cut into {format_count(binning.regular_bin_count, 'bin')}"
    if encoder.coding == "woe":
        yield "entered as weights of evidence"


def _get_bin_level(encoder: PredictorEncoder, bin_index: int) -> str | None:
    if not encoder.levels or encoder.level_of_bin[bin_index] == NO_LEVEL:
        return None
    return encoder.levels[encoder.level_of_bin[bin_index]]
