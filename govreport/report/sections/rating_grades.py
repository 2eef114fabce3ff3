"""The section on rating grades: back-tests and migration."""

from collections.abc import Iterator, Mapping, Sequence

from govreport.base_record import divide_or_nan
from govreport.checks.builtin.calibration import GRADE_CALIBRATION
from govreport.checks.builtin.rank_ordering import GRADE_CONCENTRATION, GRADE_ORDER
from govreport.checks.status import CheckResult
from govreport.evaluation.records import GradeSummary, SampleResult
from govreport.formatting import (
    format_number,
)
from govreport.report.chart_elements import GREY_STYLE_INDEX, Axis, Chart, Panel, Series
from govreport.report.conclusions import conclude_checks, describe_check_sample, select_chart_height
from govreport.report.context import (
    ReportContext,
)
from govreport.report.document import Cell, DocumentElement, NumberCell, Section, Table
from govreport.report.score_wording import (
    capitalize_first_letter,
    get_score_wording,
)
from govreport.report.sections.calibration import describe_calibration_breach
from govreport.report.tables import (
    drop_columns,
)

_SECTION_KEY = "grades"
_OUTCOME_HEADERS = ("Count", "Observed", "Rate")
_CORRELATED_HEADER = "Correlated p"
_PROBABILITY_HEADERS = ("PD", "Jeffreys p", "Binomial p", _CORRELATED_HEADER, "Adjusted p")
_MAX_MIGRATION_COLUMNS = 12  # a longer scale does not fit across a page, so its moves are counted in notches
_MAX_NOTCHES = 3
_NOTCH_HEADERS = ("3+ up", "2 up", "1 up", "Same", "1 down", "2 down", "3+ down")
_P_VALUE_NOTE = (
    "A small p-value means that the grade's probability is too low. The Jeffreys and binomial tests assume "
    "independent outcomes, and the adjusted p allows for the number of grades."
)


def build_grades_section(context: ReportContext) -> Section | None:
    samples = _select_graded_samples(context)
    if not samples:
        return None
    name = _select_leading_sample(samples)
    sample, summary = samples[name]
    checks = context.list_section_checks(_SECTION_KEY)
    pass_text = "The rating grades pass every test that could be assessed."
    conclusion = conclude_checks(context, checks, pass_text, _describe_breach)
    elements: list[DocumentElement] = [_build_grades_table(context, name, sample, summary)]
    if sample.labeled_row_count:
        elements.append(_build_grades_chart(context, name, sample))
    elements.append(conclusion.other_breaches)
    return context.build_section(_SECTION_KEY, "Rating grades", conclusion.lead, conclusion.status, elements)


def iter_grade_details(context: ReportContext) -> Iterator[DocumentElement]:
    """Yield the grade tables of the other samples, and every migration matrix."""
    samples = _select_graded_samples(context)
    for name, (sample, summary) in samples.items():
        if name != _select_leading_sample(samples):
            yield _build_grades_table(context, name, sample, summary)
        yield _build_migration_table(
            context.describe_sample(name), [grade.grade for grade in sample.grades], summary.migration
        )


def _select_graded_samples(context: ReportContext) -> dict[str, tuple[SampleResult, GradeSummary]]:
    return {
        name: (sample, sample.grade_summary)
        for name, sample in context.omit_review_baseline(context.samples).items()
        if sample.grade_summary
    }


def _select_leading_sample(samples: Mapping[str, tuple[SampleResult, GradeSummary]]) -> str:
    """Return the name of the last sample that has outcomes, or else of the last sample."""
    return max(reversed(list(samples)), key=lambda name: bool(samples[name][0].labeled_row_count))


def _describe_breach(context: ReportContext, check: CheckResult, sample: SampleResult) -> str:
    sample_text = describe_check_sample(context, check)
    if check.id == GRADE_ORDER.id:
        return f"The {context.event.rate} does not rise consistently from grade to grade in {sample_text}."
    if check.id == GRADE_CONCENTRATION.id and sample.grades:
        largest = max(sample.grades, key=lambda grade: grade.share)
        share_text = format_number(largest.share, "percent")
        return f"The ratings are concentrated: grade {largest.grade} holds {share_text} of {sample_text}."
    return describe_calibration_breach(context, check, sample)


