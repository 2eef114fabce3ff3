"""Combining the explanations of the parts of a cohort, whose rows are no longer available."""

import math
from collections.abc import Sequence

from govreport.evaluation.explanation_records import ExplanationResult, Importance, Robustness
from govreport.evaluation.perturbation.auc_falls import sort_importance
from govreport.evaluation.records import SampleResult
from govreport.stats.inference import Z95, Estimate


def merge_explanations(parts: Sequence[SampleResult]) -> ExplanationResult:
    """Average the falls in AUC over `parts`. Curves, shocks and scenarios are those of the largest part."""
    explained = [(part, part.explanation) for part in parts if part.explanation]
    if not explained:
        return ExplanationResult()
    _, explanation = max(explained, key=lambda item: item[0].scored_row_count)
    labeled = [(part, item.robustness) for part, item in explained if item.robustness]
    if not labeled:
        return ExplanationResult(explanation=explanation)
    weights = [part.effective_minority_count for part, _ in labeled]
    importance_by_part = [{item.predictor: item for item in part.importance} for part, _ in labeled]
    importance = [
        Importance(predictor=name, **dict(_average_estimates([items[name] for items in importance_by_part], weights)))
        for name in importance_by_part[0]
    ]
    robustness = Robustness(
        noise=_average_estimates([item.noise for _, item in labeled], weights),
        missing=_average_estimates([item.missing for _, item in labeled], weights),
    )
    return ExplanationResult(
        importance=sort_importance(importance), explanation=explanation.replace_fields(robustness=robustness)
    )


def _average_estimates(estimates: Sequence[Estimate | Importance], weights: Sequence[float]) -> Estimate:
    terms = [(estimate, weight / sum(weights)) for estimate, weight in zip(estimates, weights, strict=True)]
    margin = math.hypot(*(share * (estimate.interval[1] - estimate.value) for estimate, share in terms))
    return Estimate.from_std_error(sum(share * estimate.value for estimate, share in terms), margin / Z95)
