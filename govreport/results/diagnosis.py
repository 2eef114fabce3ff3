"""The cause of a run's status, and the action that follows from it. The docs' table is generated from `RULES`."""

from collections.abc import Callable
from typing import NamedTuple

from govreport.checks.builtin.benchmark import WEAK_SEGMENT
from govreport.checks.builtin.calibration import OBSERVED_EXPECTED
from govreport.checks.builtin.discrimination import AUC
from govreport.checks.builtin.explanation import MONOTONICITY, ROBUSTNESS
from govreport.checks.builtin.specification import IMPLEMENTATION
from govreport.checks.builtin.stability import PSI
from govreport.checks.definition import Topic
from govreport.checks.overall_status import STATUS_SEVERITY, get_effective_status
from govreport.checks.recommendation import Action, Cause, Recommendation
from govreport.checks.validity import find_validity_breaches
from govreport.formatting import format_list
from govreport.results.diagnosis_signals import RANKING_TOPICS, Checks, Signals, filter_by_id
from govreport.results.run import Run


class DiagnosisRule(NamedTuple):
    code: str
    cause: Cause
    action: Action
    condition: str  # for the docs
    reason: str  # for page one
    match: Callable[[Signals], Checks | bool]  # the checks that it rests on, or whether it holds


def _create_validity_rule(check_id: str, cause: Cause, reason: str) -> DiagnosisRule:
    return DiagnosisRule(
        check_id, cause, "investigate", f"`{check_id}` is breached", reason,
        lambda signals: signals.find_validity_breaches(check_id),
    )  # fmt: skip


