"""The words for the ends of the score range, which depend on what the event is."""

from dataclasses import dataclass

from govreport.report.context import ReportContext
from govreport.report.cutoff_use import get_cutoff_use


@dataclass(frozen=True)
class ScoreWording:
    highest: str  # the adjective for the group in which the event is most likely
    lowest: str
    upward: str  # the direction in which the event becomes more likely
    downward: str
    probability: str


_RISK_WORDING = ScoreWording("riskiest", "safest", "higher risk", "lower risk", "PD")
_NEUTRAL_WORDING = ScoreWording(
    "highest-probability", "lowest-probability", "higher probabilities", "lower probabilities", "Predicted"
)


def get_score_wording(context: ReportContext) -> ScoreWording:
    return _RISK_WORDING if get_cutoff_use(context.spec) == "approval" else _NEUTRAL_WORDING


def capitalize_first_letter(text: str) -> str:
    """Unlike `str.capitalize`, keep an acronym in the event's label."""
    return text[:1].upper() + text[1:]
