"""Detection of the candidate predictors that were recorded after the outcome."""

import re
from collections.abc import Mapping

import numpy as np

from govreport.array_types import FloatArray, IntArray
from govreport.spec_generation.binned_column import BinnedColumn
from govreport.spec_generation.column_names import split_words
from govreport.spec_generation.screening_model import ScreeningFit, ScreeningModel
from govreport.stats.leakage_criteria import MAX_AUC_P, find_leaking_groups, find_spike_bins
from govreport.stats.separation import BinnedOutcomes

_MAX_AUC = 0.95  # below the limit of the `leakage` check, which a subsample could otherwise exceed by chance
_MAX_ABSENT_ROW_COUNT = 15  # of one outcome, expected in a group that has none
_MAX_JOINT_COLUMN_COUNT = 3  # a high AUC that needs more columns may be a strong model
_STEPWISE_COLUMN_COUNT = 12  # above this, backward elimination drops a third of the columns at a time
_POST_OUTCOME_NAME_PATTERN = re.compile(
    r"\b(recover(y|ies|ed)|total (pymnt|payments?|paid|rec|received|repaid)|out prncp|last (pymnt|fico)"
    r"|settlement|hardship|(charged?|chg|write|written) ?off (amt|amount|prin)|zero balance|actual loss|lgd)\b"
)


def has_post_outcome_name(name: str) -> bool:
    return _POST_OUTCOME_NAME_PATTERN.search(" ".join(split_words(name))) is not None


def find_leaks(columns: Mapping[str, BinnedColumn], outcomes: IntArray) -> dict[str, str]:
    """Return the reason to exclude each of `columns` that leaks the outcome, alone or with others."""
    reasons = {name: reason for name, column in columns.items() if (reason := _describe_single_leak(column))}
    model = ScreeningModel({name: column for name, column in columns.items() if name not in reasons}, outcomes)
    while names := [name for name in columns if name not in reasons]:
        fit = model.fit_columns(names)
        new_reasons = _find_joint_leak(model, fit, columns)
        # A name alone proves nothing, but it counts in a table that is known to hold post-outcome columns.
        if reasons and not new_reasons:
            reason = "named like a post-outcome column, in a file that has others"
            new_reasons = {name: reason for name in names if has_post_outcome_name(name)}
        new_reasons = new_reasons or _find_overpredicted_groups(model, fit, columns)
        if not new_reasons:
            break
        reasons |= new_reasons
    return reasons


def _describe_single_leak(column: BinnedColumn) -> str | None:
    auc = column.compute_auc()
    if auc > _MAX_AUC:
        return f"all but gives away the outcome (c {auc:.3f} alone)"
    return _describe_pure_group(column, np.full(column.missing_bin + 1, np.nan)) or _describe_pure_flag(column)


def _describe_pure_group(column: BinnedColumn, expected_events: FloatArray) -> str | None:
    """Apply the test of the `leakage` check. `expected_events` has one element per bin, which may be NaN."""
    non_events, events = column.counts.non_events.astype(float), column.counts.events.astype(float)
    row_counts = non_events + events
    outcomes = BinnedOutcomes(
        non_events=non_events,
        events=events,
        expected_events=expected_events,
        ordered_bin_count=0 if column.is_categorical else column.regular_bin_count,
        effective_counts=(non_events.sum(), events.sum()),
        single_value_bins=[] if column.is_categorical else find_spike_bins(row_counts / row_counts.sum()),
    )
    groups = find_leaking_groups(outcomes)
    if not groups:
        return None
    extent = "none" if all(group.lacks_events for group in groups) else "all"
    return f"some of its values give away the outcome: almost {extent} of their rows are events"


def _describe_pure_flag(column: BinnedColumn) -> str | None:
    """Test a flag, or whether a sparse amount is set. Its rows may be too few for `_describe_pure_group`."""
    counts = np.array([column.counts.non_events, column.counts.events])
    row_counts = counts.sum(axis=0)
    expected_counts = np.outer(counts.sum(axis=1), row_counts) / row_counts.sum()
    if column.profile.distinct_count == 2:
        is_pure = ((counts == 0) & (expected_counts > _MAX_ABSENT_ROW_COUNT)).any()
        return "one of its values gives away the outcome" if is_pure else None
    is_set = np.arange(len(row_counts)) != row_counts.argmax()
    is_set[column.missing_bin] = False
    if not counts[0, is_set].any() and expected_counts[0, is_set].sum() > _MAX_ABSENT_ROW_COUNT:
        return "it gives away the outcome: only events have a value other than its most frequent"
    return None


def _find_joint_leak(model: ScreeningModel, fit: ScreeningFit, columns: Mapping[str, BinnedColumn]) -> dict[str, str]:
    """Find a few columns that together give the outcome, such as an amount lent and an amount repaid, and pick one."""
    if not _is_implausible(fit):
        return {}
    while (column_count := len(fit.names)) > 1:
        kept_count = column_count * 2 // 3 if column_count > _STEPWISE_COLUMN_COUNT else column_count - 1
        reduced_fit = model.fit_columns(fit.names[:kept_count])
        if not _is_implausible(reduced_fit):
            break
        fit = reduced_fit
    if len(fit.names) > _MAX_JOINT_COLUMN_COUNT:
        return {}
    # Of the two largest terms, the consequence of the outcome differs more between the classes than its baseline.
    suspect = max(fit.names[:2], key=lambda name: (has_post_outcome_name(name), columns[name].compute_auc()))
    other_names = " and ".join(name for name in fit.names if name != suspect)
    context = f"with {other_names}" if other_names else "alone"
    return {suspect: f"all but gives away the outcome (c {fit.auc:.3f} {context})"}


def _is_implausible(fit: ScreeningFit) -> bool:
    return fit.auc > _MAX_AUC and fit.p_value < MAX_AUC_P


def _find_overpredicted_groups(
    model: ScreeningModel, fit: ScreeningFit, columns: Mapping[str, BinnedColumn]
) -> dict[str, str]:
    """Find the columns with a tail that lacks the events which `fit` predicts for it."""
    reasons = {}
    for name in fit.names:
        column = columns[name]
        bin_indices = column.bin_indices[model.row_indices]
        expected_events = np.bincount(bin_indices, fit.expected_events, column.missing_bin + 1).astype(float)
        if reason := _describe_pure_group(column, expected_events):
            reasons[name] = reason
    return reasons
