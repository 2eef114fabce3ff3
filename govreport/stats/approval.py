"""The approval rate, and the event rate of the approved rows, when the riskiest rows are declined."""

from dataclasses import dataclass

from govreport.base_record import divide_or_nan


@dataclass(frozen=True)
class ApprovalRates:
    approval_rate: float
    accepted_event_rate: float  # NaN if no row is approved


def compute_approval_rates(event_rate: float, recall: float, false_positive_rate: float) -> ApprovalRates:
    """`recall` and `false_positive_rate` are the shares of the events and of the non-events that are declined."""
    accepted_event_share = event_rate * (1 - recall)
    approval_rate = accepted_event_share + (1 - event_rate) * (1 - false_positive_rate)
    return ApprovalRates(approval_rate, divide_or_nan(accepted_event_share, approval_rate))
