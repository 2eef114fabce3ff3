"""A local Dask cluster, owned by a child process.

In the caller's process, `LocalCluster` would set environment variables, and each worker would import `__main__` again.
"""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from distributed import LocalCluster

_MAX_WORKER_COUNT = 8
_ADDRESS_PREFIX = "tcp://"


@contextmanager
def start_local_cluster() -> Iterator[str]:
    """Yield the scheduler's address. The cluster stops when the context exits, or when this process dies."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
        "DASK_INTERNAL_INHERIT_CONFIG": dask.config.serialize(dask.config.config),
    }
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        text=True,
        start_new_session=True,  # only the caller receives Ctrl-C
    ) as process:
        address = next((line.strip() for line in process.stdout or () if line.startswith(_ADDRESS_PREFIX)), None)
        if address is None:
            raise RuntimeError(f"the local Dask cluster exited with code {process.wait()} during startup")
        try:
            yield address
        finally:
            process.communicate()  # closes stdin, and drains stdout until the cluster has stopped


def _run_cluster_until_stdin_closes() -> None:
    with LocalCluster(
        n_workers=min(os.cpu_count() or 1, _MAX_WORKER_COUNT),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
        memory_limit="auto",
    ) as cluster:
        print(cluster.scheduler_address, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    _run_cluster_until_stdin_closes()
