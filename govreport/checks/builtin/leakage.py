"""The check of whether the outcome leaks into the score or into a predictor."""

import math
from collections.abc import Iterator
from dataclasses import replace

lazy import numpy as np

from govreport.checks.definition import CheckDefinition, CheckMetadata, Measurement
from govreport.formatting import format_count, format_number
lazy from govreport.checks.context import CheckContext
lazy from govreport.evaluation.value_screen_records import MIN_SCREENED_ROW_COUNT
lazy from govreport.stats.leakage_criteria import MAX_AUC_P, SUSPECT_VALUE, find_leaking_groups, find_spike_bins
lazy from govreport.stats.separation import PLAUSIBLE_AUC, BinnedOutcomes, PureGroup, compute_high_auc_p_value

_MIN_UNLOADED_EXPECTED_EVENTS = 10
_ADVICE = "Confirm that it is known at the time of scoring."


def measure_leakage(context: CheckContext) -> Iterator[Measurement]:
    """Yield one measurement for the score, and one for each suspect predictor."""
    if math.isnan(context.sample.auc):
        return
    outcomes_by_predictor = {name: _build_binned_outcomes(context, name) for name in context.sample.profiles}
    if not _has_later_labeled_sample(context):
        yield _measure_score(context, outcomes_by_predictor)
    for name, outcomes in outcomes_by_predictor.items():
        if measurement := _measure_leak(context, name, outcomes) or _measure_development_leak(context, name):
            yield measurement


def _measure_leak(context: CheckContext, name: str, outcomes: BinnedOutcomes) -> Measurement | None:
    return _measure_predictor(context, name, outcomes) or _measure_pure_group(context, name, outcomes)


def _measure_development_leak(context: CheckContext, name: str) -> Measurement | None:
    """A leak in development is part of the model, even if a later sample is too small to show it."""
    baseline = context.baseline
    if context.is_baseline or baseline.sample.role != "dev" or math.isnan(baseline.sample.auc):
        return None
    if name not in baseline.sample.profiles:
        return None
    development = replace(context, sample_name=baseline.name, sample=baseline.sample)
    return _measure_leak(development, name, _build_binned_outcomes(development, name))


def _has_later_labeled_sample(context: CheckContext) -> bool:
    """Return whether this is development and another sample has an AUC, which overfitting does not inflate."""
    samples = context.run.samples.values()
    return context.is_development and any(sample.role != "dev" and not math.isnan(sample.auc) for sample in samples)


def _build_binned_outcomes(context: CheckContext, name: str) -> BinnedOutcomes:
    profile, binning = context.sample.profiles[name], context.model.scorer.encoders[name].binning
    events = np.array(profile.scored_events)
    non_events = np.maximum(np.array(profile.scored_rows) - events, 0)
    design_effect = max(1.0, context.sample.design_effects.observed_expected)
    non_event_count, event_count = profile.effective_counts
    return BinnedOutcomes(
        non_events=non_events,
        events=events,
        expected_events=np.array(profile.expected),
        ordered_bin_count=0 if binning.cuts is None else binning.regular_bin_count,
        effective_counts=(
            non_event_count * non_events.sum() / sum(profile.non_events) / design_effect,
            event_count * events.sum() / sum(profile.events) / design_effect,
        ),
        single_value_bins=_find_single_value_bins(context, name),
    )


def _find_single_value_bins(context: CheckContext, name: str) -> list[int]:
    """Return the decile bins whose share of the baseline is so large that they must hold one repeated value."""
    if context.model.scorer.encoders[name].coding != "value":  # the model's own bins can be wide
        return []
    return find_spike_bins(context.baseline.sample.profiles[name].distribution.shares)


def _measure_score(context: CheckContext, outcomes_by_predictor: dict[str, BinnedOutcomes]) -> Measurement:
    sample = context.sample
    minority_count = sample.effective_minority_count / max(1.0, sample.design_effects.auc)
    odds = sample.observed / (sample.labeled_row_count - sample.observed)
    p_value = compute_high_auc_p_value(sample.auc, minority_count * max(odds, 1 / odds), minority_count)
    aucs = {name: outcomes.compute_auc() for name, outcomes in outcomes_by_predictor.items()}
    suspect = max((name for name in aucs if aucs[name] >= PLAUSIBLE_AUC), key=aucs.__getitem__, default=None)
    evidence = f"AUC is {format_number(sample.auc, 'stat')} on {format_count(sample.labeled_row_count, 'row')}"
    suspect_text = (
        f" Its bins alone give {suspect} an AUC of {format_number(aucs[suspect], 'stat')}." if suspect else ""
    )
    is_unproven = sample.auc >= SUSPECT_VALUE and not p_value < MAX_AUC_P
    return Measurement(
        value=sample.auc,
        p_value=p_value,
        detail=f"The score's {evidence}.{suspect_text}",
        summary=f"In {context.sample_phrase}, the score's {evidence}, which suggests that the outcome leaks into it. "
        f"Confirm that {suspect or 'every input'} is known at the time of scoring.",
        insufficient_evidence_reason="there are too few events to tell a leak from chance" if is_unproven else "",
    )


