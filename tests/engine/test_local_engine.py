import gc
import threading
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from govreport.engine import batch_cache, local_engine
from govreport.engine.local_engine import LocalEngine, run_tasks_ordered


@pytest.fixture
def engine():
    with closing(LocalEngine()) as opened_engine:
        yield opened_engine


def make_partition(*numbers):
    return lambda: [partial(int, number) for number in numbers]


def collect_batches(batches):
    return batches.map_reduce(lambda batch: [batch])


@pytest.mark.parametrize("task_count", [0, 1, 2, 30])
def test_every_task_result_is_yielded(task_count):
    assert list(run_tasks_ordered(partial(int, number) for number in range(task_count))) == list(range(task_count))


def test_results_are_in_task_order_when_a_later_task_finishes_first(monkeypatch):
    monkeypatch.setattr(local_engine, "THREAD_COUNT", 2)
    second_task_finished = threading.Event()
    assert list(run_tasks_ordered([partial(second_task_finished.wait, 5), second_task_finished.set])) == [True, None]


def test_look_ahead_is_bounded_by_thread_count():
    tasks = iter([int] * 100)
    with closing(run_tasks_ordered(tasks)) as results:
        next(results)
    assert len(list(tasks)) == 100 - (local_engine.THREAD_COUNT + 1)


def test_task_exception_propagates_to_caller():
    with pytest.raises(ValueError, match="nine"):
        list(run_tasks_ordered([int, partial(int, "nine"), int]))


def test_mapped_batches_are_computed_on_each_pass_and_persisted_batches_once(engine):
    calls = []

    def double_batch(batch):
        calls.append(batch)
        return 2 * batch

    doubled = engine.read_batches([make_partition(1, 2, 3)]).map_batches(double_batch)
    assert doubled.map_reduce(int) == doubled.map_reduce(int) == 12
    assert len(calls) == 6
    persisted = doubled.persist()
    assert collect_batches(persisted) == [2, 4, 6]
    assert persisted.map_reduce(int) == 12
    assert len(calls) == 9


def test_deleted_collection_releases_its_memory_budget(monkeypatch, engine):
    monkeypatch.setattr(batch_cache, "MEMORY_BUDGET_BYTES", 12_000)
    batch = np.zeros(1000)
    batches = engine.read_batches([lambda: [lambda: batch]])
    persisted = batches.persist()
    assert collect_batches(persisted)[0] is batch
    assert collect_batches(batches.persist())[0] is not batch
    del persisted
    gc.collect()
    assert collect_batches(batches.persist())[0] is batch


def test_partitions_are_read_in_order_while_a_submitted_task_runs(engine):
    passes_finished = threading.Event()
    wait_for_result = engine.submit_task(partial(passes_finished.wait, 5))
    batches = engine.read_batches([make_partition(1, 2), make_partition(), make_partition(3)])
    assert collect_batches(batches) == collect_batches(batches) == [1, 2, 3]
    passes_finished.set()
    assert wait_for_result() is True
