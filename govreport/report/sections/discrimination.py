"""The section on discrimination and rank ordering."""

import math
from collections.abc import Iterator

from govreport.checks.builtin.discrimination import AUC, GINI_DROP, KS, KS_DROP
from govreport.checks.builtin.rank_ordering import RANK_ORDER
from govreport.checks.definition import Topic
from govreport.checks.sample_names import describe_drop_reference
from govreport.checks.status import CheckResult
from govreport.evaluation.records import SampleResult
from govreport.formatting import (
    format_list,
    format_number,
    lowercase_first_letter,
)
from govreport.report.chart_elements import GREY_STYLE_INDEX, Axis, Chart, Panel, Series
from govreport.report.conclusions import (
    CHART_HEIGHT,
    conclude_topics,
    describe_check_sample,
    select_chart_height,
)
from govreport.report.context import (
    ReportContext,
    SamplesByName,
)
from govreport.report.cutoff_use import get_cutoff_use
from govreport.report.document import Cell, DocumentElement, IntervalHeader, NumberCell, Paragraph, Section, Table
from govreport.report.run_allowance import build_fit_allowance
from govreport.report.score_wording import (
    capitalize_first_letter,
    get_score_wording,
)
from govreport.report.tables import (
    build_comparison_tables,
    drop_columns,
)
from govreport.stats.discrimination import Concordance
from govreport.stats.gains import GainsRow, compute_flagged_shares, compute_gains_table, find_ks_index

_TOPICS: tuple[Topic, ...] = ("discrimination", "rank ordering")
_UNIT_INTERVAL = (0.0, 1.0)
_DIAGONAL = Series(_UNIT_INTERVAL, _UNIT_INTERVAL, style_index=GREY_STYLE_INDEX)
_DODGE_WIDTH = 0.5  # the samples' markers of one decile are spread over this width, so that they do not overlap


def build_discrimination_section(context: ReportContext) -> Section | None:
    if context.is_review and not context.labeled_samples:
        return None
    samples = _select_ranked_samples(context)
    conclusion = conclude_topics(context, _TOPICS, _describe_ranking(context, samples), describe_discrimination_breach)
    elements: list[DocumentElement] = [conclusion.other_breaches]
    if samples:
        height = select_chart_height(context, *_TOPICS)
        elements.append(_build_summary_table(context, samples))
        if get_cutoff_use(context.spec) == "targeting":
            elements += [
                Paragraph(_describe_targeting(context, samples)),
                _build_gains_chart(context, samples, height),
                _build_lift_chart(context, samples),
            ]
        else:
            elements.append(_build_roc_chart(context, samples, height))
        if context.run.get_topic_status("rank ordering") in ("amber", "red"):
            elements.append(_build_decile_chart(context, samples))
    return context.build_section(
        "discrimination", "Discrimination and rank ordering", conclusion.lead, conclusion.status, elements
    )


def iter_discrimination_details(context: ReportContext) -> Iterator[DocumentElement]:
    """Yield the tables and charts that the section leaves to the appendix."""
    samples = _select_ranked_samples(context)
    if not samples:
        return
    detailed_samples = context.omit_review_baseline(samples)
    yield from (_build_decile_table(context, name, sample) for name, sample in detailed_samples.items())
    yield _build_reversals_element(context, detailed_samples)
    if context.is_review:
        return
    yield (
        _build_roc_chart(context, samples)
        if get_cutoff_use(context.spec) == "targeting"
        else _build_gains_chart(context, samples)
    )
    ks_panel = _build_ks_panel(context, *list(samples.items())[-1])
    yield Chart("KS: the largest gap between the cumulative distributions", [ks_panel], across=1, height=CHART_HEIGHT)
    cells_by_sample = {
        context.get_sample_label(name): _build_pair_cells(sample, sample.concordance)
        for name, sample in samples.items()
        if sample.concordance
    }
    yield from build_comparison_tables("Association of scores and outcomes", cells_by_sample)