def _measure_predictor(context: CheckContext, name: str, outcomes: BinnedOutcomes) -> Measurement | None:
    auc = outcomes.compute_auc()
    p_value = compute_high_auc_p_value(auc, *outcomes.effective_counts)
    if not (auc >= SUSPECT_VALUE and p_value < MAX_AUC_P):
        return None
    evidence = f"an AUC of {format_number(auc, 'stat')} on {format_count(context.sample.labeled_row_count, 'row')}"
    return Measurement(
        subject=name,
        value=auc,
        p_value=p_value,
        detail=f"Its bins alone give {evidence}.",
        summary=f"In {context.sample_phrase}, {context.get_predictor_label(name)} alone almost determines "
        f"the outcome, with {evidence}. {_ADVICE}",
    )


def _measure_pure_group(context: CheckContext, name: str, outcomes: BinnedOutcomes) -> Measurement | None:
    groups = [
        group
        for group in find_leaking_groups(outcomes)
        if (outcomes.events + outcomes.non_events)[group.start : group.stop].sum() >= MIN_SCREENED_ROW_COUNT
        and not (group.lacks_events and _has_unloaded_cohort(context))
    ]
    if not groups:
        return None
    group = min(groups, key=lambda group: (group.p_value, group.start - group.stop))
    evidence = _describe_group(context, name, outcomes, group)
    return Measurement(
        subject=name,
        value=group.deficit,
        p_value=group.p_value,
        detail=f"The {evidence}.",
        summary=f"In {context.sample_phrase}, the {evidence}. {_ADVICE}",
    )


def _has_unloaded_cohort(context: CheckContext) -> bool:
    """Return whether a cohort lacks its events, which empties the bins of any predictor that follows the date."""
    cohorts = context.sample.cohorts.values()
    return any(cohort.observed == 0 and cohort.expected >= _MIN_UNLOADED_EXPECTED_EVENTS for cohort in cohorts)


def _describe_group(context: CheckContext, name: str, outcomes: BinnedOutcomes, group: PureGroup) -> str:
    if group.start >= outcomes.ordered_bin_count:
        condition = f"{name} = {context.model.scorer.encoders[name].binning.get_bin_names()[group.start]}"
    elif not group.start and not (outcomes.events + outcomes.non_events)[group.stop : outcomes.ordered_bin_count].any():
        condition = f"a recorded {name}"
    else:
        condition = f"the {'highest' if group.start else 'lowest'} {name}"
    event_count = outcomes.events[group.start : group.stop].sum()
    non_event_count = outcomes.non_events[group.start : group.stop].sum()
    row_count = event_count + non_event_count
    if row_count < context.run.min_cell_rows:
        return f"{format_count(row_count, 'row')} of one group of {name} have nearly one outcome only"
    rows = f"{format_count(row_count, 'row')} with {condition}"
    if not group.lacks_events:
        return f"{rows} hold {context.event.format_count(event_count)} and {format_count(non_event_count, 'non-event')}"
    at_base_rate = format_number(row_count * context.sample.event_rate, "count")
    text = f"{rows} hold {context.event.format_count(event_count)}, against {at_base_rate} at the average rate"
    expected = outcomes.compute_expected_events(group.start, group.stop)
    return text if math.isnan(expected) else f"{text} and {format_number(expected, 'count')} by the model"


LEAKAGE = CheckDefinition(
    CheckMetadata(
        id="leakage",
        title="Outcome leakage",
        description="AUC of the score or of one predictor, or how completely a predictor's group lacks one outcome",
        value_label="the strength of association with the outcome",
        topic="data",
        scope="outcome",
        max_threshold=1,
        conditions=("p_below",),
        invalidates="outcomes",
    ),
    measure_leakage,
)
