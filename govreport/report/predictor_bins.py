"""Selects and orders the bins of a predictor for a table or a chart."""

import numpy as np

from govreport.evaluation.records import PredictorProfile
from govreport.report.context import ReportContext
from govreport.report.level_order import sort_levels_naturally

MAX_BINS = 14


def select_bin_indices(context: ReportContext, name: str, profile: PredictorProfile) -> list[int]:
    """Return, in display order, the indices of up to `MAX_BINS` of the largest bins that may be described."""
    row_counts = np.add(profile.events, profile.non_events)
    row_counts[row_counts.round(6) < context.run.policy.min_cell_rows] = 0
    indices = sorted(int(index) for index in np.argsort(-row_counts, kind="stable")[:MAX_BINS] if row_counts[index])
    if context.model.scorer.encoders[name].binning.cuts is not None:
        return indices
    return sort_levels_naturally(indices, key=context.get_bin_labels(name).__getitem__)
