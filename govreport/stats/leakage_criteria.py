"""The thresholds at which separated outcomes count as leakage, shared by the `leakage` check and `init`."""

from collections.abc import Iterable

from govreport.stats.separation import BinnedOutcomes, PureGroup

SUSPECT_VALUE = 0.97  # of an AUC, or of a group's deficit
MAX_AUC_P = 0.001
_MAX_GROUP_P = 1e-5  # a sample has many candidate groups
_MIN_SPIKE_SHARE = 0.2


def find_leaking_groups(outcomes: BinnedOutcomes) -> list[PureGroup]:
    """Return the groups of bins that lack one outcome more completely than a strong predictor explains."""
    return [group for group in outcomes.iter_pure_groups(SUSPECT_VALUE) if group.p_value < _MAX_GROUP_P]


def find_spike_bins(decile_shares: Iterable[float]) -> list[int]:
    """Return the indices of the decile bins whose share is so large that they must hold one repeated value."""
    return [index for index, share in enumerate(decile_shares) if share > _MIN_SPIKE_SHARE]
