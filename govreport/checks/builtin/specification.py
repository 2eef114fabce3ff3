"""Checks of the model's equation, and of whether production computes it."""

import math
from collections.abc import Iterator

from govreport.base_record import NAN, divide_or_nan
from govreport.checks.definition import (
    INFINITE_VALUE,
    CheckDefinition,
    CheckMetadata,
    Measurement,
    SubjectLevel,
)
from govreport.formatting import format_count, format_list, format_number, format_significant
lazy from govreport.checks.context import CheckContext
lazy from govreport.evaluation.bin_edge_records import BinEdgeDiagnosis
lazy from govreport.models.logistic.fit_summary import FitSummary
lazy from govreport.models.logistic.sparse_levels import SparseLevels

_SIGNIFICANCE_LEVEL = 0.05
_EDGE_DIGITS = 12


def _describe_too_few_clusters(fit: FitSummary, p_value: float, unclustered_p_value: float) -> str:
    """Return a reason if only the correction for few clusters keeps `p_value` from significance, and otherwise ""."""
    if fit.few_cluster_count and unclustered_p_value < _SIGNIFICANCE_LEVEL and not p_value < _SIGNIFICANCE_LEVEL:
        return (
            f"the rows have only {format_count(fit.few_cluster_count, 'effective id')}, too few to confirm an effect "
            "that is significant for independent rows"
        )
    return ""


def measure_significance(context: CheckContext) -> Iterator[Measurement]:
    if context.model.source != "fitted":
        return
    for term, test in context.model.terms.items():
        cluster_reason = _describe_too_few_clusters(context.model, test.p_value, test.unclustered_p_value)
        yield Measurement(
            subject=term,
            value=NAN if cluster_reason else test.p_value,
            effective_minority_count=context.sample.effective_minority_count,
            not_assessed_reason=cluster_reason or "it has no finite estimate",
            not_applicable_reason="the usual p-values do not apply to a penalised fit"
            if context.spec.fit.is_penalized
            else "",
        )


SIGNIFICANCE = CheckDefinition(
    CheckMetadata(
        id="significance",
        title="Significance",
        description="Joint Wald p-value of a predictor",
        value_label="the Wald p-value",
        topic="specification",
        scope="model",
        number_format="p",
        max_threshold=1,
        merges_findings=True,
    ),
    measure_significance,
)


def measure_convergence(context: CheckContext) -> Iterator[Measurement]:
    model = context.model
    if model.source != "fitted":
        return
    detail = ""
    if not model.converged:
        cause = (
            f"The outcome is separated by {format_list(model.separated)}."
            if model.separated
            else "The estimation did not converge."
        )
        detail = f"{cause} Merge such levels, cap extreme values, or use Firth's method."
    yield Measurement(value=bool(model.converged), detail=detail, summary=detail)


CONVERGENCE = CheckDefinition(
    CheckMetadata(
        id="convergence",
        title="Convergence",
        description="The estimation converged to finite coefficients",
        topic="specification",
        scope="model",
        number_format="flag",
        max_threshold=1,
    ),
    measure_convergence,
)


def describe_sparse_levels(predictor: str, sparse_levels: SparseLevels) -> str:
    names = f" ({format_list(sparse_levels.named_levels, 3)})" if sparse_levels.named_levels else ""
    return (
        f"{predictor} has {format_count(sparse_levels.level_count, 'level')}{names} with one outcome only and too "
        f"few rows for an estimate; the fit leaves out {format_count(sparse_levels.row_count, 'row')}."
    )


def measure_sparse_levels(context: CheckContext) -> Iterator[Measurement]:
    model = context.model
    if model.source != "fitted" or context.spec.fit.method != "ml":
        return
    encoders = model.scorer.encoders
    for name, sparse_levels in model.sparse_levels.items():
        predictor = context.spec.predictors[name]
        if predictor.type == "categorical":
            remedy = "Correct any mistyped value, or pool levels with `merge` or `rare`."
        elif predictor.bins:
            remedy = "Widen its `bins`, or impute its missing values."
        else:
            remedy = "Impute its missing values with `missing: median`."
        fallback = "the reference level" if predictor.unseen in (None, "reference") else "an unseen level"
        description = describe_sparse_levels(name, sparse_levels)
        yield Measurement(
            subject=name,
            value=sparse_levels.row_count,
            detail=f"{description} Such rows are scored as {fallback}. {remedy}",
            summary=f"{description} {remedy}",
        )
    has_dummies = any(encoders[name].levels and encoders[name].coding != "woe" for name in model.predictors)
    if has_dummies and model.converged and not model.sparse_levels:
        yield Measurement(value=0)


SPARSE_LEVEL = CheckDefinition(
    CheckMetadata(
        id="sparse_level",
        title="Sparse levels",
        description="Rows in levels that have one outcome only, and are too small for an estimate",
        value_label="the number of observations in sparse levels",
        topic="data",
        scope="model",
        number_format="count",
        merges_findings=True,
    ),
    measure_sparse_levels,
)


