"""Verifying the links from a run back through its previous runs."""

from collections.abc import Sequence

from govreport.audit.record_diff import list_differences
from govreport.audit.verification_result import Verification
from govreport.formatting import format_count
from govreport.results.run import PreviousRun, Run


def verify_chain(run: Run, available_runs: Sequence[Run], verification: Verification) -> Run | None:
    """Follow `run.previous` as far as `available_runs` allows. Return the run directly before `run`, if available."""
    current_run = run
    ancestors: list[Run] = []  # newest first
    visited_ids = {run.results_id}
    is_consistent = True
    while link := current_run.previous:
        candidates = [candidate for candidate in available_runs if candidate.results_id not in visited_ids]
        previous_run = _find_linked_run(link, candidates)
        if previous_run is None:
            if _has_substituted_run(candidates, link, current_run.spec.model.name, visited_ids):
                message = f"The supplied run of {link.as_of} is not the one that the next run refers to."
                verification.add_failure("inputs changed", message)
            verification.unchecked.append(f"The chain from {link.as_of} back: run {link.digest[:16]} was not supplied.")
            break
        if previous_run.digest != link.digest:
            verification.unchecked.append(
                f"The notes of the run of {link.as_of}: only its results match the supplied copy."
            )
        if current_run.kind == "review" and list_differences(current_run, previous_run, {"model", "baseline"}):
            message = f"The review of {current_run.as_of} does not use the model and baseline of its previous run."
            verification.add_failure("numbers differ", message)
            is_consistent = False
        ancestors.append(previous_run)
        visited_ids.add(previous_run.results_id)
        current_run = previous_run
    if not ancestors:
        return None
    if is_consistent:
        run_count = format_count(len(ancestors), "earlier run")
        verification.confirmed.append(f"The chain holds over {run_count}, back to {current_run.as_of}.")
    return ancestors[0]


def _find_linked_run(link: PreviousRun, candidates: Sequence[Run]) -> Run | None:
    """Return the run with `link.digest`, or else one with the same `results_id`, which differs only in its notes."""
    matches = [candidate for candidate in candidates if candidate.results_id == link.results_id]
    exact_matches = [candidate for candidate in matches if candidate.digest == link.digest]
    return next(iter(exact_matches or matches), None)


def _has_substituted_run(candidates: Sequence[Run], link: PreviousRun, model_name: str, visited_ids: set[str]) -> bool:
    """Return whether a candidate has `model_name` and the date of `link`, and is not a successor of a visited run."""
    for candidate in candidates:
        is_successor = candidate.previous is not None and candidate.previous.results_id in visited_ids
        if not is_successor and candidate.as_of == link.as_of and candidate.spec.model.name == model_name:
            return True
    return False
