"""Stored results on repeated and reused rows."""

import base64
import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from govreport.base_record import NAN, NullableFloat, Record
from govreport.stats.frequency_table import UNKNOWN
from govreport.stats.outcome_buckets import OutcomeBuckets
from govreport.stats.row_keys import HASH_BIT_COUNT, STATE_BIT_COUNT, STATE_MASK
from govreport.stats.row_matching import REPEATED, HashSet, estimate_union_share

CHECKSUM_MODULUS = 2**48
MAX_SKETCH_SIZE = 384
_ENTRY_BYTE_COUNT = 3
_ENTRY_HASH_BIT_COUNT = 8 * _ENTRY_BYTE_COUNT - STATE_BIT_COUNT
_BYTE_SHIFTS = np.arange(_ENTRY_BYTE_COUNT, dtype=np.uint64) * 8

type _SamplingLevel = Annotated[int, Field(ge=0, le=HASH_BIT_COUNT - _ENTRY_HASH_BIT_COUNT)]


class RowSketch(Record):
    """The smallest row hashes of a sample, truncated. See `HashSet` for the fields.

    The hashes cover no id, and no outcome is stored: whoever knows a row's inputs can compute its hash.
    """

    entries: Annotated[str, Field(pattern=r"^([A-Za-z0-9+/]{4})*$")]  # Base64 of 22 hash bits and 2 state bits each
    sampling_level: _SamplingLevel
    bit_count: Annotated[int, Field(ge=_ENTRY_HASH_BIT_COUNT, le=HASH_BIT_COUNT)]
    pair_count: Annotated[int, Field(ge=0)]
    pair_sampling_level: _SamplingLevel

    @classmethod
    def from_hash_set(cls, hash_set: HashSet, max_size: int = MAX_SKETCH_SIZE) -> Self:
        level = hash_set.sampling_level
        while hash_set.count_hashes(level) > max_size:
            level += 1
        subset = hash_set.subsample_hashes(level, min(level + _ENTRY_HASH_BIT_COUNT, hash_set.bit_count))
        states = np.where(subset.states == REPEATED, REPEATED, UNKNOWN)
        entries = np.sort(subset.hashes << STATE_BIT_COUNT | states.astype(np.uint64))
        return cls(
            entries=base64.b64encode((entries[:, np.newaxis] >> _BYTE_SHIFTS).astype(np.uint8).tobytes()).decode(),
            sampling_level=level,
            bit_count=subset.bit_count,
            pair_count=subset.pair_count,
            pair_sampling_level=subset.pair_sampling_level,
        )

    def merge_part(self, other: Self) -> Self:
        return self.from_hash_set(self.to_hash_set().merge_disjoint(other.to_hash_set()))

    def to_hash_set(self) -> HashSet:
        entry_bytes = np.frombuffer(base64.b64decode(self.entries), np.uint8).reshape(-1, _ENTRY_BYTE_COUNT)
        entries = (entry_bytes.astype(np.uint64) << _BYTE_SHIFTS).sum(axis=1)
        return HashSet(
            hashes=(entries >> STATE_BIT_COUNT).astype(np.uint64),
            states=(entries & STATE_MASK).astype(np.int8),
            sampling_level=self.sampling_level,
            bit_count=self.bit_count,
            pair_count=self.pair_count,
            pair_sampling_level=self.pair_sampling_level,
        )


class UndatedSketch(Record):
    """For a spec with a date: a sketch of the hashes without the date, and the clipped `OutcomeBuckets`."""

    sketch: RowSketch
    bucket_counts: Annotated[str, Field(pattern=r"^([0-9a-f]{2})*$")]  # one hexadecimal byte each
    prefix_bit_count: Annotated[int, Field(ge=0, le=HASH_BIT_COUNT)]

    @classmethod
    def from_buckets(cls, sketch: RowSketch, buckets: OutcomeBuckets) -> Self:
        bucket_counts = buckets.counts.astype(np.uint8).tobytes().hex()
        return cls(sketch=sketch, bucket_counts=bucket_counts, prefix_bit_count=buckets.prefix_bit_count)

    def to_buckets(self) -> OutcomeBuckets:
        counts = np.frombuffer(bytes.fromhex(self.bucket_counts), np.uint8)
        return OutcomeBuckets(counts.astype(np.int64), self.prefix_bit_count)

    def compute_copied_share(self, earlier: UndatedSketch) -> float:
        """Return the share of rows that occur in `earlier` if their outcomes are shown to be equal, and otherwise 0."""
        share = estimate_union_share(self.sketch.to_hash_set(), [earlier.sketch.to_hash_set()])
        is_copy = share > 0 and self.to_buckets().compare_outcomes(earlier.to_buckets(), share) == "equal"
        return share if is_copy else 0.0

    def merge_part(self, other: Self) -> Self:
        return self.from_buckets(self.sketch.merge_part(other.sketch), self.to_buckets().merge_part(other.to_buckets()))


