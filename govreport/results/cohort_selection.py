"""Selecting the cohorts on which a review's statuses are based."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from govreport.checks.builtin.data_quality import EXCLUDED_ROWS, create_exclusion_measurement
from govreport.checks.builtin.stability import PSI
from govreport.checks.context import CheckContext
from govreport.checks.definition import CheckMetadata, Measurement
from govreport.checks.registry import CheckRegistry
from govreport.checks.status import CheckResult, assign_status
from govreport.checks.validity import EXTRACT_NAME
from govreport.config.policy import Policy
from govreport.data.cohorts import format_cohort_name, get_last_mature_start
from govreport.evaluation.records import SampleResult
from govreport.evaluation.review import Extract
from govreport.evaluation.sample_merging import SampleMerger
from govreport.formatting import format_count
from govreport.results.cohort_parts import StoredCohort, list_unlabeled_ranges
from govreport.results.cohort_periods import format_pool_name
from govreport.results.history import list_updated_cohorts
from govreport.results.merged_outcomes import measure_outcomes
from govreport.results.outcome_pooling import find_last_counted_cohorts, has_enough_events, list_poolable_cohorts
from govreport.results.run import Focus, HistoryEntry, Run


def _get_key(measurement: Measurement) -> tuple[str, str | None, str | None]:
    return measurement.id, measurement.sample, measurement.subject


@dataclass(frozen=True)
class CohortSelector:
    """Where an extract has no newer data, the previous run's results are carried, so that no breach disappears."""

    registry: CheckRegistry
    contexts: Mapping[str, CheckContext]
    previous: Run
    history: Sequence[HistoryEntry]
    as_of: date
    extract: Extract | None  # None if the spec has no date
    stray_cohorts: list[str]
    policy: Policy
    stored_cohorts: Mapping[str, StoredCohort]  # those of the previous run, updated from the extract
    invalid_cohorts: Collection[str]  # those whose data cannot support a pass on outcomes

    @cached_property
    def _labeled_cohorts(self) -> list[str]:
        return [name for name, context in self.contexts.items() if context.sample.has_outcomes]

    @cached_property
    def _updated_cohorts(self) -> list[str]:
        entries = [entry for entry in self.history if entry.name in self.contexts]
        return list_updated_cohorts(self.previous.history, entries)

    @cached_property
    def _newest_labeled_cohort(self) -> str | None:
        previous_names = self.previous.focus.outcome_cohorts if self.previous.focus else []
        return max([*self._labeled_cohorts, *previous_names], default=None)

    @cached_property
    def _pooled_cohorts(self) -> list[str]:
        """The cohorts that this run pools. Undated samples may share rows, so they are never pooled."""
        if self.extract is None or self._newest_labeled_cohort not in self._labeled_cohorts:
            return []
        names = list_poolable_cohorts(self.stored_cohorts, self.policy)
        return names if len(names) > 1 and names[-1] == self._newest_labeled_cohort else []

    @cached_property
    def pool_context(self) -> CheckContext | None:
        if not self._pooled_cohorts:
            return None
        context = self.contexts[self._pooled_cohorts[-1]]
        merger = SampleMerger(context.spec, context.model.scorer, context.baseline)
        sample = merger.merge_samples(self._list_parts(self._pooled_cohorts))
        return replace(context, sample_name=format_pool_name(self._pooled_cohorts), sample=sample)

    @cached_property
    def focus(self) -> Focus:
        names, previous_focus = list(self.contexts), self.previous.focus
        if self.extract is None:
            return Focus(newest=names[-1], judged=self._labeled_cohorts[-1] if self._labeled_cohorts else None)
        judged, pooled = self._newest_labeled_cohort, self._pooled_cohorts
        if previous_focus:
            names.append(previous_focus.newest)
            if judged not in self._labeled_cohorts:
                judged, pooled = previous_focus.judged, previous_focus.pooled
        judged = format_pool_name(pooled) if pooled else judged
        focus = Focus(newest=max(names), judged=judged, pooled=pooled, strays=self.stray_cohorts)
        return focus.replace_fields(last_counted_cohorts=find_last_counted_cohorts(self.previous, focus))

    def collect_measurements(self, run_measurements: Iterable[Measurement]) -> list[Measurement]:
        """Return the measurements of the review, which end with `run_measurements`, those of scope "run"."""
        measurements = self._carry_checks(
            lambda check, metadata: metadata.scope == "model" and check.computed_status == "red"
        )
        if self.extract:
            measurements += self._measure_outcomes()
            measurements += self._measure_population()
            measurements += self._measure_undated_rows(self.extract)
        else:
            for context in self.contexts.values():
                measurements += self.registry.measure_sample(context, "population", "outcome")
            if not self._labeled_cohorts:
                measurements += self._carry_checks(
                    lambda check, metadata: metadata.scope == "outcome" and check.is_breach
                )
        return self._carry_precondition_breaches([*measurements, *run_measurements])

    def _carry_precondition_breaches(self, measurements: list[Measurement]) -> list[Measurement]:
        """Add the earlier breaches on which carried outcome checks depend, in place of any pass on the same sample.

        A cohort that is sent again without its outcomes cannot clear a breach that they showed.
        """
        catalog, focus = self.registry.catalog, self.focus
        carried_samples = {item.sample for item in measurements if item.carried and catalog[item.id].scope == "outcome"}
        if focus.judged in carried_samples:
            carried_samples |= set(focus.pooled)
        breached_keys = {_get_key(item) for item in measurements if self._assign_status(item).is_breach}
        carried = self._carry_checks(
            lambda check, metadata: (
                check.is_breach
                and check.sample in carried_samples
                and _get_key(check) not in breached_keys
                and (
                    metadata.invalidates not in (None, "run")
                    or (metadata.affects_outcomes and check.sample == focus.judged)
                )
            )
        )
        carried_keys = set(map(_get_key, carried))
        return [*(item for item in measurements if _get_key(item) not in carried_keys), *carried]

    def find_superseded_red_checks(self, checks: Sequence[CheckResult]) -> list[CheckResult]:
        """Return, for each check, its latest red or validity breach in a cohort that no review has had in focus.

        A red is demoted to supporting, unless no later cohort has enough valid outcomes to show a recovery.
        """
        if self.extract is None:
            return []
        testable_cohorts = [
            entry.name
            for entry in self.history
            if entry.figures.labeled_row_count
            and has_enough_events(entry.figures.effective_minority_count, self.policy)
            and entry.name not in self.invalid_cohorts
        ]
        latest_testable_cohort = max(testable_cohorts, default="")
        reported = {(check.id, check.subject, check.status) for check in checks}
        measured_cohorts = {(check.id, check.sample) for check in checks}
        superseded = []
        for name in reversed(self._updated_cohorts):
            context = self.contexts[name]
            if context.sample.not_later_share > 0.5:  # mostly rows of the development period
                continue
            for measurement in self.registry.measure_sample(context, "population", "outcome"):
                if (measurement.id, name) in measured_cohorts:
                    continue
                metadata, check = self.registry.catalog[measurement.id], self._assign_status(measurement)
                is_primary_red = check.status == "red" and check.role == "primary"
                if not (is_primary_red or (metadata.invalidates and check.is_breach)):
                    continue
                if any((check.id, check.subject, status) in reported for status in ("red", check.status)):
                    continue
                is_demoted = is_primary_red and not (metadata.scope == "outcome" and name >= latest_testable_cohort)
                superseded.append(check.replace_fields(role="supporting") if is_demoted else check)
                reported.add((check.id, check.subject, check.status))
        return superseded

    def _assign_status(self, measurement: Measurement) -> CheckResult:
        return assign_status(measurement, self.registry.catalog[measurement.id], self.policy)

    def _list_parts(self, cohort_names: Iterable[str]) -> list[SampleResult]:
        return [part for name in cohort_names for part in self.stored_cohorts[name].parts]

    def _carry_checks(self, predicate: Callable[[CheckResult, CheckMetadata], bool]) -> list[Measurement]:
        return [
            check.to_measurement().replace_fields(carried=True)
            for check in self.previous.checks
            if not self.previous.is_superseded_red(check) and predicate(check, self.registry.catalog[check.id])
        ]

    def _measure_outcomes(self) -> Iterator[Measurement]:
        labeled, awaited = self._newest_labeled_cohort, self._find_awaited_cohort()
        if labeled in self._labeled_cohorts:
            context = self.pool_context or self.contexts[labeled]
            if context.sample_name != self.focus.newest:
                yield from self._measure_outcome_preconditions(context)
            measurements = measure_outcomes(
                self.registry, self.policy, context, self._list_parts(self.focus.outcome_cohorts)
            )
            if self.pool_context:
                measurements += self._measure_unpooled_breaches(self.contexts[labeled], measurements)
            yield from measurements
            yield from self._carry_unrefuted_reds(context, measurements)
        else:
            yield from self._carry_checks(
                lambda check, metadata: (
                    metadata.scope == "outcome"
                    and (check.is_breach or (not awaited and check.sample == self.focus.judged))
                )
            )
        if awaited:
            yield from self._create_awaited_measurements(*awaited)

    def _measure_unpooled_breaches(
        self, context: CheckContext, pool_measurements: Iterable[Measurement]
    ) -> Iterator[Measurement]:
        """Yield each proven breach of the newest cohort that the pool dilutes to a better status."""
        pool_statuses = {(item.id, item.subject): self._assign_status(item).status for item in pool_measurements}
        for measurement in self.registry.measure_sample(context, "outcome"):
            check = self._assign_status(measurement)
            is_proven = check.is_breach and not (check.within_noise or check.is_segment)
            if is_proven and pool_statuses.get((check.id, check.subject)) not in ("red", check.status):
                yield measurement

    def _carry_unrefuted_reds(self, context: CheckContext, measurements: Iterable[Measurement]) -> list[Measurement]:
        """Carry the reds of earlier cohorts while the outcomes of `context` are too few or invalid to clear them."""
        tested_names, previous_focus = self.focus.outcome_cohorts, self.previous.focus
        is_conclusive = (
            has_enough_events(context.sample.effective_minority_count, self.policy)
            and context.sample_name not in self.invalid_cohorts
            and not list_unlabeled_ranges(self._list_parts(tested_names))
        )
        if is_conclusive or previous_focus is None:
            return []
        retested_names = {*tested_names, *self._labeled_cohorts}
        if previous_focus.judged and previous_focus.outcome_cohorts[-1] in retested_names:
            retested_names.add(previous_focus.judged)
        red_keys = {(item.id, item.subject) for item in measurements if self._assign_status(item).status == "red"}
        return self._carry_checks(
            lambda check, metadata: (
                metadata.scope == "outcome"
                and (check.computed_status, check.role) == ("red", "primary")
                and check.sample not in retested_names
                and (check.id, check.subject) not in red_keys
            )
        )

    def _measure_outcome_preconditions(self, context: CheckContext) -> Iterator[Measurement]:
        for measurement in self.registry.measure_sample(context, "population"):
            metadata = self.registry.catalog[measurement.id]
            if (metadata.affects_outcomes or metadata.invalidates) and (
                measurement.value > 0
                or measurement.id == EXCLUDED_ROWS.id
                or self._assign_status(measurement).is_breach
            ):
                yield measurement

    def _create_awaited_measurements(self, cohort: str, reason: str) -> Iterator[Measurement]:
        """Yield an unassessed measurement of each trended outcome check. Any cohort shows which of them apply."""
        for template in self.registry.measure_sample(next(iter(self.contexts.values())), "outcome"):
            if template.subject is None and self.registry.catalog[template.id].is_trended:
                yield Measurement(
                    id=template.id,
                    sample=cohort,
                    baseline_value=template.baseline_value,
                    not_assessed_reason=reason,
                    not_applicable_reason=template.not_applicable_reason,
                )

    def _find_awaited_cohort(self) -> tuple[str, str] | None:
        """Return the cohort whose outcomes are due and untested, with the reason."""
        due, labeled = self.focus.newest, self._newest_labeled_cohort
        if horizon := self.previous.spec.target.horizon_months:
            due = min(due, self._get_last_complete_cohort(self.as_of, horizon))
        reviewed_mature_cohorts = [
            entry.name
            for entry in self.history
            if entry.role == "oot" and entry.name <= due and not (entry.sample and entry.figures.labeled_row_count)
        ]
        if labeled is None and not reviewed_mature_cohorts:
            return self.focus.newest, "its outcomes are not mature yet"
        if labeled is None or labeled in self._labeled_cohorts:
            due = max(reviewed_mature_cohorts)
        reason = "it is mature, but its outcomes were not supplied" if horizon else "its outcomes were not supplied"
        return (due, reason) if due > (labeled or "") else None

    def _measure_population(self) -> Iterator[Measurement]:
        newest, last_complete = self.focus.newest, self._get_last_complete_cohort(self.as_of)
        if newest in self.contexts:
            yield from self.registry.measure_sample(self.contexts[newest], "population")
        else:
            yield from self._carry_checks(
                lambda check, metadata: check.sample == newest and metadata.scope == "population"
            )
        if truncated_names := [name for name in self.stray_cohorts if newest < name <= last_complete]:
            reason = "it has too few rows, so the extract looks truncated"
            yield Measurement(id=PSI.id, sample=max(truncated_names), not_assessed_reason=reason)
            return
        has_new_data = newest in self.contexts and bool(self._updated_cohorts)
        if not self.previous.focus or newest >= last_complete or has_new_data:
            return
        was_already_missing = any(
            check.id == PSI.id and check.sample == last_complete for check in self.previous.checks
        )
        if was_already_missing or last_complete > self._get_last_complete_cohort(self.previous.as_of):
            # An earlier green says nothing about a cohort that has ended since.
            yield Measurement(
                id=PSI.id, sample=last_complete, not_assessed_reason=f"no cohort after {newest} was supplied"
            )

    def _get_last_complete_cohort(self, as_of: date, lag_months: int = 0) -> str:
        """Return the newest cohort that ended at least `lag_months` before `as_of`."""
        date_column = self.previous.spec.date
        if date_column is None:
            raise ValueError("the spec has no date, so it has no cohorts")
        return format_cohort_name(get_last_mature_start(date_column.cohorts, lag_months, as_of), date_column.cohorts)

    def _measure_undated_rows(self, extract: Extract) -> Iterator[Measurement]:
        """Rows without a date are in no cohort, so no cohort's own check counts them."""
        if undated_row_count := extract.count_excluded_rows("no_date"):
            dated_row_count = sum(context.sample.rows_read for context in self.contexts.values())
            share = undated_row_count / (undated_row_count + dated_row_count)
            detail = f"The date is missing in {format_count(undated_row_count, 'row')}."
            measurement = create_exclusion_measurement(share, EXTRACT_NAME, detail)
            yield measurement.replace_fields(baseline_value=self.previous.baseline.sample.excluded_share)
