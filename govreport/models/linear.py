"""A linear equation over encoded predictors."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from itertools import product

import numpy as np
from scipy import special

from govreport.array_types import BoolArray, FloatArray
from govreport.base_record import NullableFloat, Record
from govreport.config.model_sources import Link
from govreport.data.batch import RowBatch
from govreport.data.exclusions import ExclusionReason
from govreport.models.preprocessing.encoder import EncodedPredictor, PredictorEncoder
from govreport.models.protocols import Predictions
from govreport.models.score_scale import ScoreScale

TermFactor = tuple[str, str | None]  # (predictor, None) is the predictor's value; (predictor, level) is a dummy

_POINTS_DECIMALS = 9  # points are rounded, so that equal sums tie despite floating-point error


class DesignColumn(Record):
    """The column that one coefficient multiplies: a factor, or in an interaction the product of two."""

    factors: tuple[TermFactor, ...]

    @property
    def predictors(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.factors)

    @property
    def term(self) -> str:
        return "*".join(self.predictors)

    @property
    def level(self) -> str | None:
        levels = [level for _, level in self.factors if level is not None]
        return "*".join(levels) if levels else None

    @property
    def name(self) -> str:
        return self.term if self.level is None else f"{self.term} = {self.level}"

    @property
    def is_dummy(self) -> bool:
        """Whether the column indicates one level of one predictor."""
        return len(self.factors) == 1 and self.level is not None

    def compute_values(
        self, encoders: Mapping[str, PredictorEncoder], encoded: Mapping[str, EncodedPredictor]
    ) -> FloatArray | BoolArray:
        """Return the column's value in each row. The array is boolean if every factor is a dummy."""
        factor_values: list[FloatArray | BoolArray] = []
        for name, level in self.factors:
            if level is None:
                factor_values.append(np.asarray(encoded[name].values))
            else:
                factor_values.append(np.asarray(encoded[name].level_indices) == encoders[name].levels.index(level))
        return reduce(np.multiply, factor_values)


def build_term_columns(term: Iterable[str], encoders: Mapping[str, PredictorEncoder]) -> list[DesignColumn]:
    """Return the columns of `term` in reference coding. An interaction omits the missing-value indicators."""
    term_encoders = [encoders[name] for name in term]
    is_main_effect = len(term_encoders) == 1

    def list_factors(encoder: PredictorEncoder) -> list[TermFactor]:
        dummies: list[TermFactor] = [(encoder.name, level) for level in encoder.levels if level != encoder.reference]
        if encoder.coding == "levels":
            return dummies
        if encoder.coding == "value" and is_main_effect:
            return [(encoder.name, None), *dummies]
        return [(encoder.name, None)]

    return [DesignColumn(factors=factors) for factors in product(*map(list_factors, term_encoders))]


class Equation(Record):
    intercept: NullableFloat
    columns: list[DesignColumn]
    estimates: list[NullableFloat]
    link: Link = "logit"  # does not apply to a scorecard

    @property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(name for column in self.columns for name in column.predictors))

    def iter_coefficients(self) -> Iterator[tuple[DesignColumn, float]]:
        return zip(self.columns, self.estimates, strict=True)

    def compute_contributions(
        self, encoders: Mapping[str, PredictorEncoder], encoded: Mapping[str, EncodedPredictor]
    ) -> dict[str, FloatArray]:
        """Return each term's contribution to the score of each row.

        The arithmetic is elementwise, because a matrix product can round identical rows differently.
        """
        contributions: dict[str, FloatArray] = {}

        def add_contribution(term: str, values: FloatArray) -> None:
            contributions[term] = contributions[term] + values if term in contributions else values

        dummy_estimates: dict[str, dict[str | None, float]] = {}
        for column, estimate in self.iter_coefficients():
            if column.is_dummy:
                dummy_estimates.setdefault(column.term, {})[column.level] = estimate
            else:
                add_contribution(column.term, np.asarray(estimate * column.compute_values(encoders, encoded)))
        for name, estimates_by_level in dummy_estimates.items():
            level_estimates = np.array([estimates_by_level.get(level, 0.0) for level in encoders[name].levels])
            add_contribution(name, level_estimates[encoded[name].level_indices])
        return contributions

    def sum_contributions(self, contributions: Mapping[str, FloatArray], row_count: int) -> FloatArray:
        scores = np.full(row_count, self.intercept)
        for contribution in contributions.values():
            scores += contribution
        return scores

    def to_log_odds(self, sums: FloatArray) -> FloatArray:
        """Convert the sums of the terms to the log-odds of the event."""
        return sums if self.link == "logit" else np.asarray(special.log_ndtr(sums) - special.log_ndtr(-sums))

    def from_log_odds(self, log_odds: FloatArray) -> FloatArray:
        """Invert `to_log_odds`. Using the lower tail for both signs preserves precision."""
        if self.link == "logit":
            return log_odds
        return np.asarray(np.copysign(special.ndtri_exp(special.log_expit(-np.abs(log_odds))), log_odds))


class LinearModel(Record):
    """A `Model` that scores rows with a fitted equation, a supplied equation or a scorecard."""

    encoders: dict[str, PredictorEncoder]  # of the equation's predictors, and of any that are only monitored
    equation: Equation
    scale: ScoreScale = ScoreScale()

    def can_score(self, batch: RowBatch) -> bool:
        return True  # predictors are required in every sample

    def predict_scores(self, batch: RowBatch, source_name: str) -> Predictions:
        bin_indices = {name: encoder.assign_bins(batch) for name, encoder in self.encoders.items()}
        encoded = {
            name: self.encoders[name].encode_batch(batch, bin_indices[name]) for name in self.equation.predictors
        }
        contributions = self.equation.compute_contributions(self.encoders, encoded)
        scores = self.equation.to_log_odds(self.equation.sum_contributions(contributions, batch.row_count))

        is_scored = np.ones(batch.row_count, bool)
        exclusion_masks: dict[tuple[ExclusionReason, str], BoolArray] = {}
        for name, encoded_predictor in encoded.items():
            is_excluded = is_scored & ~encoded_predictor.valid_mask
            if is_excluded.any():
                encoder = self.encoders[name]
                is_missing = bin_indices[name] >= encoder.binning.first_missing_index
                other_reason: ExclusionReason = "no_log" if encoder.coding == "value" else "unseen"
                exclusion_masks["missing", name] = is_excluded & is_missing
                if encoder.valid:
                    is_outside = is_excluded & ~is_missing & encoder.is_outside_valid_range(batch.get_numbers(name))
                    exclusion_masks["out_of_range", name] = is_outside
                    is_missing |= is_outside
                exclusion_masks[other_reason, name] = is_excluded & ~is_missing
                is_scored &= ~is_excluded
        scores[~is_scored] = np.nan

        if self.scale.kind == "points":
            scores = self.scale.to_internal_score(np.round(scores, _POINTS_DECIMALS))
        return Predictions(scores, bin_indices, encoded, contributions, exclusion_masks)