def _build_grades_chart(context: ReportContext, name: str, sample: SampleResult) -> Chart:
    grades = [grade for grade in sample.grades if grade.row_count]
    positions, label = range(len(grades)), get_score_wording(context).probability
    intervals = [grade.rate_interval for grade in grades]
    series = [
        Series(
            positions, [grade.rate for grade in grades], "dots", context.get_style_index(name), "Observed", intervals
        )
    ]
    caption = f"Observed {context.event.rate}"
    if context.scale.has_probability:
        series.insert(0, Series(positions, [grade.predicted for grade in grades], "both", GREY_STYLE_INDEX, label))
        caption += f" against {label if label.isupper() else 'the prediction'}"
    # A log scale separates the low rates, but has no position for a rate of 0.
    is_logarithmic = all(rate > 0 for item in series for rate in item.y)
    y_axis = Axis(
        capitalize_first_letter(context.event.rate), is_percent=True, is_logarithmic=is_logarithmic, includes_zero=True
    )
    panel = Panel("", Axis("Grade", categories=[grade.grade for grade in grades], is_ordered=True), y_axis, series)
    caption += f" by grade, in {context.describe_sample(name)}"
    note = f"The bars are 95% intervals.{' The scale is logarithmic.' if is_logarithmic else ''}"
    return Chart(
        caption,
        [panel] if grades else [],
        note,
        across=1,
        height=select_chart_height(context, "calibration", "rank ordering"),
    )


def _build_grades_table(context: ReportContext, name: str, sample: SampleResult, summary: GradeSummary) -> Table:
    rows: list[list[Cell]] = []
    for grade in (*sample.grades, summary.overall):
        subject = None if grade is summary.overall else grade.grade
        rows.append(
            [
                grade.grade,
                NumberCell(grade.share, "percent"),
                NumberCell(grade.row_count, "count"),
                NumberCell(grade.events, "count"),
                NumberCell(grade.rate, "rate"),
                NumberCell(grade.predicted, "rate"),
                NumberCell(grade.jeffreys_p, "p"),
                NumberCell(grade.binomial_p, "p"),
                NumberCell(grade.correlated_p, "p"),
                context.build_heatmap_cell(context.get_check(GRADE_CALIBRATION.id, name, subject)),
            ]
        )
    populated_names = [grade.grade for grade in sample.grades if grade.row_count]
    note = f"The Herfindahl index is {format_number(summary.herfindahl, 'stat')}."
    for reversal in summary.reversals:
        safer_name, riskier_name = populated_names[reversal.position : reversal.position + 2]
        p_value_text = format_number(reversal.adjusted_p, "p")
        note += f" {safer_name} has a higher {context.event.rate} than {riskier_name} (adjusted p {p_value_text})."

    header = ["Grade", "Share", *_OUTCOME_HEADERS, *_PROBABILITY_HEADERS]
    table = Table(
        f"Grades in {context.describe_sample(name)}, {get_score_wording(context).lowest} first",
        header,
        rows,
        note,
        total=True,
    )
    if not sample.labeled_row_count:
        return drop_columns(table, _OUTCOME_HEADERS + _PROBABILITY_HEADERS)
    if not context.scale.has_probability:
        return drop_columns(table, _PROBABILITY_HEADERS)
    table.note += f" {_P_VALUE_NOTE}"
    return table if context.spec.grade and context.spec.grade.correlation else drop_columns(table, [_CORRELATED_HEADER])


def _build_migration_table(sample_text: str, grade_names: Sequence[str], migration: Sequence[Sequence[float]]) -> Table:
    """`migration` is empty, or has one row per previous grade and a last one for rows without a previous grade."""
    header: Sequence[str] = grade_names
    if len(grade_names) > _MAX_MIGRATION_COLUMNS:
        header = _NOTCH_HEADERS
        migration = [_sum_by_notch(counts, index) for index, counts in enumerate(migration[: len(grade_names)])]
    rows: list[list[Cell]] = [
        [
            previous_grade,
            NumberCell(row_count, "count"),
            *(NumberCell(divide_or_nan(count, row_count), "percent") for count in counts),
        ]
        for previous_grade, counts in zip([*grade_names, "None"], migration, strict=False)
        if (row_count := sum(counts))
    ]
    return Table(
        f"Migration in {sample_text}, from the previous grade to the present", ["From", "Count", *header], rows
    )


def _sum_by_notch(counts: Sequence[float], previous_index: int) -> list[float]:
    """Sum `counts`, which is by present grade, into one total per entry of `_NOTCH_HEADERS`."""
    totals = [0.0] * len(_NOTCH_HEADERS)
    for index, count in enumerate(counts):
        notches = max(min(index - previous_index, _MAX_NOTCHES), -_MAX_NOTCHES)
        totals[_MAX_NOTCHES + notches] += count
    return totals
