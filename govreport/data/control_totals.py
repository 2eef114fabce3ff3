"""Comparison of a data source, before any filter, with the control totals from the system that exported it."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from govreport.config.model_spec import Spec
from govreport.config.sample import ControlTotals
from govreport.data.batch import ColumnKey
from govreport.data.dataset import TypedBatch
from govreport.data.target_encoding import encode_target
from govreport.errors import InputError
from govreport.stats.frequency_table import EVENT

_RELATIVE_SUM_TOLERANCE = 1e-13  # the rounding error of a float64 sum


@dataclass(frozen=True)
class ObservedTotals:
    row_count: int
    event_count: int
    sums: dict[str, float]


def list_total_keys(totals: ControlTotals, spec: Spec) -> list[ColumnKey]:
    target_keys = [] if totals.events is None else [ColumnKey("level", spec.target.column)]
    return target_keys + [ColumnKey("number", column) for column in totals.sums]


def compute_totals(totals: ControlTotals, spec: Spec, typed_batch: TypedBatch) -> ObservedTotals:
    batch = typed_batch.batch
    event_count = 0
    if totals.events is not None:
        outcome, _ = encode_target(batch.get_levels(spec.target.column), spec)
        event_count = int(np.count_nonzero(outcome == EVENT))
    sums = {column: float(np.nansum(batch.get_numbers(column))) for column in totals.sums}
    return ObservedTotals(batch.row_count, event_count, sums)


def require_matching_totals(expected: ControlTotals, observed: ObservedTotals, source_name: str) -> None:
    """Raise InputError unless counts are equal, and each sum is equal to the decimal places of its expected value."""
    counts = {"rows": (expected.rows, observed.row_count), "events": (expected.events, observed.event_count)}
    mismatches = [
        f"{name}: expected {expected_count:,}, read {observed_count:,}"
        for name, (expected_count, observed_count) in counts.items()
        if expected_count is not None and expected_count != observed_count
    ]
    for column, expected_sum in expected.sums.items():
        decimal_places = max(-int(Decimal(str(expected_sum)).normalize().as_tuple().exponent), 0)
        tolerance = 0.5 * 10.0**-decimal_places + _RELATIVE_SUM_TOLERANCE * abs(expected_sum)
        if abs(observed.sums[column] - expected_sum) > tolerance:
            mismatches.append(f"sum of {column!r}: expected {expected_sum:,.15g}, read {observed.sums[column]:,.15g}")
    if mismatches:
        raise InputError(
            source_name,
            f"it does not match its control totals ({'; '.join(mismatches)})",
            "Export it again, or correct the totals. They count every row, before filters and without weights.",
            code="control_total_mismatch",
        )


def describe_totals(totals: ControlTotals) -> str:
    """Return the names of the totals that matched, for the report."""
    names = [name for name in ("rows", "events") if getattr(totals, name) is not None]
    return "matched for " + ", ".join(names + [f"sum of {column}" for column in totals.sums])
