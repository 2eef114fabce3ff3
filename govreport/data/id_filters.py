"""Filters that list ids. A run stores and applies them as digests, so that no output holds an id."""

import hashlib
import re
from collections.abc import Callable, Collection

from govreport.config.model_spec import Spec
from govreport.config.sample import SampleSpec, Where
from govreport.data.parsing.header_detection import normalize_column_name

_DIGEST_PATTERN = re.compile(r"\(id [0-9a-f]{16}\)")


def is_id_digest(value: str) -> bool:
    return _DIGEST_PATTERN.fullmatch(value) is not None


def is_id_column(column: str, id_column: str | None) -> bool:
    """Compare the names as the readers match them to a header."""
    return id_column is not None and normalize_column_name(column) == normalize_column_name(id_column)


def _compute_id_digest(value: str) -> str:
    return f"(id {hashlib.sha256(value.encode(errors='surrogatepass')).hexdigest()[:16]})"


def create_id_matcher(digests: Collection[str]) -> Callable[[str], bool]:
    digest_set = set(digests)
    return lambda value: _compute_id_digest(value) in digest_set


def conceal_id_filters(spec: Spec) -> Spec:
    samples = {name: conceal_sample_filters(sample, spec.id) for name, sample in spec.samples.items()}
    return spec.replace_fields(where=_conceal_ids(spec.where, spec.id), samples=samples)


def conceal_sample_filters(sample: SampleSpec, id_column: str | None) -> SampleSpec:
    return sample.replace_fields(where=_conceal_ids(sample.where, id_column))


def _conceal_ids(where: Where, id_column: str | None) -> Where:
    def conceal_values(values: list[str] | None) -> list[str] | None:
        """The empty string stands for a missing id, and is kept."""
        return values and [value if not value or is_id_digest(value) else _compute_id_digest(value) for value in values]

    return where | {
        column: condition.replace_fields(is_=conceal_values(condition.is_), not_=conceal_values(condition.not_))
        for column, condition in where.items()
        if is_id_column(column, id_column)
    }
