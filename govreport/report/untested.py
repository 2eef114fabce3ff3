"""What a run did not test, and why."""

import math
from collections.abc import Iterator

from govreport.checks.builtin.benchmark import WEAK_SEGMENT
from govreport.checks.builtin.calibration import OBSERVED_EXPECTED
from govreport.checks.builtin.explanation import MONOTONICITY
from govreport.checks.builtin.stability import PSI
from govreport.checks.definition import TOPICS
from govreport.checks.status import CheckResult, has_too_few_events
from govreport.config.model_spec import Selection
from govreport.formatting import format_list, format_number, format_sentence, lowercase_first_letter
from govreport.report.context import ReportContext
from govreport.report.sections.benchmark import describe_missing_benchmark
from govreport.results.chapter_outline import list_missing_chapters
from govreport.stats.power import compute_detectable_ratio

_MAX_NAMED_UNTESTED_CHECKS = 2  # with more, their topics are named


def iter_untested_sentences(context: ReportContext) -> Iterator[str]:
    """Yield a sentence for each thing that the run did not test, with the reason."""
    yield from iter_main_untested_sentences(context)
    names_by_reason: dict[str, list[str]] = {}
    for check in context.run.checks:
        if check.id == WEAK_SEGMENT.id and check.not_applicable_reason and math.isnan(check.value):
            names_by_reason.setdefault(check.not_applicable_reason, []).append(check.sample or "")
    for reason, names in names_by_reason.items():
        yield f"Weak segments were not searched for in {format_list(map(context.describe_sample, names), 3)}: {reason}."


def iter_main_untested_sentences(context: ReportContext) -> Iterator[str]:
    """Yield those of `iter_untested_sentences` that belong on page one."""
    run = context.run
    if not run.is_validated:
        yield "Out-of-sample performance was not tested, as there is no validation sample."
    yield from _iter_not_assessed_sentences(context)
    yield from _iter_detectable_fault_sentences(context)
    if text := describe_missing_benchmark(context):
        yield text

    carried_checks = [check for check in run.checks if check.carried]
    if names := [check.sample or "" for check in carried_checks if context.get_metadata(check).scope == "outcome"]:
        yield f"No new outcomes were tested, so the results for {format_list(names, 3)} are carried over."
    if run.focus and any(check.id == PSI.id and check.sample == run.focus.newest for check in carried_checks):
        yield f"The data and stability results for {run.focus.newest} are carried over from an earlier run."
    if titles := list_missing_chapters(run):
        yield f"{'Chapter' if len(titles) == 1 else 'Chapters'} not yet written: {format_list(titles, 10)}."
    if missing_inputs := list(_iter_missing_inputs(context)):
        yield f"The tests were run without {format_list(missing_inputs, 10)}."
    if unused_settings := list(_iter_unused_settings(context)):
        yield f"These settings of the spec had no effect: {'; '.join(unused_settings)}."


def _iter_not_assessed_sentences(context: ReportContext) -> Iterator[str]:
    checks_by_reason: dict[str, list[CheckResult]] = {}
    for check in context.run.checks:
        is_reported = check.role != "supporting" or context.get_metadata(check).subject_type == "challenger"
        if check.status == "not_assessed" and is_reported:
            checks_by_reason.setdefault(check.status_reason, []).append(check)
    for reason, checks in checks_by_reason.items():
        if len({check.id for check in checks}) > _MAX_NAMED_UNTESTED_CHECKS:
            topics = {context.get_metadata(check).topic for check in checks}
            names = format_list(topic for topic in TOPICS if topic in topics)
        else:
            names = format_list(map(context.format_check_title, checks), 3)
        sample_names = format_list((context.describe_sample(check.sample or "") for check in checks), 3)
        yield format_sentence(f"{names} could not be assessed in {sample_names}: {lowercase_first_letter(reason)}")


def _iter_detectable_fault_sentences(context: ReportContext) -> Iterator[str]:
    """For the latest sample with too few events, state the smallest excess of events that it could have shown."""
    for check in reversed(context.run.checks):
        sample = context.run.samples.get(check.sample or "")
        is_level_check = check.id == OBSERVED_EXPECTED.id and check.role == "primary"
        if (
            sample
            and is_level_check
            and check.status == "not_assessed"
            and has_too_few_events(check, context.run.policy)
        ):
            effective_expected = sample.expected / sample.design_effects.observed_expected
            if not math.isnan(ratio := compute_detectable_ratio(effective_expected)):
                yield (
                    f"The smallest under-prediction that {context.describe_sample(check.sample or '')} could have "
                    f"revealed is a factor of {format_number(ratio, 'amount')} in the {context.event.rate}."
                )
                return


def _iter_missing_inputs(context: ReportContext) -> Iterator[str]:
    """Yield what a validator expects and the run was not given."""
    run, spec = context.run, context.spec
    if run.is_validated and not any(sample.role == "oot" for sample in run.samples.values()):
        yield "an out-of-time sample"
    if context.model.source == "score":
        yield "the model's equation (so its specification and implementation are untested)"
    elif not any(sample.implementation for sample in run.samples.values()):
        yield "a production score (so the implementation is untested)"
    if not run.challengers:
        yield "a challenger model"
    if not spec.segments:
        yield "segments"
    if not spec.date:
        yield "dates (so the age of the data is unknown)"
    if not spec.target.horizon_months:
        yield "an outcome horizon (so every outcome counts as final)"


def _iter_unused_settings(context: ReportContext) -> Iterator[str]:
    """Yield each key of the spec that changed nothing, with the reason."""
    spec, samples = context.spec, context.run.samples.values()
    if spec.target.horizon_months and not spec.date:
        yield "horizon_months, as there is no date"
    if spec.grade and spec.grade.correlation and not context.scale.has_probability:
        yield "grade.correlation, as the score has no probabilities"
    if (
        spec.grade
        and spec.grade.previous
        and not any(sample.grade_summary and sample.grade_summary.migration for sample in samples)
    ):
        yield "grade.previous, as no sample has that column"
    if context.is_review:  # the validation reported those of the model
        return
    if spec.target.population_rate and not any(sample.is_reweighted for sample in samples):
        yield "population_rate, as no sample is oversampled"
    if spec.source == "score" and spec.score and spec.score.tolerance:
        yield "score.tolerance, as there is no equation to compare with"
    if spec.selection.method == "none" and spec.selection != Selection():
        yield "selection's p-values, as it has no method"
    signed_terms = {coefficient.predictor for coefficient in context.model.coefficients}
    signed_terms |= {check.subject or "" for check in context.run.checks if check.id == MONOTONICITY.id}
    if names := [name for name, predictor in spec.predictors.items() if predictor.sign and name not in signed_terms]:
        yield f"sign of {format_list(names, 3)}, as there is no coefficient"
    treated_names = [
        name for name, predictor in spec.predictors.items() if predictor.transform or predictor.floor or predictor.cap
    ]
    imputed_names = [name for name, predictor in spec.predictors.items() if predictor.missing.method != "drop"]
    if spec.source == "estimator" and (names := list(dict.fromkeys(treated_names + imputed_names))):
        yield f"transform, floor, cap or missing of {format_list(names, 3)}, as the model receives the raw values"
    if spec.source == "score" and treated_names:
        yield f"transform, floor or cap of {format_list(treated_names, 3)}, as predictors are only monitored"
