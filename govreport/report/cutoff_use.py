"""What a cut-off decides, which selects the terms and the statistics of the cut-off section."""

import re
from typing import Literal

from govreport.checks.terminology import EventTerms
from govreport.config.model_spec import Spec

type CutoffUse = Literal["approval", "targeting", "flagging"]

_CREDIT_EVENT_WORDS = frozenset(
    {"default", "bad", "delinquency", "arrears", "charge-off", "write-off", "dpd", "foreclosure"}
)
_MARKETING_EVENT_WORDS = frozenset(
    {"response", "purchase", "conversion", "sale", "subscription", "take-up", "click", "churn", "attrition", "renewal"}
)


def get_cutoff_use(spec: Spec) -> CutoffUse:
    """Classify by the event's label. If it is generic, only a score in points implies a credit decision."""
    label = EventTerms.from_target(spec.target).singular
    if label == "event":
        return "approval" if spec.is_score_in_points or spec.scaling else "flagging"
    words = set(re.findall(r"[a-z-]+", label.casefold()))
    if words & _MARKETING_EVENT_WORDS:
        return "targeting"
    return "approval" if words & _CREDIT_EVENT_WORDS else "flagging"
