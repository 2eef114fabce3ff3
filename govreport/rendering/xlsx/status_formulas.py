"""The Lights sheet, whose formulas recompute each status from the policy on the Limits sheet.

The formulas restate govreport/checks/status.py, checks/thresholds.py and results/escalation.py. Both implementations
are tested against tests/helpers/status_cases.py, so add a case there when a rule changes.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from xlsxwriter.utility import xl_col_to_name

from govreport.base_record import Status
from govreport.checks.definition import CheckMetadata
from govreport.checks.status import COUNT_TOLERANCE, CheckResult
from govreport.checks.thresholds import COMPARED_DECIMALS, is_interval_past_threshold, is_p_value_within_noise
from govreport.config.policy import Limit, Policy
from govreport.formatting import STATUS_LABELS
from govreport.rendering.xlsx.sheet_writer import BOLD, ITALIC, PLAIN, CellValue, Formula, SheetWriter, WorkbookWriter
from govreport.rendering.xlsx.statistic_formulas import MeasurementCells, MeasurementKey, StatisticCells
from govreport.results.run import Run


class _Column(StrEnum):
    """The columns of the Lights sheet that formulas refer to. They follow the order of `_HEADER`."""

    ROLE = "D"
    VALUE = "E"
    INTERVAL_LOW = "F"
    INTERVAL_HIGH = "G"
    P_VALUE = "H"
    MISFIT = "I"
    REVERSALS = "J"
    MINORITY_COUNT = "K"
    STREAK = "L"
    STATUS = "M"
    REPORTED_STATUS = "N"


_HEADER = [
    "Check", "Sample", "Subject", "Role", "Value", "Interval from", "to", "p", "Misfit", "Reversals", "Rarer outcomes",
    "Reviews amber", "Light", "As computed in the report", "Agrees",
]  # fmt: skip
_FIRST_CHECK_ROW = 6

# By field of `Limit`, the comparison that breaches it. `factor` is both a lower and an upper bound.
_LOWER_BOUND_OPERATORS = {"below": "<", "at_most": "<=", "factor": "<"}
_UPPER_BOUND_OPERATORS = {"above": ">", "at_least": ">=", "factor": ">"}
_CONDITIONS = {
    "p_below": (_Column.P_VALUE, "<"),
    "p_at_least": (_Column.P_VALUE, ">="),
    "misfit_above": (_Column.MISFIT, ">"),
    "reversals_above": (_Column.REVERSALS, ">"),
}
_STATUS_LITERALS = {status: f'"{label}"' for status, label in STATUS_LABELS.items()}

type LimitCells = dict[str, str]  # the address of each field of a `Limit` that is set


class RuleCells(NamedTuple):
    """None stands for a limit that the rule does not have."""

    amber: LimitCells | None
    red: LimitCells | None
    always_red: LimitCells | None


@dataclass(frozen=True)
class PolicyCells:
    """`policy`, and the addresses of its fields."""

    policy: Policy
    red_needs_evidence: str
    min_events: str
    escalate_after: str
    rules: dict[str, RuleCells]  # by check id


def write_status_sheets(workbook_writer: WorkbookWriter, run: Run, statistic_cells: StatisticCells) -> None:
    """Append the Lights and Limits sheets."""
    sheet = workbook_writer.add_sheet("Lights", "Every light, from its value and the policy's limits")
    limits_sheet = workbook_writer.add_sheet("Limits", f"The policy {run.policy.name}")
    check_ids = dict.fromkeys(check.id for check in run.checks)
    policy_cells = write_policy(limits_sheet, run.policy, [run.check_metadata[check_id] for check_id in check_ids])

    reported_label = STATUS_LABELS[run.computed_status]
    sheet.write_row(["Overall status", _build_overall_status_formula(run), "before overrides", reported_label], BOLD)
    sheet.write_row(
        ["Values in italics are rebuilt on the other sheets. The rest, and the intervals, are as reported."]
    )
    sheet.write_table_header(_HEADER)
    sheet.freeze_header()
    for check in run.checks:
        is_recomputable = not check.carried and not math.isnan(check.value)
        cells = statistic_cells.get(MeasurementKey(check.id, check.sample, check.subject)) if is_recomputable else None
        write_check_row(sheet, check, run.check_metadata[check.id], policy_cells, cells)
    sheet.highlight_statuses()


def write_policy(sheet: SheetWriter, policy: Policy, check_metadata: Iterable[CheckMetadata]) -> PolicyCells:
    """Write the settings of `policy`, then its limits for the checks in `check_metadata`."""

    def write_setting(label: str, value: float | None) -> str:
        return sheet.get_cell_address("B", sheet.write_row([label, value]))

    red_needs_evidence = write_setting("Red needs evidence", float(policy.red_needs_evidence))
    min_events = write_setting("Fewest events for green", policy.min_events)
    escalate_after = write_setting("Reviews amber that make red", policy.escalate_after)

    sheet.write_table_header(["Check", "Light", *(name.replace("_", " ") for name in Limit.model_fields)])
    rules = {}
    for metadata in check_metadata:
        rule = policy.get_rule(metadata.id)
        rules[metadata.id] = RuleCells(
            amber=_write_limit(sheet, [metadata.title, "amber"], rule.amber),
            red=_write_limit(sheet, [metadata.title, "red"], rule.red),
            always_red=_write_limit(sheet, [metadata.title, "always red"], rule.always_red),
        )
    return PolicyCells(policy, red_needs_evidence, min_events, escalate_after, rules)


def _write_limit(sheet: SheetWriter, labels: Sequence[str], limit: Limit | None) -> LimitCells | None:
    if limit is None:
        return None
    row = sheet.write_row([*labels, *(threshold for _, threshold in limit)])
    return {
        name: sheet.get_cell_address(xl_col_to_name(column_index), row)
        for column_index, (name, threshold) in enumerate(limit, len(labels))
        if threshold is not None
    }


def write_check_row(
    sheet: SheetWriter,
    check: CheckResult,
    metadata: CheckMetadata,
    policy_cells: PolicyCells,
    measurement_cells: MeasurementCells | None = None,
) -> None:
    """Write `check` with its status formula. The row refers to `measurement_cells`, if any, in place of constants."""
    row = sheet.next_row
    value: CellValue = check.value
    misfit: CellValue = check.misfit
    if measurement_cells:
        value = Formula(measurement_cells.value)
        if measurement_cells.misfit:
            misfit = Formula(measurement_cells.misfit)
    reported_label = STATUS_LABELS[check.computed_status]
    is_graded = check.role != "info" and not math.isnan(check.value)
    sheet.write_row(
        [
            metadata.title,
            check.sample,
            check.subject,
            check.role,
            value,
            *check.interval,
            check.p_value,
            misfit,
            check.reversals,
            check.effective_minority_count,
            check.streak or None,
            _build_status_formula(check, metadata, policy_cells, row) if is_graded else reported_label,
            reported_label,
            Formula(f'IF({_Column.STATUS}{row}={_Column.REPORTED_STATUS}{row},"yes","NO")'),
        ],
        ITALIC if measurement_cells else PLAIN,
    )


def _build_overall_status_formula(run: Run) -> Formula:
    last_row = _FIRST_CHECK_ROW + len(run.checks) - 1
    roles, statuses = (f"{column}{_FIRST_CHECK_ROW}:{column}{last_row}" for column in (_Column.ROLE, _Column.STATUS))

    def has_check(role: str, status: Status) -> str:
        return f'COUNTIFS({roles},"{role}",{statuses},{_STATUS_LITERALS[status]})>0'

    is_amber = _join_or(has_check("primary", "amber"), has_check("supporting", "red"))
    is_green = _join_and(has_check("primary", "green"), f"NOT({has_check('primary', 'not_assessed')})")
    return _build_status_selection(
        [
            (has_check("primary", "red"), "red"),
            (is_amber, "amber"),
            (is_green if run.is_validated else "FALSE", "green"),
        ],
        default="not_assessed",
    )


def _build_status_formula(check: CheckResult, metadata: CheckMetadata, policy_cells: PolicyCells, row: int) -> Formula:
    rule_cells = policy_cells.rules[check.id]
    is_past_amber = _build_breach_condition(rule_cells.amber, row)
    is_past_red = _build_breach_condition(rule_cells.red, row)
    minority_count = f"{_Column.MINORITY_COUNT}{row}"
    has_too_few_events = _join_and(
        f"ISNUMBER({minority_count})", f"{minority_count}<{policy_cells.min_events}-{COUNT_TOLERANCE:G}"
    )
    is_proven = _join_or(
        f"{policy_cells.red_needs_evidence}=0", _build_interval_condition(check, metadata, policy_cells, row)
    )
    is_red = _join_and(is_past_red, is_proven)
    if rule_cells.always_red:
        # Past the red limit, a segment or a sample with too few events needs evidence despite `always_red`.
        is_suspended = is_past_red if check.is_segment else _join_and(is_past_red, has_too_few_events)
        is_always_red = _join_and(_build_breach_condition(rule_cells.always_red, row), f"NOT({is_suspended})")
        is_red = _join_or(is_always_red, is_red)

    is_amber = _join_or(is_past_red, is_past_amber)
    is_noise = f"NOT({is_proven})"
    if is_p_value_within_noise(policy_cells.policy.get_rule(check.id), check, metadata):
        is_noise = f"{policy_cells.red_needs_evidence}<>0"
    escalate_after = policy_cells.escalate_after
    is_escalated = _join_and(is_amber, f"{escalate_after}>0", f"{_Column.STREAK}{row}>={escalate_after}")
    return _build_status_selection(
        [
            (is_red, "red"),
            (_join_and(is_amber, has_too_few_events, is_noise), "not_assessed"),
            (is_escalated, "red"),
            (is_amber, "amber"),
            (has_too_few_events, "not_assessed"),
        ],
        default="not_assessed" if check.invalidated_by or check.insufficient_evidence_reason else "green",
    )


def _build_breach_condition(limit_cells: LimitCells | None, row: int) -> str:
    """Return the condition that the value in `row` is past any bound of the limit, and meets all its conditions."""
    if limit_cells is None:
        return "FALSE"
    value = f"{_Column.VALUE}{row}"
    comparisons = _list_bound_comparisons(limit_cells, low=value, high=value)
    conditions = [_join_or(*comparisons)] if comparisons else []
    for name, (column, operator) in _CONDITIONS.items():
        if name in limit_cells:
            conditions += [f"ISNUMBER({column}{row})", f"{column}{row}{operator}{limit_cells[name]}"]
    return _join_and(*conditions)


def _build_interval_condition(check: CheckResult, metadata: CheckMetadata, policy_cells: PolicyCells, row: int) -> str:
    """Return the condition that the whole interval in `row` is past the amber or the red limit."""
    rule_cells = policy_cells.rules[check.id]
    comparisons_by_limit = [
        _list_bound_comparisons(limit_cells, low=f"{_Column.INTERVAL_LOW}{row}", high=f"{_Column.INTERVAL_HIGH}{row}")
        for limit_cells in (rule_cells.amber, rule_cells.red)
        if limit_cells is not None
    ]
    first_limit_has_bounds = bool(comparisons_by_limit and comparisons_by_limit[0])
    if first_limit_has_bounds and all(map(math.isfinite, check.interval)):
        return _join_or(*(comparison for comparisons in comparisons_by_limit for comparison in comparisons))
    # There are no cells to compare, so the condition is a constant.
    is_proven = is_interval_past_threshold(policy_cells.policy.get_rule(check.id), check, metadata)
    return "TRUE" if is_proven else "FALSE"


def _list_bound_comparisons(limit_cells: LimitCells, *, low: str, high: str) -> list[str]:
    """Return the comparisons of the cell `high` with each lower bound, and of the cell `low` with each upper bound."""
    comparisons = []
    for name, operator in _LOWER_BOUND_OPERATORS.items():
        if name in limit_cells:
            bound = f"1/{limit_cells[name]}" if name == "factor" else limit_cells[name]
            comparisons.append(_build_rounded_comparison(high, operator, bound))
    for name, operator in _UPPER_BOUND_OPERATORS.items():
        if name in limit_cells:
            comparisons.append(_build_rounded_comparison(low, operator, limit_cells[name]))
    return comparisons


def _build_rounded_comparison(value: str, operator: str, bound: str) -> str:
    """A value that rounds to 0 is compared unrounded, so that a tiny positive value still exceeds a bound of 0."""
    rounded_value = f"ROUND({value},{COMPARED_DECIMALS})"
    return f"IF({rounded_value}=0,{value},{rounded_value}){operator}ROUND({bound},{COMPARED_DECIMALS})"


def _build_status_selection(branches: Sequence[tuple[str, Status]], default: Status) -> Formula:
    """Return nested IFs that evaluate to the status of the first branch whose condition holds, or else `default`."""
    expression = _STATUS_LITERALS[default]
    for condition, status in reversed(branches):
        expression = f"IF({condition},{_STATUS_LITERALS[status]},{expression})"
    return Formula(expression)


def _join_or(*conditions: str) -> str:
    return _join_conditions("OR", conditions)


def _join_and(*conditions: str) -> str:
    return _join_conditions("AND", conditions)


def _join_conditions(function_name: str, conditions: Sequence[str]) -> str:
    """No conditions give FALSE for AND too, because a limit with no fields is never breached."""
    match conditions:
        case []:
            return "FALSE"
        case [condition]:
            return condition
        case _:
            return f"{function_name}({','.join(conditions)})"
