"""Checks of protected groups against their reference groups. A gap must be both significant and large."""

import math
from collections.abc import Iterable, Iterator
from statistics import NormalDist

lazy import numpy as np

from govreport.checks.definition import CheckDefinition, CheckMetadata, Measurement, SubjectLevel
from govreport.formatting import format_number
lazy from govreport.checks.context import CheckContext
lazy from govreport.config.model_spec import Spec
lazy from govreport.evaluation.fairness_proxies import list_known_inputs
lazy from govreport.evaluation.fairness_records import GroupComparison
lazy from govreport.models.protocols import Model
lazy from govreport.stats.disparity import compute_rate_ratio
lazy from govreport.stats.inference import adjust_holm

EVIDENCE_NOTICE = "This is statistical evidence, not a legal finding."
_SIGNIFICANCE_LEVEL = 0.05
_FOUR_FIFTHS = 0.8


def _create_measurement(comparison: GroupComparison) -> Measurement:
    subject = SubjectLevel(column=comparison.attribute, level=comparison.group)
    return Measurement(subject=str(subject), subject_level=subject)


def _adjust_p_values(p_values: Iterable[float]) -> list[float]:
    """The family is every group of every attribute in one sample."""
    return [float(p_value) for p_value in adjust_holm(np.array(list(p_values), float))]


def _describe_group(context: CheckContext, comparison: GroupComparison) -> str:
    return f"{context.get_predictor_label(comparison.attribute)} “{comparison.group}”"


def _iter_untested_attributes(context: CheckContext) -> Iterator[Measurement]:
    """Yield a measurement without a value for each attribute that has no comparison, or has groups left out."""
    fairness_spec, compared_columns = context.spec.fairness, {item.attribute for item in context.sample.fairness}
    for column in fairness_spec.attributes if fairness_spec else ():
        attribute = context.sample.protected_attributes.get(column)
        if attribute is None:
            reason = "the data does not have the attribute"
            is_exempt = context.is_development and len(context.run.samples) > 1
            yield Measurement(subject=column, not_assessed_reason=reason, not_applicable_reason=reason * is_exempt)
        elif column not in compared_columns:
            yield Measurement(subject=column, not_assessed_reason="no group other than the reference has enough rows")
        elif attribute.pooled_group_count:
            reason = f"groups of fewer than {context.run.min_cell_rows} rows or accounts are not tested separately"
            yield Measurement(subject=column, not_applicable_reason=reason)


def measure_adverse_impact(context: CheckContext) -> Iterator[Measurement]:
    comparisons = context.sample.fairness
    test_count = max(sum(not math.isnan(item.adverse_impact_ratio) for item in comparisons), 1)
    critical_value = NormalDist().inv_cdf(1 - _SIGNIFICANCE_LEVEL / 2 / test_count)
    p_values = _adjust_p_values(item.adverse_impact_p for item in comparisons)
    for comparison, p_value in zip(comparisons, p_values, strict=True):
        measurement = _create_measurement(comparison)
        groups = context.sample.protected_attributes[comparison.attribute].groups
        if math.isnan(comparison.adverse_impact_ratio):
            reason = "the group has too few decisions, or the reference group has no favourable one"
            if comparison.reference not in groups:
                reason = "the reference group has too few rows"
            yield measurement.replace_fields(not_assessed_reason=reason)
            continue
        rate, reference_rate = groups[comparison.group].favourable_rate, groups[comparison.reference].favourable_rate
        rates_text = (
            f"{format_number(rate.rate, 'percent')} of {_describe_group(context, comparison)} have a favourable "
            f"decision, against {format_number(reference_rate.rate, 'percent')} of “{comparison.reference}”"
        )
        is_inconclusive = p_value >= _SIGNIFICANCE_LEVEL and comparison.adverse_impact_interval[0] < _FOUR_FIFTHS
        reason = f"there are too few observations to show a gap, or to rule out a ratio below {_FOUR_FIFTHS:.2f}"
        yield measurement.replace_fields(
            value=comparison.adverse_impact_ratio,
            interval=compute_rate_ratio(rate, reference_rate, critical_value).interval,
            p_value=p_value,
            detail=f"{rates_text}.",
            summary=f"In {context.sample_phrase}, {rates_text}: an adverse impact ratio of "
            f"{format_number(comparison.adverse_impact_ratio, 'stat')}. {EVIDENCE_NOTICE}",
            insufficient_evidence_reason=reason if is_inconclusive else "",
        )
    yield from _iter_untested_attributes(context)


def measure_score_disparity(context: CheckContext) -> Iterator[Measurement]:
    comparisons, fairness_spec = context.sample.fairness, context.spec.fairness
    is_higher_riskier = context.model.scorer.scale.higher_is == "riskier"
    adverse_sign = 1 if is_higher_riskier != bool(fairness_spec and fairness_spec.event_is_favourable) else -1
    p_values = _adjust_p_values(item.standardised_mean_difference_p for item in comparisons)
    for comparison, p_value in zip(comparisons, p_values, strict=True):
        low, high = sorted(adverse_sign * bound for bound in comparison.standardised_mean_difference_interval)
        value = adverse_sign * comparison.standardised_mean_difference
        yield _create_measurement(comparison).replace_fields(
            value=value,
            interval=(low, high),
            p_value=p_value,
            summary=f"In {context.sample_phrase}, the mean score of {_describe_group(context, comparison)} is "
            f"{format_number(value, 'ratio')} standard deviations less favourable than that of "
            f"“{comparison.reference}”. {EVIDENCE_NOTICE}",
            insufficient_evidence_reason="there are too few observations to test it" if math.isnan(p_value) else "",
        )


