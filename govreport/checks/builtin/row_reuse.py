"""Checks for rows that repeat within a sample, or that repeat development's."""

import math
from collections.abc import Iterator

lazy import numpy as np

from govreport.checks.definition import (
    CheckDefinition,
    CheckMetadata,
    Measurement,
)
from govreport.formatting import format_number
lazy from govreport.checks.context import CheckContext
lazy from govreport.evaluation.records import SampleResult

_MIN_EVENT_COPY_COUNT = 5
_MIN_EVENT_SHARE_RATIO = 2  # to the share of rows; above it, the copies are concentrated in the events
_MIN_ROUNDED_ID_COUNT = 5
_MIN_ROUNDED_ID_SHARE = 0.01  # a few long ids end in zeros by chance
_OBSTACLE_REASONS = {
    "not_measured": "the validation stored no hashes of development's rows",
    "chance": "so many rows are equal by chance that it cannot tell whether any come from development",
    "too_few_rows": "too few rows can be compared to tell whether any come from development",
    "recurring": "rows have development's predictors but not its outcomes, as accounts that are observed again do",
    "too_few_events": "rows have development's predictors under other dates, and with so few events it cannot tell "
    "whether they are copies or accounts that are observed again",
}


def measure_overlap(context: CheckContext) -> Iterator[Measurement]:
    sample, ids = context.sample, context.sample.id_statistics
    if context.is_baseline or context.baseline.sample.role != "dev":
        return
    content = sample.row_reuse.overlap
    could_overlap = sample.role == "val" or (sample.not_later_share > 0 and math.isnan(ids.repeated_share))
    if _have_same_aggregates(sample, context.baseline.sample):
        yield _create_overlap_measurement(context, 1, "It is the development sample over again.")
    elif content.obstacle == "too_few_events" and not (ids.overlap_by and ids.overlap_share):
        yield Measurement(not_applicable_reason=_OBSTACLE_REASONS[content.obstacle])
    elif ids.overlap_by and not content.share > ids.overlap_share + _get_estimate_margin(ids.overlap_share):
        yield _create_overlap_measurement(context, ids.overlap_share, f"Rows were matched on {ids.overlap_by}.")
    elif content.obstacle is None:
        columns = "id and content" if content.uses_ids else "content and date" if context.spec.date else "content"
        if content.is_redated:
            columns = "content and outcomes, under other dates"
        scope = ", in a subsample" if content.is_sampled else ""
        detail = f"Rows were matched on {columns}{scope}, less the matches that chance explains."
        yield _create_overlap_measurement(context, content.share, detail)
    elif context.spec.id and could_overlap:
        reason = f"its ids, or development's, are all blank or rounded, and {_OBSTACLE_REASONS[content.obstacle]}"
        yield Measurement(not_assessed_reason=reason)
    else:
        reason = f"{_OBSTACLE_REASONS[content.obstacle]}; it is not the development sample over again"
        yield Measurement(not_applicable_reason=reason)


def _get_estimate_margin(id_overlap_share: float) -> float:
    """Return by how much an estimate from content must exceed an exact share from ids in order to replace it."""
    return 0.01 if id_overlap_share else 0.0


def _create_overlap_measurement(context: CheckContext, share: float, detail: str) -> Measurement:
    summary = (
        f"Of the rows of {context.sample_phrase}, {_format_row_share(context.sample, share)} also occur in the "
        "development sample, so they do not test the model. Remove them and test again."
    )
    return Measurement(value=share, detail=detail, summary=summary if share else "")


def _format_row_share(sample: SampleResult, share: float) -> str:
    row_count = round(share * (sample.row_reuse.row_count or sample.rows_used))
    return f"{row_count:,} ({format_number(share, 'percent')})"


def _have_same_aggregates(first: SampleResult, second: SampleResult) -> bool:
    def list_aggregates(sample: SampleResult) -> list[float]:
        distributions = [sample.distribution, *(profile.distribution for profile in sample.profiles.values())]
        bin_counts = [count for distribution in distributions for count in distribution.counts]
        return [sample.observed, sample.expected, sample.auc, *bin_counts]

    return bool(np.allclose(list_aggregates(first), list_aggregates(second), rtol=1e-9, atol=0, equal_nan=True))


