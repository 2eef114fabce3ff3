"""Selecting each model's latest run and its decision for the committee pack."""

import math
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from govreport.checks.overall_status import STATUS_SEVERITY
from govreport.results.decision import StandingDecision, get_adverse_decision, get_strictness
from govreport.results.run import Run


class PortfolioEntry(NamedTuple):
    run: Run
    decision: StandingDecision | None

    def forbids_use(self, as_of: date) -> bool:
        return self.decision is not None and self.decision.forbids_use(as_of)


def list_portfolio_entries(runs: Sequence[Run], as_of: date) -> list[PortfolioEntry]:
    """Return one entry per model, by tier. Within a tier, rejected and expired models precede the worst statuses."""
    entries = [PortfolioEntry(run, _select_decision(run, runs)) for run in _select_latest_runs(runs)]
    return sorted(
        entries,
        key=lambda entry: (
            entry.run.spec.model.tier or math.inf,
            not entry.forbids_use(as_of),
            -STATUS_SEVERITY[entry.run.status],
            entry.run.spec.model.name,
        ),
    )


def _get_model_key(run: Run) -> str:
    return run.spec.model.id or run.spec.model.name


def _select_latest_runs(runs: Sequence[Run]) -> list[Run]:
    """Return one run per model, following chains because a model can be renamed along one.

    Of two runs with the same date the worse is selected, so that no red status is hidden.
    """
    superseded_ids = {run.previous.results_id for run in runs if run.previous}
    final_runs = [run for run in runs if run.results_id not in superseded_ids]
    final_runs.sort(
        key=lambda run: (
            run.as_of,
            STATUS_SEVERITY[run.status],
            run.is_signed,
            get_strictness(run.decision),
            run.digest,
        )
    )
    return list({_get_model_key(run): run for run in final_runs}.values())


def _select_decision(latest_run: Run, runs: Sequence[Run]) -> StandingDecision | None:
    """Return the model's newest decision, and of two with the same date the stricter.

    Another run of the model contributes a restriction or a rejection that `latest_run` did not inherit, because it
    was recorded afterwards or the runs are not linked. It never contributes an approval.
    """
    link = latest_run.previous
    ancestor_ids = {link.results_id, *link.earlier_results_ids} if link else set()
    candidates = [
        run.standing_decision
        for run in runs
        if get_adverse_decision(run.decision)
        and (run.results_id in ancestor_ids or _get_model_key(run) == _get_model_key(latest_run))
    ]
    return max(
        filter(None, [latest_run.standing_decision, *candidates]),
        key=lambda standing: (standing.origin.as_of, get_strictness(standing.decision)),
        default=None,
    )
