"""Process-wide settings that apply while any call is running, and are restored when the last call returns."""

import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController


class SharedContext:
    """A reference-counted context manager: the first thread enters `create_context()`, and the last one exits it.

    If each thread saved and restored a global itself, the last to exit could restore another thread's temporary value.
    """

    def __init__(self, create_context: Callable[[], AbstractContextManager[object]]) -> None:
        self._create_context = create_context
        self._exit_stack = ExitStack()
        self._lock = threading.Lock()
        self._reference_count = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._reference_count == 0:
                self._exit_stack.enter_context(self._create_context())
            self._reference_count += 1

    def __exit__(self, *exception_info: object) -> None:
        with self._lock:
            self._reference_count -= 1
            if self._reference_count == 0:
                self._exit_stack.close()


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _limit_blas_threads() -> Iterator[None]:
    """Set and restore the limit on one dedicated thread: threadpoolctl ignores a restore from any other thread."""
    with ThreadPoolExecutor(1) as executor:
        limiter = executor.submit(_get_threadpool_controller().limit, limits=1, user_api="blas").result()
        try:
            yield
        finally:
            executor.submit(limiter.restore_original_limits).result()


_BLAS_THREAD_LIMIT = SharedContext(_limit_blas_threads)
# Libraries call `warnings.catch_warnings`, which leaves its filters installed if two threads interleave.
_WARNING_FILTER_SNAPSHOT = SharedContext(warnings.catch_warnings)


@contextmanager
def configure_numerics() -> Iterator[None]:
    """Make undefined results NaN without a warning. Limit BLAS to one thread, since batches run in parallel."""
    with np.errstate(all="ignore"), _BLAS_THREAD_LIMIT, _WARNING_FILTER_SNAPSHOT:
        yield
