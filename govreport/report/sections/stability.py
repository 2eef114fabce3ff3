"""The section on stability, and on each term's contribution to the score's shift."""

import math
from collections.abc import Iterator

import numpy as np

from govreport.array_types import FloatArray
from govreport.checks.builtin.stability import CSI, PSI
from govreport.checks.definition import NO_DEVELOPMENT
from govreport.checks.status import CheckResult
from govreport.evaluation.records import SampleResult
from govreport.formatting import (
    format_list,
    format_number,
)
from govreport.report.chart_elements import Axis, Chart, Panel, Series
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
from govreport.report.score_wording import (
    get_score_wording,
)
from govreport.report.tables import (
    HEATMAP_LEGEND,
    batch_samples,
)
from govreport.stats.binning import upgrade_exact_cuts
from govreport.stats.stability import BinDistribution, compute_log_ratios

_MAX_DRIVERS = 12
_MIN_DESCRIBED_CSI = 0.01  # below it, no bin is named
_MAX_BODY_PREDICTORS = 3
_MIN_DRIVER_SHARE = 0.25  # of the change in the mean score
_MAX_NAMED_DRIVERS = 2


def build_stability_section(context: ReportContext) -> Section:
    samples = _select_compared_samples(context)
    conclusion = conclude_topics(context, ["stability"], _describe_pass(context, samples), describe_stability_breach)
    elements: list[DocumentElement] = [conclusion.other_breaches]
    if samples:
        latest_samples = dict([list(samples.items())[-1]])
        elements += [
            _build_distribution_chart(context, samples),
            _build_csi_table(context, latest_samples, _MAX_BODY_PREDICTORS),
        ]
    lead = conclusion.lead if samples or conclusion.status != "not_assessed" else _describe_pass(context, samples)
    return context.build_section("stability", "Stability", lead, conclusion.status, elements)


def iter_stability_details(context: ReportContext) -> Iterator[DocumentElement]:
    """Yield the tables that the section leaves to the appendix."""
    samples = _select_compared_samples(context)
    yield from (_build_psi_table(context, batch) for batch in batch_samples(samples, 3))
    if len(samples) > 1 or len(context.baseline.sample.profiles) > _MAX_BODY_PREDICTORS:
        yield from (_build_csi_table(context, batch) for batch in batch_samples(samples, 2))
    if context.model.converged is not False:
        yield from (_build_drivers_table(context, batch) for batch in batch_samples(samples, 6))


def _get_newest_cohort_name(context: ReportContext) -> str | None:
    return context.run.focus.newest if context.run.focus and context.run.extract else None


def _select_compared_samples(context: ReportContext) -> SamplesByName:
    newest_name = _get_newest_cohort_name(context)
    return {
        name: sample
        for name, sample in context.comparison_samples.items()
        if not math.isnan(sample.psi) and newest_name in (None, name)
    }


def _describe_pass(context: ReportContext, samples: SamplesByName) -> str:
    if samples:
        name, sample = list(samples.items())[-1]
        verdict = "is stable" if context.run.get_topic_status("stability") == "green" else "was not graded"
        return (
            f"The score distribution {verdict} in {context.describe_sample(name)} (PSI "
            f"{format_number(sample.psi, 'stat')})."
        )
    if newest_name := _get_newest_cohort_name(context):
        return f"This extract has no scores for {newest_name}, the newest cohort."
    reason = "there is no second sample with scores" if context.baseline.sample.role == "dev" else NO_DEVELOPMENT
    return f"Stability was not tested: {reason}."


