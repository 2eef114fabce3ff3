"""The section on calibration, and on the effect of recalibrating."""

from collections.abc import Iterator
from itertools import zip_longest

from govreport.checks.builtin.calibration import (
    CALIBRATION_SLOPE,
    GRADE_CALIBRATION,
    HOSMER_LEMESHOW,
    NO_PROBABILITY,
    OBSERVED_EXPECTED,
)
from govreport.checks.status import CheckResult
from govreport.evaluation.records import SampleResult
from govreport.formatting import (
    format_number,
)
from govreport.outcomes.binary_metrics import Metrics
from govreport.report.chart_elements import GREY_STYLE_INDEX, Axis, Chart, Panel, Series
from govreport.report.conclusions import (
    conclude_topics,
    describe_check_sample,
    select_chart_height,
)
from govreport.report.context import (
    ReportContext,
    SamplesByName,
)
from govreport.report.document import Cell, DocumentElement, NumberCell, PreformattedCell, Section, Table
from govreport.report.run_allowance import build_fit_allowance
from govreport.report.score_wording import (
    get_score_wording,
)
from govreport.report.tables import (
    EMPTY_NUMBER_CELL,
    batch_samples,
    build_comparison_tables,
    drop_columns,
)
from govreport.stats.calibration import HosmerLemeshow
from govreport.stats.score_groups import ScoreGroup

_PARTITION_HEADERS = ("Count", "Observed", "Expected")


def build_calibration_section(context: ReportContext) -> Section | None:
    samples = context.labeled_samples
    if context.is_review and not samples:
        return None
    if not (samples and context.scale.has_probability):
        reason = "no sample has outcomes" if context.scale.has_probability else NO_PROBABILITY
        status = context.run.get_topic_status("calibration")
        return context.build_section("calibration", "Calibration", f"Calibration was not tested: {reason}.", status, [])

    conclusion = conclude_topics(
        context, ["calibration"], _describe_pass(context, samples), describe_calibration_breach
    )
    lead = _describe_training_noise(context, samples) or conclusion.lead
    elements: list[DocumentElement] = [
        conclusion.other_breaches,
        _build_summary_table(context, samples),
        _build_calibration_chart(context, samples),
        _build_recalibration_table(context, context.omit_review_baseline(samples)),
    ]
    return context.build_section("calibration", "Calibration", lead, conclusion.status, elements)


def iter_calibration_details(context: ReportContext) -> Iterator[DocumentElement]:
    """Yield the tables that the section leaves to the appendix."""
    samples = context.labeled_samples
    if not (samples and context.scale.has_probability):
        return
    cells_by_sample = {
        context.get_sample_label(name): _build_statistic_cells(context, sample) for name, sample in samples.items()
    }
    yield from build_comparison_tables("Calibration statistics before adjustment, with 95% intervals", cells_by_sample)
    yield from (
        _build_partition_table(context, batch) for batch in batch_samples(context.omit_review_baseline(samples), 3)
    )


def _format_counts(context: ReportContext, metrics: Metrics) -> str:
    return f"{context.event.format_count(metrics.observed)} against {format_number(metrics.expected, 'count')} expected"


def _describe_pass(context: ReportContext, samples: SamplesByName) -> str:
    name, sample = list(samples.items())[-1]
    if sample.is_training_sample:
        return (
            "Calibration was tested only on the sample to which the model was fitted, where it holds by construction."
        )
    verdict = "is adequate" if context.run.get_topic_status("calibration") == "green" else "was not graded"
    return (
        f"Calibration {verdict} in {context.describe_sample(name)}: {_format_counts(context, sample)} "
        f"(observed / expected {format_number(sample.observed_expected.value, 'ratio')})."
    )


def _describe_training_noise(context: ReportContext, samples: SamplesByName) -> str:
    """Lead with the latest sample if a breach within noise on the training sample sets the status. Else return ""."""
    check = context.run.get_deciding_check("calibration")
    if not (check and check.within_noise and check.status == "amber") or check.override or check.waiver:
        return ""
    breached_sample = samples.get(check.sample or "")
    name, sample = list(samples.items())[-1]
    if not (breached_sample and breached_sample.is_training_sample) or sample.is_training_sample:
        return ""
    return (
        f"The status is amber for a breach within sampling noise: {context.format_check_title(check)} in "
        f"{describe_check_sample(context, check)}. In {context.describe_sample(name)} there were "
        f"{_format_counts(context, sample)} "
        f"(observed / expected {format_number(sample.observed_expected.value, 'ratio')})."
    )


def _get_error_verb(observed: float, expected: float) -> str:
    return "under-predicts" if observed > expected else "over-predicts"


