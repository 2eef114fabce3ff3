"""Sentences that summarize a run's results, for page one and the sections' leads."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from govreport.checks.builtin.calibration import HOSMER_LEMESHOW, OBSERVED_EXPECTED
from govreport.checks.builtin.specification import COLLINEARITY, SIGNIFICANCE
from govreport.checks.builtin.stability import CSI, PSI
from govreport.checks.definition import Topic
from govreport.checks.overall_status import STATUS_SEVERITY, get_deciding_check, get_effective_status
from govreport.checks.sample_names import describe_drop_reference
from govreport.checks.status import CheckResult, describe_noise
from govreport.evaluation.records import SampleResult
from govreport.formatting import (
    format_count,
    format_list,
    format_number,
)
from govreport.report.context import ReportContext, is_user_check
from govreport.report.run_allowance import build_fit_allowance
from govreport.report.sections.calibration import describe_calibration_breach
from govreport.results.diagnosis_signals import Signals, filter_by_id
from govreport.results.finding_wording import STANDALONE_WORDING
from govreport.results.findings import select_worst_breach

_TOPICS_BY_PRIORITY: tuple[Topic, ...] = (
    "calibration", "discrimination", "stability", "data", "specification", "rank ordering", "fairness",
)  # fmt: skip
_MAX_KEY_SENTENCES = 3
_LEAD_SEVERITY = max(STATUS_SEVERITY.values()) + 1
# A subgroup is named if its share of the calibration gap exceeds both this and its expected share plus the margin.
_MIN_GAP_SHARE = 0.5
_GAP_SHARE_MARGIN = 0.2
_MIN_DRIVER_SHARE = 0.25  # of the change in the mean score
_MAX_NAMED_DRIVERS = 2


class _KeySentence(NamedTuple):
    severity: int
    text: str


class _Subgroup(NamedTuple):
    label: str
    observed: float
    expected: float


def list_key_sentences(context: ReportContext) -> list[str]:
    """Return a sentence on the check behind the recommendation, then on each of the topics with the worst statuses."""
    sentences = []
    lead_index = context.run.recommendation.check_index
    if lead_index is not None:
        lead = context.run.checks[lead_index]
        if lead.id in STANDALONE_WORDING:  # cite the same breach as its finding and its section
            lead = _find_worst_breach(context, lead.id) or lead
        sentences.append(_KeySentence(_LEAD_SEVERITY, _describe_deciding_check(context, lead)))
    sentences += _iter_standalone_sentences(context)
    for topic in _TOPICS_BY_PRIORITY:
        check = context.run.get_deciding_check(topic)
        if check and check.id in STANDALONE_WORDING:
            check = _find_other_deciding_check(context, topic)
        if check and not check.invalidated_by and (text := _describe_deciding_check(context, check)):
            sentences.append(_KeySentence(STATUS_SEVERITY[get_effective_status(check)] if check.is_breach else 0, text))
    if text := _describe_score_agreement(context):
        sentences.append(_KeySentence(0, text))
    sentences.sort(key=lambda sentence: -sentence.severity)
    return list(dict.fromkeys(sentence.text for sentence in sentences if sentence.text))[:_MAX_KEY_SENTENCES]


def _iter_standalone_sentences(context: ReportContext) -> Iterator[_KeySentence]:
    """Yield the worst breach of each check whose finding is an item by itself, unless it leads the recommendation."""
    run = context.run
    lead_index = run.recommendation.check_index
    for check_id in STANDALONE_WORDING:
        check = _find_worst_breach(context, check_id)
        if check and (lead_index is None or run.checks[lead_index].id != check_id):
            yield _KeySentence(STATUS_SEVERITY[get_effective_status(check)], _describe_deciding_check(context, check))


def _find_worst_breach(context: ReportContext, check_id: str) -> CheckResult | None:
    signals = Signals(context.run)
    breaches = filter_by_id([*signals.find_checks("amber"), *signals.find_checks("red")], check_id)
    return select_worst_breach(breaches, context.run.check_metadata[check_id]) if breaches else None


def _find_other_deciding_check(context: ReportContext, topic: Topic) -> CheckResult | None:
    checks = [check for check in context.run.checks if check.id not in STANDALONE_WORDING]
    return get_deciding_check(checks, context.run.check_metadata, topic)


def _describe_score_agreement(context: ReportContext) -> str:
    if context.is_review or context.model.source == "fitted":
        return ""
    reconciliations = [sample.implementation for sample in context.run.samples.values() if sample.implementation]
    if not reconciliations or any(reconciliation.differing_row_count for reconciliation in reconciliations):
        return ""
    row_count = sum(reconciliation.compared_row_count for reconciliation in reconciliations)
    return f"The production score matches the stated model in all {format_count(row_count, 'observation')} compared."


def _describe_deciding_check(context: ReportContext, check: CheckResult) -> str:
    name, topic = check.sample or "", context.get_metadata(check).topic
    title = context.format_check_title(check)
    sample_text = context.describe_sample(name)
    generic_text = f"{title} in {sample_text}: {check.reason}"
    if check.is_breach and check.summary:
        return check.summary
    if check.is_breach and check.is_segment:
        evidence = check.detail if check.id == OBSERVED_EXPECTED.id else check.reason
        return f"A segment of {sample_text} breaches a threshold. {title}: {evidence}"
    if check.is_breach and is_user_check(check.id):  # the topics' sentences describe only built-in statistics
        return generic_text

    sample = None if check.carried or math.isnan(check.value) else context.run.samples.get(name)
    if sample:
        is_about_level = check.id == OBSERVED_EXPECTED.id or not check.is_breach
        if topic == "calibration" and is_about_level and not math.isnan(sample.expected):
            return "" if sample.is_training_sample else describe_calibration_level(context, name, sample)
        if topic == "stability" and not math.isnan(sample.psi):
            return describe_score_shift(context, name, sample)
        if topic == "discrimination" and sample.auc >= 0.5 and not check.subject:
            return _describe_discrimination(context, name, sample)
    if not check.is_breach:
        return ""
    if check.id in (COLLINEARITY.id, SIGNIFICANCE.id):
        return _describe_ineffective_predictors(context) or generic_text
    if check.id == HOSMER_LEMESHOW.id:
        if check.within_noise:
            noise_text = describe_noise(check, context.get_metadata(check))
            return f"The {title} test breaches its threshold in {sample_text}, but {noise_text}."
        if sample := context.get_describable_sample(check):
            return describe_calibration_breach(context, check, sample) or generic_text
    return generic_text


def _describe_ineffective_predictors(context: ReportContext) -> str:
    fit = context.model.replication_fit or context.model
    redundant_labels = [context.get_column_label(term) for term in fit.redundant]
    insignificant_labels = [
        context.format_subject(check) for check in context.run.checks if check.id == SIGNIFICANCE.id and check.is_breach
    ]
    sentences = []
    if redundant_labels:
        names = format_list(redundant_labels, 3)
        sentences.append(f"Terms of {names} are collinear with other terms, and were omitted from the fit.")
    if insignificant_labels:
        names = format_list(insignificant_labels, 3 if redundant_labels else 5)
        noun, verb = ("effect", "is") if len(insignificant_labels) == 1 else ("effects", "are")
        sentences.append(f"The {noun} of {names} {verb} not statistically significant.")
    return " ".join(sentences)


def describe_calibration_level(context: ReportContext, name: str, sample: SampleResult) -> str:
    """Compare observed with expected events, and name a subgroup that accounts for most of a significant gap."""
    sample_text = context.describe_sample(name)
    observed_text = context.event.format_count(sample.observed)
    counts_text = f"{observed_text} against {format_number(sample.expected, 'count')} expected"
    neutral_text = f"In {sample_text} there {'was' if round(sample.observed) == 1 else 'were'} {counts_text}"
    gap = sample.observed - sample.expected
    lower_bound, upper_bound = sample.observed_expected.interval
    if lower_bound <= 1 <= upper_bound or not gap:
        return f"{neutral_text}, a difference within sampling noise."

    check = context.get_check(OBSERVED_EXPECTED.id, name)
    if check and check.computed_status == "green":
        return f"{neutral_text}, a difference within the policy's thresholds."
    text = neutral_text
    if check and check.is_breach and context.has_valid_data(check):
        text = f"The model {'under' if gap > 0 else 'over'}-predicts in {sample_text}, with {counts_text}"
    if subgroup := _find_dominant_subgroup(context, sample):
        return f"{text}; most of the {'excess' if gap > 0 else 'shortfall'} is in {subgroup.label}."
    return f"{text}."


def _find_dominant_subgroup(context: ReportContext, sample: SampleResult) -> _Subgroup | None:
    """Return the subgroup that accounts for most of the gap between observed and expected events, if one does."""

    def compute_gap_share(subgroup: _Subgroup) -> float:
        return (subgroup.observed - subgroup.expected) / (sample.observed - sample.expected)

    def compute_excess_share(subgroup: _Subgroup) -> float:
        return compute_gap_share(subgroup) - subgroup.expected / sample.expected

    subgroups = [subgroup for subgroup in _iter_subgroups(context, sample) if not math.isnan(subgroup.expected)]
    worst = max(subgroups, key=compute_excess_share, default=None)
    if worst and compute_gap_share(worst) > _MIN_GAP_SHARE and compute_excess_share(worst) > _GAP_SHARE_MARGIN:
        return worst
    return None


def _iter_subgroups(context: ReportContext, sample: SampleResult) -> Iterator[_Subgroup]:
    """Yield each segment, and each level of each categorical predictor."""
    for column, metrics_by_level in sample.segments.items():
        for level, metrics in metrics_by_level.items():
            yield _Subgroup(context.describe_level(column, level), metrics.observed, metrics.expected)
    for column, profile in sample.profiles.items():
        binning = context.model.scorer.encoders[column].binning
        if binning.cuts is None:
            labels = (context.describe_level(column, level) for level in binning.get_bin_names())
            yield from map(_Subgroup, labels, profile.scored_events, profile.expected, strict=True)


def _describe_discrimination(context: ReportContext, name: str, sample: SampleResult) -> str:
    text = (
        f"In {context.describe_sample(name)}, AUC is {format_number(sample.auc, 'stat')} and Gini is "
        f"{format_number(sample.gini_estimate.value, 'stat')}"
    )
    baseline = context.baseline.sample
    if (name == context.baseline.name and not context.is_review) or math.isnan(baseline.auc):
        return f"{text}."
    reference = build_fit_allowance(context.run, sample).select_drop_reference(sample)
    reference_text = format_number(reference.metrics.gini_estimate.value, "stat")
    reference_name = describe_drop_reference(reference.name)
    return f"{text}, against a Gini of {reference_text} in {reference_name}."


def describe_score_shift(context: ReportContext, name: str, sample: SampleResult) -> str:
    """State whether the score distribution has shifted, and name the predictors that account for a shift."""
    subject = f"The score distribution in {context.describe_sample(name)}"
    psi_text = f"PSI {format_number(sample.psi, 'stat')}"
    csi_breaches = [
        check for check in context.run.checks if check.id == CSI.id and check.sample == name and check.is_breach
    ]
    csi_breaches.sort(key=lambda check: -check.value)
    shifted_names = format_list(map(context.format_subject, csi_breaches), 3)
    verb = "has" if len(csi_breaches) == 1 else "have"
    psi_check = context.get_check(PSI.id, name)
    if not (psi_check and psi_check.is_breach):
        suffix = f", but {shifted_names} {verb} shifted" if csi_breaches else ""
        is_stable = psi_check and psi_check.computed_status == "green"
        return f"{subject} {'is stable' if is_stable else 'is not assessed'} ({psi_text}){suffix}."

    shifts = context.baseline.compute_score_shift(sample)
    total_shift = sum(shifts.values())
    drivers = [term for term, shift in shifts.items() if total_shift and shift / total_shift > _MIN_DRIVER_SHARE]
    if not drivers:
        suffix = f", as {verb} {shifted_names}" if csi_breaches else ""
        return f"{subject} has shifted ({psi_text}){suffix}."
    is_higher_safer = context.scale.kind == "points" and context.scale.higher_is == "safer"
    direction = "higher" if (total_shift > 0) != is_higher_safer else "lower"
    driver_names = format_list(map(context.get_column_label, drivers[:_MAX_NAMED_DRIVERS]))
    return (
        f"{subject} has shifted towards a {direction} predicted {context.event.rate} ({psi_text}), "
        f"mainly through {driver_names}."
    )
