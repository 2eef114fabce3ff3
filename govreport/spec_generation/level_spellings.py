"""Selection of the `levels` entries for levels that differ only in case or spacing."""

import re

from govreport.config.policy import DEFAULT_MIN_CELL_ROWS
from govreport.data.level_vocabulary import group_spellings
from govreport.spec_generation.column_profiles import ColumnProfile

_RATING_PATTERN = re.compile(r"(?i)[abc]{1,3}[1-3+-]?")  # case can distinguish ratings, such as bb and BB


def select_spellings(column: ColumnProfile) -> list[str]:
    """Return the most frequent spelling of each level that has several, or every spelling of a rating."""
    row_counts = column.levels.count_levels()
    common_spellings = (spelling for spelling, row_count in row_counts.items() if row_count >= DEFAULT_MIN_CELL_ROWS)
    selected = []
    for form, spellings in group_spellings(common_spellings).items():
        if len(spellings) > 1:
            selected += spellings if _RATING_PATTERN.fullmatch(form) else [max(spellings, key=row_counts.__getitem__)]
    return selected
