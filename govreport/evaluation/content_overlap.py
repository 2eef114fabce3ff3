"""The overlap of a sample with the development sample, by the content of their rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from govreport.evaluation.row_reuse_records import ContentOverlap
from govreport.stats.frequency_table import UNKNOWN
from govreport.stats.outcome_buckets import OutcomeBuckets, OutcomeComparison
from govreport.stats.row_matching import ABSENT, HashSet, RowMatches

_AGREEMENT_P_VALUE = 0.01
_REDATED_P_VALUE = 0.001
_MAX_RESTATED_SHARE = 0.05  # the pairs of copies whose outcomes differ, relative to those with the minority outcome
_MIN_MIXED_COUNT = 5
_REDATED_SHARE_MARGIN = 0.05  # by which the share without dates must exceed a positive share with dates


@dataclass(frozen=True)
class RowHashSets:
    by_content: HashSet  # the model's inputs, and the date if there is one
    by_id_and_content: HashSet | None = None  # only if the spec has an id and no date
    by_undated_content: HashSet | None = None  # only if the spec has a date
    outcome_buckets: OutcomeBuckets | None = None  # only if `by_undated_content` comes from a stored sketch


def measure_content_overlap(sample: RowHashSets, development: RowHashSets) -> ContentOverlap:
    """Match on content, and then without the date or, if that is inconclusive, on the id and the content."""
    overlap = _match_content(RowMatches.from_sets(sample.by_content, development.by_content))
    if sample.by_undated_content:
        undated_overlap = _match_undated_content(sample.by_undated_content, development)
        if overlap.share > 0:
            return undated_overlap if undated_overlap.share > overlap.share + _REDATED_SHARE_MARGIN else overlap
        return overlap if undated_overlap.share == 0 else undated_overlap
    if overlap.share > 0 or not (sample.by_id_and_content and development.by_id_and_content):
        return overlap
    matches = RowMatches.from_sets(sample.by_id_and_content, development.by_id_and_content)
    share = matches.estimate_share(matches.is_match)
    # An account that recurs, or a row number used as the id, also matches. Only a copy repeats the events.
    if share and matches.count_outcome_agreement().compute_p_value() < _AGREEMENT_P_VALUE:
        return ContentOverlap(share=share, uses_ids=True, is_sampled=matches.sample.sampling_level > 0, obstacle=None)
    return overlap


def _match_content(matches: RowMatches) -> ContentOverlap:
    is_match, chance_count = matches.is_match, matches.estimate_chance_count()
    share = matches.estimate_share(is_match)
    if share:
        agreement = matches.count_outcome_agreement()
        if agreement.has_disagreement(chance_count) or agreement.has_minority_deficit(is_match.sum() - chance_count):
            return ContentOverlap(obstacle="recurring")
    elif not matches.is_conclusive:
        return ContentOverlap(obstacle="too_few_rows" if matches.is_comparable.all() else "chance")
    return ContentOverlap(share=share, is_sampled=matches.sample.sampling_level > 0, obstacle=None)


def _match_undated_content(sample: HashSet, development: RowHashSets) -> ContentOverlap:
    """An account with unchanged inputs also matches without the date, so a copy must be shown by its outcomes."""
    if development.by_undated_content is None:
        return ContentOverlap(obstacle="chance")
    matches = RowMatches.from_sets(sample, development.by_undated_content)
    share = matches.estimate_share(matches.is_match)
    if not share:
        return _match_content(matches)
    if reference := development.outcome_buckets:
        buckets = OutcomeBuckets.from_hash_set(sample, reference.prefix_bit_count, len(reference.counts))
        comparison = buckets.compare_outcomes(reference, share)
    else:
        comparison = _compare_matched_outcomes(matches)
    if comparison != "equal":
        return ContentOverlap(obstacle="recurring" if comparison == "different" else "too_few_events")
    return ContentOverlap(share=share, is_sampled=matches.sample.sampling_level > 0, is_redated=True, obstacle=None)


def _compare_matched_outcomes(matches: RowMatches) -> OutcomeComparison:
    """Overlapping outcome windows make an account's outcomes agree often, so copies must agree almost always."""
    labeled_states = np.where(matches.reference_states == UNKNOWN, ABSENT, matches.reference_states)
    agreement = replace(matches, reference_states=labeled_states).count_outcome_agreement()
    chance_mixed_count = matches.estimate_chance_count() * agreement.chance_mixed_rate
    mixed_count = max(round(agreement.mixed_group_count - chance_mixed_count), 0)
    if mixed_count > 3 * math.sqrt(chance_mixed_count) + _MAX_RESTATED_SHARE * agreement.minority_group_count:
        return "different" if mixed_count >= _MIN_MIXED_COUNT else "inconclusive"
    p_value = agreement._replace(mixed_group_count=mixed_count).compute_p_value()
    return "equal" if p_value < _REDATED_P_VALUE else "inconclusive"
