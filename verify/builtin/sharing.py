"""Share independent jobs between this process and helper processes."""

import atexit
import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

from derive.runtime.threads import processor_count

T = TypeVar("T")

MOST_HELPERS = 3  # each has to import SymPy, and more would finish no sooner


def spare_cores() -> int:
    return min(processor_count() - 1, MOST_HELPERS)


@contextmanager
def shared(jobs: Sequence[Callable[[], T]], helpers: int) -> Iterator[Callable[[], list[T]]]:
    """Start `helpers` processes on the jobs, and give a function that joins in and returns all results.

    Helpers only save time: whatever they have not begun, or did not live to finish, is done here.
    """
    futures: dict[int, Future[T]] = {}

    def finish() -> list[T]:
        done = {k: job() for k, job in enumerate(jobs) if k not in futures or futures[k].cancel()}
        for k in futures.keys() - done.keys():
            done[k] = jobs[k]() if futures[k].exception() else futures[k].result()
        return [done[k] for k in range(len(jobs))]

    with ExitStack() as stack:
        # Some sandboxes have no semaphores, or allow no new process.
        with suppress(OSError, NotImplementedError, BrokenExecutor):
            if helpers:
                # Every system can spawn, and a fork is unsafe once BLAS has started its threads.
                pool = ProcessPoolExecutor(helpers, multiprocessing.get_context("spawn"), _start_helper)
                stack.callback(pool.shutdown, cancel_futures=True)
                for k, job in enumerate(jobs):
                    futures[k] = pool.submit(job)
        yield finish


def collect_garbage_rarely() -> None:
    """SymPy makes many objects that stay alive, and Python's default would scan them over and over."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # or the exit would scan them once more


def _start_helper() -> None:
    collect_garbage_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process takes it, and shuts the helpers down
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A main process that is killed shuts nothing down, and its helpers would wait for jobs for ever."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
