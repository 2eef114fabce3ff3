"""Fits the encoder of each predictor on the development sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched

import numpy as np

from govreport.array_types import FloatArray, NumericArray
from govreport.config.predictor import OMITTED_REFERENCE, Bound, Predictor
from govreport.data.observations import Observations
from govreport.data.parsing.sas_tags import match_sas_tag
from govreport.engine.local_engine import run_tasks_ordered
from govreport.engine.protocols import BatchCollection
from govreport.errors import InputError, format_quoted_list, suggest_closest_name
from govreport.models.preprocessing.binning import MISSING, OTHER, Binning, escape_level, map_truncated_levels
from govreport.models.preprocessing.encoder import NO_LEVEL, RECORDED, PredictorEncoder
from govreport.models.preprocessing.quantile_sketch import QuantileSketch, sum_on_grid
from govreport.stats import frequency_table_set
from govreport.stats.binning import (
    add_rounding_tolerance,
    compute_exact_decile_cuts,
    compute_median,
    compute_monotone_cuts,
    compute_quantiles,
    convert_to_lower_edges,
)
from govreport.stats.frequency_table import ClassCounts, FrequencyTable, compute_totals, count_outcomes
from govreport.stats.stability import compute_weights_of_evidence

MAX_LEVELS = 1_000
_MAX_VALUES_PER_PASS = 20_000_000  # limits rows times predictors, and so the memory of the exact tables
_SHARE_DECIMALS = 12  # shares are rounded, so that equally frequent levels tie despite floating-point error

type _LevelSums = dict[str, NumericArray]  # for each level, one column of `count_outcomes`


def fit_encoders(
    batches: BatchCollection[Observations],
    row_count: int,
    predictors: Mapping[str, Predictor],
    specified_levels: Mapping[str, list[str]],
    source_name: str,
) -> dict[str, PredictorEncoder]:
    """Return the encoder of each predictor.

    `specified_levels` has the levels with a coefficient in a supplied equation, whether or not the sample has them.
    """
    sketches: dict[str, QuantileSketch] = {}
    if predictors and row_count > frequency_table_set.MAX_EXACT_ROW_COUNT:
        sketches = batches.map_reduce(partial(_build_sketches, predictors))
    grids = {name: sketch.build_grid() for name, sketch in sketches.items()}

    def fit_encoder(name: str, sums: _PredictorSums) -> PredictorEncoder:
        fitter = _EncoderFitter(name, predictors[name], sums.missing[name], specified_levels.get(name), source_name)
        if name in sums.by_level:
            level_sums = fitter.truncate_levels(sums.by_level[name])
            return fitter.resolve_omitted_reference(level_sums).fit_categorical(level_sums)
        if name in sketches:
            return fitter.fit_numeric(sketches[name].build_frequency_table(sums.on_grid[name]))
        return fitter.fit_numeric(FrequencyTable.merge_tables(sums.exact_tables[name]))

    encoders: dict[str, PredictorEncoder] = {}
    predictors_per_pass = len(predictors) if sketches else max(_MAX_VALUES_PER_PASS // max(row_count, 1), 1)
    for names in batched(predictors, predictors_per_pass, strict=False):
        pass_predictors = {name: predictors[name] for name in names}
        sums = batches.map_reduce(partial(_sum_predictors, pass_predictors, grids, source_name))
        tasks = [partial(fit_encoder, name, sums) for name in names]
        encoders.update(zip(names, run_tasks_ordered(tasks), strict=True))
    return encoders


def create_too_many_levels_error(column: str, level_count: int, limit: int, source_name: str) -> InputError:
    return InputError(
        source_name,
        f"{column!r} has {level_count:,} levels or more, and the limit is {limit:,}",
        "If it is an identifier, declare it as `id`; if an amount, as numeric; if free text, remove it from the spec.",
        code="too_many_levels",
    )


def get_level_sort_key(level: str) -> tuple[int, float, str]:
    """Order finite numbers by value, then text alphabetically, then OTHER."""
    try:
        number = float(level)
    except ValueError:
        number = np.nan
    if np.isfinite(number):
        return 0, number, level
    return 2 if level == OTHER else 1, 0, level


@dataclass(frozen=True)
class _PredictorSums:
    """The mergeable outcome sums of one pass, by predictor."""

    exact_tables: dict[str, list[FrequencyTable]]  # numeric predictors without a grid: one table for each batch
    on_grid: dict[str, NumericArray]  # numeric predictors with a grid: one column for each grid entry
    by_level: dict[str, _LevelSums]  # categorical predictors
    missing: dict[str, NumericArray]  # all predictors: a column for each SAS tag in `special`, then one for no value


def _tabulate_numbers(
    name: str, tags: Sequence[str], observations: Observations
) -> tuple[FrequencyTable, NumericArray]:
    """Return the frequency table of the column `name`, and the outcome sums of each of `tags` and of other NaNs."""
    values = observations.batch.get_numbers(name)
    outcome, weights = observations.outcome, observations.weights
    is_missing = np.isnan(values)
    tag_indices = np.full(is_missing.sum(), len(tags))
    for index, tag in enumerate(tags):
        tag_indices[match_sas_tag(values[is_missing], tag)] = index
    missing_sums = count_outcomes(tag_indices, len(tags) + 1, outcome[is_missing], weights[is_missing])
    present_rows = ~is_missing if is_missing.any() else slice(None)  # a slice avoids copying the arrays
    return FrequencyTable.from_values(values[present_rows], outcome[present_rows], weights[present_rows]), missing_sums


def _tabulate_levels(name: str, observations: Observations, source_name: str) -> tuple[_LevelSums, NumericArray]:
    """Return the outcome sums of each level of the column `name`, and of the rows in which it is missing."""
    column = observations.batch.get_levels(name)
    # The code of a missing value is -1, so adding 1 puts its sums in column 0.
    sums = count_outcomes(column.codes + 1, len(column.names) + 1, observations.outcome, observations.weights)
    missing_sums, sums_by_code = sums[:, :1], sums[:, 1:]
    observed_codes = np.flatnonzero(sums_by_code.any(axis=0))
    if len(observed_codes) > MAX_LEVELS:
        raise create_too_many_levels_error(name, len(observed_codes), MAX_LEVELS, source_name)
    return {column.names[code]: sums_by_code[:, code] for code in observed_codes}, missing_sums


def _build_sketches(predictors: Mapping[str, Predictor], observations: Observations) -> dict[str, QuantileSketch]:
    sketches = {}
    for name, predictor in predictors.items():
        if predictor.type == "numeric":
            frequency_table, _ = _tabulate_numbers(name, (), observations)
            sketches[name] = QuantileSketch.from_table(frequency_table, predictor)
    return sketches


def _sum_predictors(
    predictors: Mapping[str, Predictor], grids: Mapping[str, FloatArray], source_name: str, observations: Observations
) -> _PredictorSums:
    sums = _PredictorSums(exact_tables={}, on_grid={}, by_level={}, missing={})
    for name, predictor in predictors.items():
        if predictor.type == "categorical":
            sums.by_level[name], sums.missing[name] = _tabulate_levels(name, observations, source_name)
            continue
        frequency_table, sums.missing[name] = _tabulate_numbers(name, predictor.special_tags, observations)
        if name in grids:
            sums.on_grid[name] = sum_on_grid(frequency_table, grids[name])
        else:
            sums.exact_tables[name] = [frequency_table]
    return sums


@dataclass(frozen=True)
class _EncoderFitter:
    name: str
    predictor: Predictor
    missing_sums: NumericArray
    specified_levels: list[str] | None
    source_name: str

    def fit_numeric(self, frequency_table: FrequencyTable) -> PredictorEncoder:
        predictor = self.predictor
        regular_table = frequency_table.filter_keys(~np.isin(frequency_table.keys, predictor.special_numbers))
        if not len(regular_table.keys):
            self._require_special_levels(frequency_table)
        binning = self._fit_binning(regular_table)
        encoder = self._fit_value_encoder(regular_table, binning)

        bin_names = binning.get_bin_names()
        regular_names = bin_names[: binning.regular_bin_count]
        missing_names = bin_names[binning.regular_bin_count :]  # the special codes and MISSING
        has_missing_levels = predictor.missing.method in ("indicator", "level")
        if predictor.bins:
            special_sums = [
                frequency_table.sums[:, frequency_table.keys == code].sum(axis=1) for code in binning.special
            ]
            bin_sums = np.column_stack(
                [regular_table.sum_by_bin(binning.inclusive_cuts), *special_sums, self.missing_sums]
            )
            if has_missing_levels:
                return self._fit_levels(encoder, bin_names, bin_sums)
            fill_level = None
            if encoder.fill_value is not None:
                fill_level = bin_names[binning.bin_numbers(np.array([encoder.fill_value])).item()]
            return self._fit_levels(encoder, [*regular_names, *(fill_level for _ in missing_names)], bin_sums)
        if has_missing_levels:
            levels = [RECORDED, *missing_names]
            level_of_bin = [0] * len(regular_names) + list(range(1, len(levels)))
            return encoder.replace_fields(levels=levels, level_of_bin=level_of_bin, reference=RECORDED)
        return encoder

    def truncate_levels(self, observed_sums: _LevelSums) -> _LevelSums:
        known_levels = [*self.predictor.named_levels, *(self.specified_levels or ())]
        prefixes = map_truncated_levels(observed_sums, known_levels, self.predictor.max_length)
        return _merge_levels(observed_sums, prefixes) if prefixes else observed_sums

    def resolve_omitted_reference(self, observed_sums: _LevelSums) -> _EncoderFitter:
        """Return a fitter in which the only observed level without a coefficient replaces OMITTED_REFERENCE."""
        if self.predictor.reference != OMITTED_REFERENCE or self.specified_levels is None:
            return self
        observed_levels = _merge_levels(observed_sums, self.predictor.merged_levels)
        candidates = [level for level in observed_levels if level not in self.specified_levels]
        if len(candidates) > 1:
            raise InputError(
                self.source_name,
                f"the reference level of {self.name!r} is ambiguous: the table of estimates has no coefficient for "
                f"{format_quoted_list(candidates)}",
                f"Name it in `predictors`, as in `{self.name}: {{type: categorical, reference: LEVEL}}`.",
                code="ambiguous_reference",
            )
        if not candidates:
            return self
        levels = [candidates[0] if level == OMITTED_REFERENCE else level for level in self.specified_levels]
        return replace(self, predictor=self.predictor.replace_fields(reference=candidates[0]), specified_levels=levels)

    def fit_categorical(self, observed_sums: _LevelSums) -> PredictorEncoder:
        predictor = self.predictor
        if len(observed_sums) > MAX_LEVELS:
            raise create_too_many_levels_error(self.name, len(observed_sums), MAX_LEVELS, self.source_name)
        if not observed_sums:
            raise self._create_no_values_error()

        merged = predictor.merged_levels
        level_sums = _merge_levels(observed_sums, merged)
        if predictor.rare:
            total_weight = sum(map(_sum_weights, [*observed_sums.values(), self.missing_sums[:, 0]]))
            pooled = _pool_rare_levels(level_sums, min_weight=predictor.rare * total_weight)
            merged = {member: pooled.get(level, level) for member, level in merged.items()} | pooled
            level_sums = _merge_levels(level_sums, pooled)

        level_names = {*level_sums, *(self.specified_levels or ())}
        if predictor.missing.value:
            level_names.add(predictor.missing.value)
        if MISSING not in level_sums:
            level_names.discard(MISSING)
        levels = sorted(level_names, key=get_level_sort_key)
        binning = Binning(levels=levels, merged=merged, max_length=predictor.max_length)
        encoder = PredictorEncoder(name=self.name, binning=binning, coding="levels")

        # The last two bins are UNSEEN, which is empty in the development sample, and MISSING.
        zero_sums = np.zeros_like(self.missing_sums[:, 0])
        regular_sums = [level_sums.get(level, zero_sums) for level in levels]
        bin_sums = np.column_stack([*regular_sums, zero_sums, self.missing_sums])
        missing_level = MISSING if predictor.missing.method == "level" else predictor.missing.value
        # The text "(missing)" shares the level of missing values only if the spec gives that name a meaning.
        if missing_level == MISSING and self.specified_levels is None and MISSING not in predictor.merge:
            levels = [escape_level(level) if level == MISSING else level for level in levels]
        return self._fit_levels(encoder, [*levels, None, missing_level], bin_sums)

    def _require_special_levels(self, frequency_table: FrequencyTable) -> None:
        """Raise InputError unless a predictor without amounts has special codes, and a level for each."""
        if not len(frequency_table.keys) and not self.missing_sums[:, :-1].any():
            raise self._create_no_values_error()
        if self.predictor.missing.method not in ("indicator", "level") and self.predictor.missing.value is None:
            raise InputError(
                self.source_name,
                f"the predictor {self.name!r} has only special codes, which `missing` gives no level",
                "Add `bins: auto` and `missing: level`, so that each code is a level.",
                code="only_special_codes",
            )

    def _fit_binning(self, regular_table: FrequencyTable) -> Binning:
        predictor = self.predictor
        if isinstance(predictor.bins, list):
            return Binning.from_cuts(predictor.bins, predictor)
        if not len(regular_table.keys):
            return Binning.from_cuts([], predictor)
        if predictor.bins == "auto":
            labeled_table = regular_table.filter_labeled()
            cuts = compute_monotone_cuts(labeled_table) if len(labeled_table.keys) else np.array([])
            if predictor.closed == "left":
                cuts = convert_to_lower_edges(cuts, regular_table.keys)
            return Binning.from_cuts(cuts.tolist(), predictor)
        weights, _ = compute_totals(regular_table.sums)
        cuts = compute_exact_decile_cuts(regular_table.keys, weights)
        tolerant_cuts = add_rounding_tolerance(cuts, regular_table.keys, weights)
        return Binning.from_cuts(cuts.tolist(), predictor).replace_fields(tolerant_cuts=tolerant_cuts.tolist())

    def _fit_value_encoder(self, regular_table: FrequencyTable, binning: Binning) -> PredictorEncoder:
        predictor = self.predictor
        values = regular_table.keys
        weights, _ = compute_totals(regular_table.sums)

        fill_value = None
        if predictor.missing.value is not None:
            fill_value = float(predictor.missing.value)
        elif predictor.missing.method in ("median", "indicator"):
            fill_value = compute_median(values, weights) if len(values) else 0.0

        floor = _resolve_bound(predictor.floor, values, weights)
        cap = _resolve_bound(predictor.cap, values, weights)
        if floor is not None and cap is not None and floor > cap:
            cause = f"the `floor` of {self.name!r}, {floor:g}, is above its `cap`, {cap:g}"
            raise InputError(self.source_name, cause, "Swap or correct the two values.", code="floor_above_cap")

        encoder = PredictorEncoder(
            name=self.name,
            binning=binning,
            coding="value",
            fill_value=fill_value,
            valid=predictor.valid,
            floor=floor,
            cap=cap,
            transform=predictor.transform,
        )
        if not len(values):
            return encoder
        deviations = values - values @ weights / weights.sum()
        return encoder.replace_fields(
            min_value=float(values[0]),
            max_value=float(values[-1]),
            std_dev=float(np.sqrt(deviations**2 @ weights / weights.sum())),
        )

    def _fit_levels(
        self, encoder: PredictorEncoder, bin_levels: Sequence[str | None], bin_sums: NumericArray
    ) -> PredictorEncoder:
        """Return `encoder` with level or WoE coding.

        `bin_levels` has the level of each bin, or None for a bin without one. `bin_sums` has one column for each bin.
        """
        predictor = self.predictor
        sums_by_level: _LevelSums = {}
        for level, sums in zip(bin_levels, bin_sums.T, strict=True):
            if level is not None:
                sums_by_level[level] = sums_by_level.get(level, 0) + sums
        if self.specified_levels is None:
            levels = [level for level, sums in sums_by_level.items() if sums.any()]
        else:
            levels = [level for level in sums_by_level if level in self.specified_levels]
        if not levels:
            cause = f"the model has no coefficient for any level of {self.name!r}"
            raise InputError(self.source_name, cause, "Check the level names.", code="no_matching_levels")

        level_sums = np.column_stack([sums_by_level[level] for level in levels])
        reference = predictor.reference or _find_most_frequent_level(levels, level_sums)
        fallback_level = reference if predictor.unseen == "reference" else predictor.unseen
        for key, level in (("reference", reference), ("unseen", fallback_level)):
            if level is not None and level not in levels:
                cause = f"{self.name!r} has no level {level!r} for `{key}`"
                raise InputError(self.source_name, cause, suggest_closest_name(level, levels), code="unknown_level")

        indices_by_level: dict[str | None, int] = {level: index for index, level in enumerate(levels)}
        fallback_index = indices_by_level.get(fallback_level, NO_LEVEL)
        level_of_bin = [indices_by_level.get(level, fallback_index) for level in bin_levels]
        missing_index = encoder.binning.missing_index
        if bin_levels[missing_index] is None:  # `unseen` does not apply to missing values
            level_of_bin[missing_index] = NO_LEVEL

        encoder = encoder.replace_fields(coding="levels", levels=levels, level_of_bin=level_of_bin, reference=reference)
        if predictor.is_woe and self.specified_levels is None:
            woe, _ = compute_weights_of_evidence(ClassCounts.from_sums(level_sums))
            return encoder.replace_fields(coding="woe", woe=woe.tolist())
        return encoder

    def _create_no_values_error(self) -> InputError:
        cause = f"the predictor {self.name!r} has no values"
        return InputError(self.source_name, cause, "Remove it from the spec.", code="empty_predictor")


def _sum_weights(outcome_sums: NumericArray) -> float:
    weight, _ = compute_totals(outcome_sums)
    return float(weight)


def _find_most_frequent_level(levels: list[str], level_sums: NumericArray) -> str:
    """Return the first level with the largest weight. `level_sums` has one column for each level."""
    weights, _ = compute_totals(level_sums)
    return levels[int(np.round(weights / weights.sum(), _SHARE_DECIMALS).argmax())]


def _merge_levels(level_sums: _LevelSums, replacements: Mapping[str, str]) -> _LevelSums:
    merged_sums: _LevelSums = {}
    for level in sorted(level_sums):
        new_level = replacements.get(level, level)
        merged_sums[new_level] = merged_sums.get(new_level, 0) + level_sums[level]
    return merged_sums


def _pool_rare_levels(level_sums: _LevelSums, min_weight: float) -> dict[str, str]:
    """Map each level below `min_weight` to OTHER, or to the most frequent level if OTHER would be rare too."""
    weights = {level: _sum_weights(level_sums[level]) for level in sorted(level_sums)}
    rare_levels = [level for level, weight in weights.items() if weight < min_weight]
    if sum(weights[level] for level in rare_levels) >= min_weight:
        return dict.fromkeys(rare_levels, OTHER)
    return dict.fromkeys(rare_levels, max(weights, key=weights.__getitem__))


def _resolve_bound(bound: Bound | None, values: FloatArray, weights: NumericArray) -> float | None:
    if bound is None:
        return None
    if bound.quantile is None or not len(values):
        return bound.value
    return float(compute_quantiles(values, weights, np.array([bound.quantile])).item())