OVERLAP = CheckDefinition(
    CheckMetadata(
        id="overlap",
        title="Overlap with development",
        description="Share of rows that are also development rows",
        value_label="the share of observations also in development",
        topic="data",
        scope="population",
        number_format="percent",
        max_threshold=1,
        affects_outcomes=True,
        invalidates="sample",
        inapplicable_status="info",
    ),
    measure_overlap,
)


def measure_duplicate_rows(context: CheckContext) -> Iterator[Measurement]:
    reuse, weight = context.sample.row_reuse, context.spec.weight
    if not reuse.row_count or (weight and weight.kind == "frequency"):
        return
    if reuse.copy_count is None:
        reason = "so many rows are equal, by chance or as one account's, that it cannot tell whether any are copies"
        yield Measurement(not_applicable_reason=reason)
    elif not reuse.copy_count:
        yield Measurement(value=0)
    else:
        row_share = min(reuse.copy_count / reuse.row_count, 1)
        # Copies of a rare event are a negligible share of the rows, yet they multiply the event rate.
        event_share, event_text = 0.0, ""
        if reuse.event_copy_count >= _MIN_EVENT_COPY_COUNT and context.sample.events:
            event_share = min(reuse.event_copy_count / context.sample.events, 1)
            event_text = f", including {format_number(event_share, 'percent')} of the {context.event.plural},"
        copies_text = f"{_format_row_share(context.sample, row_share)}{event_text}"
        yield Measurement(
            value=event_share if event_share > _MIN_EVENT_SHARE_RATIO * row_share else row_share,
            detail=f"Of {reuse.row_count:,} rows, {copies_text} are copies. They stay in the counts and estimates, "
            "and add no evidence to any interval or test.",
            summary=f"Of the rows of {context.sample_phrase}, {copies_text} are exact copies of other rows, "
            f"as a faulty "
            "join or a repeated load makes them. Remove the copies and test again.",
        )


DUPLICATE_ROWS = CheckDefinition(
    CheckMetadata(
        id="duplicate_rows",
        title="Duplicate rows",
        description="Share of rows (or of events, if over twice as high) that are exact copies",
        value_label="the share of duplicates",
        topic="data",
        scope="population",
        number_format="percent",
        max_threshold=1,
        affects_outcomes=True,
        invalidates="sample",
        inapplicable_status="info",
    ),
    measure_duplicate_rows,
)


def measure_repeated_ids(context: CheckContext) -> Iterator[Measurement]:
    if not context.spec.id:
        return
    sample = context.sample
    reuse, repeated_share = sample.row_reuse, sample.id_statistics.repeated_share
    if reuse.rounded_id_count < max(_MIN_ROUNDED_ID_COUNT, _MIN_ROUNDED_ID_SHARE * reuse.row_count):
        yield Measurement(value=repeated_share, not_assessed_reason="every id is blank")
        return
    rounded_share = reuse.rounded_id_count / reuse.row_count
    yield Measurement(
        value=rounded_share + (0 if math.isnan(repeated_share) else repeated_share * (1 - rounded_share)),
        detail=f"A spreadsheet has rounded {reuse.rounded_id_count:,} ids to the form 4.00012E+15. They count as "
        "repeated, and their rows are neither clustered nor matched by id.",
        summary=f"Of the ids of {context.sample_phrase}, {_format_row_share(sample, rounded_share)} were rounded by a "
        "spreadsheet to the form 4.00012E+15, and no longer identify an account. Export the id column as text.",
    )


REPEATED_IDS = CheckDefinition(
    CheckMetadata(
        id="repeated_ids",
        title="Repeated ids",
        description="Share of rows that repeat an id, on one date if dated",
        value_label="the share of observations with a repeated id",
        topic="data",
        scope="population",
        number_format="percent",
        max_threshold=1,
    ),
    measure_repeated_ids,
)
