"""The history of cohorts, which each run passes to the next."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from govreport.checks.context import CheckContext
from govreport.checks.definition import CheckCatalog
from govreport.checks.outcome_series import select_peak_figures
from govreport.checks.registry import CheckRegistry
from govreport.checks.status import CheckResult, assign_status, assign_statuses
from govreport.checks.validity import invalidate_check, invalidate_checks
from govreport.config.policy import Policy
from govreport.data.cohorts import parse_cohort_name
from govreport.evaluation.row_reuse_records import RowReuse
from govreport.outcomes.binary_metrics import Metrics
from govreport.results.run import HistoryEntry
from govreport.stats.stability import BinDistribution

_REFERENCE_COHORT_COUNT = 4


def build_history_entries(
    context: CheckContext, registry: CheckRegistry, policy: Policy, as_of: date, *, is_review: bool
) -> Iterator[HistoryEntry]:
    """Yield an entry for each cohort of the sample or, if it has none, for the sample itself."""
    sample = context.sample
    cohorts: Iterable[tuple[str, Metrics | None]] = sample.cohorts.items() or [(context.sample_name, None)]
    last_name = max(sample.cohorts, default=context.sample_name)
    for name, cohort in cohorts:
        yield HistoryEntry(
            name=name,
            sample=None if is_review else context.sample_name,
            role=sample.role,
            measured=as_of,
            figures=(cohort or sample.get_headline_metrics()).replace_fields(distribution=BinDistribution()),
            date_range=sample.date_range if len(sample.cohorts) <= 1 else None,
            row_reuse=sample.row_reuse if name == last_name else RowReuse(),
            months=sample.outcome_timing.get_cohort_months(name),
            checks=assign_statuses(registry.measure_trends(context, cohort), registry.catalog, policy),
        )


def extend_history(
    history: Iterable[HistoryEntry], new_entries: Iterable[HistoryEntry], catalog: CheckCatalog, policy: Policy
) -> list[HistoryEntry]:
    """Regrade `history` under `policy` and add `new_entries`, each replacing an out-of-time entry of its name."""
    new_entries_by_name = {entry.name: entry for entry in new_entries}
    entries = []
    for entry in history:
        entry = entry.replace_fields(checks=[_regrade_check(check, catalog, policy) for check in entry.checks])
        if entry.role == "oot" and entry.name in new_entries_by_name:
            entry = _revise_entry(entry, new_entries_by_name.pop(entry.name), catalog)
        entries.append(entry)
    return [*entries, *new_entries_by_name.values()]


def _regrade_check(check: CheckResult, catalog: CheckCatalog, policy: Policy) -> CheckResult:
    regraded = assign_status(check, catalog[check.id], policy)
    return invalidate_check(regraded, catalog[check.invalidated_by]) if check.invalidated_by else regraded


def invalidate_history(
    history: Iterable[HistoryEntry], breaches: Sequence[CheckResult], catalog: CheckCatalog
) -> list[HistoryEntry]:
    """Apply the validity `breaches` of single samples. Stale data does not change what its own cohorts showed."""
    breaches = [breach for breach in breaches if catalog[breach.id].invalidates != "run"]
    return [entry.replace_fields(checks=invalidate_checks(entry.checks, breaches, catalog)) for entry in history]


def list_updated_cohorts(previous_history: Iterable[HistoryEntry], entries: Iterable[HistoryEntry]) -> list[str]:
    """Return the names of the reviewed `entries` that are new, completed or restated."""
    known_names = {entry.name for entry in previous_history if entry.role == "oot"}
    return [
        entry.name
        for entry in entries
        if entry.sample is None
        and (entry.name not in known_names or entry.completed or entry.is_extended or entry.restated_from)
    ]


def list_reference_entries(history: Iterable[HistoryEntry], name: str) -> list[HistoryEntry]:
    """Return the latest out-of-time cohorts before the cohort `name` or, if there are none, development's."""
    earlier = [entry for entry in history if entry.name < name and parse_cohort_name(entry.name)]
    entries = [entry for entry in earlier if entry.role == "oot"] or [entry for entry in earlier if entry.role == "dev"]
    return entries[-_REFERENCE_COHORT_COUNT:]


def _revise_entry(old: HistoryEntry, new: HistoryEntry, catalog: CheckCatalog) -> HistoryEntry:
    if old.figures.labeled_row_count and not new.figures.labeled_row_count:  # known outcomes are kept
        metrics = old.figures.replace_fields(
            scored_row_count=new.figures.scored_row_count, psi=new.figures.psi, psi_interval=new.figures.psi_interval
        )
        outcome_checks = [check for check in old.checks if catalog[check.id].scope == "outcome"]
        new = new.replace_fields(figures=metrics, months=old.months, checks=new.checks + outcome_checks)
    is_restated = not new.is_extended and _is_restated(old, new)
    return new.replace_fields(
        restated_from=old.figures if is_restated else None,
        peak_figures=select_peak_figures(old, new),
        completed=bool(new.figures.labeled_row_count) and not old.figures.labeled_row_count,
    )


def _is_restated(old: HistoryEntry, new: HistoryEntry) -> bool:
    """The AUC and KS of a cohort that was added up are approximate, so they are not compared with exact ones."""

    def list_values(metrics: Metrics) -> list[float]:
        rank_statistics = [metrics.auc, metrics.ks] if old.part_count == new.part_count else []
        return [metrics.scored_row_count, metrics.psi, metrics.observed, metrics.expected, *rank_statistics]

    return any(
        not math.isnan(old_value) and not math.isclose(old_value, new_value, rel_tol=1e-9)
        for old_value, new_value in zip(list_values(old.figures), list_values(new.figures), strict=True)
    )