def describe_stability_breach(context: ReportContext, check: CheckResult, sample: SampleResult) -> str:
    """Return what has shifted, or "" if `check` is not a test of stability."""
    sample_text, value_text = describe_check_sample(context, check), context.build_value_cell(check).text
    subject = context.format_subject(check)
    if check.id == CSI.id:
        psi_check = context.get_check(PSI.id, check.sample)
        text = f"The distribution of {subject} has shifted in {sample_text} (CSI {value_text})"
        if psi_check and psi_check.computed_status == "green":
            text += f", although that of the score is stable (PSI {format_number(sample.psi, 'stat')})"
        return f"{text}."
    if check.id != PSI.id:
        return ""
    if subject:
        return f"The score distribution has shifted for {subject} in {sample_text} (PSI {value_text})."
    shifts = context.baseline.compute_score_shift(sample)
    total_shift = sum(shifts.values())
    drivers = [term for term, shift in shifts.items() if total_shift and shift / total_shift > _MIN_DRIVER_SHARE]
    if not drivers:
        return f"The score distribution has shifted in {sample_text} (PSI {value_text})."
    wording = get_score_wording(context)
    is_higher_safer = context.scale.kind == "points" and context.scale.higher_is == "safer"
    direction = wording.upward if (total_shift > 0) != is_higher_safer else wording.downward
    driver_names = format_list(map(context.get_column_label, drivers[:_MAX_NAMED_DRIVERS]))
    return (
        f"The score distribution has shifted towards {direction} in {sample_text} (PSI {value_text}), "
        f"mainly through {driver_names}."
    )


def _compute_psi_terms(baseline: BinDistribution, distribution: BinDistribution) -> FloatArray:
    """Return each bin's contribution to the PSI."""
    return compute_log_ratios(baseline, distribution).contributions


def _list_populated_bins(context: ReportContext, samples: SamplesByName) -> list[int]:
    share_sums = sum(sample.distribution.shares for sample in (context.baseline.sample, *samples.values()))
    return np.flatnonzero(share_sums).tolist()


def _build_bin_range_cell(context: ReportContext, index: int) -> PreformattedCell:
    cuts = upgrade_exact_cuts(np.array(context.baseline.cuts)).tolist()
    if 0 < index < len(cuts):
        # With few distinct scores, each odd bin is centred on one, and the baseline has no rows in the even bins.
        if index % 2 and not len(cuts) % 2 and not context.baseline.sample.distribution.shares[::2].any():
            return PreformattedCell(context.build_score_cell((cuts[index - 1] + cuts[index]) / 2).text)
        return context.build_score_range_cell(cuts[index - 1], cuts[index])
    is_safest = index == 0
    is_lowest_score = is_safest != (context.scale.higher_is == "safer")
    bound_text = context.build_score_cell(cuts[0] if is_safest else cuts[-1]).text
    return PreformattedCell(f"{'below' if is_lowest_score else 'above'} {bound_text}")


def _build_distribution_chart(context: ReportContext, samples: SamplesByName) -> Chart:
    bin_indices, baseline = _list_populated_bins(context, samples), context.baseline.sample
    positions = range(len(bin_indices))

    def build_bars(name: str, values_by_bin: FloatArray) -> Series:
        return Series(
            positions,
            values_by_bin[bin_indices].tolist(),
            "bars",
            context.get_style_index(name),
            context.get_sample_label(name),
        )

    share_series = [
        build_bars(name, sample.distribution.shares)
        for name, sample in {context.base_name: baseline, **samples}.items()
    ]
    x_label = f"Development score band, {get_score_wording(context).lowest} first"
    x_axis = Axis(x_label, categories=[str(position + 1) for position in positions])
    panel = Panel("", x_axis, Axis("Share of observations", is_percent=True, includes_zero=True), share_series)
    psi_texts = (
        f"{format_number(sample.psi, 'stat')} for {context.describe_sample(name)}" for name, sample in samples.items()
    )
    note = f"PSI is {format_list(psi_texts, len(samples))}."
    return Chart("Score distribution", [panel], note, across=1, height=select_chart_height(context, "stability"))


