"""The wording of findings: one row per cause, and one per built-in check."""

import re
from typing import NamedTuple

from govreport.checks.definition import CheckMetadata, Topic
from govreport.checks.recommendation import Cause
from govreport.results.finding_record import Finding


class CauseWording(NamedTuple):
    label: str  # a noun phrase
    title: str  # of an item that no check of this cause leads
    impact: str = ""
    action: str = ""


CAUSE_WORDING: dict[Cause, CauseWording] = {
    "none": CauseWording("No fault found", "No fault was found"),
    "insufficient_evidence": CauseWording("Insufficient evidence", "The model was not fully tested"),
    "level_shift": CauseWording(
        "Shift in the level of outcomes",
        "Predictions are at the wrong level",
        "Any estimate, price or limit that uses the predicted values carries the same bias.",
        "Establish whether the shift is lasting. If it is, recalibrate on recent, complete outcomes and test the "
        "result on a later sample.",
    ),
    "ranking_loss": CauseWording(
        "Weak ranking",
        "The model ranks less well than required",
        "Decisions at any cut-off separate the two outcomes less well than intended. Recalibration does not change "
        "the ranking.",
        "Identify the inputs and segments in which the ranking is weak, and review the cut-offs. Redevelop the model "
        "if the weakness is material and lasting.",
    ),
    "overfit": CauseWording(
        "Overfitting",
        "The model is overfitted to its development sample",
        "The development figures overstate the performance to be expected in use.",
        "Simplify or regularise the model. Quote its performance, and calibrate it, on the holdout sample.",
    ),
    "population_shift": CauseWording(
        "Population shift",
        "The population has shifted since development",
        "The model is applied to a population unlike the one on which it was built, so its development results may "
        "no longer hold.",
        "Trace the shift to a change in business, policy or data capture. Test performance on the part that has "
        "grown, and include it in the next development sample.",
    ),
    "misspecification": CauseWording(
        "Model specification",
        "The form of the model does not fit the data",
        "Predictions may be unreliable for part of the population, even where the totals agree.",
        "Review the terms and segments concerned. Justify each in the model documentation, or change it and refit.",
    ),
    "group_disparity": CauseWording(
        "Disparity between groups",
        "The model treats a protected group differently",
        "People in a protected group may be at a disadvantage. This is statistical evidence, not a legal finding.",
        "Refer the evidence to the compliance function. Establish which inputs or rules cause the gap, whether they "
        "are justified, and whether an alternative performs as well with a smaller gap.",
    ),
    "implementation": CauseWording(
        "Implementation error",
        "Production does not compute the documented model",
        "Decisions rest on scores that this validation did not test.",
        "Reconcile the production code with the documented model, correct it, and assess the decisions made on the "
        "differing scores.",
    ),
    "stale_data": CauseWording(
        "Stale data",
        "The data is not current",
        "The results do not show how the model performs today.",
        "Obtain a current extract, and repeat the review.",
    ),
    "incomplete_outcomes": CauseWording(
        "Incomplete outcomes",
        "Outcomes appear to be incomplete",
        "Missing outcomes understate the observed rate, so a recalibration on this data would bias the model.",
        "Confirm that the outcomes are loaded and final, and repeat the tests. Do not lower the predictions on this "
        "evidence.",
    ),
    "biased_exclusion": CauseWording(
        "Biased exclusions",
        "The excluded observations are not representative",
        "The tested sample understates the observed rate, so its results do not describe the whole population.",
        "Complete or score the excluded observations, and repeat the tests.",
    ),
    "overlap": CauseWording(
        "Overlap with development data",
        "The test data repeats development observations",
        "A test on observations that the model has already seen is not independent, and may overstate performance.",
        "Draw a sample that shares no observation with development, and repeat the tests.",
    ),
    "duplicate_rows": CauseWording(
        "Duplicated observations",
        "Observations are duplicated",
        "Copies distort volumes and rates, and indicate a fault in the extract.",
        "Correct the query or join that creates the copies, and repeat the tests.",
    ),
    "leakage": CauseWording(
        "Outcome leakage",
        "The outcome appears to leak into the score",
        "Performance that rests on information from after the scoring date will not be achieved in use.",
        "Confirm that every input is known at the time of scoring. Remove any that is not, and refit.",
    ),
    "sentinel_values": CauseWording(
        "Placeholder codes in the data",
        "Placeholder codes are read as amounts",
        "The observations concerned are scored on a value that is not real, which distorts their scores and the tests.",
        "Correct the codes at source or declare them as special values, and repeat the tests.",
    ),
    "data_quality": CauseWording(
        "Data quality",
        "The data has a defect",
        "Scores and test results that depend on the affected data may be wrong.",
        "Trace the defect to its source, correct or justify it, and repeat the tests.",
    ),
}


