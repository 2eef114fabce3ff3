"""The operations that an engine provides for passes over rows."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

type Task[Result] = Callable[[], Result]
# Returns one task per batch, and can be called on any machine.
type Partition[Batch] = Callable[[], Iterable[Task[Batch]]]


class BatchCollection[Batch](Protocol):
    """Local or distributed batches of rows. Each `function` must be picklable and free of side effects."""

    def map_batches[Result](self, function: Callable[[Batch], Result]) -> BatchCollection[Result]:
        """Return a lazy collection that applies `function` to each batch, again on every pass."""

    def persist(self) -> BatchCollection[Batch]:
        """Return the same batches, computed once and cached."""

    def map_reduce[Result](self, function: Callable[[Batch], Result]) -> Result:
        """Run one pass: apply `function` to each batch, and combine the results with `merge_aggregates`."""


class Engine(Protocol):
    def read_batches[Batch](
        self, partitions: Sequence[Partition[Batch]], *, persist: bool = False
    ) -> BatchCollection[Batch]:
        """With `persist`, start reading and caching in the background. Otherwise, every pass reads `partitions`."""

    def submit_task[Result](self, task: Task[Result]) -> Task[Result]:
        """Run `task` concurrently with the passes, and return a function that waits for its result."""
