"""The stored diagnosis of production scores that differ because of bin edges."""

from typing import Literal

from govreport.base_record import Record


class SuspectClosure(Record):
    """Production assigns the values that equal `edges` to the bin on the other side."""

    predictor: str
    edges: list[float]
    implied_closed: Literal["left", "right"]


class SuspectEdge(Record):
    """The one bin edge whose change would explain the production scores."""

    predictor: str
    specified: float
    implied: float | None  # None if so few rows differ that it could disclose a row's value
    is_implied_higher: bool


class BinEdgeDiagnosis(Record):
    """Either `closures` or `misplaced_edge` is set."""

    closures: list[SuspectClosure] = []
    misplaced_edge: SuspectEdge | None = None
    explained_share: float  # of the rows whose two scores differ