def measure_global_null(context: CheckContext) -> Iterator[Measurement]:
    model = context.model
    if model.source != "fitted":
        return
    minority_count = context.sample.effective_minority_count
    if not model.predictors:
        detail = "No predictor is left in the model."
        yield Measurement(value=1, p_value=1, effective_minority_count=minority_count, detail=detail)
        return
    max_p_value = max((test.p_value for _, test in model.global_tests if not math.isnan(test.p_value)), default=NAN)
    test_name, deciding_test = model.global_tests.get_deciding_test()
    cluster_reason = _describe_too_few_clusters(model, max_p_value, model.unclustered_global_p_value)
    sentences = []
    if math.isnan(model.global_tests.likelihood_ratio.p_value):
        sentences.append(f"The likelihood ratio is undefined for this fit, so the {test_name} test takes its place.")
    if deciding_test.p_value < _SIGNIFICANCE_LEVEL <= max_p_value:
        sentences.append(f"The tests disagree: the {test_name} test finds that the predictors matter.")
    yield Measurement(
        value=NAN if cluster_reason else max_p_value,
        p_value=deciding_test.p_value,
        effective_minority_count=minority_count,
        detail=" ".join(sentences),
        not_assessed_reason=cluster_reason or "none of the three tests is defined for this fit",
    )


GLOBAL_NULL = CheckDefinition(
    CheckMetadata(
        id="global_null",
        title="Global test",
        description="Largest p-value of the likelihood ratio, score and Wald tests",
        value_label="the largest p-value of the global tests",
        conditions=("p_at_least",),
        p_value_label="likelihood ratio p",
        topic="specification",
        scope="model",
        number_format="p",
        max_threshold=1,
    ),
    measure_global_null,
)


def _format_edge(edge: float) -> str:
    return format_significant(edge, _EDGE_DIGITS)


def _describe_bin_edges(diagnosis: BinEdgeDiagnosis) -> str:
    extent = "The gap is explained" if diagnosis.explained_share == 1 else "Most of the differing rows are explained"
    if edge := diagnosis.misplaced_edge:
        direction = "a higher edge" if edge.is_implied_higher else "a lower edge"
        return (
            f"{extent} by a bin edge of {edge.predictor}: production seems to use "
            f"{direction if edge.implied is None else _format_edge(edge.implied)} where the spec has "
            f"{_format_edge(edge.specified)}. Correct that edge in production, or in the spec's `bins`."
        )
    locations = format_list(
        f"{closure.predictor} ({format_list(map(_format_edge, closure.edges))})" for closure in diagnosis.closures
    )
    settings = format_list(
        f"`closed: {side}` for {format_list(names)}"
        for side in ("left", "right")
        if (names := [closure.predictor for closure in diagnosis.closures if closure.implied_closed == side])
    )
    return (
        f"{extent} by the bin edges of {locations}: production puts a value on an edge in the bin on its other "
        f"side. If that is the intended model, set {settings}."
    )


def measure_implementation(context: CheckContext) -> Iterator[Measurement]:
    reconciliation = context.sample.implementation
    if reconciliation is None:
        return
    explanations = []
    if reconciliation.blank_row_count:
        explanations.append(f"The production score is blank in {format_count(reconciliation.blank_row_count, 'row')}.")
    if reconciliation.suspect_bin_edges:
        explanations.append(_describe_bin_edges(reconciliation.suspect_bin_edges))
    elif suspect := reconciliation.suspect_coefficient:
        term = f"the term {suspect.term}" if suspect.term else "the intercept"
        explanations.append(
            f"The gap is explained by {term}: production seems to use {format_significant(suspect.implied, 4)} "
            f"where the spec has {format_significant(suspect.specified)}."
        )
    elif reconciliation.differing_row_count > reconciliation.blank_row_count:
        explanations.append(
            "Confirm that production runs the same version of the model, and prepares its inputs in the same way."
            if context.model.source == "estimator"
            else "No single coefficient explains the gap. Confirm that the model's coefficients are at full precision."
        )
    comparison = (
        f"{format_count(reconciliation.compared_row_count, 'row')} compared; "
        f"the largest gap is {format_significant(reconciliation.max_difference, 2)}."
    )
    difference = (
        f"In {context.sample_phrase}, production differs from the stated model in "
        f"{format_count(reconciliation.differing_row_count, 'row')}."
    )
    yield Measurement(
        value=reconciliation.differing_row_count if reconciliation.compared_row_count else NAN,
        detail=" ".join([comparison, *explanations]),
        summary=" ".join([difference, *explanations]),
        not_assessed_reason="none of its rows has a score",
    )


IMPLEMENTATION = CheckDefinition(
    CheckMetadata(
        id="implementation",
        title="Implementation",
        description="Observations whose production score differs by more than rounding",
        value_label="the number of differing scores",
        topic="specification",
        scope="population",
        number_format="count",
    ),
    measure_implementation,
)


