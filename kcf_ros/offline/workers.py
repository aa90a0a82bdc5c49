"""Work on every core, by processes that neither hang nor outlive the program."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import cv2

from kcf_ros.entry import STOP_SIGNALS

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@contextmanager
def parallel_map(work: Callable[[Item], Answer], items: list[Item]) -> Iterator[Iterator[Answer]]:
    """Yield the answers, in order."""
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(min(os.cpu_count() or 1, len(items)), initializer=_prepare) as pool:
        try:
            # `pool.map` would cancel work, which a pool that then breaks reports as a fault.
            futures = [pool.submit(work, item) for item in items]
            yield (future.result() for future in futures)
        except BrokenProcessPool:
            raise ChildProcessError("a worker was killed, perhaps for lack of memory") from None
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()  # Otherwise the pool would finish its work first.
            raise


def _prepare() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # The parent reports it, once.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # The parent ends this process by it.
    cv2.setNumThreads(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