def describe_calibration_breach(context: ReportContext, check: CheckResult, sample: SampleResult) -> str:
    """Return the direction and the size of the error, or "" if `check` is not a test of calibration."""
    sample_text = describe_check_sample(context, check)
    if check.id == OBSERVED_EXPECTED.id:
        level = check.subject_level
        metrics = sample.segments.get(level.column, {}).get(level.level) if level else sample
        if metrics is None:
            return ""
        scope = f"for {context.format_subject(check)} in" if level else "in"
        return (
            f"The model {_get_error_verb(metrics.observed, metrics.expected)} {scope} {sample_text}: "
            f"{_format_counts(context, metrics)} (observed / expected {context.build_value_cell(check).text})."
        )
    if check.id == HOSMER_LEMESHOW.id and sample.hosmer_lemeshow.groups:
        return _describe_misfit(context, sample, sample_text)
    if check.id == CALIBRATION_SLOPE.id:
        spread = "too extreme" if check.value < 1 else "too close to the average"
        return (
            f"The predictions are {spread} in {sample_text} (calibration slope {context.build_value_cell(check).text})."
        )
    if check.id == GRADE_CALIBRATION.id and sample.grade_summary:
        grade = next((grade for grade in sample.grades if grade.grade == check.subject), sample.grade_summary.overall)
        return (
            f"The model {_get_error_verb(grade.events, grade.expected)} for "
            f"{context.format_subject(check) or 'the portfolio'} in {sample_text}: "
            f"the {context.event.rate} is {format_number(grade.rate, 'rate')}, "
            f"against {format_number(grade.predicted, 'rate')} predicted."
        )
    return ""


def _describe_misfit(context: ReportContext, sample: SampleResult, sample_text: str) -> str:
    def compute_chi2_term(group: ScoreGroup) -> float:
        return (group.events - group.expected) ** 2 / max(group.expected * (1 - group.predicted), 1e-12)

    groups, wording = sample.hosmer_lemeshow.groups, get_score_wording(context)
    worst = max(groups, key=compute_chi2_term)
    band_names = {0: f"the {wording.lowest} band", len(groups) - 1: f"the {wording.highest} band"}
    index = groups.index(worst)
    band = band_names.get(index, f"band {index + 1} of {len(groups)}")
    verb = _get_error_verb(worst.events, worst.expected)
    low, high = sample.observed_expected.interval
    if not low <= 1 <= high and verb == _get_error_verb(sample.observed, sample.expected):
        opening = f"The model {verb} in {sample_text}, most in {band}"
    else:
        opening = f"The model {verb} in {band} of {sample_text}"
    return (
        f"{opening}: the {context.event.rate} is {format_number(worst.rate, 'rate')}, "
        f"against {format_number(worst.predicted, 'rate')} predicted."
    )


def _build_statistic_cells(context: ReportContext, sample: SampleResult) -> dict[str, Cell]:
    return {
        f"Observed {context.event.plural}": NumberCell(sample.observed, "count"),
        f"Expected {context.event.plural}": NumberCell(sample.expected, "amount"),
        "Observed / expected": NumberCell.from_estimate(sample.observed_expected, "ratio"),
        "Calibration intercept": NumberCell.from_estimate(sample.calibration_intercept, "ratio"),
        "Calibration slope": NumberCell.from_estimate(sample.calibration_slope, "ratio"),
        "Brier score": NumberCell.from_estimate(sample.brier, "fine"),
        "Spiegelhalter's z": NumberCell(sample.spiegelhalter_z, "ratio"),
        "Hosmer-Lemeshow chi-square": _build_chi2_cell(sample.hosmer_lemeshow),
        "Hosmer-Lemeshow p": NumberCell(sample.hosmer_lemeshow.p_value, "p"),
        "Misfit, in log-odds": NumberCell(sample.hosmer_lemeshow.misfit, "stat"),
    }


