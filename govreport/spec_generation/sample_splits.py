"""Splits of one file into samples: by a train/test flag, or out of time."""

import re
from typing import NamedTuple

import numpy as np

from govreport.array_types import BoolArray, FloatArray, IntArray
from govreport.config.field_types import fold_level
from govreport.config.policy import DEFAULT_MIN_CELL_ROWS
from govreport.config.sample import Role
from govreport.formatting import format_number
from govreport.spec_generation.column_names import has_word, split_words
from govreport.spec_generation.column_profiles import ColumnProfile
from govreport.spec_generation.time_columns import parse_row_dates
from govreport.spec_generation.yaml_formatting import YamlValue
from govreport.stats.frequency_table import EVENT, NON_EVENT

_OUT_OF_TIME_SHARE = 0.3
_OUT_OF_TIME_SHARE_RANGE = (0.1, 0.55)
_MONTHS_PER_QUARTER = 3
_MAX_FLAG_LEVEL_COUNT = 10
_DEVELOPMENT_WORDS = "train|training|dev|development|build|estimation"
_TEST_WORDS = "test|testing|val|valid|validate|validation|holdout|oos"
_OUT_OF_TIME_WORDS = "oot|outoftime"
_LEVEL_PATTERNS_BY_ROLE: dict[Role, str] = {"dev": _DEVELOPMENT_WORDS, "val": _TEST_WORDS, "oot": _OUT_OF_TIME_WORDS}
_FLAG_NAME_PATTERN = re.compile(
    r"((is|in|data|cv) )?((train(ing)?|dev|test|validation|holdout|oot|split|partition|fold|sample|selected) ?)+"
    r"(flag|ind|indicator|set)?"
)


class SplitSample(NamedTuple):
    role: Role
    where: dict[str, YamlValue]


class SampleSplit(NamedTuple):
    samples: list[SplitSample]
    description: str
    is_certain: bool = False  # whether the file itself states the role of every row


def is_sample_flag(column: ColumnProfile) -> bool:
    """Return whether `column` assigns rows to samples, judged by its levels or else by its name."""
    if not 2 <= column.distinct_count <= _MAX_FLAG_LEVEL_COUNT:
        return False
    roles = set(map(_find_level_role, column.levels.names))
    is_named = _FLAG_NAME_PATTERN.fullmatch(" ".join(split_words(column.name))) is not None
    return is_named or ("dev" in roles and bool(roles & {"val", "oot"}))


def split_by_flag(column: ColumnProfile) -> SampleSplit | None:
    """Return the samples that the flag `column` defines, or None if its levels do not show them."""
    row_counts = column.levels.count_levels()
    levels = sorted(level for level, row_count in row_counts.items() if row_count >= DEFAULT_MIN_CELL_ROWS)
    roles = {level: role for level in levels if (role := _find_level_role(level))}
    is_certain = sum(row_counts[level] for level in roles) == len(column.codes)
    if not roles and len(levels) == len(row_counts) == 2:
        roles = _guess_binary_roles(column.name, levels, row_counts)
    if "dev" not in roles.values() or len(set(roles.values())) < 2:
        return None
    samples = [
        SplitSample(role, {column.name: role_levels})
        for role in _LEVEL_PATTERNS_BY_ROLE
        if (role_levels := [level for level in roles if roles[level] == role])
    ]
    return SampleSplit(samples, f"a split by {column.name}", is_certain)


def _find_level_role(level: str) -> Role | None:
    key = re.sub(r"[\W_]", "", fold_level(level))
    return next((role for role, pattern in _LEVEL_PATTERNS_BY_ROLE.items() if re.fullmatch(pattern, key)), None)


def _guess_binary_roles(name: str, levels: list[str], row_counts: dict[str, int]) -> dict[str, Role]:
    """`levels` is sorted, so the second is the true value of a 0/1, N/Y or False/True flag."""
    is_named_development = has_word(name, f"{_DEVELOPMENT_WORDS}|selected")
    if is_named_development == has_word(name, f"{_TEST_WORDS}|{_OUT_OF_TIME_WORDS}"):
        development_level = max(levels, key=row_counts.__getitem__)
    else:
        development_level = levels[is_named_development]
    other_role: Role = "oot" if has_word(name, _OUT_OF_TIME_WORDS) else "val"
    return {level: "dev" if level == development_level else other_role for level in levels}


def split_by_date(column: ColumnProfile, outcomes: IntArray) -> SampleSplit | None:
    """Return an out-of-time split at the start of a quarter, so that no cohort is divided, or else of a month."""
    row_months = parse_row_dates(column).astype("datetime64[M]")
    months = np.where(np.isnat(row_months), np.nan, row_months.astype(np.int64))
    first_month = _find_first_later_period(months - months % _MONTHS_PER_QUARTER, outcomes)
    if first_month is None:
        first_month = _find_first_later_period(months, outcomes)
    if first_month is None:
        return None
    first_day = np.datetime64(first_month, "M").astype("datetime64[D]")
    last_day = first_day - np.timedelta64(1, "D")
    return _build_time_split(column, {"to": last_day.item()}, {"from": first_day.item()}, months >= first_month)


def split_by_period(column: ColumnProfile, outcomes: IntArray) -> SampleSplit | None:
    periods = column.get_row_numbers()
    first_period = _find_first_later_period(periods, outcomes)
    if first_period is None:
        return None
    return _build_time_split(column, {"below": first_period}, {"min": first_period}, periods >= first_period)


def _build_time_split(
    column: ColumnProfile, earlier_condition: YamlValue, later_condition: YamlValue, is_later: BoolArray
) -> SampleSplit:
    description = f"an out-of-time test on the latest {format_number(float(is_later.mean()), 'percent')} of rows"
    if column.missing_mask.any():
        description += f", without the rows that lack {column.name}"
    samples = [SplitSample("dev", {column.name: earlier_condition}), SplitSample("oot", {column.name: later_condition})]
    return SampleSplit(samples, description)


def _find_first_later_period(periods: FloatArray, outcomes: IntArray) -> int | None:
    """Return the period that starts about `_OUT_OF_TIME_SHARE` of the rows, with both outcomes on each side."""
    is_dated = ~np.isnan(periods)
    values, indices = np.unique(periods[is_dated], return_inverse=True)
    counts = np.array([np.bincount(indices, outcomes[is_dated] == item, len(values)) for item in (NON_EVENT, EVENT)])
    earlier_counts = counts.cumsum(axis=1) - counts
    later_counts = counts.sum(axis=1, keepdims=True) - earlier_counts
    later_shares = later_counts.sum(axis=0) / max(counts.sum(), 1)
    min_share, max_share = _OUT_OF_TIME_SHARE_RANGE
    has_both_outcomes = np.minimum(earlier_counts, later_counts).min(axis=0) >= DEFAULT_MIN_CELL_ROWS
    is_valid = has_both_outcomes & (later_shares >= min_share) & (later_shares <= max_share)
    if not is_valid.any():
        return None
    return int(values[is_valid][np.abs(later_shares[is_valid] - _OUT_OF_TIME_SHARE).argmin()])
