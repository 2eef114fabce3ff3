"""SAS's tagged missing values, such as `.A`.

A tag is stored in the payload of a NaN, so it is a missing value to all code that does not test for it.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from govreport.array_types import BoolArray, FloatArray
from govreport.config.predictor import SAS_TAGS

_QUIET_NAN_BITS = 0x7FF8_0000_0000_0000


def encode_sas_tag(tag: str) -> float:
    """Return the NaN whose payload is `tag`, which is one of SAS_TAGS."""
    return float(np.uint64(_get_tag_bits(tag)).view(np.float64))


def match_sas_tag(values: FloatArray, tag: str) -> BoolArray:
    return np.asarray(values.view(np.uint64) == _get_tag_bits(tag))


def restore_sas_tags(numbers: FloatArray, texts: pa.Array) -> None:
    """Replace, in place, each NaN of `numbers` whose cell in `texts` is a tag by the NaN of that tag."""
    missing_rows = np.flatnonzero(np.isnan(numbers))
    missing_texts = pc.ascii_upper(pc.utf8_trim_whitespace(texts.take(missing_rows)))
    tag_indices = np.asarray(pc.index_in(missing_texts, pa.array(SAS_TAGS)).fill_null(-1))
    numbers[missing_rows] = np.array([*map(encode_sas_tag, SAS_TAGS), np.nan])[tag_indices]


def _get_tag_bits(tag: str) -> int:
    return _QUIET_NAN_BITS | ord(tag[1])
