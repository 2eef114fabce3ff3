"""The log-odds equation of a linear model, as text."""

from govreport.formatting import format_significant
from govreport.models.linear import DesignColumn, LinearModel
from govreport.report.context import ReportContext

_MAX_EQUATION_TERMS = 60
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"


def _format_factor(context: ReportContext, name: str, level: str | None) -> str:
    encoder = context.model.scorer.encoders[name]
    if level is not None:
        is_categorical = encoder.binning.cuts is None
        return f"[{name} = {level}]" if is_categorical else f"[{name} {context.get_level_label(name, level)}]"
    if encoder.coding == "woe":
        return f"WoE({name})"
    return {"log": f"ln({name})", "log1p": f"ln(1 + {name})", None: name}[encoder.transform]


def _format_equation_term(context: ReportContext, column: DesignColumn, estimate: float) -> str:
    tokens = ["−" if estimate < 0 else "+", format_significant(abs(estimate))]
    for name, level in column.factors:
        tokens += ["×", _format_factor(context, name, level)]
    return _NO_BREAK_SPACE.join(tokens)


def format_equation(context: ReportContext) -> str:
    """Return the log-odds equation, or "" if the model has none or its fit did not converge."""
    scorer = context.model.scorer
    if not isinstance(scorer, LinearModel) or context.scale.kind == "points" or context.model.converged is False:
        return ""
    terms = [(column, estimate) for column, estimate in scorer.equation.iter_coefficients() if estimate]
    left_side = "probit(p) =" if context.spec.is_probit else "ln(p / (1 − p)) ="
    texts = [left_side, format_significant(scorer.equation.intercept).replace("-", "−")]
    if len(terms) > _MAX_EQUATION_TERMS:
        texts.append(f"+ the sum of coefficient × value over {len(terms)} terms, in the table of estimates")
    else:
        texts += [_format_equation_term(context, column, estimate) for column, estimate in terms]
    return " ".join(texts)
