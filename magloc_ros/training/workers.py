"""Where a search's trials run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import call
from typing import Any

from joblib import cpu_count, parallel_config

from magloc_ros.errors import MaglocError
from magloc_ros.samples import Array
from magloc_ros.training.swarm import PARTICLES, Fitness, Workers, through_joblib

PATIENCE_S = 20


@contextmanager
def workers_at(cluster: str | None) -> Iterator[Workers]:
    """This machine's cores, or the workers of the Dask scheduler at an address."""
    if cluster is None:
        with parallel_config("loky", n_jobs=min(cpu_count(), PARTICLES)):
            yield through_joblib
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise MaglocError("a cluster needs Dask: pip install 'magloc_ros[cluster]'") from error
    try:
        client = Client(cluster, timeout=PATIENCE_S)
    except (OSError, ValueError) as error:
        raise MaglocError(f"{cluster}: no Dask scheduler answers there ({error})") from error
    with client:
        yield partial(_on_cluster, client, cluster)


def _on_cluster(
    client: Any, address: str, fitness: Fitness, positions: list[Array]
) -> Iterator[float]:
    """Not through joblib's Dask backend, which waits for ever on a task that a worker loses."""
    try:
        client.wait_for_workers(1, PATIENCE_S)
        shared = client.scatter(fitness, hash=False)
        for future in [client.submit(call, shared, at, pure=False) for at in positions]:
            yield future.result()
    except Exception as error:
        raise MaglocError(
            f"{address}: the cluster ran no trial ({error!r}); it needs workers that have this "
            "release of magloc_ros[train]"
        ) from error
