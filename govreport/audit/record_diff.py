"""Listing the differences between two runs."""

import json
import math
from collections.abc import Collection, Iterator

from pydantic import JsonValue

from govreport.results.run import Run

_RELATIVE_TOLERANCE = 1e-7
_ABSOLUTE_TOLERANCE = 1e-9
_MAX_VALUE_LENGTH = 120
_DISPLAY_TEXT_KEYS = {
    "description",
    "detail",
    "evidence",
    "not_assessed_reason",
    "reason",
    "status_reason",
    "summary",
    "title",
}


def list_differences(
    recorded: Run, actual: Run, field_names: Collection[str], *, ignore_text: bool = False
) -> list[str]:
    """Return a message for each value under `field_names` that differs.

    With `ignore_text`, display text is not compared, because another release may word it differently.
    A run under earlier status rules is compared on the keys that it stored.
    """
    has_earlier_rules = recorded.status_rules_version < actual.status_rules_version
    recorded_values = _to_comparable_json(recorded, field_names, exclude_unset=has_earlier_rules)
    actual_values: JsonValue = _to_comparable_json(actual, field_names)
    if has_earlier_rules:
        actual_values = _select_stored_keys(actual_values, recorded_values)
    return list(_iter_differences(recorded_values, actual_values, "", ignore_text=ignore_text))


def list_status_differences(recorded: Run, actual: Run) -> list[str]:
    """Return a message for each status or action of `recorded` that `actual` does not repeat."""

    def collect_statuses(run: Run) -> dict[str, str]:
        statuses: dict[str, str] = {"The status": run.status, "The recommendation": run.recommendation.action}
        for check in run.checks:
            statuses[", ".join(filter(None, (check.id, check.sample, check.subject)))] = check.status
        return statuses

    actual_statuses = collect_statuses(actual)
    return [
        f"{label} is {status} in the report, and {actual_statuses.get(label, 'absent')} now."
        for label, status in collect_statuses(recorded).items()
        if actual_statuses.get(label) != status
    ]


def _to_comparable_json(run: Run, field_names: Collection[str], *, exclude_unset: bool = False) -> dict[str, JsonValue]:
    """Return the JSON values of `field_names`, in a form that does not depend on the order of findings or checks."""
    values = json.loads(run.model_dump_json(include=set(field_names), exclude_unset=exclude_unset))
    if "findings" in values:  # their order depends on the order in which notes were applied
        values["findings"] = {finding["id"]: finding for finding in values["findings"]}
    for parent in (values, *values.get("history", ())):
        if "checks" in parent:  # their order may differ between releases
            parent["checks"].sort(key=lambda check: (check["id"], check["sample"] or "", check["subject"] or ""))
    return dict(values)


def _select_stored_keys(actual: JsonValue, recorded: JsonValue) -> JsonValue:
    """Return `actual` without the keys that `recorded` lacks, at every depth."""
    if isinstance(actual, dict) and isinstance(recorded, dict):
        return {key: _select_stored_keys(value, recorded[key]) for key, value in actual.items() if key in recorded}
    if isinstance(actual, list) and isinstance(recorded, list) and len(actual) == len(recorded):
        return [_select_stored_keys(*pair) for pair in zip(actual, recorded, strict=True)]
    return actual


def _iter_differences(recorded: JsonValue, actual: JsonValue, path: str, *, ignore_text: bool) -> Iterator[str]:
    if isinstance(recorded, dict) and isinstance(actual, dict):
        for key in recorded | actual:
            if ignore_text and key in _DISPLAY_TEXT_KEYS and isinstance(recorded.get(key), str):
                continue
            key_path = f"{path}.{key}" if path else key
            yield from _iter_differences(recorded.get(key), actual.get(key), key_path, ignore_text=ignore_text)
    elif isinstance(recorded, list) and isinstance(actual, list):
        if len(recorded) != len(actual):
            yield f"{path} has {len(recorded):,} entries in the report, and {len(actual):,} now."
            return
        for index, (recorded_item, actual_item) in enumerate(zip(recorded, actual, strict=True)):
            item_path = f"{path}[{_format_item_label(recorded_item, index)}]"
            yield from _iter_differences(recorded_item, actual_item, item_path, ignore_text=ignore_text)
    elif not _is_equal_within_tolerance(recorded, actual):
        yield f"{path} is {_format_value(recorded)} in the report, and {_format_value(actual)} now."


def _is_equal_within_tolerance(recorded: JsonValue, actual: JsonValue) -> bool:
    """Allow for floating-point rounding, which differs between machines. Counts must be exactly equal."""
    if isinstance(recorded, float) and isinstance(actual, float):
        is_count = recorded.is_integer() and actual.is_integer()
        if not is_count:
            return math.isclose(recorded, actual, rel_tol=_RELATIVE_TOLERANCE, abs_tol=_ABSOLUTE_TOLERANCE)
    return recorded == actual


def _format_item_label(item: JsonValue, index: int) -> str:
    """Return the id, sample and subject if `item` is a check result, and otherwise `index`."""
    if isinstance(item, dict) and "computed_status" in item:
        return ", ".join(str(item[key]) for key in ("id", "sample", "subject") if item[key])
    return str(index)


def _format_value(value: JsonValue) -> str:
    if isinstance(value, dict | list):
        return "present"
    return "absent" if value is None else repr(value)[:_MAX_VALUE_LENGTH]
