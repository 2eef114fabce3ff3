"""The tables of a model's estimates, tests of fit and selection steps."""

from collections.abc import Iterator

from govreport.checks.builtin.specification import COLLINEARITY, SIGN, SIGNIFICANCE
from govreport.formatting import EMPTY_CELL, format_count, format_number
from govreport.models.logistic.fit_summary import ParameterEstimate
from govreport.report.context import ReportContext, build_status_cell
from govreport.report.document import Cell, DocumentElement, IntervalHeader, NumberCell, Paragraph, Table
from govreport.report.tables import drop_columns

_SIGN_HEADERS = ("Expected sign", "Sign agrees")


def build_global_tests_table(context: ReportContext) -> Table:
    tests = context.model.global_tests
    tests_by_name = {"Likelihood ratio": tests.likelihood_ratio, "Score": tests.score, "Wald": tests.wald}
    rows: list[list[Cell]] = [
        [name, NumberCell(test.chi2, "chi2"), NumberCell(test.df, "count"), NumberCell(test.p_value, "p")]
        for name, test in tests_by_name.items()
    ]
    return Table("Global tests that all coefficients are zero", ["Test", "Chi-square", "df", "p"], rows)


def build_fit_table(context: ReportContext) -> Table:
    fit = context.model.fit
    values_by_label = {
        "Intercept only": (fit.null_deviance, fit.null_aic, fit.null_bic, None, None, None),
        "Model": (fit.minus_2_log_likelihood, fit.aic, fit.bic, fit.mcfadden, fit.cox_snell, fit.nagelkerke),
    }
    rows: list[list[Cell]] = [
        [label, *(NumberCell(value, "stat") for value in values)] for label, values in values_by_label.items()
    ]
    header = ["", "Deviance (−2 log L)", "AIC", "BIC", "McFadden R²", "Cox-Snell R²", "Nagelkerke R²"]
    return Table("Fit", header, rows)


def build_term_tests_table(context: ReportContext) -> Table:
    model, sample_name = context.model, context.baseline.name
    sign_checks = {
        term: context.get_check(SIGN.id, sample_name, term)
        for term in [*model.terms, *model.redundant, *model.single_bin_predictors]
    }
    rows: list[list[Cell]] = []
    for term, sign_check in sign_checks.items():
        test, predictor = model.terms.get(term), context.spec.predictors.get(term)
        rows.append(
            [
                context.get_column_label(term),
                NumberCell(test.chi2 if test else None, "chi2"),
                NumberCell(test.df if test else 0, "count"),
                context.build_heatmap_cell(context.get_check(SIGNIFICANCE.id, sample_name, term)),
                context.build_heatmap_cell(context.get_check(COLLINEARITY.id, sample_name, term)),
                (predictor and predictor.sign) or EMPTY_CELL,
                build_status_cell(sign_check) if sign_check else "",
            ]
        )
    header = ["Predictor", "Wald chi-square", "df", "p", "VIF", *_SIGN_HEADERS]
    table = Table("Joint test and collinearity of each predictor", header, rows)
    return table if any(sign_checks.values()) else drop_columns(table, _SIGN_HEADERS)


def _list_parameters(context: ReportContext) -> list[tuple[str, ParameterEstimate, NumberCell]]:
    """Return the label, the estimate and the odds ratio of the intercept, if there is one, and each coefficient."""
    model = context.model
    parameters = []
    if model.source in ("fitted", "equation"):
        parameters.append(("Intercept", model.intercept, NumberCell(None, "odds")))
    for coefficient in model.coefficients:
        odds_ratio_cell = NumberCell(coefficient.odds_ratio, "odds", coefficient.odds_ratio_interval)
        parameters.append((context.format_term(coefficient.predictor, coefficient.level), coefficient, odds_ratio_cell))
    return parameters


def build_stated_coefficients_table(context: ReportContext) -> Table:
    rows: list[list[Cell]] = [
        [label, NumberCell(parameter.estimate, "estimate"), odds_ratio_cell]
        for label, parameter, odds_ratio_cell in _list_parameters(context)
    ]
    if context.spec.is_probit:
        note = "The probability p is the standard normal distribution function of the sum."
        return Table("Stated coefficients", ["Term", "Estimate"], [row[:2] for row in rows], note)
    return Table("Stated coefficients", ["Term", "Estimate", "Odds ratio"], rows)


def build_estimates_table(context: ReportContext) -> Table:
    rows: list[list[Cell]] = [
        [
            label,
            NumberCell(parameter.estimate, "estimate"),
            NumberCell(parameter.std_error, "estimate"),
            NumberCell(parameter.wald_chi2, "chi2"),
            NumberCell(parameter.p_value, "p"),
            odds_ratio_cell,
        ]
        for label, parameter, odds_ratio_cell in _list_parameters(context)
    ]
    header = ["Term", "Estimate", "Std error", "Wald chi-square", "p", IntervalHeader("Odds ratio")]
    references = [
        context.format_term(encoder.name, encoder.reference)
        for encoder in context.model.scorer.encoders.values()
        if encoder.coding == "levels"
    ]
    return Table("Estimates", header, rows, f"Reference levels: {'; '.join(references)}." if references else "")


def iter_selection_elements(context: ReportContext) -> Iterator[DocumentElement]:
    model, selection = context.model, context.spec.selection
    if selection.method == "none":
        return
    criteria = []
    if selection.method != "backward":
        criteria.append(f"entering at a score-test p of at most {selection.enter:g}")
    if selection.method != "forward":
        criteria.append(f"staying at a Wald p of at most {selection.stay:g}")
    note = f"{selection.method.capitalize()} selection, {' and '.join(criteria)}."
    if model.selection_row_count != model.row_count:
        note += (
            f" Its steps used the {format_count(model.selection_row_count, 'observation')} that have every candidate; "
            f"the final model was refitted on {format_number(model.row_count, 'count')}."
        )
    if not model.steps:
        yield Paragraph(f"{note} It made no step.")
        return
    rows: list[list[Cell]] = [
        [
            str(number),
            context.get_column_label(step.term),
            step.action,
            NumberCell(step.chi2, "chi2"),
            NumberCell(step.df, "count"),
            NumberCell(step.p_value, "p"),
        ]
        for number, step in enumerate(model.steps, 1)
    ]
    note += " The p-values of a selected model are optimistic."
    yield Table("Selection steps", ["Step", "Predictor", "Action", "Chi-square", "df", "p"], rows, note)
