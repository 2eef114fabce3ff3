"""The section that compares the model with its challengers."""

from collections.abc import Iterator

from govreport.checks.builtin.discrimination import CHALLENGER
from govreport.checks.status import CheckResult
from govreport.evaluation.records import SampleResult
from govreport.formatting import format_number
from govreport.report.conclusions import conclude_checks, describe_check_sample
from govreport.report.context import (
    ReportContext,
)
from govreport.report.document import (
    Cell,
    IntervalHeader,
    NumberCell,
    Section,
    StatusCell,
    Table,
)
from govreport.report.sections.swap_sets import iter_swap_set_elements

_SECTION_KEY = "challengers"


def build_challengers_section(context: ReportContext) -> Section | None:
    samples = {
        name: sample
        for name, sample in context.omit_review_baseline(context.labeled_samples).items()
        if sample.challengers.keys() & context.spec.challengers.keys()
    }
    if not samples:
        return None
    rows = [row for name, sample in samples.items() for row in _iter_sample_rows(context, name, sample)]
    header = ["Sample", "Score", "AUC", IntervalHeader("Gain in AUC"), "DeLong p", "O / E", "Slope", "Brier", "Status"]
    note = (
        "Each challenger is compared with the model on the observations that both score. "
        "A challenger is not graded on the sample to which it was fitted."
    )
    checks = context.list_section_checks(_SECTION_KEY)
    conclusion = conclude_checks(
        context, checks, "No challenger ranks materially better than the model.", _describe_breach
    )
    elements = [
        conclusion.other_breaches,
        Table("The model against its challengers", header, rows, note),
        *iter_swap_set_elements(context, samples),
    ]
    return context.build_section(_SECTION_KEY, "Challengers", conclusion.lead, conclusion.status, elements)


def _describe_breach(context: ReportContext, check: CheckResult, sample: SampleResult) -> str:
    challenger = sample.challengers.get(check.subject or "")
    if check.id != CHALLENGER.id or challenger is None:
        return ""
    return (
        f"The challenger {check.subject} ranks better than the model in {describe_check_sample(context, check)}: "
        f"its AUC is {format_number(challenger.auc, 'stat')}, against {format_number(challenger.model_auc, 'stat')}."
    )


def _iter_sample_rows(context: ReportContext, name: str, sample: SampleResult) -> Iterator[list[Cell]]:
    yield [
        context.get_sample_label(name),
        "The model",
        NumberCell(sample.auc, "stat"),
        "",
        "",
        NumberCell(sample.observed_expected.value, "ratio"),
        NumberCell(sample.calibration_slope.value, "ratio"),
        NumberCell(sample.brier.value, "fine"),
        "",
    ]
    for challenger_name, challenger in sample.challengers.items():
        if challenger_name not in context.spec.challengers:  # the automatic benchmark has its own section
            continue
        check = context.get_check(CHALLENGER.id, name, challenger_name)
        yield [
            context.get_sample_label(name),
            f"{challenger_name} (fitted here)" if challenger.is_training_sample else challenger_name,
            NumberCell(challenger.auc, "stat"),
            NumberCell.from_estimate(challenger.gain, "stat"),
            NumberCell(challenger.p_value, "p"),
            NumberCell(challenger.metrics.observed_expected.value, "ratio"),
            NumberCell(challenger.slope.value, "ratio"),
            NumberCell(challenger.brier.value, "fine"),
            StatusCell(check.status) if check else "",
        ]
