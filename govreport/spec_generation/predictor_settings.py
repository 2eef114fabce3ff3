"""The type and the treatments of each predictor."""

import math
from dataclasses import dataclass

import numpy as np

from govreport.array_types import BoolArray, IntArray
from govreport.config.policy import DEFAULT_MIN_CELL_ROWS
from govreport.formatting import format_count, format_number
from govreport.spec_generation.binned_column import BinnedColumn
from govreport.spec_generation.column_names import has_word
from govreport.spec_generation.column_profiles import ColumnProfile
from govreport.spec_generation.id_detection import is_numeric_code
from govreport.spec_generation.leakage_detection import has_post_outcome_name
from govreport.spec_generation.special_codes import find_special_codes
from govreport.spec_generation.yaml_formatting import YamlValue
from govreport.stats.frequency_table import EVENT, NON_EVENT
from govreport.stats.stability import compute_weights_of_evidence

_MIN_MINORITY_ROWS_PER_LEVEL = 10  # needed to estimate the level's coefficient
_MAX_RARE_PERCENT = 5
_MIN_MINORITY_ROWS_FOR_IV = 30  # with fewer, sampling noise alone gives a high information value
_MAX_LABELED_LEVEL_COUNT = 30


@dataclass(frozen=True)
class PredictorDraft:
    settings: dict[str, YamlValue]  # its keys in the spec
    comment: str
    has_separation: bool  # whether some level has rows of only one class


def bin_column(column: ColumnProfile, outcomes: IntArray, account_codes: IntArray) -> BinnedColumn:
    """Decide whether `column` is categorical or numeric, and bin it. `account_codes` identifies each row's account."""
    if not column.is_numeric or column.distinct_count == 1 or _has_labeled_levels(column) or _is_integer_coded(column):
        return BinnedColumn.from_levels(column, outcomes)
    return BinnedColumn.from_numbers(column, find_special_codes(column, account_codes), outcomes)


class PredictorDrafter:
    """Drafts the predictors of one table, in file order."""

    def __init__(self, outcomes: IntArray) -> None:
        self._minority_count = min(int(np.count_nonzero(outcomes == outcome)) for outcome in (NON_EVENT, EVENT))
        rare_percent = math.ceil(100 * _MIN_MINORITY_ROWS_PER_LEVEL / self._minority_count)
        self._rare_share = min(rare_percent, _MAX_RARE_PERCENT) / 100
        self._indicator_hashes: set[int] = set()

    def draft_predictor(self, column: BinnedColumn) -> PredictorDraft:
        counts = column.counts
        shares = counts.row_counts / counts.row_counts.sum()
        has_both_classes = (counts.events > 0) & (counts.non_events > 0)
        is_estimable = (shares >= self._rare_share) & has_both_classes
        regular_bins = slice(column.regular_bin_count)
        is_populated = shares[regular_bins] > 0
        is_separated = is_populated & ~has_both_classes[regular_bins]
        if not column.is_categorical:
            settings = self._build_numeric_settings(column, is_estimable)
            is_separated &= is_populated.sum() == 2  # only a flag has a coefficient per value
        else:
            settings = _build_categorical_settings(column, is_estimable)
            is_rare = is_populated & (shares[regular_bins] < self._rare_share)
            if is_rare.any() and is_populated.sum() > 2:
                settings |= {"rare": f"{self._rare_share:.0%}", "unseen": "reference"}
                is_separated &= ~is_rare  # rare levels are pooled
        return PredictorDraft(settings, "; ".join(self._list_comments(column)), bool(is_separated.any()))

    def _build_numeric_settings(self, column: BinnedColumn, is_estimable: BoolArray) -> dict[str, YamlValue]:
        settings: dict[str, YamlValue] = {"type": "numeric"}
        if column.special_codes:
            settings["special"] = column.special_codes
        imputed_mask = column.bin_indices >= column.regular_bin_count
        if imputed_mask.any():
            # A second indicator of the same rows would be collinear with the first.
            mask_hash = hash(imputed_mask.tobytes())
            imputed_bins = np.unique(column.bin_indices[imputed_mask])
            needs_indicator = is_estimable[imputed_bins].all() and mask_hash not in self._indicator_hashes
            settings["missing"] = "indicator" if needs_indicator else "median"
            if needs_indicator:
                self._indicator_hashes.add(mask_hash)
        return settings

    def _list_comments(self, column: BinnedColumn) -> list[str]:
        profile = column.profile
        comments = []
        if missing_share := float(np.mean(column.bin_indices == column.missing_bin)):
            comments.append(f"{format_number(missing_share, 'percent')} missing")
        comments.extend(
            f"{code} is {label}" for code in column.special_codes if (label := profile.value_labels.get(str(code)))
        )
        if _is_integer_coded(profile) and not _has_labeled_levels(profile):
            comments.append("taken as codes; make it numeric if it is an amount")
        if profile.typos and not column.is_categorical:
            typos_text = format_count(len(profile.typos), "non-numeric value")
            comments.append(f"holds {typos_text}, which a run locates: correct that, or list it under read.na")
        _, iv_contributions = compute_weights_of_evidence(column.counts)
        information_value = iv_contributions.sum()
        if self._minority_count >= _MIN_MINORITY_ROWS_FOR_IV and information_value > 1:
            comments.append(f"very strong (IV {information_value:.1f}): is it known before the outcome?")
        elif has_post_outcome_name(profile.name):
            comments.append("is it known before the outcome?")
        return comments


def _build_categorical_settings(column: BinnedColumn, is_estimable: BoolArray) -> dict[str, YamlValue]:
    settings: dict[str, YamlValue] = {"type": "categorical"}
    row_counts = np.bincount(column.bin_indices, minlength=column.missing_bin + 1)
    if row_counts[column.missing_bin]:
        mode_index = int(row_counts[: column.regular_bin_count].argmax())
        if is_estimable[column.missing_bin] or row_counts[mode_index] < DEFAULT_MIN_CELL_ROWS:
            settings["missing"] = "level"
        else:
            settings["missing"] = {"value": column.profile.levels.names[mode_index]}
    return settings


def _has_labeled_levels(column: ColumnProfile) -> bool:
    level_count = column.distinct_count
    return level_count <= _MAX_LABELED_LEVEL_COUNT and len(column.value_labels) >= max(level_count - 1, 2)


def _is_integer_coded(column: ColumnProfile) -> bool:
    """Return whether the numbers of `column` are category codes: by its name, or as 1, 2, 3 and so on, up to 6.

    A rare 0 is accepted as the code for "other". A frequent 0 indicates a count.
    """
    numbers = column.sorted_numbers
    if len(numbers) > 2 and is_numeric_code(column):
        return True
    if not 2 < len(numbers) <= 7:
        return False
    codes = numbers[numbers != 0].tolist()
    if len(codes) > 6 or codes != list(range(1, len(codes) + 1)):
        return False
    row_numbers = column.get_row_numbers()
    is_zero_rare = 5 * np.count_nonzero(row_numbers == 0) < np.count_nonzero(row_numbers == 1)
    return bool(is_zero_rare) and not has_word(column.name, "n|num|number|cnt|count")
