"""The check for placeholder codes that a numeric predictor holds, and the spec does not declare."""

from collections.abc import Iterator

from govreport.checks.definition import CheckDefinition, CheckMetadata, Measurement
from govreport.formatting import format_count, format_list, format_number, format_significant
lazy from govreport.checks.context import CheckContext

_CODE_DIGITS = 12
_MAX_LISTED_CODES = 3


def measure_sentinel_values(context: CheckContext) -> Iterator[Measurement]:
    """Yield one measurement for each predictor with a code, or else one for the sample."""
    screens = context.sample.value_screens
    if screens.sentinels and not any(screens.sentinels.values()):
        yield Measurement(value=0.0)
    for name, sentinels in screens.sentinels.items():
        if not sentinels:
            continue
        row_count = sum(sentinel.row_count for sentinel in sentinels)
        share = row_count / screens.row_count
        codes = format_list((format_significant(item.value, _CODE_DIGITS) for item in sentinels), _MAX_LISTED_CODES)
        rows = format_count(row_count, "row")
        yield Measurement(
            subject=name,
            value=share,
            detail=f"It holds {codes} in {rows}, apart from all its other values.",
            summary=f"In {context.sample_phrase}, {name} holds {codes} in {rows} ({format_number(share, 'percent')}), "
            "which looks like a code and is read as an amount. Correct it, or declare it under `special`.",
        )


SENTINEL_VALUES = CheckDefinition(
    CheckMetadata(
        id="sentinel_values",
        title="Undeclared codes",
        description="Share of rows with a placeholder code, such as -999, in a numeric predictor",
        value_label="the share of observations with a placeholder code",
        topic="data",
        scope="population",
        number_format="percent",
        max_threshold=1,
        affects_outcomes=True,
        invalidates="sample",
    ),
    measure_sentinel_values,
)
