"""The chart on page one, which shows the cause of the recommendation."""

import math
from collections.abc import Callable, Mapping

from govreport.base_record import divide_or_nan
from govreport.checks.builtin.explanation import MONOTONICITY
from govreport.checks.recommendation import Cause
from govreport.checks.status import CheckResult
from govreport.evaluation.records import SampleResult
from govreport.report.chart_elements import GREY_STYLE_INDEX, Axis, Chart, Panel, Series
from govreport.report.cohort_timeline import CohortTimeline
from govreport.report.context import ReportContext
from govreport.report.effect_charts import build_reversal_chart
from govreport.report.fairness_chart import build_adverse_impact_chart
from govreport.report.predictor_bins import MAX_BINS, select_bin_indices
from govreport.report.trend_metrics import GINI_TREND
from govreport.report.weak_segment_elements import build_weak_segment_chart

type _ChartBuilder = Callable[[ReportContext], Chart | None]  # None if the run lacks the data

_HEIGHT = 130
_MIN_PERIOD_COUNT = 3
_MAX_SAMPLE_COUNT = 5
_INTERVAL_SUFFIX = ", with 95% intervals"


def build_cause_chart(context: ReportContext) -> Chart | None:
    """Return the first chart for `recommendation.cause` that the run has data for, or None if there is none."""
    builders = (*_BUILDERS_BY_CAUSE.get(context.run.recommendation.cause, ()), *_DEFAULT_BUILDERS)
    return next((chart for build_chart in builders if (chart := build_chart(context))), None)


def _create_chart(caption: str, panel: Panel, note: str = "") -> Chart:
    return Chart(caption, [panel], note, across=1, height=_HEIGHT)


def _get_leading_check(context: ReportContext) -> CheckResult | None:
    check_index = context.run.recommendation.check_index
    return None if check_index is None else context.run.checks[check_index]


def _select_sample_name(context: ReportContext, samples: Mapping[str, SampleResult]) -> str | None:
    """Return the sample of the leading check if it is among `samples`, or else the last of them."""
    check = _get_leading_check(context)
    return check.sample if check and check.sample in samples else next(reversed(list(samples)), None)


def _create_timeline(context: ReportContext) -> CohortTimeline | None:
    """Return None if the leading check is on an in-time sample, whose cohorts do not show its cause."""
    check = _get_leading_check(context)
    sample = context.run.samples.get(check.sample or "") if check else None
    return None if sample and sample.role == "val" else CohortTimeline(context)


def _describe_rates(context: ReportContext) -> str:
    return f"{'Observed and predicted' if context.scale.has_probability else 'Observed'} {context.event.rate}"


def _build_rate_by_period_chart(context: ReportContext) -> Chart | None:
    timeline = _create_timeline(context)
    if not timeline or timeline.count_periods(lambda metrics: metrics.event_rate >= 0) < _MIN_PERIOD_COUNT:
        return None
    suffix = _INTERVAL_SUFFIX if context.scale.has_probability else ""
    return _create_chart(f"{_describe_rates(context)} by {timeline.period_noun}{suffix}", timeline.build_rate_panel(""))


def _build_rate_by_band_chart(context: ReportContext) -> Chart | None:
    samples = context.omit_review_baseline(context.labeled_samples)
    name = _select_sample_name(context, samples)
    if name is None:
        return None
    bands = samples[name].deciles
    positions = range(len(bands))
    rates, intervals = [band.rate for band in bands], [band.rate_interval for band in bands]
    series = [Series(positions, rates, "dots", context.get_style_index(name), "Observed", intervals)]
    if context.scale.has_probability:
        predicted_rates = [band.predicted for band in bands]
        series.append(Series(positions, predicted_rates, "both", GREY_STYLE_INDEX, "Predicted", is_dashed=True))
    panel = Panel("", _build_band_axis(context, len(bands)), Axis(is_percent=True, includes_zero=True), series)
    caption = f"{_describe_rates(context)} by score band in {context.describe_sample(name)}{_INTERVAL_SUFFIX}"
    return _create_chart(caption, panel)


def _build_band_axis(context: ReportContext, band_count: int, noun: str = "Score band") -> Axis:
    label = f"{noun}, from the lowest to the highest predicted {context.event.rate}"
    return Axis(label, categories=[str(index + 1) for index in range(band_count)], is_ordered=True)


