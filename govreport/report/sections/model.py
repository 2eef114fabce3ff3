"""The section on the model, and the appendices that hold its long tables."""

from collections.abc import Iterator

from govreport.checks.builtin.specification import CONVERGENCE, describe_sparse_levels
from govreport.formatting import format_count, format_list, format_number, format_significant
from govreport.models.estimator_model import EstimatorModel
from govreport.report.context import ReportContext
from govreport.report.document import DocumentElement, Paragraph, Section, Table, is_empty_element
from govreport.report.sections.cutoffs import build_classification_appendix
from govreport.report.sections.estimator import build_inputs_table, iter_origin_sentences
from govreport.report.sections.model_conclusion import describe_model_conclusion
from govreport.report.sections.model_equation import format_equation
from govreport.report.sections.model_estimates import (
    build_estimates_table,
    build_fit_table,
    build_global_tests_table,
    build_stated_coefficients_table,
    build_term_tests_table,
    iter_selection_elements,
)
from govreport.report.sections.odds_ratios import build_odds_ratio_table
from govreport.report.sections.replication import build_replication_table
from govreport.report.sections.score_reconciliation import iter_reconciliation_elements
from govreport.report.sections.scorecard_points import build_scorecard_table

_APPENDIX_TITLE = "Model in detail"
_MAX_BODY_TABLE_ROWS = 60  # about a page and a quarter
_MAX_BODY_TERM_TEST_ROWS = 12
_METHOD_DESCRIPTIONS = {
    "ml": "maximum likelihood",
    "firth": "Firth's penalised likelihood, with Wald tests and intervals",
    "l1": "L1-penalised likelihood, which voids the usual errors and p-values, so they are withheld",
    "l2": "L2-penalised likelihood, which voids the usual errors and p-values, so they are withheld",
}


def build_model_section(context: ReportContext) -> Section:
    body_tables, appendix_tables = _partition_tables(context)
    elements: list[DocumentElement] = [
        Paragraph(describe_model(context)),
        *iter_definition_elements(context, _MAX_BODY_TABLE_ROWS),
        *body_tables,
        *map(_build_appendix_reference, appendix_tables),
        *iter_reconciliation_elements(context),
    ]
    status = context.run.get_topic_status("specification")
    return context.build_section("model", "Model", describe_model_conclusion(context), status, elements)


def build_model_appendices(context: ReportContext) -> list[Section]:
    """Return the appendices of the model and cut-off sections. A review has neither section."""
    if context.is_review:
        return []
    _, tables = _partition_tables(context)
    definition_table = _build_definition_table(context)
    if len(definition_table.rows) > _MAX_BODY_TABLE_ROWS:
        tables.insert(0, definition_table)
    elements: list[DocumentElement] = [*tables, *iter_fit_elements(context), *iter_selection_elements(context)]
    elements = [element for element in elements if not is_empty_element(element)]
    sections = [Section("model_details", _APPENDIX_TITLE, blocks=elements, appendix=True)] if elements else []
    return [*sections, *filter(None, [build_classification_appendix(context)])]


def describe_model(context: ReportContext) -> str:
    """Return the description of the event, the score and, for a fitted model, the estimation."""
    fit_sentences = _iter_fit_sentences(context) if context.model.source == "fitted" else ()
    return " ".join([*iter_origin_sentences(context), *_iter_score_sentences(context), *fit_sentences])


def iter_definition_elements(context: ReportContext, max_row_count: int | None = None) -> Iterator[DocumentElement]:
    """Yield the scorecard, or the equation and its coefficients. A table over `max_row_count` is only referred to."""
    if build_scorecard_table(context) is None:
        yield Paragraph(format_equation(context), "formula")
    table = _build_definition_table(context)
    if max_row_count is not None and len(table.rows) > max_row_count:
        yield _build_appendix_reference(table)
    else:
        yield table


def iter_fit_elements(context: ReportContext) -> Iterator[DocumentElement]:
    """Yield the details of the estimation that `iter_definition_elements` omits."""
    if build_scorecard_table(context) is None:
        yield build_odds_ratio_table(context)
    elif equation := format_equation(context):
        yield Paragraph(equation, "formula")
        yield _build_coefficients_table(context)
    if context.model.source == "fitted":
        yield build_global_tests_table(context)
        yield build_fit_table(context)


def _build_appendix_reference(table: Table) -> Paragraph:
    return Paragraph(f"The table “{table.caption}” is in the appendix “{_APPENDIX_TITLE}”.")