class ContentOverlap(Record):
    """The share of a sample's rows that have the content of a development row, beyond chance."""

    share: NullableFloat = NAN
    uses_ids: bool = False
    is_sampled: bool = False
    is_redated: bool = False  # the rows have the inputs and outcomes of development rows, under other dates
    # Why `share` is NaN. "recurring": the predictors match and the outcomes do not, as for accounts observed again.
    # "too_few_events": the predictors match under other dates, and the outcomes cannot show whether they are copies.
    obstacle: Literal["not_measured", "chance", "too_few_rows", "recurring", "too_few_events"] | None = "not_measured"


class RowReuse(Record):
    """The defaults mean "not measured"."""

    row_count: int = 0  # rows in scope, each counted by its frequency weight
    copy_count: int | None = None  # exact copies beyond chance; None if they cannot be told from chance matches
    event_copy_count: int = 0
    rounded_id_count: int = 0
    overlap: ContentOverlap = ContentOverlap()
    checksum: int | None = None  # of all rows with their outcomes, in any order
    sketch: RowSketch | None = None  # None if rows are often equal, so that a hash identifies a pattern, not a row
    undated: UndatedSketch | None = None  # None in the same case, and if the spec has no date

    def compute_seen_share(self, earlier: Sequence[RowReuse]) -> float:
        """Return the share of rows, beyond chance, that occur in any of `earlier`, or NaN if it is unknown."""
        if self.checksum is not None and any(self.checksum == other.checksum for other in earlier):
            return 1.0
        if self.sketch is None:
            return NAN
        references = [other.sketch.to_hash_set() for other in earlier if other.sketch]
        return estimate_union_share(self.sketch.to_hash_set(), references)

    def merge_part(self, other: Self) -> Self:
        """Return the result for the rows of both `self` and `other`, which are disjoint parts of one cohort."""
        if not (self.row_count and other.row_count):
            return type(self)()
        row_count = self.row_count + other.row_count
        copy_counts = [part.copy_count for part in (self, other) if part.copy_count is not None]
        checksums = [part.checksum for part in (self, other) if part.checksum is not None]
        return type(self)(
            row_count=row_count,
            copy_count=sum(copy_counts) if len(copy_counts) == 2 or any(copy_counts) else None,
            event_copy_count=self.event_copy_count + other.event_copy_count,
            rounded_id_count=self.rounded_id_count + other.rounded_id_count,
            overlap=_merge_overlaps(self, other),
            checksum=sum(checksums) % CHECKSUM_MODULUS if len(checksums) == 2 else None,
            sketch=self.sketch.merge_part(other.sketch) if self.sketch and other.sketch else None,
            undated=self.undated.merge_part(other.undated) if self.undated and other.undated else None,
        )


def _merge_overlaps(*parts: RowReuse) -> ContentOverlap:
    """An overlap that one part shows is kept even if that of another part is unknown."""
    known_parts = [part for part in parts if not math.isnan(part.overlap.share)]
    overlap_count = sum(part.overlap.share * part.row_count for part in known_parts)
    if not overlap_count and len(known_parts) < len(parts):
        return next(part.overlap for part in parts if math.isnan(part.overlap.share))
    return ContentOverlap(
        share=overlap_count / sum(part.row_count for part in parts),
        uses_ids=any(part.overlap.uses_ids for part in parts),
        is_sampled=any(part.overlap.is_sampled for part in parts),
        is_redated=any(part.overlap.is_redated for part in parts),
        obstacle=None,
    )
