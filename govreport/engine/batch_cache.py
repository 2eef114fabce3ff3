"""A cache of batches for repeated passes: in memory up to a budget, and in a temporary file beyond it."""

import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress
from io import BufferedRandom
from typing import cast

import numpy as np

from govreport.engine.protocols import Task
from govreport.errors import InputError

MEMORY_BUDGET_BYTES = 400 * 2**20


def _serialize_batch(batch: object) -> list[memoryview]:
    """Return the pickle of `batch`, followed by its arrays as out-of-band buffers, which are not copied."""
    array_buffers: list[pickle.PickleBuffer] = []
    pickled_batch = pickle.dumps(batch, protocol=5, buffer_callback=array_buffers.append)
    return [memoryview(pickled_batch), *(buffer.raw() for buffer in array_buffers)]


def _create_memory_loader[Batch](batch: Batch) -> Task[Batch]:
    return lambda: batch


class BatchCache:
    """The spill file has no directory entry, so no rows remain on disk even if the process is killed."""

    def __init__(self) -> None:
        self._byte_counts_by_owner: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
        self._spill_file: BufferedRandom | None = None
        self._file_lock = threading.Lock()

    def store_batches[Batch](self, batches: Iterable[Batch], owner: object) -> list[Task[Batch]]:
        """Return a loader for each of `batches`. They count against the budget until `owner` is garbage-collected.

        If they exceed the budget, all of them are spilled: the OS page cache does better than a partial cache here.
        """
        loaders: list[Task[Batch]] = []
        self._byte_counts_by_owner[owner] = 0
        is_spilling = False
        for batch in batches:
            if not is_spilling:
                self._byte_counts_by_owner[owner] += sum(buffer.nbytes for buffer in _serialize_batch(batch))
                is_spilling = sum(self._byte_counts_by_owner.values()) > MEMORY_BUDGET_BYTES
                if is_spilling:
                    loaders = [self._spill_batch(load_batch()) for load_batch in loaders]
                    self._byte_counts_by_owner[owner] = 0
            loaders.append(self._spill_batch(batch) if is_spilling else _create_memory_loader(batch))
        return loaders

    def _spill_batch[Batch](self, batch: Batch) -> Task[Batch]:
        buffers = _serialize_batch(batch)
        try:
            with self._file_lock:
                file = self._spill_file = self._spill_file or tempfile.TemporaryFile()  # noqa: SIM115
                offset = file.seek(0, os.SEEK_END)
                file.writelines(buffers)
                file.flush()
        except OSError as error:
            raise InputError(
                "the temporary directory",
                f"rows that exceed the memory budget could not be written to a temporary file ({error.strerror})",
                "Free disk space, or set TMPDIR to another directory.",
                code="spill_failed",
            ) from None
        byte_counts = [buffer.nbytes for buffer in buffers]
        return lambda: cast(Batch, self._load_batch(file, offset, byte_counts))

    def _load_batch(self, file: BufferedRandom, offset: int, byte_counts: list[int]) -> object:
        buffers = [np.empty(byte_count, np.uint8).data for byte_count in byte_counts]
        with self._file_lock:
            file.seek(offset)
            for buffer in buffers:
                file.readinto(buffer)
        pickled_batch, *array_buffers = buffers
        return pickle.loads(pickled_batch, buffers=array_buffers)

    def close(self) -> None:
        if self._spill_file:
            with suppress(OSError):  # on a full disk, closing retries the failed write
                self._spill_file.close()
