"""An engine that runs passes on a Dask cluster. Batches stay on the workers, which merge aggregates as a tree."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from itertools import batched
from typing import Any, NamedTuple, Self, cast
from uuid import uuid4

import dask
import numpy as np
from distributed import Client, Future, KilledWorker, get_client

from govreport.engine.local_cluster import start_local_cluster
from govreport.engine.process_settings import SharedContext
from govreport.engine.protocols import BatchCollection, Partition, Task
from govreport.engine.reduction import merge_aggregates
from govreport.errors import InputError, Parameter

CONNECT_TIMEOUT_SECONDS = 5
WORKER_TIMEOUT_SECONDS = 30
_FAN_IN = 4
_DASK_CONFIG = SharedContext(lambda: dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}))

type _Transform = Callable[[Any], object]  # each transform in a chain takes the result type of the previous one
type _Collector = Callable[[Iterator[object]], object]


@contextmanager
def open_dask_engine(scheduler: str | None) -> Iterator[DaskEngine]:
    """Connect to `scheduler`. If it is None, use the current client, or else start a local cluster."""
    cluster_name = scheduler or "Dask"
    with ExitStack() as stack:
        stack.enter_context(_DASK_CONFIG)
        if scheduler:
            client = stack.enter_context(_connect_to_scheduler(scheduler))
        else:
            try:
                client = get_client()
            except ValueError:
                address = stack.enter_context(start_local_cluster())
                client = stack.enter_context(Client(address, set_as_default=False))
        try:
            client.wait_for_workers(1, WORKER_TIMEOUT_SECONDS)
        except TimeoutError:
            cause = f"the cluster has no worker after {WORKER_TIMEOUT_SECONDS} seconds"
            remedy = "Start a worker with `dask worker`."
            raise InputError(cluster_name, cause, remedy, code="no_dask_worker") from None
        try:
            yield DaskEngine(client)
        except KilledWorker as error:
            cause = f"Dask task {error.task!r} failed after {error.allowed_failures} worker restarts (KilledWorker)"
            remedy = "Give the workers more memory, or split the data into more files."
            raise InputError(cluster_name, cause, remedy, code="dask_worker_killed") from None


def _connect_to_scheduler(scheduler: str) -> Client:
    try:
        return Client(scheduler, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        cause = f"no Dask scheduler answered at this address within {CONNECT_TIMEOUT_SECONDS} seconds"
        remedy = t"Check the address, which has the form tcp://host:8786, or omit {Parameter('scheduler')}."
        raise InputError(scheduler, cause, remedy, code="scheduler_unreachable") from None


class DaskEngine:
    def __init__(self, client: Client) -> None:
        self._client = client

    def read_batches[Batch](
        self, partitions: Sequence[Partition[Batch]], *, persist: bool = False
    ) -> BatchCollection[Batch]:
        sources = [_BatchSource(partial(_read_partition, partition)) for partition in partitions]
        batches = _DaskBatchCollection[Batch](self._client, sources)
        return batches.persist() if persist else batches

    def submit_task[Result](self, task: Task[Result]) -> Task[Result]:
        return cast(Task[Result], self._client.submit(task, pure=False, priority=-1).result)


class _BatchSource(NamedTuple):
    """On a worker, `read_batches` is called with the results of `futures`, and yields one partition's batches."""

    read_batches: Callable[..., Iterator[object]]
    futures: tuple[Future, ...] = ()  # the future of the persisted batches, if there is one


class _DaskBatchCollection[Batch](BatchCollection[Batch]):
    def __init__(self, client: Client, sources: list[_BatchSource], transforms: tuple[_Transform, ...] = ()) -> None:
        self._client = client
        self._sources = sources
        self._transforms = transforms

    def map_batches[Result](self, function: Callable[[Batch], Result]) -> BatchCollection[Result]:
        return _DaskBatchCollection(self._client, self._sources, (*self._transforms, function))

    def persist(self) -> BatchCollection[Batch]:
        if not self._transforms and all(source.futures for source in self._sources):
            return self
        futures = self._submit_pass(list, self._transforms)
        return _DaskBatchCollection(self._client, [_BatchSource(iter, (future,)) for future in futures])

    def map_reduce[Result](self, function: Callable[[Batch], Result]) -> Result:
        futures = self._submit_pass(_reduce_aggregates, (*self._transforms, function))
        while len(futures) > 1:
            futures = [
                self._client.submit(_merge_task_results, *group, pure=False)
                for group in batched(futures, _FAN_IN, strict=False)
            ]
        return cast(Result, futures[0].result())

    def _submit_pass(self, collect_results: _Collector, transforms: tuple[_Transform, ...]) -> list[Future]:
        """Submit one task per source, which applies `transforms` to each batch and calls `collect_results`."""
        # `transforms` can hold the placement values of a whole sample, so send them once, as a separate task.
        chain_future = self._client.submit(_TransformChain(transforms).get_self, key=f"transforms-{uuid4().hex}")
        return [
            self._client.submit(
                _process_source,
                collect_results,
                chain_future,
                source.read_batches,
                *source.futures,
                key=f"pass-{uuid4().hex}",
            )
            for source in self._sources
        ]


class _TransformChain:
    def __init__(self, transforms: tuple[_Transform, ...]) -> None:
        self._transforms = transforms

    def get_self(self) -> Self:
        return self

    def __call__(self, batch: object) -> object:
        for transform in self._transforms:
            batch = transform(batch)
        return batch


def _read_partition[Batch](partition: Partition[Batch]) -> Iterator[Batch]:
    return (task() for task in partition())


def _process_source(
    collect_results: _Collector,
    transform_chain: _TransformChain,
    read_batches: Callable[..., Iterator[object]],
    *arguments: object,
) -> object:
    with np.errstate(all="ignore"):
        return collect_results(map(transform_chain, read_batches(*arguments)))


def _reduce_aggregates(aggregates: Iterable[object]) -> object:
    return reduce(merge_aggregates, aggregates, None)


def _merge_task_results(*aggregates: object) -> object:
    with np.errstate(all="ignore"):
        return _reduce_aggregates(aggregates)
