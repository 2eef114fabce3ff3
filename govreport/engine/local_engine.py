"""An engine that runs passes on a thread pool in this process."""

import operator
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from itertools import chain, islice, takewhile

import numpy as np

from govreport.engine.batch_cache import BatchCache
from govreport.engine.protocols import BatchCollection, Partition, Task
from govreport.engine.reduction import merge_aggregates

THREAD_COUNT = min(os.cpu_count() or 1, 8)


def _create_thread_pool(thread_count: int) -> ThreadPoolExecutor:
    # `np.seterr` is thread-local, so set it in every worker thread.
    return ThreadPoolExecutor(thread_count, initializer=partial(np.seterr, all="ignore"))


def run_tasks_ordered[Result](tasks: Iterable[Task[Result]]) -> Iterator[Result]:
    """Run `tasks` on threads, at most `THREAD_COUNT` ahead of the consumer.

    Results are yielded in task order, so that floating-point sums are reproducible. A single task runs inline.
    """
    remaining_tasks = iter(tasks)
    first_tasks = list(islice(remaining_tasks, 2))
    if len(first_tasks) < 2:
        yield from (task() for task in first_tasks)
        return
    with _create_thread_pool(THREAD_COUNT) as pool:
        yield from pool.map(operator.call, chain(first_tasks, remaining_tasks), buffersize=THREAD_COUNT)


class LocalBatchCollection[Batch](BatchCollection[Batch]):
    def __init__(self, create_tasks: Partition[Batch], cache: BatchCache, *, is_persisted: bool = False) -> None:
        self.create_tasks = create_tasks
        self._cache = cache
        self._is_persisted = is_persisted

    def map_batches[Result](self, function: Callable[[Batch], Result]) -> BatchCollection[Result]:
        return LocalBatchCollection(partial(self._create_mapped_tasks, function), self._cache)

    def persist(self) -> LocalBatchCollection[Batch]:
        if self._is_persisted:
            return self
        loaders: list[Task[Batch]] = []
        persisted = LocalBatchCollection(lambda: loaders, self._cache, is_persisted=True)
        loaders.extend(self._cache.store_batches(run_tasks_ordered(self.create_tasks()), owner=persisted))
        return persisted

    def map_reduce[Result](self, function: Callable[[Batch], Result]) -> Result:
        return reduce(merge_aggregates, run_tasks_ordered(self._create_mapped_tasks(function)))

    def _create_mapped_tasks[Result](self, function: Callable[[Batch], Result]) -> Iterator[Task[Result]]:
        return (partial(_apply_to_task_result, function, task) for task in self.create_tasks())


def _apply_to_task_result[Batch, Result](function: Callable[[Batch], Result], task: Task[Batch]) -> Result:
    return function(task())


class LocalEngine:
    def __init__(self) -> None:
        self._cache = BatchCache()
        self._is_closed = False
        self._read_executor = _create_thread_pool(1)
        self._task_executor = _create_thread_pool(1)

    def read_batches[Batch](
        self, partitions: Sequence[Partition[Batch]], *, persist: bool = False
    ) -> BatchCollection[Batch]:
        def create_tasks() -> Iterator[Task[Batch]]:
            tasks = chain.from_iterable(partition() for partition in partitions)
            return takewhile(lambda _: not self._is_closed, tasks)  # `close` ends a background read early

        batches = LocalBatchCollection(create_tasks, self._cache)
        if not persist:
            return batches
        future = self._read_executor.submit(batches.persist)
        return LocalBatchCollection(lambda: future.result().create_tasks(), self._cache, is_persisted=True)

    def submit_task[Result](self, task: Task[Result]) -> Task[Result]:
        return self._task_executor.submit(task).result

    def close(self) -> None:
        self._is_closed = True
        self._task_executor.shutdown(wait=False, cancel_futures=True)
        self._read_executor.shutdown(cancel_futures=True)
        self._cache.close()