def _build_psi_table(context: ReportContext, samples: SamplesByName) -> Table:
    baseline = context.baseline.sample.distribution
    bin_indices = _list_populated_bins(context, samples)
    rows: list[list[Cell]] = [
        [str(number), _build_bin_range_cell(context, index), NumberCell(baseline.shares[index], "percent")]
        for number, index in enumerate(bin_indices, 1)
    ]
    total_row: list[Cell] = ["PSI", "", ""]
    for name, sample in samples.items():
        terms = _compute_psi_terms(baseline, sample.distribution)
        for row, index in zip(rows, bin_indices, strict=True):
            row.extend([NumberCell(sample.distribution.shares[index], "percent"), NumberCell(terms[index], "fine")])
        total_row += ["", context.build_heatmap_cell(context.get_check(PSI.id, name)) or NumberCell(sample.psi, "stat")]
    header = ["Band", "Score", "Share", *["Share", "PSI"] * len(samples)]
    spanners = [
        ("", 2),
        (context.get_sample_label(context.base_name), 1),
        *((context.get_sample_label(name), 2) for name in samples),
    ]
    note = "A band that is empty in one sample counts as half an observation."
    return Table("Score PSI", header, [*rows, total_row], note, spanners, total=True)


def _build_csi_table(context: ReportContext, samples: SamplesByName, max_row_count: int | None = None) -> Table:
    predictors = sorted(
        context.baseline.sample.profiles,
        key=lambda predictor: -max(sample.csi[predictor] for sample in samples.values()),
    )
    rows: list[list[Cell]] = []
    for predictor in predictors[:max_row_count]:
        row: list[Cell] = [context.get_column_label(predictor)]
        for name, sample in samples.items():
            csi = sample.csi[predictor]
            check = context.get_check(CSI.id, name, predictor)
            row.append(context.build_heatmap_cell(check) or NumberCell(csi, "stat"))
            row.append(_describe_largest_bin_shift(context, sample, predictor))
        rows.append(row)
    header = ["Predictor", *["CSI", "Largest change in share"] * len(samples)]
    note = f"Missing values and unseen levels have bins of their own. {HEATMAP_LEGEND}"
    spanners = [("", 1), *((context.get_sample_label(name), 2) for name in samples)]
    caption = (
        "CSI of each predictor, largest first" if len(rows) == len(predictors) else "Predictors with the largest CSI"
    )
    return Table(caption, header, rows, note, spanners)


def _describe_largest_bin_shift(context: ReportContext, sample: SampleResult, predictor: str) -> str:
    csi = sample.csi[predictor]
    if math.isnan(csi):
        return ""
    if csi < _MIN_DESCRIBED_CSI:
        return "Negligible"
    baseline = context.baseline.sample.profiles[predictor].distribution
    distribution = sample.profiles[predictor].distribution
    index = int(_compute_psi_terms(baseline, distribution).argmax())
    return (
        f"{context.get_bin_labels(predictor)[index]}: {format_number(baseline.shares[index], 'percent')} "
        f"to {format_number(distribution.shares[index], 'percent')}"
    )


def _build_drivers_table(context: ReportContext, samples: SamplesByName) -> Table:
    shifts_by_sample = [context.baseline.compute_score_shift(sample) for sample in samples.values()]
    terms = sorted(shifts_by_sample[0], key=lambda term: -max(abs(shifts[term]) for shifts in shifts_by_sample))
    terms_by_label = {context.get_column_label(term): [term] for term in terms[:_MAX_DRIVERS]}
    terms_by_label |= {"All others": terms[_MAX_DRIVERS:], "Change in the mean": terms}
    rows: list[list[Cell]] = [
        [label, *(NumberCell(sum(shifts[term] for term in row_terms), "stat") for shifts in shifts_by_sample)]
        for label, row_terms in terms_by_label.items()
        if row_terms
    ]
    unit = "points" if context.scale.kind == "points" else "probits" if context.spec.is_probit else "log-odds"
    note = "Each contribution is the predictor's coefficient times the change in its mean."
    return Table(
        f"Contributions to the change in the mean score, in {unit}",
        ["Predictor", *map(context.get_sample_label, samples)],
        rows,
        note,
        total=True,
    )
