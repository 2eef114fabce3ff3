"""Page one's table, with one row for each topic."""

import math

from govreport.checks.builtin.calibration import OBSERVED_EXPECTED
from govreport.checks.builtin.data_quality import EXCLUDED_ROWS
from govreport.checks.builtin.discrimination import AUC
from govreport.checks.builtin.explanation import MONOTONICITY
from govreport.checks.builtin.fairness import ADVERSE_IMPACT
from govreport.checks.builtin.rank_ordering import GRADE_ORDER, RANK_ORDER
from govreport.checks.builtin.specification import IMPLEMENTATION, SIGNIFICANCE
from govreport.checks.builtin.stability import PSI
from govreport.checks.builtin.timeliness import FRESHNESS, OUTCOME_COMPLETENESS
from govreport.checks.definition import CheckMetadata, Topic
from govreport.checks.status import CheckResult
from govreport.checks.thresholds import format_limit, get_limit_bounds
from govreport.config.policy import Limit
from govreport.formatting import EMPTY_CELL, format_count, format_number, format_p_value_label, truncate_text
from govreport.report.context import SECTION_KEY_BY_TOPIC, ReportContext, build_status_cell, list_reported_topics
from govreport.report.document import Cell, StatusCell, Table, TextCell
from govreport.results.run import Run

_MAX_CHECK_TITLE_LENGTH = 70
_MAX_ODDS_RATIO = 100  # a larger misfit is displayed as a bound
_CHECK_IDS_WITHOUT_BASELINE = (OBSERVED_EXPECTED.id, EXCLUDED_ROWS.id)  # their baseline values are uninformative
_RESULT_TEMPLATES = {  # for checks whose title does not say what the value measures
    OUTCOME_COMPLETENESS.id: "recent level is {} times the usual",
    FRESHNESS.id: "{} months overdue",
    MONOTONICITY.id: "reversal of {} standard deviations",
}
_HEADLINE_CHECK_IDS: dict[Topic, tuple[str, ...]] = {  # in order of preference
    "data": (EXCLUDED_ROWS.id,),
    "specification": (IMPLEMENTATION.id, SIGNIFICANCE.id),
    "discrimination": (AUC.id,),
    "rank ordering": (GRADE_ORDER.id, RANK_ORDER.id),
    "calibration": (OBSERVED_EXPECTED.id,),
    "stability": (PSI.id,),
    "fairness": (ADVERSE_IMPACT.id,),
}


def build_topic_table(context: ReportContext) -> Table:
    header = ["Topic", "Status", "Result", "Sample", "Threshold"]
    return Table("", header, [_build_topic_row(context, topic) for topic in list_reported_topics(context.run)])


def _build_topic_row(context: ReportContext, topic: Topic) -> list[Cell]:
    run = context.run
    topic_cell = TextCell(topic.capitalize(), link=SECTION_KEY_BY_TOPIC[topic])
    check = run.get_deciding_check(topic)
    open_text = _describe_open_findings(run, topic)
    if check is None:
        if context.is_review and context.model.source != "score":
            return [topic_cell, StatusCell("info"), open_text or "Unchanged since the baseline", "", ""]
        reason = "No equation to test" if topic == "specification" else "No later sample"
        return [topic_cell, StatusCell("not_assessed"), reason, "", ""]

    status_cell = _build_topic_status_cell(run, topic, check)
    headline = _find_headline_check(run, topic) if status_cell.status == "green" else None
    check = headline or check
    result_text = _format_headline(context, check) if headline else _format_result(context, check)
    if open_text and not check.is_breach:
        result_text += f"; {open_text}"
    sample_cell = TextCell(context.get_sample_label(check.sample or ""), "carried over" if check.carried else "")
    return [topic_cell, status_cell, result_text, sample_cell, _format_threshold(context, check)]


def _describe_open_findings(run: Run, topic: Topic) -> str:
    """Count the topic's open findings whose checks `run` did not repeat. Return "" if there are none."""
    check_ids = {metadata.id for metadata in run.check_metadata.values() if metadata.topic == topic}
    check_ids -= {check.id for check in run.checks}
    open_count = sum(finding.state == "open" and finding.check in check_ids for finding in run.findings)
    return f"{format_count(open_count, 'finding')} not retested and still open" if open_count else ""


def _find_headline_check(run: Run, topic: Topic) -> CheckResult | None:
    """Return the topic's headline check on the latest sample, which is out of time if there is such a sample."""

    def is_out_of_time(check: CheckResult) -> bool:
        sample = run.samples.get(check.sample or "")
        return sample is None or sample.role == "oot"

    for check_id in _HEADLINE_CHECK_IDS[topic]:
        checks = [
            check
            for check in run.checks
            if check.id == check_id and check.role == "primary" and not math.isnan(check.value)
        ]
        if check_id == ADVERSE_IMPACT.id:  # the lowest ratio is the headline
            checks.sort(key=lambda check: -check.value)
        if checks:
            return max(reversed(checks), key=is_out_of_time)
    return None


