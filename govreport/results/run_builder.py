"""Building a run from an evaluation: running the checks, and carrying over the previous run's state."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Self

from govreport.checks.builtin.calibration import HOSMER_LEMESHOW, create_misfit_measurement
from govreport.checks.builtin.exclusion_bias import measure_extract_exclusion_bias
from govreport.checks.context import CheckContext, RunContext
from govreport.checks.definition import TOPICS, Measurement
from govreport.checks.overall_status import compute_overall_status
from govreport.checks.recommendation import PENDING_RECOMMENDATION
from govreport.checks.registry import CheckRegistry, run_check
from govreport.checks.status import CheckResult, assign_status, assign_statuses
from govreport.checks.terminology import EventTerms
from govreport.checks.validity import (
    EXTRACT_NAME,
    assign_breaches_to_cohorts,
    find_validity_breaches,
    invalidate_checks,
)
from govreport.checks.watch import end_recurring_watches
from govreport.config.model_spec import Spec
from govreport.config.notes import Notes
from govreport.config.policy import Policy
from govreport.evaluation.records import SampleResult
from govreport.evaluation.review import Extract
from govreport.evaluation.sample_merging import SampleMerger
from govreport.evaluation.validation import Evaluation
from govreport.models.factory import ModelSummary
from govreport.results.apply_notes import get_persistent_notes
from govreport.results.cohort_assembly import (
    AssembledCohort,
    CohortAssembler,
    flag_invalid_cohorts,
    list_validation_parts,
    select_stored_cohorts,
)
from govreport.results.cohort_coverage import list_partial_samples
from govreport.results.cohort_parts import CohortParts, MergedCohort, StoredCohort
from govreport.results.cohort_selection import CohortSelector
from govreport.results.diagnosis import diagnose_run
from govreport.results.disclosure.check_redaction import find_small_segment_breaches, redact_checks
from govreport.results.disclosure.pooling import pool_evaluation
from govreport.results.disclosure.suppression import suppress_run
from govreport.results.escalation import escalate_checks
from govreport.results.findings import update_findings
from govreport.results.history import build_history_entries, extend_history, invalidate_history
from govreport.results.outcome_pooling import relabel_shared_data
from govreport.results.policy_upgrade import upgrade_policy
from govreport.results.run import (
    STATUS_RULES_VERSION,
    Focus,
    HistoryEntry,
    Manifest,
    PolicyChange,
    PreviousRun,
    Run,
    StatusChange,
)

_ROW_SELECTION_KEYS = ("where", "weight", "id", "date", "grade")


@dataclass(frozen=True)
class RunBuilder:
    spec: Spec
    evaluation: Evaluation
    registry: CheckRegistry
    policy: Policy
    as_of: date
    manifest: Manifest
    previous: Run | None
    unpooled_samples: Mapping[str, SampleResult] = field(default_factory=dict)

    def build_validation(self) -> Run:
        return suppress_run(self._pool_small_groups()._build_validation())

    def build_review(self, previous: Run, extract: Extract | None) -> Run:
        """`extract` is None if the spec has no date."""
        return suppress_run(self._pool_small_groups()._build_review(previous, extract))

    def _pool_small_groups(self) -> Self:
        evaluation = pool_evaluation(self.evaluation, self.policy.min_cell_rows)
        return replace(self, evaluation=evaluation, unpooled_samples=self.evaluation.samples)

    def _build_validation(self) -> Run:
        contexts = self._create_contexts(is_review=False)
        measurements = self.registry.measure_sample(contexts[self.evaluation.baseline.name], "model")
        for context in contexts.values():
            measurements += self.registry.measure_sample(context, "population", "outcome")
        run_measurements = self._measure_run(contexts)
        measurements += run_measurements
        history = self._build_history(contexts.values(), is_review=False)
        if self.spec.date:
            history.sort(key=lambda entry: entry.name)
        checks = self._assign_statuses(measurements, self.policy, None)
        test_contexts = {name: context for name, context in contexts.items() if context.sample.score_histogram}
        invalid_samples = self._find_invalid_samples(test_contexts, run_measurements)
        invalid_cohorts = [
            cohort for name in test_contexts if name in invalid_samples for cohort in contexts[name].sample.cohorts
        ]
        stored = flag_invalid_cohorts(list_validation_parts(self.evaluation.samples, history), invalid_cohorts)
        run = self._build_run(contexts.values(), measurements, checks, history)
        return run.replace_fields(cohort_parts=self._select_cohort_parts(stored, {}))

    def _build_review(self, previous: Run, extract: Extract | None) -> Run:
        cohorts = {}
        if extract:
            merger = SampleMerger(self.spec, self.evaluation.model.scorer, self.evaluation.baseline)
            assembler = CohortAssembler(merger, previous, self.as_of, self.policy.min_cell_rows)
            cohorts = assembler.assemble_cohorts(self.evaluation.samples)
        builder = self._update_samples({name: cohort.sample for name, cohort in cohorts.items()})
        return builder._build_assembled_review(previous, extract, cohorts)

    def _update_samples(self, samples: Mapping[str, SampleResult]) -> Self:
        return replace(self, evaluation=self.evaluation.replace_fields(samples={**self.evaluation.samples, **samples}))

    def _build_assembled_review(
        self, previous: Run, extract: Extract | None, cohorts: Mapping[str, AssembledCohort]
    ) -> Run:
        strays = [name for name, cohort in cohorts.items() if cohort.is_stray]
        merged = {name: cohort.merged for name, cohort in cohorts.items() if cohort.merged}
        contexts = {name: item for name, item in self._create_contexts(is_review=True).items() if name not in strays}
        new_entries = [
            entry.replace_fields(part_count=cohort.part_count, is_extended=cohort.is_extended)
            if (cohort := cohorts.get(entry.name))
            else entry
            for entry in self._build_history(contexts.values(), is_review=True)
        ]
        history = extend_history(previous.history, new_entries, self.registry.catalog, self.policy)
        if extract:
            history.sort(key=lambda entry: entry.name)
        run_measurements = self._measure_run(contexts)
        if extract:
            run_measurements += measure_extract_exclusion_bias(
                extract, [item.sample for item in contexts.values()], EventTerms.from_target(previous.spec.target)
            )
            run_measurements += self._inherit_extract_breaches(previous, cohorts, run_measurements)
        invalid_cohorts = self._find_invalid_samples(contexts, run_measurements)
        stored = flag_invalid_cohorts(
            previous.cohort_parts.stored | {name: cohort.stored for name, cohort in cohorts.items() if cohort.stored},
            invalid_cohorts,
        )
        selector = CohortSelector(
            self.registry,
            contexts,
            previous,
            history,
            self.as_of,
            extract,
            strays,
            self.policy,
            stored,
            invalid_cohorts,
        )
        measurements = self._drop_obsolete_extract_breaches(selector.collect_measurements(run_measurements))
        checks = self._assign_statuses(measurements, self.policy, selector.focus)
        checks += selector.find_superseded_red_checks(checks)
        pools = [selector.pool_context] if selector.pool_context else []
        builder = self._update_samples({pool.sample_name: pool.sample for pool in pools})
        run = builder._build_run([*contexts.values(), *pools], measurements, checks, history, selector.focus, extract)
        return run.replace_fields(cohort_parts=self._select_cohort_parts(stored, merged))

    def _inherit_extract_breaches(
        self, previous: Run, cohorts: Mapping[str, AssembledCohort], run_measurements: Sequence[Measurement]
    ) -> list[Measurement]:
        """Return the previous extract's validity breach, if this run extends its cohort and has none of its own."""
        catalog, stored = self.registry.catalog, previous.cohort_parts.stored
        if not any(item.is_extended and name in stored and stored[name].is_invalid for name, item in cohorts.items()):
            return []
        checks = [*previous.checks, *assign_statuses(run_measurements, catalog, self.policy)]
        breaches = [check for check in find_validity_breaches(checks, catalog) if check.sample == EXTRACT_NAME]
        if not breaches or breaches[-1] not in previous.checks:
            return []
        return [breaches[-1].to_measurement().replace_fields(carried=False)]

    def _drop_obsolete_extract_breaches(self, measurements: list[Measurement]) -> list[Measurement]:
        """Keep a breach on an earlier extract only while the outcome checks of a cohort are carried too."""
        catalog = self.registry.catalog
        if any(
            item.carried and item.sample != EXTRACT_NAME and catalog[item.id].scope == "outcome"
            for item in measurements
        ):
            return measurements
        return [item for item in measurements if not (item.carried and item.sample == EXTRACT_NAME)]

    def _select_cohort_parts(self, stored: Mapping[str, StoredCohort], merged: dict[str, MergedCohort]) -> CohortParts:
        return CohortParts(stored=select_stored_cohorts(stored, self.spec, self.policy, self.as_of), merged=merged)

    def _find_invalid_samples(
        self, contexts: Mapping[str, CheckContext], run_measurements: Iterable[Measurement]
    ) -> list[str]:
        """Return the samples that breach a validity check, or are red on another precondition of their outcomes.

        `run_measurements` can name cohorts of earlier runs, which are not in `contexts`.
        """
        catalog = self.registry.catalog
        names = [name for name, context in contexts.items() if context.sample.has_outcomes]
        measurements = [item for item in run_measurements if catalog[item.id].invalidates not in (None, "run")]
        for definition in self.registry.definitions:
            metadata = definition.metadata
            if metadata.scope in ("population", "outcome") and (metadata.invalidates or metadata.affects_outcomes):
                measurements += [item for name in names for item in run_check(definition, contexts[name])]
        checks = assign_statuses(measurements, catalog, self.policy)
        breaches = [*find_validity_breaches(checks, catalog), *(check for check in checks if check.status == "red")]
        return sorted({breach.sample for breach in assign_breaches_to_cohorts(breaches, names) if breach.sample})

    def _create_contexts(self, *, is_review: bool) -> dict[str, CheckContext]:
        model, baseline = self.evaluation.model, self.evaluation.baseline
        previous = self.previous if is_review else None
        run_context = RunContext(
            as_of=self.as_of,
            samples=self.evaluation.samples,
            previous_as_of=previous.as_of if previous else None,
            previous_cohorts=previous.history if previous else [],
            uses_literal_rules=not self.policy.red_needs_evidence,
            min_cell_rows=self.policy.min_cell_rows,
        )
        return {
            name: CheckContext(
                run_context, self.spec, model, baseline, name, sample, not is_review and name == baseline.name
            )
            for name, sample in self.evaluation.samples.items()
        }

    def _measure_run(self, contexts: Mapping[str, CheckContext]) -> list[Measurement]:
        """Run the checks of scope "run" once. They see the samples of `contexts` only, and the last as their own."""
        *_, context = contexts.values()
        run_context = replace(context.run, samples={name: item.sample for name, item in contexts.items()})
        return self.registry.measure_sample(replace(context, run=run_context), "run")

    def _build_history(self, contexts: Iterable[CheckContext], *, is_review: bool) -> list[HistoryEntry]:
        return [
            entry
            for context in contexts
            for entry in build_history_entries(context, self.registry, self.policy, self.as_of, is_review=is_review)
        ]

    def _assign_statuses(
        self, measurements: Sequence[Measurement], policy: Policy, focus: Focus | None
    ) -> list[CheckResult]:
        """`focus` is None in a validation."""
        catalog, previous = self.registry.catalog, None
        if focus and self.previous:
            previous = self.previous.replace_fields(checks=list(relabel_shared_data(self.previous, focus)))
        checks = assign_statuses(measurements, catalog, policy)
        is_dated = self.spec.date is not None
        checks = list(end_recurring_watches(checks, previous.checks if previous else [], policy, is_dated=is_dated))
        breaches = find_validity_breaches(checks, catalog)
        if focus:  # a breach in one cohort of a pool applies to the pool
            breaches += [
                check.replace_fields(sample=focus.judged) for check in breaches if check.sample in focus.pooled
            ]
        checks = invalidate_checks(checks, breaches, catalog)
        return list(escalate_checks(checks, previous, policy)) if previous else checks

    def _redact_checks(self, checks: list[CheckResult], contexts: Iterable[CheckContext]) -> list[CheckResult]:
        """Withhold the evidence on few rows, and add the breaches of the small segments that were pooled."""
        tested_names = {check.sample for check in checks if check.is_segment and not check.carried}
        checks = list(redact_checks(checks, self.evaluation.samples, self.policy.min_cell_rows))
        for context in contexts:
            if context.sample_name in tested_names & self.unpooled_samples.keys():
                unpooled_context = replace(context, sample=self.unpooled_samples[context.sample_name])
                checks += find_small_segment_breaches(unpooled_context, self.registry, self.policy)
        return checks

    def _build_run(
        self,
        contexts: Collection[CheckContext],
        measurements: Sequence[Measurement],
        checks: list[CheckResult],
        history: list[HistoryEntry],
        focus: Focus | None = None,
        extract: Extract | None = None,
    ) -> Run:
        previous, catalog, is_review = self.previous, self.registry.catalog, focus is not None
        checks = self._redact_checks(checks, contexts)
        development_names = {name for name, sample in self.evaluation.samples.items() if sample.role == "dev"}
        status = compute_overall_status(checks, is_validated=len(development_names) < len(self.evaluation.samples))
        unrepaired = [context.sample_name for context in contexts if not self._is_repairable(context)]
        if previous:
            carried_samples = {check.sample for check in checks if check.carried}
            unrepaired += [name for name in previous.unrepaired if name in carried_samples]
        # A pass on the development sample is no ground for closing a finding.
        finding_checks = [
            check
            for check in checks
            if check.is_breach or catalog[check.id].scope != "outcome" or check.sample not in development_names
        ]
        labeled_names = [name for name, sample in self.evaluation.samples.items() if sample.has_outcomes]
        cohort_breaches = assign_breaches_to_cohorts(find_validity_breaches(checks, catalog), labeled_names)
        partial_samples = list_partial_samples(history, focus, self.as_of) if focus and extract else []
        run = Run(
            kind="review" if is_review else "validation",
            as_of=self.as_of,
            status=status,
            computed_status=status,
            recommendation=PENDING_RECOMMENDATION,
            checks=checks,
            check_metadata=dict(catalog),
            findings=update_findings(
                previous.findings if previous else [], finding_checks, catalog, self.as_of, partial_samples
            ),
            history=invalidate_history(history, cohort_breaches, catalog),
            unrepaired=unrepaired,
            focus=focus,
            extract=extract,
            previous=self._describe_previous(previous) if previous else None,
            policy_change=self._find_policy_change(measurements, focus),
            spec=self.spec,
            policy=self.policy,
            notes=get_persistent_notes(previous) if previous else Notes(),
            manifest=self.manifest,
            **dict(self.evaluation),
        )
        return run.replace_fields(recommendation=diagnose_run(run))

    def _is_repairable(self, context: CheckContext) -> bool:
        """Return whether a new intercept and slope would take the sample's calibration out of red."""
        sample = context.sample
        if sample.recalibration is None:  # with one outcome or one score, only a new intercept can be fitted
            return len(sample.deciles) < 2 or not sample.effective_minority_count
        measurement = create_misfit_measurement(context, sample.recalibration.hosmer_lemeshow)
        return assign_status(measurement, HOSMER_LEMESHOW.metadata, self.policy).status != "red"

    def _describe_previous(self, previous: Run) -> PreviousRun:
        is_scorer_changed = _serialize_scorer(previous.model) != _serialize_scorer(self.evaluation.model)
        earlier_review_count = previous.previous.review_count if previous.previous else 0
        earlier_ids = (
            [previous.previous.results_id, *previous.previous.earlier_results_ids] if previous.previous else []
        )
        return PreviousRun(
            digest=previous.digest,
            results_id=previous.results_id,
            as_of=previous.as_of,
            status=previous.status,
            model_version=previous.spec.model.version,
            model_changed=is_scorer_changed or previous.spec.model.version != self.spec.model.version,
            spec_changes=[key for key in _ROW_SELECTION_KEYS if getattr(previous.spec, key) != getattr(self.spec, key)],
            same_inputs=_get_input_digests(previous.manifest) == _get_input_digests(self.manifest),
            status_rules_changed=previous.status_rules_version != STATUS_RULES_VERSION,
            topics={topic: previous.get_topic_status(topic) for topic in TOPICS if previous.list_checks(topic)},
            review_count=earlier_review_count + 1 if previous.kind == "review" else earlier_review_count,
            earlier_results_ids=earlier_ids,
            decision=previous.standing_decision,
        )

    def _find_policy_change(self, measurements: Sequence[Measurement], focus: Focus | None) -> PolicyChange | None:
        if self.previous is None:
            return None
        previous_policy = upgrade_policy(self.previous.policy, self.previous.status_rules_version)
        if previous_policy == self.policy:
            return None
        old_checks = self._assign_statuses(measurements, previous_policy, focus)
        new_checks = self._assign_statuses(measurements, self.policy, focus)
        status_changes = [
            StatusChange(id=new.id, sample=new.sample, subject=new.subject, before=old.status, now=new.status)
            for old, new in zip(old_checks, new_checks, strict=True)
            if old.status != new.status
        ]
        return PolicyChange(before=previous_policy, lights=status_changes)


def _serialize_scorer(model: ModelSummary) -> str:
    """Upgrading an estimator's library does not change the model."""
    return model.scorer.model_dump_json(exclude={"description": {"library_versions"}})


def _get_input_digests(manifest: Manifest) -> set[str]:
    return {file.sha256 for file in manifest.inputs}