def measure_group_calibration(context: CheckContext) -> Iterator[Measurement]:
    if not (context.model.scorer.scale.has_probability and context.sample.has_outcomes):
        return
    comparisons = context.sample.fairness
    p_values = _adjust_p_values(item.relative_calibration_p for item in comparisons)
    for comparison, p_value in zip(comparisons, p_values, strict=True):
        group = context.sample.protected_attributes[comparison.attribute].groups[comparison.group]
        ratio = comparison.relative_calibration
        yield _create_measurement(comparison).replace_fields(
            value=ratio.value,
            interval=ratio.interval,
            p_value=p_value,
            effective_minority_count=min(group.event_rate.cell_counts) if group.outcomes.total else 0.0,
            summary=f"In {context.sample_phrase}, observed / expected for {_describe_group(context, comparison)} is "
            f"{format_number(ratio.value, 'ratio')} times that for “{comparison.reference}”. {EVIDENCE_NOTICE}",
        )


def measure_proxy_inputs(context: CheckContext) -> Iterator[Measurement]:
    """Measure each group's strongest proxy. The predictors of a score column are monitored, and may be its inputs."""
    for comparison in context.sample.fairness:
        proxies = context.sample.protected_attributes[comparison.attribute].groups[comparison.group].proxies
        candidates = [(proxy.auc, proxy.predictor) for proxy in proxies if proxy.predictor and proxy.auc.value >= 0]
        if not candidates:
            continue
        auc, predictor = max(candidates, key=lambda candidate: candidate[0].value)
        label = context.get_predictor_label(predictor)
        yield _create_measurement(comparison).replace_fields(
            value=auc.value,
            interval=auc.interval,
            detail=f"The strongest proxy is {label}.",
            summary=f"In {context.sample_phrase}, {label} distinguishes {_describe_group(context, comparison)} from "
            f"“{comparison.reference}” with an AUC of {format_number(auc.value, 'stat')}. {EVIDENCE_NOTICE}",
        )


def list_protected_inputs(spec: Spec, model: Model) -> list[str]:
    """Return the protected attributes that are inputs of `model`."""
    if spec.fairness is None:
        return []
    folded_names = set(map(str.casefold, list_known_inputs(model)))
    return [column for column in spec.fairness.attributes if column.casefold() in folded_names]


def measure_protected_inputs(context: CheckContext) -> Iterator[Measurement]:
    for column in list_protected_inputs(context.spec, context.model.scorer):
        text = f"The protected attribute {context.get_predictor_label(column)} is an input of the model."
        yield Measurement(subject=column, value=1, detail=text, summary=text)


ADVERSE_IMPACT = CheckDefinition(
    CheckMetadata(
        id="adverse_impact",
        title="Adverse impact ratio",
        description="A protected group's rate of favourable decisions, divided by the reference group's",
        topic="fairness",
        merges_findings=True,
        scope="population",
        max_threshold=1,
        conditions=("p_below",),
        requires_interval=True,
        value_label="the adverse impact ratio",
        p_value_label="adjusted p",
    ),
    measure_adverse_impact,
)
SCORE_DISPARITY = CheckDefinition(
    CheckMetadata(
        id="score_disparity",
        title="Score disparity",
        description="Standard deviations by which a protected group's mean score is less favourable",
        topic="fairness",
        merges_findings=True,
        scope="population",
        number_format="ratio",
        conditions=("p_below",),
        requires_interval=True,
        value_label="the adverse standardised mean difference",
        p_value_label="adjusted p",
    ),
    measure_score_disparity,
)
GROUP_CALIBRATION = CheckDefinition(
    CheckMetadata(
        id="group_calibration",
        title="Calibration by group",
        description="A protected group's observed / expected, divided by the reference group's",
        topic="fairness",
        merges_findings=True,
        scope="outcome",
        number_format="ratio",
        conditions=("p_below",),
        requires_interval=True,
        value_label="the relative observed / expected",
        p_value_label="adjusted p",
    ),
    measure_group_calibration,
)
PROXY_INPUT = CheckDefinition(
    CheckMetadata(
        id="proxy_input",
        title="Proxy among the inputs",
        description="The highest out-of-sample AUC with which one input distinguishes a group from the reference",
        topic="fairness",
        merges_findings=True,
        scope="population",
        max_value=1,
        max_threshold=1,
        requires_interval=True,
        value_label="the AUC",
    ),
    measure_proxy_inputs,
)
PROTECTED_INPUT = CheckDefinition(
    CheckMetadata(
        id="protected_input",
        title="Protected attribute as an input",
        description="Whether a protected attribute is an input of the model",
        topic="fairness",
        merges_findings=True,
        scope="model",
        number_format="flag",
    ),
    measure_protected_inputs,
)
