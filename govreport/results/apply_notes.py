"""Applying people's notes to a computed run. It needs no data, and can be repeated."""

from collections.abc import Iterable, Iterator, Sequence

from govreport.checks.definition import CheckCatalog
from govreport.checks.overall_status import compute_overall_status
from govreport.checks.status import CheckResult
from govreport.checks.validity import find_invalidating_check, find_validity_breaches
from govreport.config.notes import Decision, FindingNote, Notes, Override
from govreport.errors import InputError, suggest_closest_name
from govreport.results.apply_chapters import apply_chapters
from govreport.results.decision import (
    DecisionOrigin,
    StandingDecision,
    get_adverse_decision,
    get_strictness,
    inherit_decision,
    resolve_decision,
)
from govreport.results.diagnosis import diagnose_run
from govreport.results.digests import compute_results_id
from govreport.results.finding_notes import apply_finding_notes
from govreport.results.run import Run
from govreport.results.sign_offs import validate_new_sign_offs
from govreport.results.waivers import apply_waivers, list_inherited_waivers, split_waived_findings

PERSISTENT_TEXT_KEYS = ("purpose", "scope", "limitations")


def get_persistent_notes(run: Run) -> Notes:
    """Return the part of the run's notes that the next run inherits. It omits notes on findings that were waived."""
    waived_ids = {finding.id for finding in run.waived_findings}
    content = run.notes.model_dump(include={*PERSISTENT_TEXT_KEYS, "findings"}, exclude={"findings": waived_ids})
    return Notes.model_validate(content | {"waivers": [waiver.model_dump() for waiver in list_inherited_waivers(run)]})


def apply_new_notes(run: Run, new_notes: Notes | None, source_name: str) -> Run:
    """Apply notes that a user supplies. Unlike stored notes, they must satisfy the rules on sign-offs."""
    run = run.replace_fields(results_id=run.results_id or compute_results_id(run))
    if new_notes:
        validate_new_sign_offs(run, new_notes, source_name)
    return apply_notes(run, new_notes, source_name)


def apply_notes(run: Run, new_notes: Notes | None, source_name: str) -> Run:
    """Return `run` with its notes and `new_notes` applied. `source_name` names the notes in errors."""
    results_id = run.results_id or compute_results_id(run)
    notes = run.notes if new_notes is None else merge_notes(run.notes, new_notes, results_id)
    notes = apply_chapters(run.replace_fields(results_id=results_id), notes, new_notes, source_name)
    run = _apply_decision(run.replace_fields(notes=notes, results_id=results_id))
    checks = _apply_overrides(run.checks, [] if run.notes_are_stale else notes.overrides, source_name)
    checks = apply_waivers(checks, notes.waivers, run.check_metadata, run.as_of, source_name)
    checks = list(_restore_invalidated_checks(checks, run.check_metadata))
    has_same_statuses = all(
        (new.status, new.waiver) == (old.status, old.waiver) for new, old in zip(checks, run.checks, strict=True)
    )
    run = run.replace_fields(checks=checks)
    if not has_same_statuses:  # a run from an earlier release keeps the recommendation that was signed off
        run = run.replace_fields(status=compute_overall_status(checks, is_validated=run.is_validated))
        run = run.replace_fields(recommendation=diagnose_run(run))
    findings, waived_findings = split_waived_findings(
        apply_finding_notes(run, source_name), checks, run.check_metadata, run.as_of
    )
    return run.replace_fields(findings=findings, waived_findings=waived_findings)