def compute_decile_gains(sample: SampleResult) -> list[GainsRow]:
    """Return the gains of each decile of `sample`, riskiest first."""
    deciles = sample.deciles[::-1]
    return compute_gains_table(
        [decile.row_count for decile in deciles],
        [decile.events for decile in deciles],
        total_row_count=sample.labeled_row_count,
        total_event_count=sample.observed,
    )


def build_share_axis(label: str = "") -> Axis:
    return Axis(label, is_percent=True, bounds=_UNIT_INTERVAL)


def _select_ranked_samples(context: ReportContext) -> SamplesByName:
    return {name: sample for name, sample in context.labeled_samples.items() if sample.concordance}


def _format_headline(sample: SampleResult) -> str:
    statistics = {"AUC": sample.auc, "Gini": sample.gini_estimate.value, "KS": sample.ks}
    return ", ".join(f"{label} {format_number(value, 'stat')}" for label, value in statistics.items())


def _describe_ranking(context: ReportContext, samples: SamplesByName) -> str:
    if not samples:
        return "Discrimination was not tested, because no sample has both outcomes."
    name, sample = list(samples.items())[-1]
    if context.get_worst_topic_status(*_TOPICS) != "green":
        return (
            f"Discrimination was measured on {context.describe_sample(name)} but not graded "
            f"({_format_headline(sample)})."
        )
    return f"The model discriminates adequately in {context.describe_sample(name)} ({_format_headline(sample)})."


def describe_discrimination_breach(context: ReportContext, check: CheckResult, sample: SampleResult) -> str:
    sample_text = describe_check_sample(context, check)
    reason = lowercase_first_letter(check.status_reason)
    if check.within_noise:  # the caller adds that qualification
        reason = f"{reason.partition(', but ')[0].removesuffix('.')}."
    if check.id in (AUC.id, KS.id) and not check.is_escalated:
        scope = f"for {context.format_subject(check)} in" if check.subject else "in"
        if check.id == AUC.id and check.value < 0.5 and not check.subject:
            return (
                f"The ranking is inverted in {sample_text}: {reason} Check the event's value and the score's direction."
            )
        return f"Discrimination is weak {scope} {sample_text}: {reason}"
    if check.id in (GINI_DROP.id, KS_DROP.id):
        label, value = ("Gini", sample.gini_estimate.value) if check.id == GINI_DROP.id else ("KS", sample.ks)
        return (
            f"Ranking has weakened since development: {label} is {format_number(value, 'stat')} in {sample_text}, "
            f"down {format_number(check.value, 'percent')} from {format_number(check.baseline_value, 'stat')}."
        )
    if check.id == RANK_ORDER.id:
        return f"The {context.event.rate} does not rise consistently across the deciles of {sample_text}: {reason}"
    return ""


def _describe_targeting(context: ReportContext, samples: SamplesByName) -> str:
    name, sample = list(samples.items())[-1]
    top_gains = compute_decile_gains(sample)[0]
    return (
        f"In {context.describe_sample(name)}, the {format_number(top_gains.flagged_share, 'percent')} of observations "
        f"ranked first account for {format_number(top_gains.recall, 'percent')} of the {context.event.plural}, "
        f"a lift of {format_number(top_gains.cumulative_lift, 'ratio')} over random selection."
    )


def _build_summary_table(context: ReportContext, samples: SamplesByName) -> Table:
    rows: list[list[Cell]] = []
    names_by_reference: dict[str, list[str]] = {}
    for name, sample in samples.items():
        row: list[Cell] = [context.get_sample_label(name)]
        row += [
            NumberCell.from_estimate(estimate, "stat")
            for estimate in (sample.auc_estimate, sample.gini_estimate, sample.ks_estimate)
        ]
        if name == context.base_name:
            rows.append([*row, "", ""])
            continue
        reference_name, reference = build_fit_allowance(context.run, sample).select_drop_reference(sample)
        names_by_reference.setdefault(reference_name, []).append(context.describe_sample(name))
        drops = (sample.compute_gini_drop(reference), sample.compute_ks_drop(reference))
        rows.append([*row, *(NumberCell.from_estimate(drop, "percent") for drop in drops)])
    drop_headers = ["Fall in Gini", "Fall in KS"]
    table = Table("Discrimination, with 95% intervals", ["Sample", "AUC", "Gini", "KS", *drop_headers], rows)
    table.note = "An AUC of 0.5 is a random ranking, and Gini is 2 × AUC − 1."
    if not names_by_reference:
        return drop_columns(table, drop_headers)
    references = " ".join(
        f"The fall in {format_list(names)} is measured from {describe_drop_reference(name)}."
        for name, names in names_by_reference.items()
    )
    table.note += f" Falls are relative, and a negative fall is a gain. {references}"
    return table