_VALIDITY_RULES = (
    _create_validity_rule(
        "overlap", "overlap", "the test data overlaps the development sample, so it is not an independent test"
    ),
    DiagnosisRule(
        "outcome_renamed",
        "incomplete_outcomes",
        "investigate",
        "`outcome_completeness` is breached, and another column looks like the absent outcome",
        "the outcome column is absent, and another resembles it; rename that column and repeat the tests",
        Signals.find_renamed_outcomes,
    ),
    _create_validity_rule(
        "freshness", "stale_data", "the data is not current, so it is no evidence of the model's present performance"
    ),
    _create_validity_rule(
        "duplicate_rows", "duplicate_rows", "observations are duplicated; remove the duplicates and repeat the tests"
    ),
    _create_validity_rule(
        "exclusion_bias",
        "biased_exclusion",
        "the exclusions bias the observed rate; complete the excluded observations and repeat the tests",
    ),
    _create_validity_rule(
        "sentinel_values",
        "sentinel_values",
        "a placeholder code is read as an amount; correct or declare it, and repeat the tests",
    ),
    _create_validity_rule(
        "leakage",
        "leakage",
        "the outcome appears to leak into the score; confirm that every input is known at the time of scoring",
    ),
    _create_validity_rule(
        "degenerate_score", "data_quality", "the scores are not usable as supplied; check how they were exported"
    ),
    _create_validity_rule(
        "outcome_completeness",
        "incomplete_outcomes",
        "outcomes appear incomplete; confirm that they are loaded and final before changing the model",
    ),
)
# A defect in the data leads, but never hides a red on outcomes.
_DEFECT_RULES = (
    *_VALIDITY_RULES,
    DiagnosisRule(
        "data_red",
        "data_quality",
        "investigate",
        "Another data check is red",
        "the data fails a quality check, so the other results may not be reliable",
        lambda signals: signals.find_checks("red", "data"),
    ),
)
_REVERSAL_REASON = "an input's effect runs against its expected direction over part of its range"
_WEAK_SEGMENT_REASON = "the model performs materially worse in one segment than in the rest of the population"
_MODEL_RULES = (
    DiagnosisRule(
        "implementation_red",
        "implementation",
        "investigate",
        "`implementation` is red",
        "the production scores do not match the model that was tested",
        lambda signals: filter_by_id(signals.find_checks("red"), IMPLEMENTATION.id),
    ),
    DiagnosisRule(
        "score_reversed",
        "misspecification",
        "investigate",
        "`auc` is red and below 0.5, as on the baseline",
        "the score ranks in the opposite direction to the one specified",
        lambda signals: [
            check
            for check in filter_by_id(signals.find_checks("red"), AUC.id)
            if check.interval[1] < 0.5 and not check.baseline_value > 0.5
        ],
    ),
    DiagnosisRule(
        "ranking_lost",
        "ranking_loss",
        "redevelop",
        "A fall in Gini or KS is red on out-of-time data",
        "ranking has deteriorated since development, and recalibration cannot restore it",
        Signals.find_later_falls,
    ),
    DiagnosisRule(
        "overfit",
        "overfit",
        "investigate",
        "A fall on an in-time sample is red, or amber with no red other than `hosmer_lemeshow`",
        "the model is overfitted: it ranks the development sample much better than the holdout sample. Simplify "
        "it, or assess and calibrate it on the holdout sample",
        Signals.find_overfitting,
    ),
    DiagnosisRule(
        "discrimination_red",
        "ranking_loss",
        "redevelop",
        "Discrimination is red",
        "discriminatory power is below the policy's minimum, and recalibration cannot improve it",
        lambda signals: [
            check
            for check in signals.find_checks("red", "discrimination")
            if check in signals.find_ranking_failures("red")
        ],
    ),
    DiagnosisRule(
        "rank_order_red",
        "misspecification",
        "redevelop",
        "Rank ordering is red",
        "observed rates do not follow the order of the scores, which recalibration cannot correct",
        lambda signals: signals.find_checks("red", "rank ordering"),
    ),
    DiagnosisRule(
        "monotonicity_red",
        "misspecification",
        "redevelop",
        "`monotonicity` is red",
        _REVERSAL_REASON,
        lambda signals: filter_by_id(signals.find_checks("red"), MONOTONICITY.id),
    ),
    DiagnosisRule(
        "specification_red",
        "misspecification",
        "redevelop",
        "The specification is red",
        "the model's specification is unsound",
        lambda signals: signals.find_checks("red", "specification"),
    ),
    DiagnosisRule(
        "weak_segment_red",
        "misspecification",
        "investigate",
        "`weak_segment` is red",
        _WEAK_SEGMENT_REASON,
        lambda signals: filter_by_id(signals.find_checks("red"), WEAK_SEGMENT.id),
    ),
    DiagnosisRule(
        "ranking_fading",
        "ranking_loss",
        "redevelop",
        "Calibration is red, and out of time a fall is amber and significant, with a red `calibration_slope` below 1",
        "the model is miscalibrated and its ranking has weakened, so recalibration alone would not be enough",
        lambda signals: signals.find_checks("red", "calibration") and signals.find_flattened_falls(),
    ),
    DiagnosisRule(
        "shortfall_without_horizon",
        "incomplete_outcomes",
        "investigate",
        "Events fall short out of time, `observed_expected` is red, and the spec lacks a date or a horizon",
        "the observed rate is below the prediction, but with no outcome horizon the outcomes may be immature",
        Signals.find_unexplained_shortfalls,
    ),
    DiagnosisRule(
        "shifted_and_unrepaired",
        "population_shift",
        "redevelop",
        "Stability is red, and calibration would stay red with a new intercept and slope",
        "the population has shifted, and recalibration would not correct the predictions",
        lambda signals: signals.find_unrepairable() and signals.find_checks("red", "stability"),
    ),
    DiagnosisRule(
        "fairness_red",
        "group_disparity",
        "investigate",
        "Fairness is red",
        "a protected group has a significant and large disadvantage, which is evidence and not a legal finding",
        lambda signals: signals.find_checks("red", "fairness"),
    ),
    DiagnosisRule(
        "development_misfit",
        "misspecification",
        "investigate",
        "Calibration is red on development, and on no later sample that has outcomes",
        "the predictions do not fit the development sample, although no later sample is red",
        Signals.find_development_misfit,
    ),
    DiagnosisRule(
        "calibration_unrepaired",
        "misspecification",
        "investigate",
        "Calibration would stay red with a new intercept and slope, or misfits on the rows that were fitted",
        "the model is miscalibrated in a way that a new intercept and slope would not correct",
        Signals.find_unrepairable,
    ),
    DiagnosisRule(
        "ranking_untested",
        "level_shift",
        "investigate",
        "Calibration is red, on a sample whose `auc` is not assessed",
        "the predicted level differs from the observed rate, and there are too few outcomes to test the ranking",
        Signals.find_miscalibrated_unranked,
    ),
    DiagnosisRule(
        "calibration_red_ranking_amber",
        "level_shift",
        "recalibrate",
        "Calibration is red, and discrimination or rank ordering is amber",
        "the predicted level differs from the observed rate. Ranking is also amber, which recalibration cannot change",
        lambda signals: signals.find_ranking_failures("amber") and signals.find_checks("red", "calibration"),
    ),
    DiagnosisRule(
        "calibration_red",
        "level_shift",
        "recalibrate",
        "Calibration is red",
        "ranking holds, but the predicted level differs from the observed rate",
        lambda signals: signals.find_checks("red", "calibration"),
    ),
    DiagnosisRule(
        "stability_red",
        "population_shift",
        "investigate",
        "Stability is red",
        "the population has shifted, although no performance test is red",
        lambda signals: signals.find_checks("red", "stability"),
    ),
    DiagnosisRule(
        "ranking_improved",
        "population_shift",
        "investigate",
        "A rise in Gini or KS is red",
        "the score ranks better than in development, by more than the policy allows",
        lambda signals: signals.find_checks("red"),
    ),
    DiagnosisRule(
        "fairness_amber",
        "group_disparity",
        "investigate",
        "Fairness is amber",
        "the model may treat a protected group differently, which is evidence and not a legal finding",
        lambda signals: signals.find_checks("amber", "fairness"),
    ),
    DiagnosisRule(
        "ranking_amber",
        "ranking_loss",
        "investigate",
        "Discrimination or rank ordering is amber",
        "ranking is weaker than the policy requires",
        lambda signals: signals.find_checks("amber", *RANKING_TOPICS),
    ),
    DiagnosisRule(
        "weak_segment_amber",
        "misspecification",
        "investigate",
        "`weak_segment` is amber",
        _WEAK_SEGMENT_REASON,
        lambda signals: filter_by_id(signals.find_checks("amber"), WEAK_SEGMENT.id),
    ),
    DiagnosisRule(
        "level_amber",
        "level_shift",
        "investigate",
        "`observed_expected` is amber",
        "the predicted level differs from the observed rate by more than the policy allows",
        lambda signals: [
            check for check in filter_by_id(signals.find_checks("amber"), OBSERVED_EXPECTED.id) if not check.is_segment
        ],
    ),
    DiagnosisRule(
        "calibration_amber",
        "misspecification",
        "investigate",
        "Calibration is amber",
        "the model is miscalibrated for part of the population",
        lambda signals: signals.find_checks("amber", "calibration"),
    ),
    DiagnosisRule(
        "score_shift_amber",
        "population_shift",
        "investigate",
        "`psi` is amber",
        "the population has shifted, although no performance test fails",
        lambda signals: filter_by_id(signals.find_checks("amber"), PSI.id),
    ),
    DiagnosisRule(
        "data_amber",
        "data_quality",
        "investigate",
        "A data check is amber",
        "a data quality check breaches its threshold",
        lambda signals: signals.find_checks("amber", "data"),
    ),
    DiagnosisRule(
        "stability_amber",
        "population_shift",
        "investigate",
        "Stability is amber",
        "the distribution of a predictor has shifted, although no performance test fails",
        lambda signals: signals.find_checks("amber", "stability"),
    ),
    DiagnosisRule(
        "monotonicity_amber",
        "misspecification",
        "investigate",
        "`monotonicity` is amber",
        _REVERSAL_REASON,
        lambda signals: filter_by_id(signals.find_checks("amber"), MONOTONICITY.id),
    ),
    DiagnosisRule(
        "robustness_amber",
        "misspecification",
        "investigate",
        "`robustness` counts as amber",
        "ranking weakens materially when the inputs are noisy or missing",
        lambda signals: filter_by_id(signals.find_checks("amber"), ROBUSTNESS.id),
    ),
    DiagnosisRule(
        "specification_amber",
        "misspecification",
        "investigate",
        "The specification is amber",
        "part of the model's specification is not supported by the data",
        lambda signals: signals.find_checks("amber"),
    ),
    DiagnosisRule(
        "awaiting_outcomes",
        "insufficient_evidence",
        "keep",
        "A review lacks only outcomes that are not due, or enough events",
        "the data and stability tests pass; performance cannot be tested until more outcomes are known",
        lambda signals: signals.is_awaiting_outcomes,
    ),
    DiagnosisRule(
        "not_assessed",
        "insufficient_evidence",
        "investigate",
        "A primary check is not assessed, or there is no validation sample",
        "no primary check failed, but the model was not fully tested",
        lambda signals: signals.is_incomplete,
    ),
    DiagnosisRule(
        "on_watch",
        "none",
        "keep",
        "Every amber is on watch",
        "each breach is small and within sampling noise, and stays on watch until the next review",
        lambda signals: [check for check in signals.run.checks if get_effective_status(check) == "amber"],
    ),
    DiagnosisRule(
        "waived",
        "none",
        "keep",
        "Every other breach is waived",
        "every primary check is green, or its breach has been waived",
        lambda signals: any(check.waiver for check in signals.run.checks),
    ),
    DiagnosisRule("green", "none", "keep", "The status is green", "every primary check is green", lambda signals: True),
)
RULES = (*_DEFECT_RULES, *_MODEL_RULES)