def merge_notes(current: Notes, new: Notes, results_id: str) -> Notes:
    """An omitted key of a finding keeps its value. A blank one clears it, unless `new` is for other results."""
    is_stale = new.results not in (None, results_id)
    if new.model_fields_set == {"results", "sign_offs"} and not is_stale and current.results in (None, results_id):
        return current.replace_fields(results=results_id, sign_offs=new.sign_offs)  # they sign what has been applied
    findings = dict(current.findings)
    for finding_id, note in new.findings.items():
        changes = {key: value for key, value in note if key in note.model_fields_set and (value or not is_stale)}
        findings[finding_id] = findings.get(finding_id, FindingNote()).replace_fields(**changes)
    texts = {key: getattr(new, key) or getattr(current, key) for key in PERSISTENT_TEXT_KEYS}
    waivers = new.waivers if "waivers" in new.model_fields_set else current.waivers
    decision = _merge_decisions(current, new, results_id)
    return new.replace_fields(findings=findings, waivers=waivers, decision=decision, **texts)


def _merge_decisions(current: Notes, new: Notes, results_id: str) -> Decision | None:
    """An omitted decision is kept. An approval never moves to other results, and stale notes relax nothing."""
    if new.results not in (None, results_id):
        return max(new.decision, get_adverse_decision(current.decision), key=get_strictness)
    if "decision" in new.model_fields_set:
        return new.decision
    return current.decision if current.results in (None, results_id) else get_adverse_decision(current.decision)


def _apply_decision(run: Run) -> Run:
    previous_decision = run.previous.decision if run.previous else None
    inherited = inherit_decision(previous_decision, is_new_baseline=run.kind == "validation")
    origin = DecisionOrigin(
        as_of=run.as_of,
        results_id=run.results_id,
        sign_off_state=run.sign_off_state,
        signature_count=len(run.signatures) if run.is_signed else 0,
        is_stale=run.notes_are_stale,
    )
    proposed = StandingDecision(decision=run.notes.decision, origin=origin) if run.notes.decision else None
    standing = resolve_decision(inherited, proposed)
    return run.replace_fields(decision=standing and standing.decision, decision_origin=standing and standing.origin)


def _restore_invalidated_checks(checks: Sequence[CheckResult], catalog: CheckCatalog) -> Iterator[CheckResult]:
    """Yield `checks`. An override or a waiver that clears a validity check restores the greens that it withheld."""
    breaches = find_validity_breaches(checks, catalog)
    overrides = {
        check.id: check.waiver or check.override
        for check in checks
        if check.waiver or (check.override and check.status == "green")
    }
    for check in checks:
        is_cleared = check.invalidated_by in overrides and not find_invalidating_check(check, breaches, catalog)
        if is_cleared and not check.override:
            check = check.replace_fields(status="green", override=overrides[check.invalidated_by])
        yield check


def _apply_overrides(
    checks: Iterable[CheckResult], overrides: Iterable[Override], source_name: str
) -> list[CheckResult]:
    results = [
        check.replace_fields(status=check.computed_status, override="") if check.override else check for check in checks
    ]
    for override in overrides:
        indices = _match_override(results, override, source_name)
        indices = [index for index in indices if results[index].computed_status != override.status]
        if override.status == "green" and indices:
            indices = [index for index in indices if results[index].is_breach]
            if not indices:
                cause = f"{override.check!r} was not graded, and what was not tested cannot be green"
                raise InputError(
                    source_name, cause, "Explain it under `limitations` instead.", code="untested_override"
                )
        for index in indices:
            results[index] = results[index].replace_fields(
                status=override.status, override=f"{override.by}: {override.reason}"
            )
    return results


def _match_override(checks: Sequence[CheckResult], override: Override, source_name: str) -> list[int]:
    """Return the indices of the checks that `override` names. Without a sample, it names every sample."""
    indices = list(range(len(checks)))
    for key, expected in (("id", override.check), ("sample", override.sample), ("subject", override.subject)):
        if key == "sample" and expected is None:
            continue
        values = {index: getattr(checks[index], key) for index in indices}
        indices = [index for index, value in values.items() if value == expected]
        if not indices:
            cause = f"an override of {override.check!r} matches no check: its {key} is {expected or 'not given'}"
            remedy = suggest_closest_name(expected or "", filter(None, values.values()))
            raise InputError(source_name, cause, remedy, code="unmatched_override")
    return indices