def _build_definition_table(context: ReportContext) -> Table:
    if isinstance(context.model.scorer, EstimatorModel):
        return build_inputs_table(context, context.model.scorer)
    return build_scorecard_table(context) or _build_coefficients_table(context)


def _build_coefficients_table(context: ReportContext) -> Table:
    is_fitted = context.model.source == "fitted"
    return build_estimates_table(context) if is_fitted else build_stated_coefficients_table(context)


def _partition_tables(context: ReportContext) -> tuple[list[Table], list[Table]]:
    """Return the tables of tests for the body, and those for the appendix, which would make the body too long."""
    table = build_term_tests_table(context) if context.model.source == "fitted" else build_replication_table(context)
    if not table.rows:
        return [], []
    if context.model.source == "fitted" and len(table.rows) > _MAX_BODY_TERM_TEST_ROWS:
        return [], [table]
    definition_row_count = len(_build_definition_table(context).rows)
    body_row_count = len(table.rows) + (definition_row_count if definition_row_count <= _MAX_BODY_TABLE_ROWS else 0)
    return ([table], []) if body_row_count <= _MAX_BODY_TABLE_ROWS else ([], [table])


def _iter_score_sentences(context: ReportContext) -> Iterator[str]:
    spec, target, event = context.spec, context.spec.target, context.event.singular
    event_level = context.get_level_label(target.column, target.event)
    text = f"The modelled outcome is {context.get_column_label(target.column)} = {event_level}"
    if target.horizon_months:
        text += f" within {format_count(target.horizon_months, 'month')}"
    if non_event := context.baseline.non_event:
        text += f"; the other value is {context.get_level_label(target.column, non_event)}"
    yield f"{text}."

    event_phrase = "the event" if event == "event" else event
    source = f" in the column {spec.score.column}" if context.model.source == "score" and spec.score else ""
    if context.scale.kind == "points":
        likelihood = "less" if context.scale.higher_is == "safer" else "more"
        yield f"The score{source} is in points, and a higher score makes {event_phrase} {likelihood} likely."
    else:
        yield f"The score{source} is the probability of {event_phrase}."
    if scaling := context.scale.scaling or spec.scaling:
        yield (
            f"A score of {format_significant(scaling.base_score)} points corresponds to odds of "
            f"{format_significant(scaling.base_odds)} to 1 against {event_phrase}, and the odds double every "
            f"{format_significant(scaling.points_to_double)} points."
        )


def _iter_fit_sentences(context: ReportContext) -> Iterator[str]:
    model, spec = context.model, context.spec
    yield (
        f"The model was fitted to {format_count(model.row_count, 'observation')} by "
        f"{_METHOD_DESCRIPTIONS[spec.fit.method]}."
    )
    if spec.selection.method != "none":
        dropped_names = [context.get_column_label(name) for name in spec.predictors if name not in model.predictors]
        outcome = f"left out {format_list(dropped_names, 20)}" if dropped_names else "kept every candidate"
        yield f"{spec.selection.method.capitalize()} selection {outcome}."
    if model.covariance_type == "sandwich":
        yield "Standard errors are sandwich estimates, for the sampling weights."
    elif model.covariance_type == "clustered":
        yield "Standard errors are clustered on the id, since ids repeat."
    if cluster_count := model.few_cluster_count:
        yield (
            f"With only {format_count(cluster_count, 'effective id')}, no error is taken as smaller than that of "
            f"independent rows, and tests and intervals use the t and F distributions with "
            f"{format_count(cluster_count - 1, 'degree')} of freedom."
        )
    for name, sparse_levels in model.sparse_levels.items():
        yield describe_sparse_levels(context.get_column_label(name), sparse_levels)
    if model.single_bin_predictors:
        names = format_list([context.get_column_label(name) for name in model.single_bin_predictors], 20)
        yield f"Left out of the model, because binning left a single bin: {names}."
    if not model.converged and (check := context.get_check(CONVERGENCE.id, context.baseline.name)):
        yield f"The fit did not converge, so the affected estimates are withheld. {check.detail}"
    if dropped_columns := [column for columns in model.redundant.values() for column in columns]:
        yield f"Dropped as constant or determined by earlier columns: {format_list(dropped_columns, 20)}."
    if spec.target.population_rate:
        yield (
            f"The intercept was moved by {format_number(model.intercept_correction, 'estimate')}, to undo "
            f"oversampling and match the population's {context.event.rate} of "
            f"{format_number(spec.target.population_rate, 'rate')}."
        )
    if any(encoder.coding == "woe" for encoder in model.scorer.encoders.values()):
        yield "Weights of evidence were learned from the same outcomes, so their p-values are optimistic."
