"""The comparison of the model with each challenger, on the rows that both score."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from govreport.base_record import divide_or_nan
from govreport.engine.local_engine import run_tasks_ordered
from govreport.evaluation.records import ChallengerMetrics
from govreport.evaluation.score_tables import ScoreTables, TableKey
from govreport.models.protocols import Model
from govreport.outcomes.binary import ScoreStatistics, sum_weights
from govreport.outcomes.binary_metrics import DesignEffects
from govreport.stats.inference import Estimate, compute_two_sided_p


@dataclass(frozen=True)
class ChallengerPair:
    model: ScoreStatistics
    challenger: ScoreStatistics

    def compute_metrics(
        self, gain_std_error: float, design_effects: DesignEffects, *, is_training_sample: bool
    ) -> ChallengerMetrics:
        gain = self.challenger.auc - self.model.auc
        return ChallengerMetrics(
            auc=self.challenger.auc,
            model_auc=self.model.auc,
            gain=Estimate.from_std_error(gain, gain_std_error),
            p_value=1.0 if gain == 0 else compute_two_sided_p(divide_or_nan(gain, gain_std_error)),
            metrics=self.challenger.compute_metrics(None, design_effects),
            brier=self.challenger.estimate_brier_score(design_effects),
            slope=self.challenger.estimate_calibration_slope(design_effects),
            is_training_sample=is_training_sample,
        )


def pair_challengers(
    tables: ScoreTables, model_statistics: ScoreStatistics, challengers: Mapping[str, Model]
) -> dict[str, ChallengerPair]:
    """Return a pair for each challenger in `tables`. One that scores every row reuses `model_statistics`."""

    def build_pair(name: str) -> ChallengerPair:
        challenger = tables.compute_statistics(TableKey("challenger", name), challengers[name].scale)
        paired_weight = sum_weights(challenger.frequency_table.sums)
        if np.isclose(paired_weight, sum_weights(model_statistics.frequency_table.sums), rtol=1e-13, atol=0):
            return ChallengerPair(model_statistics, challenger)
        return ChallengerPair(tables.compute_statistics(TableKey("paired", name)), challenger)

    names = [key.subject for key in tables.list_keys("challenger")]
    return dict(zip(names, run_tasks_ordered([partial(build_pair, name) for name in names]), strict=True))
