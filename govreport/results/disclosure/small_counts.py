"""The test of a row count against the policy's `min_cell_rows`."""

from govreport.config.policy import NO_SUPPRESSION

_COUNT_DECIMALS = 6


def is_small(row_count: float, min_cell_rows: int) -> bool:
    return min_cell_rows != NO_SUPPRESSION and 0 < round(row_count, _COUNT_DECIMALS) < min_cell_rows