def measure_replication(context: CheckContext) -> Iterator[Measurement]:
    if context.spec.is_probit:
        yield Measurement(not_assessed_reason="the refit is logistic, so it does not apply to a probit equation")
    for row in context.model.replication:
        term = row.predictor or "intercept"
        subject_level = SubjectLevel(column=term, level=row.level) if row.level else None
        yield Measurement(
            subject=str(subject_level or term),
            subject_level=subject_level,
            value=divide_or_nan(abs(row.specified - row.refitted), row.std_error),
            detail=f"The coefficient is stated as {format_number(row.specified, 'estimate')}, "
            f"and re-estimated as {format_number(row.refitted, 'estimate')}.",
        )


REPLICATION = CheckDefinition(
    CheckMetadata(
        id="replication",
        title="Replication",
        description="Difference from the re-estimated coefficient, in standard errors",
        value_label="the difference in standard errors",
        topic="specification",
        scope="model",
        number_format="ratio",
        merges_findings=True,
    ),
    measure_replication,
)


def measure_sign(context: CheckContext) -> Iterator[Measurement]:
    for coefficient in context.model.coefficients:
        predictor = context.spec.predictors.get(coefficient.predictor)
        if predictor and predictor.sign and coefficient.level is None:
            yield Measurement(
                subject=coefficient.predictor,
                value=coefficient.estimate if predictor.sign == "positive" else -coefficient.estimate,
                p_value=coefficient.p_value,
                detail=f"The coefficient is {format_number(coefficient.estimate, 'estimate')}; "
                f"a {predictor.sign} sign was expected.",
                not_assessed_reason="it has no finite estimate",
            )


SIGN = CheckDefinition(
    CheckMetadata(
        id="sign",
        title="Expected sign",
        description="The coefficient times its expected sign",
        value_label="the coefficient times its expected sign",
        topic="specification",
        scope="model",
        number_format="estimate",
        conditions=("p_below",),
        merges_findings=True,
    ),
    measure_sign,
)


def measure_collinearity(context: CheckContext) -> Iterator[Measurement]:
    fit = context.model.replication_fit or context.model
    for term in dict.fromkeys([*fit.terms, *fit.redundant]):
        if dropped_columns := fit.redundant.get(term):
            names = format_list(dropped_columns)
            detail = f"The fit omits {names} as constant or fully determined by other predictors."
            yield Measurement(subject=term, value=INFINITE_VALUE, detail=detail)
        else:
            yield Measurement(subject=term, value=fit.terms[term].vif)
    for name in fit.single_bin_predictors:
        detail = (
            f"Binning left {name} with a single bin, so it is not in the model. State its `bins`, or use it unbinned."
        )
        yield Measurement(subject=name, value=INFINITE_VALUE, detail=detail, summary=detail)


COLLINEARITY = CheckDefinition(
    CheckMetadata(
        id="collinearity",
        title="Collinearity",
        description="Variance inflation factor, generalised for a categorical predictor",
        value_label="the variance inflation factor",
        topic="specification",
        scope="model",
        number_format="ratio",
        merges_findings=True,
    ),
    measure_collinearity,
)


def get_iv_band(information_value: float) -> str:
    for upper_bound, band in ((0.02, "negligible"), (0.1, "weak"), (0.3, "medium")):
        if information_value < upper_bound:
            return band
    return "strong" if information_value <= 0.5 else "suspicious"


def _describe_predictive_power(information_value: float) -> str:
    band = get_iv_band(information_value)
    if band == "suspicious":
        return "unusually high predictive power, so confirm that it is known before the outcome"
    return f"{band} predictive power"


def measure_information_value(context: CheckContext) -> Iterator[Measurement]:
    sample = context.sample
    if not (context.is_development and sample.effective_minority_count):
        return
    for name in context.model.predictors:
        value = sample.profiles[name].information_value
        yield Measurement(
            subject=name,
            value=value,
            effective_minority_count=sample.effective_minority_count,
            detail=f"On its own, {context.get_predictor_label(name)} has {_describe_predictive_power(value)}.",
        )


INFORMATION_VALUE = CheckDefinition(
    CheckMetadata(
        id="information_value",
        title="Information value",
        description="Information value on the development sample",
        value_label="the information value",
        topic="specification",
        scope="model",
        merges_findings=True,
    ),
    measure_information_value,
)


def measure_events_per_parameter(context: CheckContext) -> Iterator[Measurement]:
    if context.model.source == "fitted" and context.model.predictors:
        yield Measurement(value=context.model.events_per_parameter)


EVENTS_PER_PARAMETER = CheckDefinition(
    CheckMetadata(
        id="events_per_parameter",
        title="Events per parameter",
        description="Observations of the rarer outcome per coefficient",
        value_label="the number of events per parameter",
        topic="specification",
        scope="model",
        number_format="amount",
    ),
    measure_events_per_parameter,
)
