"""The fitted preprocessing of one predictor, which converts its raw values to model inputs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from govreport.array_types import BoolArray, FloatArray, IntArray, NumericArray
from govreport.base_record import NAN, NullableFloat, Record
from govreport.config.field_types import fold_level
from govreport.config.predictor import ValidRange
from govreport.data.batch import RowBatch
from govreport.models.preprocessing.binning import Binning
from govreport.models.preprocessing.level_digests import compute_digest_name, is_digest_name

NO_LEVEL = -1  # as an index, it selects an element appended to a per-level table
RECORDED = "(recorded)"  # the reference level of a missing-value indicator


@dataclass(frozen=True)
class EncodedPredictor:
    values: FloatArray | None  # NaN for a row that cannot be scored; None if `coding` is "levels"
    level_indices: IntArray | None  # NO_LEVEL for a row that cannot be scored; None if the encoder has no levels

    @property
    def valid_mask(self) -> BoolArray:
        if self.level_indices is None:
            return ~np.isnan(np.asarray(self.values))
        has_level = np.not_equal(self.level_indices, NO_LEVEL)
        return has_level if self.values is None else has_level & ~np.isnan(self.values)


class PredictorEncoder(Record):
    name: str
    binning: Binning
    coding: Literal["value", "levels", "woe"]
    levels: list[str] = []  # if `coding` is "value", RECORDED and the missing-value indicators
    level_of_bin: list[int] = []  # for each bin, an index into `levels` or NO_LEVEL
    reference: str | None = None
    woe: list[NullableFloat] = []  # for each level
    fill_value: float | None = None
    valid: ValidRange | None = None
    floor: float | None = None
    cap: float | None = None
    transform: Literal["log", "log1p"] | None = None
    # Statistics of the development sample.
    min_value: NullableFloat = NAN
    max_value: NullableFloat = NAN
    std_dev: NullableFloat = NAN

    @property
    def has_single_bin(self) -> bool:
        """Whether binning left a numeric predictor with one level, so that it cannot affect the score."""
        return self.binning.cuts is not None and self.coding != "value" and len(self.levels) == 1

    def assign_bins(self, batch: RowBatch) -> IntArray:
        return self._resolve_digest_names(batch).bin_column(batch, self.name)

    def _resolve_digest_names(self, batch: RowBatch) -> Binning:
        """Return `binning`, with each level of `batch` that it stores under a digest merged into that level."""
        binning = self.binning
        targets = {level: level for level in binning.levels} | binning.merged
        if not any(map(is_digest_name, targets)):
            return binning
        resolved = {
            level: targets[digest_name]
            for level in batch.get_levels(self.name).names
            if level not in targets
            for key in (fold_level(level), level)  # the exact spelling takes precedence
            if (digest_name := compute_digest_name(self.name, key)) in targets
        }
        return binning.replace_fields(merged=binning.merged | resolved)

    def rename_levels(self, new_names: Mapping[str, str]) -> Self:
        """Return the encoder of a categorical predictor with `new_names` applied. No index changes."""

        def rename_level(level: str) -> str:
            return new_names.get(level, level)

        merged = {rename_level(member): rename_level(level) for member, level in self.binning.merged.items()}
        return self.replace_fields(
            binning=self.binning.replace_fields(levels=list(map(rename_level, self.binning.levels)), merged=merged),
            levels=list(map(rename_level, self.levels)),
            reference=self.reference and rename_level(self.reference),
        )

    def encode_batch(self, batch: RowBatch, bin_indices: IntArray | None = None) -> EncodedPredictor:
        """Encode the predictor's column. Pass the result of `assign_bins` as `bin_indices` to avoid recomputing it."""
        level_indices = None
        if self.levels:
            if bin_indices is None:
                bin_indices = self.assign_bins(batch)
            level_indices = np.array(self.level_of_bin)[bin_indices]
        if self.coding == "value":
            return EncodedPredictor(self._transform_values(batch.get_numbers(self.name)), level_indices)
        if self.coding == "woe":
            return EncodedPredictor(np.append(self.woe, NAN)[level_indices], level_indices)
        return EncodedPredictor(None, level_indices)

    def _transform_values(self, values: FloatArray) -> FloatArray:
        if self.binning.special:
            values = np.where(np.isin(values, self.binning.special), NAN, values)
        is_missing = np.isnan(values) if self.fill_value is not None else False
        if self.valid:
            is_outside = self.is_outside_valid_range(values)
            values = np.where(is_outside, NAN, values)
            is_missing = is_missing | (is_outside & (self.valid.outside == "missing"))
        if self.fill_value is not None:
            values = np.where(is_missing, self.fill_value, values)
        if self.floor is not None or self.cap is not None:
            values = np.clip(values, self.floor, self.cap)
        if self.transform:
            values = np.log(values) if self.transform == "log" else np.log1p(values)
            values[np.isinf(values)] = NAN
        return values

    def is_outside_valid_range(self, values: FloatArray) -> BoolArray:
        valid = self.valid or ValidRange()
        lower, upper = -np.inf if valid.min is None else valid.min, np.inf if valid.max is None else valid.max
        return (values < lower) | (values > upper)

    def find_bins(self, level: str) -> list[int]:
        level_index = self.levels.index(level)
        return [bin_index for bin_index, index in enumerate(self.level_of_bin) if index == level_index]

    def reassign_bins(self, bin_indices: Collection[int], level: str | None) -> Self:
        """Return an encoder that maps `bin_indices` to `level`. If that is None, their rows cannot be scored."""
        new_index = NO_LEVEL if level is None else self.levels.index(level)
        level_of_bin = [
            new_index if bin_index in bin_indices else index for bin_index, index in enumerate(self.level_of_bin)
        ]
        return self.replace_fields(level_of_bin=level_of_bin)

    def drop_empty_levels(self, level_weights: NumericArray, unseen: str | None) -> Self:
        """Return an encoder without the levels whose entry in `level_weights` is 0.

        A level with no training row has no coefficient, so it would otherwise be scored as the reference level. Its
        bins are mapped as the predictor's `unseen` setting specifies.
        """
        if self.coding == "woe" or level_weights.all():
            return self
        levels = [level for level, weight in zip(self.levels, level_weights, strict=True) if weight]
        reference = self.reference if self.reference in levels else self.levels[int(level_weights.argmax())]
        fallback_level = reference if unseen == "reference" or self.coding == "value" else unseen
        fallback_index = levels.index(fallback_level) if fallback_level in levels else NO_LEVEL
        new_indices = [levels.index(level) if level in levels else fallback_index for level in self.levels]
        level_of_bin = [NO_LEVEL if index == NO_LEVEL else new_indices[index] for index in self.level_of_bin]
        return self.replace_fields(levels=levels, reference=reference, level_of_bin=level_of_bin)
