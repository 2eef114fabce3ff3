"""Gains tables and curves. Every expected value is calculated by hand from the definition."""

import math

import pytest

from govreport.stats.discrimination import RocCurve
from govreport.stats.gains import compute_flagged_shares, compute_gains_table, find_ks_index

# 100 rows with 20 events. Cumulatively there are 10, 40 and 100 rows, 6, 15 and 20 events, and 4, 25 and 80 non-events.
ROW_COUNTS = [10, 30, 60]
EVENT_COUNTS = [6, 9, 5]
CURVE = RocCurve(score=[3, 2, 1], events=[6 / 20, 15 / 20, 1], non_events=[4 / 80, 25 / 80, 1])
EXPECTED_COLUMNS = {
    "flagged_share": [0.1, 0.4, 1],
    "recall": [0.3, 0.75, 1],
    "precision": [0.6, 0.375, 0.2],
    "false_positive_rate": [0.05, 0.3125, 1],
    "f1": [0.4, 0.5, 1 / 3],  # the harmonic mean of precision and recall
    "lift": [3, 1.5, 5 / 12],
    "cumulative_lift": [3, 1.875, 1],
    "ks": [0.25, 0.4375, 0],
}


@pytest.mark.parametrize("column", EXPECTED_COLUMNS)
def test_gains_table_matches_hand_calculation(column):
    table = compute_gains_table(ROW_COUNTS, EVENT_COUNTS, total_row_count=100, total_event_count=20)
    assert [getattr(row, column) for row in table] == pytest.approx(EXPECTED_COLUMNS[column])


def test_ks_is_positive_for_reversed_score():
    first_row, _ = compute_gains_table([10, 10], [1, 4], total_row_count=20, total_event_count=5)
    assert first_row.ks == pytest.approx(9 / 15 - 1 / 5)


def test_ratios_to_events_are_nan_without_events():
    [row] = compute_gains_table([10], [0], total_row_count=10, total_event_count=0)
    assert all(map(math.isnan, (row.recall, row.lift, row.cumulative_lift, row.ks)))
    assert (row.precision, row.f1, row.false_positive_rate) == (0, 0, 1)


def test_curve_statistics_match_hand_calculation():
    assert compute_flagged_shares(CURVE, 0.2) == pytest.approx(EXPECTED_COLUMNS["flagged_share"])
    assert find_ks_index(CURVE) == 1


def test_ks_index_is_first_of_equal_absolute_differences():
    assert find_ks_index(RocCurve(score=[3, 2, 1], events=[0, 0.75, 1], non_events=[0.25, 0.5, 1])) == 0
