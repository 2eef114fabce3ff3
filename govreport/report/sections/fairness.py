"""The comparison of protected groups with their reference groups."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from govreport.checks.builtin.fairness import (
    ADVERSE_IMPACT,
    GROUP_CALIBRATION,
    PROXY_INPUT,
    list_protected_inputs,
)
from govreport.checks.definition import CheckDefinition, SubjectLevel
from govreport.checks.status import CheckResult
from govreport.config.fairness import FairnessSpec
from govreport.evaluation.fairness_records import GroupComparison, ProtectedGroup
from govreport.formatting import format_count, format_list, format_number
from govreport.report.conclusions import conclude_topics
from govreport.report.context import ReportContext
from govreport.report.document import Cell, DocumentElement, IntervalHeader, NumberCell, Paragraph, Section, Table
from govreport.report.fairness_chart import build_adverse_impact_chart
from govreport.report.level_order import sort_levels_naturally
from govreport.report.score_wording import capitalize_first_letter
from govreport.report.tables import EMPTY_NUMBER_CELL, HEATMAP_LEGEND
from govreport.stats.disparity import RateSums
from govreport.stats.inference import Estimate
from govreport.stats.proxy_detection import MIN_CLASS_ROW_COUNT

FAIRNESS_SECTION_KEY = "fairness"
_MAX_PROXIES_PER_GROUP = 3
_LEGAL_NOTICE = (
    "These tests are statistical evidence, never a legal finding. The thresholds are conventions, not legal limits. "
    "A gap does not show its cause or whether it is justified, and a pass does not show compliance."
)


class _GroupRow(NamedTuple):
    sample_name: str
    label: str
    group: ProtectedGroup
    comparison: GroupComparison | None  # None for the reference group


def build_fairness_section(context: ReportContext) -> Section | None:
    spec = context.spec.fairness
    if spec is None:
        return None
    pass_text = "No protected group has a gap in favourable decisions that is both significant and large."
    conclusion = conclude_topics(context, ["fairness"], pass_text)
    rows = list(_iter_group_rows(context))
    elements: list[DocumentElement | None] = [
        conclusion.other_breaches,
        Paragraph(f"{_describe_decision(context, spec)} {_LEGAL_NOTICE}"),
        Paragraph(_describe_protected_inputs(context), "alert"),
        _build_decision_table(context, rows),
        Paragraph(" ".join(_iter_coverage_sentences(context, spec))),
        build_adverse_impact_chart(context),
        *_iter_outcome_tables(context, [row for row in rows if row.group.outcomes.total]),
        _build_proxy_element(context, rows),
    ]
    return context.build_section(
        FAIRNESS_SECTION_KEY, "Fairness", conclusion.lead, conclusion.status, filter(None, elements)
    )


def _iter_group_rows(context: ReportContext) -> Iterator[_GroupRow]:
    for name, sample in context.omit_review_baseline(context.samples).items():
        comparisons = {(item.attribute, item.group): item for item in sample.fairness}
        for column, attribute in sample.protected_attributes.items():
            for level in sorted(sort_levels_naturally(attribute.groups), key=attribute.reference.__ne__):
                label = context.format_term(column, level) + (" (reference)" if level == attribute.reference else "")
                yield _GroupRow(name, label, attribute.groups[level], comparisons.get((column, level)))


def _describe_decision(context: ReportContext, spec: FairnessSpec) -> str:
    if spec.decision:
        return (
            f"A favourable decision is {context.describe_level(spec.decision.column, spec.decision.favourable)}. It "
            "is the recorded decision, so it can reflect rules and overrides as well as the model."
        )
    if math.isnan(context.baseline.cutoff):
        return "There is no decision column, and no cut-off from which to derive decisions."
    origin = "the spec sets" if context.spec.cutoff is not None else "maximises KS in the baseline sample"
    return (
        f"A favourable decision is a score on the side of the cut-off with the "
        f"{'higher' if spec.event_is_favourable else 'lower'} {context.event.rate}. The cut-off is "
        f"{context.build_score_cell(context.baseline.cutoff).text}, which {origin}."
    )


def _describe_protected_inputs(context: ReportContext) -> str:
    labels = [context.get_column_label(name) for name in list_protected_inputs(context.spec, context.model.scorer)]
    return f"The model uses protected attributes as inputs: {format_list(labels)}." if labels else ""


def _iter_coverage_sentences(context: ReportContext, spec: FairnessSpec) -> Iterator[str]:
    """State which rows are in no comparison."""
    samples = context.omit_review_baseline(context.samples)
    for column in spec.attributes:
        label = context.get_column_label(column)
        attributes = {
            context.describe_sample(name): sample.protected_attributes[column]
            for name, sample in samples.items()
            if column in sample.protected_attributes
        }
        shares = [f"{format_number(item.unknown_share, 'percent')} of {name}" for name, item in attributes.items()]
        if shares:
            yield f"The value of {label} is unknown for {format_list(shares)}."
        for name, attribute in attributes.items():
            if attribute.pooled_group_count:
                yield (
                    f"In {name}, {label} has {format_count(attribute.pooled_group_count, 'group')} too small to be "
                    "named or tested separately."
                )
            if attribute.host:
                yield (
                    f"In {name}, the figures for {context.describe_level(column, attribute.host)} include other "
                    "observations that are too few to be described."
                )
            total = sum(attribute.groups.values(), ProtectedGroup())
            if total.weight and not math.isclose(total.decisions.total, total.weight):
                share_text = format_number(1 - total.decisions.total / total.weight, "percent")
                yield f"In {name}, {share_text} of the observations with a known {label} have no decision to compare."


def _get_check(context: ReportContext, definition: CheckDefinition, row: _GroupRow) -> CheckResult | None:
    if row.comparison is None:
        return None
    subject = SubjectLevel(column=row.comparison.attribute, level=row.comparison.group)
    return context.get_check(definition.id, row.sample_name, str(subject))


def _build_graded_cell(context: ReportContext, definition: CheckDefinition, row: _GroupRow, estimate: Estimate) -> Cell:
    """Return the cell of the check on `row` or, if this run did not grade that sample, of `estimate`."""
    if check := _get_check(context, definition, row):
        return context.build_heatmap_cell(check, with_interval=True)
    return NumberCell.from_estimate(estimate, definition.metadata.number_format)


def _build_table(
    context: ReportContext, caption: str, header: list[str], rows: list[tuple[_GroupRow, list[Cell]]], note: str
) -> Table:
    """Prefix each row with its group, and the first row of each sample with the sample."""
    previous_names = ["", *(row.sample_name for row, _ in rows)]
    cells: list[list[Cell]] = [
        ["" if row.sample_name == previous else context.get_sample_label(row.sample_name), row.label, *values]
        for previous, (row, values) in zip(previous_names, rows, strict=False)
    ]
    return Table(caption, ["Sample", "Group", *header], cells, note)


def _build_decision_table(context: ReportContext, rows: list[_GroupRow]) -> Table:
    def build_cells(row: _GroupRow) -> list[Cell]:
        cells: list[Cell] = [NumberCell(row.group.row_count, "count"), NumberCell(row.group.decisions.rate, "percent")]
        if (item := row.comparison) is None:
            return [*cells, *[EMPTY_NUMBER_CELL] * 3]
        ratio = Estimate(value=item.adverse_impact_ratio, interval=item.adverse_impact_interval)
        return [
            *cells,
            _build_graded_cell(context, ADVERSE_IMPACT, row, ratio),
            NumberCell(item.marginal_effect, "amount", item.marginal_effect_interval),
            NumberCell(item.standardised_mean_difference, "ratio", item.standardised_mean_difference_interval),
        ]

    header = ["Observations", "Favourable", "Adverse impact ratio", "Marginal effect", "Standardised mean difference"]
    scale = "score in points" if context.scale.kind == "points" else f"predicted {context.event.rate}"
    note = (
        f"{HEATMAP_LEGEND} The ratio is the group's favourable rate over the reference's. It has Katz's 95% interval, "
        "widened for the number of groups, and Fisher's test with Holm's adjustment. The marginal effect is the "
        "reference's rate minus the group's, in percentage points. The standardised mean difference is the group's "
        f"mean {scale} minus the reference's, over the standard deviation of all scored observations (divisor n − 1)."
    )
    return _build_table(
        context, "Decisions and scores by group", header, [(row, build_cells(row)) for row in rows], note
    )


def _build_rate_cell(sums: RateSums, group: ProtectedGroup) -> NumberCell:
    return NumberCell.from_estimate(sums.to_proportion(group.cluster_size).compute_estimate(), "percent")


def _iter_outcome_tables(context: ReportContext, rows: list[_GroupRow]) -> Iterator[Table]:
    def build_error_cells(group: ProtectedGroup) -> list[Cell]:
        return [
            NumberCell(group.outcomes.successes, "count"),
            _build_rate_cell(group.false_positives, group),
            _build_rate_cell(group.false_negatives, group),
            NumberCell.from_estimate(group.auc, "stat"),
        ]

    def build_calibration_cells(row: _GroupRow) -> list[Cell]:
        ratio = row.comparison.relative_calibration if row.comparison else Estimate()
        return [
            NumberCell(row.group.outcomes.rate, "rate"),
            NumberCell.from_estimate(row.group.observed_expected, "ratio"),
            _build_graded_cell(context, GROUP_CALIBRATION, row, ratio),
            NumberCell.from_estimate(row.group.calibration_slope, "ratio"),
        ]

    events = context.event.plural
    yield _build_table(
        context,
        "Error rates at the cut-off and ranking by group, with 95% intervals",
        [capitalize_first_letter(events), "False positive rate", "False negative rate", "AUC"],
        [(row, build_error_cells(row.group)) for row in rows],
        f"False positives are non-events that the cut-off classes as {events}, and false negatives are {events} that "
        "it misses. Where base rates differ, no imperfect model has both equal error rates and equal calibration, so "
        "the error rates are not graded. Only observations with an outcome count, which omits declined applicants.",
    )
    if context.scale.has_probability:
        yield _build_table(
            context,
            "Calibration by group, with 95% intervals",
            [capitalize_first_letter(context.event.rate), "Observed / expected", "Relative to the reference", "Slope"],
            [(row, build_calibration_cells(row)) for row in rows],
            f"A relative value below 1 means that the model overstates the group's {context.event.rate}, compared "
            "with the reference's.",
        )


def _build_proxy_element(context: ReportContext, rows: list[_GroupRow]) -> Table | Paragraph:
    table_rows: list[tuple[_GroupRow, list[Cell]]] = []
    for row in rows:
        proxies = sorted((item for item in row.group.proxies if item.auc.value >= 0), key=lambda item: -item.auc.value)
        singles = [item for item in proxies if item.predictor][:_MAX_PROXIES_PER_GROUP]
        for index, proxy in enumerate([*singles, *(item for item in proxies if not item.predictor)]):
            auc_cell = NumberCell.from_estimate(proxy.auc, "stat")
            cells: list[Cell] = [
                context.get_column_label(proxy.predictor) if proxy.predictor else "All inputs together",
                auc_cell if index else _build_graded_cell(context, PROXY_INPUT, row, proxy.auc),
                NumberCell(proxy.reference_outcome_auc, "stat"),
            ]
            table_rows.append((row._replace(label="") if index else row, cells))
    requirement = (
        f"A search for proxies needs the model's inputs, and {MIN_CLASS_ROW_COUNT} sampled observations of both the "
        "group and the reference in one extract."
    )
    if not table_rows:
        return Paragraph(f"Proxies were not assessed. {requirement}")
    header = ["Input", IntervalHeader("AUC for the group"), "AUC for the outcome, within the reference"]
    note = (
        "Each AUC is out of sample, from two folds of a seeded sample; 0.5 means no information. An input that "
        "reveals the group but does not predict the outcome within the reference is the hardest to justify. "
        f"{requirement}"
    )
    return _build_table(context, "The strongest proxies for each group", header, table_rows, note)