def _build_pair_cells(sample: SampleResult, concordance: Concordance) -> dict[str, Cell]:
    return {
        "Pairs concordant": NumberCell(concordance.concordant / concordance.pairs, "percent"),
        "Pairs discordant": NumberCell(concordance.discordant / concordance.pairs, "percent"),
        "Pairs tied": NumberCell(concordance.tied / concordance.pairs, "percent"),
        "Pairs": NumberCell(concordance.pairs, "count"),
        "Somers' D": NumberCell(sample.gini_estimate.value, "stat"),
        "Gamma": NumberCell(concordance.gamma, "stat"),
        "Tau-a": NumberCell(concordance.compute_tau_a(sample.labeled_row_count), "stat"),
    }


def _build_selected_share_axis(context: ReportContext) -> Axis:
    return build_share_axis(f"Share of observations, {get_score_wording(context).highest} first")


def _build_roc_chart(context: ReportContext, samples: SamplesByName, height: float = CHART_HEIGHT) -> Chart:
    series = [
        Series(
            [0, *sample.curve.non_events],
            [0, *sample.curve.events],
            "line",
            context.get_style_index(name),
            context.get_sample_label(name),
        )
        for name, sample in samples.items()
    ]
    x_axis, y_axis = build_share_axis("False positive rate"), build_share_axis("True positive rate")
    panel = Panel("", x_axis, y_axis, [_DIAGONAL, *series])
    return Chart("ROC curve", [panel], "The diagonal is a random ranking.", across=1, height=height)


def _build_decile_chart(context: ReportContext, samples: SamplesByName) -> Chart:
    series = []
    for sample_index, (name, sample) in enumerate(samples.items()):
        deciles = sample.deciles[::-1]
        offset = (sample_index - (len(samples) - 1) / 2) * _DODGE_WIDTH / len(samples)
        series.append(
            Series(
                x=[index + offset for index in range(len(deciles))],
                y=[decile.rate for decile in deciles],
                marker_type="dots",
                style_index=context.get_style_index(name),
                label=context.get_sample_label(name),
                intervals=[decile.rate_interval for decile in deciles],
            )
        )
    rate_label = capitalize_first_letter(context.event.rate)
    decile_count = max(len(sample.deciles) for sample in samples.values())
    x_axis = Axis(
        f"Decile, {get_score_wording(context).highest} first",
        categories=[str(index + 1) for index in range(decile_count)],
    )
    y_axis = Axis(rate_label, is_percent=True, includes_zero=True)
    return Chart(f"{rate_label} by decile, with 95% intervals", [Panel("", x_axis, y_axis, series)], across=1)


def _build_gains_chart(context: ReportContext, samples: SamplesByName, height: float = CHART_HEIGHT) -> Chart:
    series = [_DIAGONAL]
    for name, sample in samples.items():
        shares = compute_flagged_shares(sample.curve, sample.event_rate)
        series.append(
            Series(
                [0, *shares],
                [0, *sample.curve.events],
                "line",
                context.get_style_index(name),
                context.get_sample_label(name),
            )
        )
    panel = Panel("", _build_selected_share_axis(context), build_share_axis(f"Share of {context.event.plural}"), series)
    return Chart("Cumulative gains", [panel], "The diagonal is random selection.", across=1, height=height)