def _format_headline(context: ReportContext, check: CheckResult) -> str:
    sample = None if check.carried else context.run.samples.get(check.sample or "")
    if check.id == AUC.id:
        figures = {"AUC": check.value, "Gini": 2 * check.value - 1, "KS": sample.ks if sample else math.nan}
        return ", ".join(
            f"{name} {format_number(value, 'stat')}" for name, value in figures.items() if not math.isnan(value)
        )
    if check.id == SIGNIFICANCE.id:
        checks = [other for other in context.run.checks if other.id == SIGNIFICANCE.id]
        significant_count = sum(other.computed_status == "green" for other in checks)
        return f"{significant_count} of {format_count(len(checks), 'predictor')} significant"
    if check.id in (RANK_ORDER.id, GRADE_ORDER.id) and not check.is_breach:
        return f"No significant reversal between {'deciles' if check.id == RANK_ORDER.id else 'grades'}"
    return _format_result(context, check)


def _format_result(context: ReportContext, check: CheckResult) -> str:
    metadata = context.get_metadata(check)
    title = truncate_text(context.format_check_title(check), _MAX_CHECK_TITLE_LENGTH)
    value_cell = context.build_value_cell(check)
    if value_cell.text == EMPTY_CELL:
        return title
    if template := _RESULT_TEMPLATES.get(check.id):
        return f"{title}: {template.format(value_cell.text)} {value_cell.aside}".strip()
    text = f"{title}: {format_p_value_label(value_cell.text, metadata.number_format)}"
    if math.isfinite(check.misfit):
        return f"{text}, odds off by {_format_misfit(check.misfit)}"
    if check.subject or context.baseline.sample.role != "dev" or math.isnan(check.baseline_value):
        return f"{text} {value_cell.aside}".strip()
    if metadata.baseline_label:
        return f"{text}, from {metadata.baseline_label} {format_number(check.baseline_value, 'stat')}"
    if check.id in _CHECK_IDS_WITHOUT_BASELINE or metadata.number_format == "p":
        return f"{text} {value_cell.aside}".strip()
    return f"{text}, baseline {format_number(check.baseline_value, metadata.number_format)}"


def _format_threshold(context: ReportContext, check: CheckResult) -> str:
    """Return the red threshold of a red check, and otherwise the first threshold that the check could breach."""
    metadata, rule = context.get_metadata(check), context.run.policy.get_rule(check.id)
    if metadata.number_format == "flag":
        return ""
    amber_limit, red_limit = (_format_brief_limit(limit, metadata) for limit in (rule.amber, rule.red))
    if red_limit and ((check.computed_status == "red" and not check.is_escalated) or not amber_limit):
        return f"Red: {red_limit}"
    return f"Amber: {amber_limit}" if amber_limit else ""


def _format_brief_limit(limit: Limit | None, metadata: CheckMetadata) -> str:
    """State the conditions on p in words. The monitoring plan and the appendices have the exact limit."""
    if limit is None or limit.p_below is None:
        return format_limit(limit, metadata)
    if limit.misfit_above is not None:
        return f"odds off by over {_format_misfit(limit.misfit_above)}, if significant"
    if metadata.number_format == "p" or not get_limit_bounds(limit):
        return format_limit(limit, metadata)
    return f"{format_limit(limit.replace_fields(p_below=None), metadata)}, if significant"


def _format_misfit(misfit: float) -> str:
    """Return a misfit in log-odds as a relative error in the odds."""
    odds_ratio = math.exp(min(misfit, math.log(_MAX_ODDS_RATIO)))
    if odds_ratio < 2:
        return f"{odds_ratio - 1:.0%}"
    return (
        f"a factor of {odds_ratio:.1f}"
        if misfit < math.log(_MAX_ODDS_RATIO)
        else f"a factor of {_MAX_ODDS_RATIO} or more"
    )


def _build_topic_status_cell(run: Run, topic: Topic, deciding_check: CheckResult) -> StatusCell:
    status = run.get_topic_status(topic)
    if status == "green":
        checks = run.list_checks(topic)
        if any(check.override for check in checks):
            return StatusCell(status, aside="with an override")
        if any(check.waiver for check in checks):
            return StatusCell(status, aside="with a waiver")
    if status == deciding_check.status:
        return build_status_cell(deciding_check)
    if deciding_check.status != "red":
        return StatusCell(status)
    cause = "an earlier cohort" if run.is_superseded_red(deciding_check) else "a supporting check"
    return StatusCell(status, aside=f"{cause} is red")
