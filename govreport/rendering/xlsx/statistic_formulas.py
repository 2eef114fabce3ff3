"""Worksheets whose formulas recompute the statistics from the bin counts."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from govreport.checks.builtin.calibration import HOSMER_LEMESHOW, OBSERVED_EXPECTED
from govreport.checks.builtin.specification import INFORMATION_VALUE
from govreport.checks.builtin.stability import CSI, PSI
from govreport.evaluation.records import SampleResult
from govreport.rendering.xlsx.sheet_writer import BOLD, Formula, SheetWriter, WorkbookWriter
from govreport.report.context import ReportContext
from govreport.report.run_allowance import build_fit_allowance
from govreport.results.run import Run
from govreport.stats.fit_error import AdjustedHosmerLemeshow
from govreport.stats.stability import BinDistribution


class MeasurementKey(NamedTuple):
    check_id: str
    sample: str | None
    subject: str | None = None


class MeasurementCells(NamedTuple):
    """The addresses of the formulas that recompute the measurement's fields of the same names."""

    value: str
    misfit: str | None = None


type StatisticCells = dict[MeasurementKey, MeasurementCells]


class _DistributionColumn(NamedTuple):
    label: str
    distribution: BinDistribution


def write_statistic_sheets(workbook_writer: WorkbookWriter, run: Run) -> StatisticCells:
    """Append one sheet per statistic, and return the cells of the measurements that they recompute."""
    context = ReportContext(run)
    baseline_label = context.base_name
    cells = _write_psi_sheet(workbook_writer, run, baseline_label)
    cells |= _write_csi_sheet(workbook_writer, run, baseline_label, context)
    cells |= _write_information_value_sheet(workbook_writer, run, baseline_label, context)
    cells |= _write_hosmer_lemeshow_sheet(workbook_writer, run)
    _write_decile_ks_sheet(workbook_writer, run.samples)
    return cells


def _get_comparison_samples(run: Run) -> Mapping[str, SampleResult]:
    """Return the samples that are compared with the baseline. A review's baseline is not among `run.samples`."""
    if run.kind == "review":
        return run.samples
    return {name: sample for name, sample in run.samples.items() if name != run.baseline.name}


def _write_psi_sheet(workbook_writer: WorkbookWriter, run: Run, baseline_label: str) -> StatisticCells:
    sheet = workbook_writer.add_sheet("PSI", "Score PSI from the bin counts")
    cells: StatisticCells = {}
    for sample_name, sample in _get_comparison_samples(run).items():
        if math.isnan(sample.psi):
            continue
        cells[MeasurementKey(PSI.id, sample_name)] = _write_divergence_table(
            sheet,
            caption=sample_name,
            bin_labels=[f"Bin {index + 1}" for index in range(len(sample.distribution.counts))],
            reference=_DistributionColumn(baseline_label, run.baseline.sample.distribution),
            comparison=_DistributionColumn(sample_name, sample.distribution),
            reported_value=sample.psi,
        )
    return cells


def _write_csi_sheet(
    workbook_writer: WorkbookWriter, run: Run, baseline_label: str, context: ReportContext
) -> StatisticCells:
    sheet = workbook_writer.add_sheet("CSI", "CSI from the bin counts")
    cells: StatisticCells = {}
    for sample_name, sample in _get_comparison_samples(run).items():
        for predictor, profile in sample.profiles.items():
            if math.isnan(profile.csi.value):
                continue
            cells[MeasurementKey(CSI.id, sample_name, predictor)] = _write_divergence_table(
                sheet,
                caption=f"{predictor} in {sample_name}",
                bin_labels=context.get_bin_labels(predictor),
                reference=_DistributionColumn(baseline_label, run.baseline.sample.profiles[predictor].distribution),
                comparison=_DistributionColumn(sample_name, profile.distribution),
                reported_value=profile.csi.value,
            )
    return cells


