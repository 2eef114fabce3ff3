import errno
import io
import tempfile
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from govreport.engine import batch_cache
from govreport.engine.batch_cache import BatchCache
from govreport.errors import InputError


class BatchOwner:
    """Supports weak references, which `object` does not."""


class FullDiskFile(io.BytesIO):
    def write(self, data):
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    "array",
    [
        np.arange(600.0).reshape(20, 30),
        np.arange(600.0).reshape(20, 30).T,
        np.arange(600.0)[::2],
        np.arange(600).astype("datetime64[D]"),
        np.array([str(number) for number in range(600)], object),
    ],
    ids=["row_major", "column_major", "strided", "dates", "objects"],
)
def test_batches_over_budget_round_trip_through_spill_file(monkeypatch, array):
    monkeypatch.setattr(batch_cache, "MEMORY_BUDGET_BYTES", 1000)
    with closing(BatchCache()) as cache:
        loaders = cache.store_batches([(index, array, array[:0]) for index in range(5)], BatchOwner())
        batches = [load_batch() for load_batch in loaders]
    assert [index for index, _, _ in batches] == list(range(5))
    for _, loaded_array, empty_array in batches:
        assert loaded_array is not array
        assert_array_equal(loaded_array, array, strict=True)
        assert not empty_array.size


def test_full_disk_raises_input_error_that_close_does_not_mask(monkeypatch):
    monkeypatch.setattr(batch_cache, "MEMORY_BUDGET_BYTES", 0)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: io.BufferedRandom(FullDiskFile()))
    with pytest.raises(InputError, match="No space left") as raised, closing(BatchCache()) as cache:
        cache.store_batches([np.zeros(10)], BatchOwner())
    assert raised.value.code == "spill_failed"
