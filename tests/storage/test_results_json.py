"""The stored format changes only on purpose."""

import json
import os
from pathlib import Path
from typing import get_args

import pytest

import govreport
from govreport.base_record import FrozenModel
from govreport.results.run import Run
from govreport.storage.migrations import CURRENT_FORMAT
from govreport.storage.results_json import parse_stored_run

FORMAT_1_RESULTS = Path(__file__).parent / "format_1" / "review" / "results.json"


def collect_key_sets(annotation, key_sets):
    """Add the keys of each stored object under `annotation`. Class names are not stored, so they are omitted."""
    if isinstance(annotation, type) and issubclass(annotation, FrozenModel):
        annotation.model_rebuild()
        key_sets.add(" ".join(sorted(field.alias or name for name, field in annotation.model_fields.items())))
        for field in annotation.model_fields.values():
            collect_key_sets(field.annotation, key_sets)
    for argument in get_args(getattr(annotation, "__value__", annotation)):
        collect_key_sets(argument, key_sets)
    return key_sets


def test_stored_keys_match_the_pinned_format():
    """Once a format is released, a difference needs a new format number and a migration."""
    path = Path(__file__).parent / f"format_{CURRENT_FORMAT}_keys.txt"
    key_sets = sorted(collect_key_sets(Run, set()))
    if os.environ.get("UPDATE_PINNED"):
        path.write_text("\n".join(key_sets) + "\n")
    assert key_sets == path.read_text().splitlines()


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"format": CURRENT_FORMAT + 1}, "newer_format"),
        ({"format": 0}, "not_results"),
        ({"format": 2}, "damaged_results"),
        ({"samples": None}, "damaged_results"),
        ({"checks": [{}]}, "damaged_results"),
    ],
)
def test_unreadable_content_raises_input_error(changes, code):
    content = json.dumps(json.loads(FORMAT_1_RESULTS.read_text()) | changes).encode()
    with pytest.raises(govreport.InputError) as raised:
        parse_stored_run(content, "results.json")
    assert raised.value.code == code