def _write_information_value_sheet(
    workbook_writer: WorkbookWriter, run: Run, baseline_label: str, context: ReportContext
) -> StatisticCells:
    sheet = workbook_writer.add_sheet("IV", f"Information value from the bin counts of {baseline_label}")
    cells: StatisticCells = {}
    for predictor, profile in run.baseline.sample.profiles.items():
        if math.isnan(profile.information_value) or profile.pooled_bins:  # pooled counts would give another value
            continue
        effective_non_event_count, effective_event_count = profile.effective_counts
        events = BinDistribution(counts=profile.events, effective_row_count=effective_event_count)
        non_events = BinDistribution(counts=profile.non_events, effective_row_count=effective_non_event_count)
        cells[MeasurementKey(INFORMATION_VALUE.id, run.baseline.name, predictor)] = _write_divergence_table(
            sheet,
            caption=predictor,
            bin_labels=context.get_bin_labels(predictor),
            reference=_DistributionColumn("events", events),
            comparison=_DistributionColumn("non-events", non_events),
            reported_value=profile.information_value,
        )
    return cells


def _write_divergence_table(
    sheet: SheetWriter,
    *,
    caption: str,
    bin_labels: Sequence[str],
    reference: _DistributionColumn,
    comparison: _DistributionColumn,
    reported_value: float,
) -> MeasurementCells:
    """Write the formula that PSI, CSI and IV share. A bin that is empty in one distribution counts as half a row.

    Columns B and C hold the counts, D and E the shares, and F each bin's term.
    """
    labels = [reference.label, comparison.label]
    sheet.write_table_header(["Bin", *labels, *(f"Share of {label}" for label in labels), "Term"], caption)
    first_row = sheet.next_row
    last_row = first_row + len(bin_labels) - 1
    effective_count_row = last_row + 1
    bins = zip(bin_labels, reference.distribution.counts, comparison.distribution.counts, strict=True)
    for row, (bin_label, *counts) in enumerate(bins, first_row):
        is_populated = f"B{row}+C{row}>0"
        shares = []
        for column in ("B", "C"):
            share = f"{column}{row}/SUM({column}${first_row}:{column}${last_row})"
            half_row_share = f"0.5/{column}${effective_count_row}"
            shares.append(Formula(f"IF({column}{row}>0,{share},IF({is_populated},{half_row_share},0))"))
        term = Formula(f"IF({is_populated},(E{row}-D{row})*LN(E{row}/D{row}),0)")
        sheet.write_row([bin_label, *counts, *shares, term])
    sheet.write_row(
        ["Effective rows", reference.distribution.effective_row_count, comparison.distribution.effective_row_count]
    )
    return MeasurementCells(_write_statistic(sheet, sheet.name, f"SUM(F{first_row}:F{last_row})", reported_value))


def _write_hosmer_lemeshow_sheet(workbook_writer: WorkbookWriter, run: Run) -> StatisticCells:
    sheet = workbook_writer.add_sheet("Hosmer-Lemeshow", "Hosmer-Lemeshow, and observed / expected, from the partition")
    cells: StatisticCells = {}
    for sample_name, sample in run.samples.items():
        if sample.hosmer_lemeshow.df:
            adjusted = build_fit_allowance(run, sample).adjust_hosmer_lemeshow(sample.hosmer_lemeshow)
            cells |= _write_hosmer_lemeshow_table(sheet, sample_name, sample, adjusted)
    return cells