def diagnose_run(run: Run) -> Recommendation:
    """Apply the first of `RULES` that holds. A red validity check precedes the amber ones."""
    signals = Signals(run)
    red_ids = {check.id for check in find_validity_breaches(run.checks, run.check_metadata) if check.status == "red"}
    rules = [*(rule for rule in _VALIDITY_RULES if rule.code in red_ids), *RULES]
    rule, matched = next((rule, matched) for rule in rules if (matched := rule.match(signals)))
    reason = rule.reason
    if rule in _DEFECT_RULES and (red_topics := _list_red_outcome_topics(signals)):
        reason += f". On this data, {format_list(red_topics)} {'is' if len(red_topics) == 1 else 'are'} red"
    check_index = None
    if isinstance(matched, list):
        # Ties go to the last, which is the most recent sample.
        lead = max(
            reversed(matched),
            key=lambda check: (STATUS_SEVERITY[check.status], check.role == "primary", check.id == matched[0].id),
        )
        check_index = next(index for index, check in enumerate(run.checks) if check is lead)
        if run.is_superseded_red(lead):
            reason = f"an earlier cohort of this extract is red: {reason}"
    return Recommendation(action=rule.action, cause=rule.cause, code=rule.code, reason=reason, check_index=check_index)


def _list_red_outcome_topics(signals: Signals) -> list[Topic]:
    return [topic for topic in (*RANKING_TOPICS, "calibration") if signals.find_checks("red", topic)]
