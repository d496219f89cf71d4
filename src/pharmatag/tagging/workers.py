"""An ordered map over worker processes.

Each worker has a dedicated pipe, so either process detects the other's exit as end of file. The
workers of a `ProcessPoolExecutor` share queues instead: they never exit if the parent is killed,
and the parent can deadlock if a worker is killed while it writes a result.
"""

import multiprocessing
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

from pharmatag.errors import PharmatagError

WorkerFunction = Callable[[bytes], bytes]

_MAX_PENDING_TASKS_PER_WORKER = 3


def count_available_cores() -> int:
    """Return the core count under the CPU affinity and, unlike `os`, under a cgroup quota."""
    from joblib import cpu_count  # deferred: the import takes 0.1 s

    return cpu_count()


def map_in_order[Metadata](
    function: WorkerFunction, tasks: Iterable[tuple[Metadata, bytes]], worker_count: int
) -> Iterator[tuple[Metadata, bytes]]:
    """Yield `(metadata, function(request))` for each `(metadata, request)` in `tasks`, in order.

    `tasks` is read lazily. Raise PharmatagError if a worker process exits.
    """
    if worker_count == 1:
        yield from ((metadata, function(request)) for metadata, request in tasks)
        return
    with (
        ThreadPoolExecutor(worker_count) as executor,
        _start_workers(function, worker_count) as idle_connections,
    ):
        pending_tasks: deque[tuple[Metadata, Future[bytes]]] = deque()
        for metadata, request in tasks:
            future = executor.submit(_call_worker, idle_connections, request)
            pending_tasks.append((metadata, future))
            if len(pending_tasks) > _MAX_PENDING_TASKS_PER_WORKER * worker_count:
                metadata, future = pending_tasks.popleft()
                yield metadata, future.result()
        yield from ((metadata, future.result()) for metadata, future in pending_tasks)


@contextmanager
def _start_workers(
    function: WorkerFunction, worker_count: int
) -> Iterator[SimpleQueue[Connection]]:
    """Yield a queue of connections to `worker_count` new processes, and kill them on exit."""
    # Forked workers share the loaded model, so they start without reloading it.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    idle_connections: SimpleQueue[Connection] = SimpleQueue()
    parent_connections, processes = [], []
    try:
        for _ in range(worker_count):
            parent_connection, child_connection = context.Pipe()
            parent_connections.append(parent_connection)
            process = context.Process(  # type: ignore[attr-defined]
                target=_serve_requests,
                args=(function, child_connection, parent_connections),
                daemon=True,
            )
            process.start()
            processes.append(process)
            child_connection.close()
            idle_connections.put(parent_connection)
        yield idle_connections
    finally:
        for process in processes:
            process.kill()
            process.join()


def _call_worker(idle_connections: SimpleQueue[Connection], request: bytes) -> bytes:
    connection = idle_connections.get()
    try:
        connection.send_bytes(request)
        return connection.recv_bytes()
    except EOFError, OSError:
        raise PharmatagError(
            "a worker process exited unexpectedly, possibly for lack of memory; "
            "run the same command to resume"
        ) from None
    finally:
        idle_connections.put(connection)


def _serve_requests(
    function: WorkerFunction, connection: Connection, parent_connections: list[Connection]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent process handles Ctrl-C
    for parent_connection in parent_connections:
        parent_connection.close()  # an inherited copy would prevent end of file
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send_bytes(function(connection.recv_bytes()))