def _build_summary_table(context: ReportContext, samples: SamplesByName) -> Table:
    """Return the values that the checks grade."""
    allowances = {name: build_fit_allowance(context.run, sample) for name, sample in samples.items()}
    rows: list[list[Cell]] = []
    for name, allowance in allowances.items():
        sample = allowance.sample
        adjusted = allowance.adjust_hosmer_lemeshow(sample.hosmer_lemeshow)
        rows.append(
            [
                context.get_sample_label(name),
                NumberCell(sample.observed, "count"),
                NumberCell(sample.expected, "count"),
                NumberCell.from_estimate(allowance.adjust_observed_expected(sample), "ratio"),
                NumberCell.from_estimate(allowance.adjust_calibration_slope(), "ratio"),
                NumberCell(adjusted.p_value, "p"),
                NumberCell(adjusted.misfit, "stat"),
            ]
        )
    header = ["Sample", "Observed", "Expected", "Observed / expected", "Slope", "H-L p", "Misfit"]
    note = (
        "A ratio above 1 is under-prediction, and a slope below 1 means that the predictions are too extreme. "
        "H-L is the Hosmer-Lemeshow test, and the misfit is the size of its error in log-odds."
    )
    if not any(allowance.uses_literal_rules for allowance in allowances.values()):
        note += " Its p-value is adjusted for small expected counts."
        if any(allowance.has_fit_error for allowance in allowances.values()):
            note += " Outside development, the tests also allow for the estimation error of the coefficients."
    return Table("Calibration, with 95% intervals", header, rows, note)


def _build_chi2_cell(test: HosmerLemeshow) -> Cell:
    return PreformattedCell(format_number(test.chi2, "chi2"), f"({test.df} df)") if test.df else EMPTY_NUMBER_CELL


def _build_calibration_chart(context: ReportContext, samples: SamplesByName) -> Chart:
    series = []
    for name, sample in samples.items():
        groups = sample.hosmer_lemeshow.groups
        if groups:
            series.append(
                Series(
                    x=[group.predicted for group in groups],
                    y=[group.rate for group in groups],
                    marker_type="dots",
                    style_index=context.get_style_index(name),
                    label=context.get_sample_label(name),
                    intervals=[group.rate_interval for group in groups],
                )
            )
    rates = [rate for item in series for rate in (*item.x, *item.y) if rate > 0] or [0.5]
    bounds = (0, max(rates))
    x_axis, y_axis = (
        Axis(f"{label} {context.event.rate}", is_percent=True, includes_zero=True)
        for label in ("Predicted", "Observed")
    )
    panel = Panel("", x_axis, y_axis, [Series(bounds, bounds, style_index=GREY_STYLE_INDEX), *series])
    caption = f"Observed against predicted {context.event.rate}, by score band"
    note = "Bands above the diagonal are under-predicted. The bars are 95% intervals."
    return Chart(caption, [panel], note, across=1, height=select_chart_height(context, "calibration"))


def _build_partition_table(context: ReportContext, samples: SamplesByName) -> Table:
    def build_cells(group: ScoreGroup | None) -> list[Cell]:
        if group is None:
            return [""] * len(_PARTITION_HEADERS)
        return [
            NumberCell(group.row_count, "count"),
            NumberCell(group.events, "count"),
            NumberCell(group.expected, "ratio"),
        ]

    groups_by_row = zip_longest(*(sample.hosmer_lemeshow.groups for sample in samples.values()))
    rows: list[list[Cell]] = [
        [str(number), *(cell for group in groups for cell in build_cells(group))]
        for number, groups in enumerate(groups_by_row, 1)
    ]
    header = ["Band", *_PARTITION_HEADERS * len(samples)]
    spanners = [("", 1), *((context.get_sample_label(name), len(_PARTITION_HEADERS)) for name in samples)]
    return Table(f"Hosmer-Lemeshow bands, {get_score_wording(context).lowest} first", header, rows, spanners=spanners)


def _build_recalibration_table(context: ReportContext, samples: SamplesByName) -> Table:
    checks = context.run.list_checks("calibration")
    breaches = [check for check in checks if check.is_breach and not check.subject and context.has_valid_data(check)]
    breached_names = {check.sample for check in breaches}
    verdicts = {
        check.sample: "No" if check.sample in context.run.unrepaired else "Yes"
        for check in breaches
        if check.computed_status == "red"
    }
    rows: list[list[Cell]] = [
        [
            context.get_sample_label(name),
            NumberCell(recalibration.intercept, "fine"),
            NumberCell(recalibration.slope, "fine"),
            NumberCell(recalibration.brier, "fine"),
            NumberCell(recalibration.hosmer_lemeshow.p_value, "p"),
            NumberCell(recalibration.hosmer_lemeshow.misfit, "stat"),
            verdicts.get(name, "Not red"),
        ]
        for name, sample in samples.items()
        if name in breached_names and (recalibration := sample.recalibration)
    ]
    header = ["Sample", "Intercept a", "Slope b", "Brier score", "H-L p", "Misfit", "Clears red"]
    note = (
        "New log-odds = a + b × old log-odds, which brings the ratio and the slope to 1 without changing the ranking. "
        "It is fitted and tested on the same observations, and does not close a gap between segments."
    )
    table = Table("Effect of recalibration", header, rows, note)
    return table if verdicts else drop_columns(table, header[-1:])
