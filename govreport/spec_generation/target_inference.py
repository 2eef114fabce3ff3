"""Selection of the target value that is the event and, in a status column, of the value that is the non-event."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from govreport.array_types import BoolArray, IntArray
from govreport.config.model_spec import ModelCard, Spec, Target
from govreport.config.policy import DEFAULT_MIN_CELL_ROWS
from govreport.config.sample import ReadOptions
from govreport.data.parsing.cells import build_missing_tokens
from govreport.data.target_encoding import encode_target, normalize_target_value
from govreport.errors import InputError, Parameter, format_quoted_list
from govreport.formatting import format_count, format_number
from govreport.spec_generation.column_profiles import ColumnProfile
from govreport.stats.frequency_table import EVENT, UNKNOWN

_MAX_STATUS_COUNT = 30
_MAX_OMITTED_RATIO = 0.1  # of the omitted rows that may have a final outcome, to the rows of the rarer class
_EVENT_PATTERN = re.compile(
    r"true|yes|y|bad|(in )?default(ed)?|(charged?|chg|written|write) ?off|fraud|churn(ed)?|foreclos(ed|ure)"
    r"|non ?performing"
)
# In order of preference, since a loan that is still current may yet default.
_NON_EVENT_PATTERNS = [
    re.compile(r"false|no|n|good|(fully |re|pre)?paid( off| in full)?|p ?i ?f|settled|completed|(no|non) ?default"),
    re.compile(r"current|performing|active|up to date"),
]
_UNRESOLVED_PATTERN = re.compile(
    r"current|performing|active|open|issued|pending|unknown|indeterminate|(late|past due|in grace|in arrears)\b.*"
)


class StatusFilter(NamedTuple):
    """The `where` condition that reduces a status column to two values."""

    kept_levels: list[str]
    kept_mask: BoolArray  # by row
    omitted_text: str
    is_certain: bool  # whether the values' names settle which are the event and the non-event


@dataclass(frozen=True)
class TargetDraft:
    target: Target
    outcomes: IntArray  # of the rows that pass `status_filter`
    status_filter: StatusFilter | None
    description: str


def infer_target(
    column: ColumnProfile, specified_event: str | None, read_options: ReadOptions, source_name: str
) -> TargetDraft:
    """`specified_event` is a value or a value label."""
    row_counts = _count_values(column, read_options)
    _validate_value_counts(column.name, row_counts, source_name)
    if specified_event:
        event = _resolve_specified_event(column, specified_event, row_counts, source_name)
    else:
        event = _infer_event(column, row_counts)
    target = Target(column=column.name, event=event)
    spec = Spec.model_construct(model=ModelCard(name="Draft"), target=target, read=read_options)
    outcomes, _ = encode_target(column.levels, spec)
    status_filter = None
    if len(row_counts) > 2:
        status_filter = _build_status_filter(column, event, row_counts, is_event_specified=bool(specified_event))
        outcomes = outcomes[status_filter.kept_mask]
    return TargetDraft(target, outcomes, status_filter, _describe_event(column, event, outcomes, status_filter))


def _count_values(column: ColumnProfile, read_options: ReadOptions) -> dict[str, int]:
    """Return the row count of each non-missing value under its most frequent spelling, in descending order."""
    missing_tokens = build_missing_tokens(read_options.na)
    spellings: dict[str, str] = {}
    row_counts: Counter[str] = Counter()
    for level, row_count in Counter(column.levels.count_levels()).most_common():
        if level.lower() not in missing_tokens:
            row_counts[spellings.setdefault(normalize_target_value(level), level)] += row_count
    return dict(row_counts.most_common())


def _list_disclosed_values(row_counts: dict[str, int]) -> list[str]:
    return [value for value, row_count in row_counts.items() if row_count >= DEFAULT_MIN_CELL_ROWS]


def _validate_value_counts(column_name: str, row_counts: dict[str, int], source_name: str) -> None:
    remedy = t"Set {Parameter('target')} to the column that contains the outcome."
    if len(row_counts) < 2:
        cause = f"the target column {column_name!r} has a single class, or none"
        raise InputError(source_name, cause, remedy, code="single_class")
    # A status may equal the column's name, as "default" does, but not in so few rows.
    name_count = sum(count for value, count in row_counts.items() if value.casefold() == column_name.casefold())
    if len(row_counts) > 2 and 0 < name_count < DEFAULT_MIN_CELL_ROWS:
        cause = "the header is repeated among the data rows"
        raise InputError(source_name, cause, "Delete every header row except the first.", code="repeated_header")
    if len(row_counts) > _MAX_STATUS_COUNT or (len(row_counts) > 2 and len(_list_disclosed_values(row_counts)) < 2):
        cause = f"the target column {column_name!r} has {len(row_counts):,} values, and is neither binary nor a status"
        raise InputError(source_name, cause, remedy, code="non_binary_target")


def _resolve_specified_event(
    column: ColumnProfile, specified_event: str, row_counts: dict[str, int], source_name: str
) -> str:
    values_by_label = {label.casefold(): value for value, label in column.value_labels.items()}
    event = Target(column=column.name, event=values_by_label.get(specified_event.casefold(), specified_event)).event
    for value in row_counts:
        if normalize_target_value(value) == normalize_target_value(event):
            return value
    cause = f"the event {specified_event!r} is not a value of {column.name!r}"
    if disclosed_values := _list_disclosed_values(row_counts):
        cause += f", whose most frequent values are {format_quoted_list(disclosed_values)}"
    remedy = t"Set {Parameter('event')} to the value whose probability the model predicts."
    raise InputError(source_name, cause, remedy, code="unknown_event_value")


def _match_value(pattern: re.Pattern[str], column: ColumnProfile, value: str) -> bool:
    """Return whether `pattern` matches `value` or its label, ignoring case and punctuation."""
    text = column.value_labels.get(value, value)
    return pattern.fullmatch(re.sub(r"[\W_]+", " ", text).strip().lower()) is not None


def _infer_event(column: ColumnProfile, row_counts: dict[str, int]) -> str:
    """Return "1" for a 0/1 target, else the most frequent value named like an event, else the second most frequent."""
    if set(row_counts) == {"0", "1"}:
        return "1"
    values = list(row_counts) if len(row_counts) == 2 else _list_disclosed_values(row_counts)
    if named_values := [value for value in values if _match_value(_EVENT_PATTERN, column, value)]:
        return named_values[0]
    if {"0", "1"} <= set(values):
        return "1"
    return min(sorted(values[:2]), key=row_counts.__getitem__)


def _build_status_filter(
    column: ColumnProfile, event: str, row_counts: dict[str, int], *, is_event_specified: bool
) -> StatusFilter:
    candidates = [value for value in _list_disclosed_values(row_counts) if value != event]
    named_non_events = [
        value for pattern in _NON_EVENT_PATTERNS for value in candidates if _match_value(pattern, column, value)
    ]
    non_event = (named_non_events or candidates)[0]
    omitted_counts = {value: count for value, count in row_counts.items() if value not in (event, non_event)}
    resolved_row_count = sum(
        count for value, count in omitted_counts.items() if not _match_value(_UNRESOLVED_PATTERN, column, value)
    )
    is_certain = (
        (is_event_specified or _match_value(_EVENT_PATTERN, column, event))
        and bool(named_non_events)
        and resolved_row_count <= _MAX_OMITTED_RATIO * min(row_counts[event], row_counts[non_event])
    )
    # Rows with a missing outcome stay in scope, so that the report counts them as excluded.
    omitted_keys = set(map(normalize_target_value, omitted_counts))
    kept_levels = sorted(level for level in column.levels.names if normalize_target_value(level) not in omitted_keys)
    kept_mask = column.levels.map_levels(set(kept_levels).__contains__, True, bool)
    if column.missing_mask.any():
        kept_levels.append("")
    return StatusFilter(kept_levels, kept_mask, _describe_omitted_values(column, omitted_counts), is_certain)


def _describe_omitted_values(column: ColumnProfile, row_counts: dict[str, int]) -> str:
    disclosed_values = _list_disclosed_values(row_counts)
    parts = [f"{_format_value(column, value)} ({format_count(row_counts[value], 'row')})" for value in disclosed_values]
    if small_count := len(row_counts) - len(disclosed_values):
        parts.append(f"{format_count(small_count, 'value')} with under {DEFAULT_MIN_CELL_ROWS} rows")
    return ", ".join(parts)


def _format_value(column: ColumnProfile, value: str) -> str:
    label = column.value_labels.get(value)
    return f"{value} ({label})" if label else value


def _describe_event(column: ColumnProfile, event: str, outcomes: IntArray, status_filter: StatusFilter | None) -> str:
    labeled_row_count = int(np.count_nonzero(outcomes != UNKNOWN))
    rate_text = format_number(int(np.count_nonzero(outcomes == EVENT)) / labeled_row_count, "percent")
    rows_text = "rows"
    if status_filter:
        rows_text = f"the {format_count(labeled_row_count, 'row')} that `where` keeps"
    elif labeled_row_count < len(outcomes):
        rows_text = f"the {format_count(labeled_row_count, 'row')} with an outcome"
    return f"{column.name} = {_format_value(column, event)} is the event, in {rate_text} of {rows_text}"