def _write_hosmer_lemeshow_table(
    sheet: SheetWriter, sample_name: str, sample: SampleResult, adjusted: AdjustedHosmerLemeshow
) -> StatisticCells:
    test = sample.hosmer_lemeshow
    header = ["Group", "Rows", "Observed", "Expected", "Design effect", "Variance", "Term"]
    sheet.write_table_header(header, sample_name)
    first_row = sheet.next_row
    for number, (group, design_effect) in enumerate(zip(test.groups, test.design_effects, strict=True), 1):
        row = sheet.next_row
        variance = Formula(f"MAX(D{row}*(1-D{row}/B{row}),1E-12)")
        term = Formula(f"(C{row}-D{row})^2/(F{row}*E{row})")
        sheet.write_row(
            [f"Group {number}", group.row_count, group.events, group.expected, design_effect, variance, term]
        )
    last_row = sheet.next_row - 1
    row_counts, observed, expected, design_effects, variances, terms = (
        f"{column}{first_row}:{column}{last_row}" for column in "BCDEFG"
    )

    chi2_cell = _write_statistic(sheet, "Chi-square", f"SUM({terms})", test.chi2)
    df_expression = f"COUNT({row_counts})-2" if sample.is_training_sample else f"COUNT({row_counts})"
    df_cell = _write_statistic(sheet, "Degrees of freedom", df_expression, test.df)
    p_value_cell = _write_statistic(sheet, "p", f"CHIDIST({chi2_cell},{df_cell})", test.p_value)
    misfit_expression = f"SQRT(MAX({chi2_cell}-{df_cell},0)/SUMPRODUCT({variances}/{design_effects}))"
    misfit_cell = _write_statistic(sheet, "Misfit", misfit_expression, test.misfit)
    if adjusted.fit_variance:
        variance_row = sheet.write_row(["Variance of the fitted log-odds", adjusted.fit_variance])
        adjusted_expression = f"SQRT(MAX({misfit_cell}^2-B{variance_row},0))"
        misfit_cell = _write_statistic(sheet, "Adjusted misfit", adjusted_expression, adjusted.misfit)
    ratio_expression = f"SUM({observed})/SUM({expected})"
    ratio_cell = _write_statistic(sheet, "Observed / expected", ratio_expression, sample.observed_expected.value)
    return {
        MeasurementKey(HOSMER_LEMESHOW.id, sample_name): MeasurementCells(p_value_cell, misfit_cell),
        MeasurementKey(OBSERVED_EXPECTED.id, sample_name): MeasurementCells(ratio_cell),
    }


def _write_decile_ks_sheet(workbook_writer: WorkbookWriter, samples: Mapping[str, SampleResult]) -> None:
    sheet = workbook_writer.add_sheet("Decile KS", "KS over the deciles, which is at most the KS over all scores")
    for sample_name, sample in samples.items():
        if sample.concordance:
            _write_decile_ks_table(sheet, sample_name, sample)


def _write_decile_ks_table(sheet: SheetWriter, sample_name: str, sample: SampleResult) -> None:
    header = ["Decile, riskiest first", "Non-events", "Events", "Share of non-events", "Share of events", "Gap"]
    sheet.write_table_header(header, sample_name)
    first_row = sheet.next_row
    last_row = first_row + len(sample.deciles) - 1
    for number, decile in enumerate(reversed(sample.deciles), 1):
        row = sheet.next_row
        cumulative_shares = [
            Formula(f"SUM({column}${first_row}:{column}{row})/SUM({column}${first_row}:{column}${last_row})")
            for column in ("B", "C")
        ]
        gap = Formula(f"ABS(E{row}-D{row})")
        sheet.write_row([f"Decile {number}", decile.row_count - decile.events, decile.events, *cumulative_shares, gap])
    _write_statistic(sheet, "Decile KS", f"MAX(F{first_row}:F{last_row})", _compute_decile_ks(sample))


def _compute_decile_ks(sample: SampleResult) -> float:
    non_event_count = sample.labeled_row_count - sample.observed
    event_shares = accumulate(decile.events / sample.observed for decile in sample.deciles)
    non_event_shares = accumulate((decile.row_count - decile.events) / non_event_count for decile in sample.deciles)
    return max(
        abs(event_share - non_event_share)
        for event_share, non_event_share in zip(event_shares, non_event_shares, strict=True)
    )


def _write_statistic(sheet: SheetWriter, label: str, expression: str, reported_value: float) -> str:
    """Write the formula `expression` beside `reported_value`, and return the formula's address."""
    row = sheet.write_row([label, Formula(expression, "0.000000"), "as reported", reported_value], BOLD)
    return sheet.get_cell_address("B", row)