def _build_gini_by_period_chart(context: ReportContext) -> Chart | None:
    timeline = _create_timeline(context)
    if not timeline or timeline.count_periods(GINI_TREND.has_value) < _MIN_PERIOD_COUNT:
        return None
    panel = timeline.build_metric_panel(GINI_TREND, "")
    return _create_chart(f"Gini by {timeline.period_noun}{_INTERVAL_SUFFIX}", panel)


def _build_gini_by_sample_chart(context: ReportContext) -> Chart | None:
    names = [name for name, sample in context.labeled_samples.items() if GINI_TREND.has_value(sample)]
    if not 2 <= len(names) <= _MAX_SAMPLE_COUNT:
        return None
    series = []
    for position, name in enumerate(reversed(names)):
        gini = context.samples[name].gini_estimate
        series.append(Series([gini.value], [position], "dots", context.get_style_index(name), "", [gini.interval]))
    y_axis = Axis(categories=[context.get_sample_label(name) for name in reversed(names)])
    return _create_chart(
        f"Gini by sample{_INTERVAL_SUFFIX}", Panel("", Axis("Gini", includes_zero=True), y_axis, series)
    )


def _build_score_distribution_chart(context: ReportContext) -> Chart | None:
    samples = {name: sample for name, sample in context.comparison_samples.items() if not math.isnan(sample.psi)}
    name = _select_sample_name(context, samples)
    if name is None:
        return None
    shares_by_name = {key: context.samples[key].distribution.shares for key in (context.base_name, name)}
    is_populated = shares_by_name[context.base_name] + shares_by_name[name] > 0
    band_count = int(is_populated.sum())
    series = [
        Series(range(band_count), shares[is_populated].tolist(), "bars", style_index, context.get_sample_label(key))
        for key, shares in shares_by_name.items()
        for style_index in [context.get_style_index(key)]
    ]
    x_axis = _build_band_axis(context, band_count, "Baseline score band")
    panel = Panel("", x_axis, Axis(is_percent=True, includes_zero=True), series)
    caption = f"Share of observations by score band: {context.describe_sample(name)} against the baseline"
    return _create_chart(caption, panel)


def _build_predictor_chart(context: ReportContext) -> Chart | None:
    """Show the event rate by bin of the predictor that the leading check names."""
    check = _get_leading_check(context)
    if check is None or check.subject is None or check.sample is None:
        return None
    sample = context.run.samples.get(check.sample)
    profile = sample.profiles.get(check.subject) if sample else None
    if profile is None or not (bin_indices := select_bin_indices(context, check.subject, profile)):
        return None
    rates = [divide_or_nan(profile.events[i], profile.events[i] + profile.non_events[i]) for i in bin_indices]
    bin_labels = context.get_bin_labels(check.subject)
    x_axis = Axis(categories=[bin_labels[index] for index in bin_indices])
    panel = Panel("", x_axis, Axis(is_percent=True, includes_zero=True), [Series(range(len(rates)), rates, "bars")])
    predictor_label, sample_phrase = context.get_column_label(check.subject), context.describe_sample(check.sample)
    note = f"At most the {MAX_BINS} largest bins are shown." if len(bin_indices) == MAX_BINS else ""
    return _create_chart(f"Observed {context.event.rate} by {predictor_label} in {sample_phrase}", panel, note)


def _build_misspecification_chart(context: ReportContext) -> Chart | None:
    """Show the effect curve or the weak segment that the leading check names."""
    check = _get_leading_check(context)
    if check and check.id == MONOTONICITY.id:
        return build_reversal_chart(context, check, _HEIGHT)
    return build_weak_segment_chart(context, check) if check else None


_DEFAULT_BUILDERS: tuple[_ChartBuilder, ...] = (_build_rate_by_band_chart, _build_score_distribution_chart)
_BUILDERS_BY_CAUSE: dict[Cause | None, tuple[_ChartBuilder, ...]] = {
    "level_shift": (_build_rate_by_period_chart,),
    "incomplete_outcomes": (_build_rate_by_period_chart,),
    "ranking_loss": (_build_gini_by_period_chart, _build_gini_by_sample_chart),
    "group_disparity": (lambda context: build_adverse_impact_chart(context, _HEIGHT),),
    "misspecification": (_build_misspecification_chart,),
    "overfit": (_build_gini_by_sample_chart,),
    "population_shift": (_build_score_distribution_chart,),
    "leakage": (_build_predictor_chart, _build_gini_by_sample_chart),
    "sentinel_values": (_build_predictor_chart,),
}