class CheckWording(NamedTuple):
    cause: Cause  # unless the diagnosis explains the breach
    title: str  # the report replaces "event rate" with the run's own term


# Among findings of one cause and severity, the earliest row gives the item its title.
CHECK_WORDING: dict[str, CheckWording] = {
    **{
        check_id: CheckWording(cause, CAUSE_WORDING[cause].title)
        for check_id, cause in dict[str, Cause](
            overlap="overlap",
            duplicate_rows="duplicate_rows",
            freshness="stale_data",
            outcome_completeness="incomplete_outcomes",
            exclusion_bias="biased_exclusion",
            leakage="leakage",
            sentinel_values="sentinel_values",
            implementation="implementation",
            psi="population_shift",
        ).items()
    },
    "degenerate_score": CheckWording("data_quality", "The scores are not usable as delivered"),
    "unit_change": CheckWording("data_quality", "An input appears to have changed its unit"),
    "vanished": CheckWording("data_quality", "An input is no longer populated"),
    "constant": CheckWording("data_quality", "An input no longer varies"),
    "missing_change": CheckWording("data_quality", "The share of missing values has changed"),
    "excluded_rows": CheckWording("data_quality", "Too many observations could not be used"),
    "time_order": CheckWording("data_quality", "The out-of-time sample is not wholly later than development"),
    "repeated_ids": CheckWording("data_quality", "Identifiers are repeated"),
    "sparse_level": CheckWording("data_quality", "Some categories are too small to estimate"),
    "csi": CheckWording("population_shift", "Inputs have shifted since development"),
    "out_of_range": CheckWording("population_shift", "Inputs lie outside the development range"),
    "period_range": CheckWording("population_shift", "Period-level inputs lie outside the development range"),
    "unseen_levels": CheckWording("population_shift", "New categories have appeared since development"),
    "gini_drop": CheckWording("ranking_loss", "Ranking has weakened since development"),
    "ks_drop": CheckWording("ranking_loss", "Ranking has weakened since development"),
    "auc": CheckWording("ranking_loss", "Ranking is weaker than the policy requires"),
    "ks": CheckWording("ranking_loss", "The score separates the outcomes less than the policy requires"),
    "rank_order": CheckWording("ranking_loss", "The event rate does not follow the order of the scores"),
    "grade_order": CheckWording("ranking_loss", "The event rate does not follow the order of the grades"),
    "challenger": CheckWording("ranking_loss", "A challenger ranks better than the model"),
    "observed_expected": CheckWording("level_shift", "The event rate differs from prediction"),
    "grade_calibration": CheckWording("level_shift", "The event rate exceeds prediction in some grades"),
    "adverse_impact": CheckWording("group_disparity", "A protected group has a lower rate of favourable decisions"),
    "protected_input": CheckWording("group_disparity", "A protected attribute is an input of the model"),
    "group_calibration": CheckWording("group_disparity", "Predictions are biased for a protected group"),
    "score_disparity": CheckWording("group_disparity", "A protected group has less favourable scores"),
    "proxy_input": CheckWording("group_disparity", "An input is a proxy for a protected attribute"),
    "convergence": CheckWording("misspecification", "The fit did not reach stable estimates"),
    "global_null": CheckWording("misspecification", "The model is not shown to be better than a constant"),
    "monotonicity": CheckWording("misspecification", "An effect is not monotone in its expected direction"),
    "weak_segment": CheckWording("misspecification", "Weak segment"),
    "robustness": CheckWording("misspecification", "Ranking is sensitive to noisy or missing inputs"),
    "hosmer_lemeshow": CheckWording("misspecification", "Predictions miss the event rate in some score bands"),
    "calibration_slope": CheckWording("misspecification", "Predictions are spread too widely or too narrowly"),
    "sign": CheckWording("misspecification", "An effect runs against its expected direction"),
    "replication": CheckWording("misspecification", "The documented coefficients could not be replicated"),
    "collinearity": CheckWording("misspecification", "Predictors carry overlapping information"),
    "significance": CheckWording("misspecification", "Not every predictor is statistically significant"),
    "events_per_parameter": CheckWording("misspecification", "The sample is small for the number of coefficients"),
    "information_value": CheckWording("misspecification", "Predictors are unusually weak or strong"),
    "grade_concentration": CheckWording("misspecification", "Observations are concentrated in one grade"),
}
# A finding of one of these checks is an item by itself, with its own impact and action in place of its cause's.
STANDALONE_WORDING: dict[str, CauseWording] = {
    check_id: CAUSE_WORDING["misspecification"]._replace(impact=impact, action=action)
    for check_id, impact, action in (
        (
            "monotonicity",
            "Over part of the input's range, a change moves the prediction the wrong way, which is hard to justify "
            "to a customer or a supervisor.",
            "Confirm the expected direction with the business. Refit with a monotone constraint, or document why "
            "the reversal is real.",
        ),
        (
            "weak_segment",
            "Decisions in this segment rest on predictions that are worse than the overall results suggest. A new "
            "intercept and slope would not correct them.",
            "Establish what distinguishes the segment, and monitor it separately. Refit on data that represents it, "
            "or apply an overlay to it.",
        ),
        (
            "robustness",
            "Ordinary errors or gaps in the inputs would cost a material part of the ranking.",
            "Regularise the model, train it with missing values, or tighten the controls on its inputs.",
        ),
    )
}
_CAUSE_BY_TOPIC: dict[Topic, Cause] = {
    "data": "data_quality",
    "specification": "misspecification",
    "discrimination": "ranking_loss",
    "rank ordering": "ranking_loss",
    "calibration": "level_shift",
    "stability": "population_shift",
    "fairness": "group_disparity",
}


def get_check_wording(metadata: CheckMetadata) -> CheckWording:
    """A check with no row in `CHECK_WORDING`, such as a user check, takes its topic's cause and its own title."""
    fallback = CheckWording(_CAUSE_BY_TOPIC[metadata.topic], f"{metadata.title} is outside its threshold")
    return CHECK_WORDING.get(metadata.id, fallback)


def is_standalone(finding: Finding) -> bool:
    """A finding that a data defect explains joins that defect's item."""
    return finding.check in STANDALONE_WORDING and finding.cause == "misspecification"


def get_finding_wording(finding: Finding) -> CauseWording:
    return STANDALONE_WORDING[finding.check or ""] if is_standalone(finding) else CAUSE_WORDING[finding.cause or "none"]


def prefix_sentence(phrase: str, sentence: str) -> str:
    """Only a leading function word is lowercased, since any other first word may be a name."""
    if not phrase:
        return sentence
    sentence = re.sub(r"^(The|An?|Its?|On|All|Every|No|There)(?= )", lambda match: match[0].lower(), sentence)
    return f"{phrase[0].upper()}{phrase[1:]}, {sentence}"
