"""The conclusion that opens the model section."""

from govreport.checks.status import CheckResult
from govreport.formatting import format_count, format_list, format_sentence, lowercase_first_letter
from govreport.report.conclusions import conclude_topics
from govreport.report.context import ReportContext

_MAX_NAMED_WEAKNESSES = 2
_WEAKNESS_TEMPLATES = {
    "implementation": "the production score differs from the documented model on {samples}",
    "convergence": "the fit did not converge",
    "global_null": "the global tests do not all find that the predictors explain the outcome",
    "replication": "a refit does not reproduce the stated coefficients",
    "sign": "the effect of {subjects} does not have the expected sign",
    "significance": "there is no statistically significant effect of {subjects}",
    "collinearity": "collinearity inflates the standard error of {subjects}",
    "information_value": "the information value of {subjects} is outside the policy's range",
    "events_per_parameter": "there are too few {events} for the number of parameters",
}
_STRENGTHS = {
    "significance": "every predictor is significant",
    "sign": "every stated sign is as expected",
    "collinearity": "collinearity is low",
    "replication": "a refit reproduces its coefficients",
    "implementation": "the production score matches it",
}


def describe_model_conclusion(context: ReportContext) -> str:
    checks = context.run.list_checks("specification")
    status = context.run.get_topic_status("specification")
    breaches = [check for check in checks if check.status in ("amber", "red")]
    subject = _describe_model_type(context)
    if any(check.override or check.waiver for check in checks):
        pass_text = f"{subject} is graded with an override or a waiver."
        return conclude_topics(context, ["specification"], pass_text).lead
    if weaknesses := _list_weaknesses(context, breaches):
        if status in ("amber", "red"):
            severity = "a material weakness" if status == "red" else "a weakness"
            return f"{subject} has {severity}: {weaknesses}."
        if status == "green":
            return f"{subject} has no material weakness, although {weaknesses}."
    if context.model.source == "score":
        return "Only the model's score was supplied, so its specification could not be tested."
    if context.model.source == "estimator" and status != "green":
        return f"{subject} was run as supplied. It has no stated coefficients, so none could be tested."
    if status != "green":
        return f"{subject} is taken as given: its specification could not be assessed."
    strengths = [
        text
        for check_id, text in _STRENGTHS.items()
        if {check.status for check in checks if check.id == check_id} == {"green"}
    ]
    evidence = f": {format_list(strengths)}" if strengths else ""
    return format_sentence(f"{subject} passes the specification tests that could be run{evidence}")


def _describe_model_type(context: ReportContext) -> str:
    if context.model.source == "fitted":
        return f"The logistic regression on {format_count(len(context.model.predictors), 'predictor')}"
    if context.model.source == "estimator":
        return f"The model with {format_count(len(context.model.predictors), 'input')}"
    return f"The supplied {context.model.source}"


def _list_weaknesses(context: ReportContext, breaches: list[CheckResult]) -> str:
    """Return the most severe of `breaches` as clauses, with a count of the other checks."""
    checks_by_id: dict[str, list[CheckResult]] = {}
    for check in sorted(breaches, key=lambda check: (check.status != "red", check.role != "primary")):
        checks_by_id.setdefault(check.id, []).append(check)
    groups = list(checks_by_id.values())
    clauses = [_describe_weakness(context, checks) for checks in groups[:_MAX_NAMED_WEAKNESSES]]
    if other_count := len(groups[_MAX_NAMED_WEAKNESSES:]):
        clauses.append(f"the appendix lists {format_count(other_count, 'further test')} in breach")
    return "; ".join(clauses)


def _describe_weakness(context: ReportContext, checks: list[CheckResult]) -> str:
    if template := _WEAKNESS_TEMPLATES.get(checks[0].id):
        return template.format(
            subjects=format_list(map(context.format_subject, checks), 4),
            samples=format_list([context.describe_sample(check.sample or "") for check in checks], 3),
            events=context.event.plural,
        )
    return f"the test of {lowercase_first_letter(context.get_metadata(checks[0]).title)} breaches its threshold"