def _build_lift_chart(context: ReportContext, samples: SamplesByName) -> Chart:
    series = [Series(_UNIT_INTERVAL, (1, 1), style_index=GREY_STYLE_INDEX)]
    for name, sample in samples.items():
        gains_table = compute_decile_gains(sample)
        shares = [gains.flagged_share for gains in gains_table]
        lifts = [gains.cumulative_lift for gains in gains_table]
        series.append(Series(shares, lifts, "both", context.get_style_index(name), context.get_sample_label(name)))
    y_axis = Axis("Lift", includes_zero=True)
    note = f"Lift is the {context.event.rate} of the selected observations, as a multiple of the overall rate."
    return Chart("Cumulative lift", [Panel("", _build_selected_share_axis(context), y_axis, series)], note, across=1)


def _build_ks_panel(context: ReportContext, name: str, sample: SampleResult) -> Panel:
    curve, style_index = sample.curve, context.get_style_index(name)
    shares = compute_flagged_shares(curve, sample.event_rate)
    ks_index = find_ks_index(curve)
    series = [
        Series([0, *shares], [0, *curve.events], style_index=style_index, label=context.event.plural),
        Series([0, *shares], [0, *curve.non_events], style_index=GREY_STYLE_INDEX, label="others", is_dashed=True),
        Series([shares[ks_index]] * 2, [curve.non_events[ks_index], curve.events[ks_index]], "both", style_index),
    ]
    title = (
        f"{context.get_sample_label(name)}: {format_number(sample.ks, 'stat')} at "
        f"{context.build_score_cell(sample.ks_score).text}"
    )
    return Panel(title, _build_selected_share_axis(context), build_share_axis("Cumulative share"), series)


def _build_decile_table(context: ReportContext, name: str, sample: SampleResult) -> Table:
    deciles_with_gains = zip(reversed(sample.deciles), compute_decile_gains(sample), strict=True)
    rows: list[list[Cell]] = [
        [
            str(number),
            context.build_score_range_cell(decile.min_score, decile.max_score),
            NumberCell(decile.row_count, "count"),
            NumberCell(decile.events, "count"),
            NumberCell(decile.rate, "rate", decile.rate_interval),
            NumberCell(gains.recall, "percent"),
            NumberCell(gains.lift, "ratio"),
            NumberCell(gains.ks, "stat"),
        ]
        for number, (decile, gains) in enumerate(deciles_with_gains, 1)
    ]
    header = [
        "Decile",
        "Score",
        "Observations",
        capitalize_first_letter(context.event.plural),
        IntervalHeader("Rate"),
        "Gain",
        "Lift",
        "KS",
    ]
    note = "Equal scores stay together, so there are fewer than ten groups." if len(rows) < 10 else ""
    return Table(
        f"Deciles of {context.describe_sample(name)}, {get_score_wording(context).highest} first", header, rows, note
    )


def _build_reversals_element(context: ReportContext, samples: SamplesByName) -> DocumentElement:
    rows: list[list[Cell]] = []
    for name, sample in samples.items():
        for reversal in reversed(sample.reversals):
            if math.isnan(reversal.p_value):
                continue
            safer_decile, riskier_decile = sample.deciles[reversal.position : reversal.position + 2]
            safer_number = len(sample.deciles) - reversal.position  # decile 1 is the riskiest
            rows.append(
                [
                    context.get_sample_label(name),
                    f"{safer_number} and {safer_number - 1}",
                    NumberCell(safer_decile.rate, "rate"),
                    NumberCell(riskier_decile.rate, "rate"),
                    NumberCell(reversal.p_value, "p"),
                    NumberCell(reversal.adjusted_p, "p"),
                ]
            )
    if not rows:
        return Paragraph(
            f"No decile has a higher {context.event.rate} than the one ranked above it." if samples else ""
        )
    header = ["Sample", "Deciles", "Rate", "Rate of the decile above", "Fisher p", "Holm-adjusted p"]
    note = "Some reversals are to be expected by chance."
    return Table("Reversals between adjacent deciles", header, rows, note)
