"""The section on the effect of a cut-off, and the appendix on classification."""

from collections.abc import Mapping

from govreport.base_record import divide_or_nan
from govreport.evaluation.records import SampleResult
from govreport.formatting import format_number
from govreport.report.chart_elements import Axis, Chart, Panel, Series
from govreport.report.context import ReportContext
from govreport.report.cutoff_use import CutoffUse, get_cutoff_use
from govreport.report.document import (
    Cell,
    DocumentElement,
    NumberCell,
    Section,
    Table,
)
from govreport.report.sections.discrimination import build_share_axis, compute_decile_gains
from govreport.report.tables import build_comparison_tables
from govreport.stats.approval import compute_approval_rates
from govreport.stats.confusion_matrix import ConfusionMatrix

_MIN_PLOTTED_APPROVAL_RATE = 0.05  # below it, the event rate of the accepts is mostly sampling noise
_PARTICIPLES: dict[CutoffUse, str] = {"approval": "declined", "targeting": "targeted", "flagging": "flagged"}


def build_cutoffs_section(context: ReportContext) -> Section | None:
    matrices = _get_confusion_matrices(context)
    if not matrices or not _has_cutoff_section(context):
        return None
    use = get_cutoff_use(context.spec)
    name, matrix = list(matrices.items())[-1]
    elements: list[DocumentElement] = [_build_cutoff_table(context, use, name, matrix)]
    if use == "approval":
        elements.append(_build_approval_chart(context, matrices))
    return context.build_section("cutoffs", "Cut-offs", _describe_cutoff(context, use, name, matrix), None, elements)


def build_classification_appendix(context: ReportContext) -> Section | None:
    """Return the confusion matrices. A rating system assigns grades and does not classify, so it has none."""
    matrices = _get_confusion_matrices(context)
    if not matrices or context.spec.grade:
        return None
    cells_by_sample = {
        context.get_sample_label(name): _build_confusion_cells(matrix) for name, matrix in matrices.items()
    }
    elements: list[DocumentElement] = [
        *build_comparison_tables("Confusion matrix at the cut-off, with 95% intervals", cells_by_sample),
    ]
    lead = (
        f"An observation counts as positive, and is {_PARTICIPLES[get_cutoff_use(context.spec)]}, at "
        f"{_describe_positive_scores(context)}. The cut-off is the same in every sample."
    )
    return Section("classification", "Classification at the cut-off", lead, blocks=elements, appendix=True)


def _has_cutoff_section(context: ReportContext) -> bool:
    """A rating system has the section only if it has points, a stated cut-off or commentary on one."""
    spec = context.spec
    return (
        not spec.grade
        or spec.cutoff is not None
        or _is_in_points(context)
        or bool(context.run.notes.commentary.cutoffs)
    )


def _get_confusion_matrices(context: ReportContext) -> dict[str, ConfusionMatrix]:
    samples = context.labeled_samples
    return {name: sample.confusion for name, sample in samples.items() if sample.confusion and sample.concordance}


def _is_in_points(context: ReportContext) -> bool:
    return context.scale.kind == "points" or bool(context.spec.scaling or context.spec.cutoff_scaling)


def _build_cutoff_cell(context: ReportContext, internal_score: float) -> NumberCell:
    scaling = context.spec.scaling or context.spec.cutoff_scaling
    if scaling and context.scale.kind == "probability":
        return NumberCell(scaling.offset - scaling.factor * internal_score, "amount")
    return context.build_score_cell(internal_score)


def _describe_direction(context: ReportContext) -> str:
    is_descending = context.scale.higher_is == "safer" if context.scale.kind == "points" else _is_in_points(context)
    return "or less" if is_descending else "or more"


def _describe_positive_scores(context: ReportContext) -> str:
    cutoff = _build_cutoff_cell(context, context.baseline.cutoff).text
    score = f"{cutoff} points" if _is_in_points(context) else f"a probability of {cutoff}"
    return f"{score} {_describe_direction(context)}"


def _describe_cutoff(context: ReportContext, use: CutoffUse, name: str, matrix: ConfusionMatrix) -> str:
    sample, event = context.labeled_samples[name], context.event
    rates = compute_approval_rates(sample.event_rate, matrix.recall.value, matrix.false_positive_rate.value)
    scores, sample_phrase = _describe_positive_scores(context), context.describe_sample(name)
    overall_rate = format_number(sample.event_rate, "percent")
    if use == "approval":
        effect = f"Declining at {scores} approves {format_number(rates.approval_rate, 'percent')} of {sample_phrase}"
        if rates.approval_rate:
            effect += (
                f"; the {event.rate} of the accepts is {format_number(rates.accepted_event_rate, 'percent')}, "
                f"against {overall_rate} overall"
            )
    else:
        effect = (
            f"{use.capitalize()} at {scores} selects {format_number(1 - rates.approval_rate, 'percent')} of "
            f"{sample_phrase} and captures {format_number(matrix.recall.value, 'percent')} of its {event.plural}"
        )
        if matrix.true_positives + matrix.false_positives:
            effect += f", a lift of {format_number(divide_or_nan(matrix.precision.value, sample.event_rate), 'ratio')}"
    if context.spec.cutoff is not None:
        return f"{effect}. This is the model's stated cut-off."
    baseline_phrase = context.describe_sample(context.baseline.name)
    return f"{effect}. No cut-off was stated; this one maximises KS in {baseline_phrase}."


def _build_effect_cells(use: CutoffUse, sample: SampleResult, recall: float, false_positive_rate: float) -> list[Cell]:
    rates = compute_approval_rates(sample.event_rate, recall, false_positive_rate)
    selected_share = 1 - rates.approval_rate
    precision = divide_or_nan(sample.event_rate * recall, selected_share)
    if use == "approval":
        values = (rates.approval_rate, rates.accepted_event_rate, precision, recall)
        return [NumberCell(value, "percent") for value in values]
    lift_cell = NumberCell(divide_or_nan(precision, sample.event_rate), "ratio")
    return [*(NumberCell(value, "percent") for value in (selected_share, precision, recall)), lift_cell]


def _build_cutoff_table(context: ReportContext, use: CutoffUse, name: str, matrix: ConfusionMatrix) -> Table:
    """Return one row for each boundary between deciles, and one for the cut-off of the lead."""
    sample, event, participle = context.labeled_samples[name], context.event, _PARTICIPLES[use]
    decile_gains = list(zip(reversed(sample.deciles), compute_decile_gains(sample), strict=True))
    rates_by_score = {
        decile.min_score: (gains.recall, gains.false_positive_rate) for decile, gains in decile_gains[:-1]
    }
    rates_by_score[context.baseline.cutoff] = (matrix.recall.value, matrix.false_positive_rate.value)
    origin = "KS optimum" if context.spec.cutoff is None else "Stated"
    rows: list[list[Cell]] = [
        [
            origin if score == context.baseline.cutoff else "Decile",
            _build_cutoff_cell(context, score),
            *_build_effect_cells(use, sample, *rates_by_score[score]),
        ]
        for score in sorted(rates_by_score, reverse=True)
    ]
    rate, plural = (text[0].upper() + text[1:] for text in (event.rate, event.plural))
    unit = "points" if _is_in_points(context) else "probability"
    note = f"An observation is {participle} if it scores the cut-off {_describe_direction(context)}."
    if use == "approval":
        headers = ["Approval rate", f"{rate} of accepts", f"{rate} of declines", f"{plural} avoided"]
        note += " Applicants whose outcome was never observed, such as past declines, are not represented."
    else:
        headers = [f"Share {participle}", f"{rate} of those {participle}", f"{plural} captured", "Lift"]
    caption = f"Effect of each cut-off in {context.describe_sample(name)}"
    return Table(caption, ["Basis", f"Cut-off ({unit})", *headers], rows, note)


def _build_approval_chart(context: ReportContext, matrices: Mapping[str, ConfusionMatrix]) -> Chart:
    series = []
    for name, matrix in matrices.items():
        sample, style_index = context.labeled_samples[name], context.get_style_index(name)
        curve = [
            rates
            for shares in zip(sample.curve.events, sample.curve.non_events, strict=True)
            if (rates := compute_approval_rates(sample.event_rate, *shares)).approval_rate >= _MIN_PLOTTED_APPROVAL_RATE
        ]
        x_values, y_values = [rates.approval_rate for rates in curve], [rates.accepted_event_rate for rates in curve]
        series.append(Series(x_values, y_values, style_index=style_index, label=context.get_sample_label(name)))
        rates = compute_approval_rates(sample.event_rate, matrix.recall.value, matrix.false_positive_rate.value)
        series.append(Series([rates.approval_rate], [rates.accepted_event_rate], "dots", style_index))
    rate = context.event.rate
    y_axis = Axis(f"{rate[0].upper()}{rate[1:]} of accepts", is_percent=True, includes_zero=True)
    panel = Panel("", build_share_axis("Approval rate"), y_axis, series)
    caption = f"Approval rate against the {rate} of accepts"
    return Chart(caption, [panel], "The dots mark the cut-off.", across=1, height=160)


def _build_confusion_cells(matrix: ConfusionMatrix) -> dict[str, Cell]:
    return {
        "True positives": NumberCell(matrix.true_positives, "count"),
        "False negatives": NumberCell(matrix.false_negatives, "count"),
        "False positives": NumberCell(matrix.false_positives, "count"),
        "True negatives": NumberCell(matrix.true_negatives, "count"),
        "Recall": NumberCell.from_estimate(matrix.recall, "percent"),
        "Precision": NumberCell.from_estimate(matrix.precision, "percent"),
        "Specificity": NumberCell.from_estimate(matrix.specificity, "percent"),
        "False positive rate": NumberCell.from_estimate(matrix.false_positive_rate, "percent"),
        "False negative rate": NumberCell.from_estimate(matrix.false_negative_rate, "percent"),
        "F1": NumberCell.from_estimate(matrix.f1, "percent"),
        "Accuracy": NumberCell.from_estimate(matrix.accuracy, "percent"),
    }
