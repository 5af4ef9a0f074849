"""Setting up the processes that do our work. Importing this needs no Django yet."""

import ctypes
import gc
import multiprocessing
import os
import platform
import signal
import threading
from concurrent.futures import ProcessPoolExecutor

import django


def collect_rarely() -> None:
    """Sessions are many small objects without cycles, and looking through them pauses a step."""
    gc.freeze()
    gc.set_threshold(20_000, 2, 400)


def release_memory() -> None:
    """After large work. glibc would keep what was freed; other systems give it back."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def end_with_parent() -> None:
    """The workers of a killed server would keep its port, and no other could start."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=wait, name="parent", daemon=True).start()


def pool(workers: int) -> ProcessPoolExecutor:
    # A forked copy of the server would inherit locks that its threads hold.
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _join_pool)


def _join_pool() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears it too, and ends the pool.
    end_with_parent()
    if hasattr(os, "nice"):
        os.nice(5)  # Agents come first.
    django.setup()
    collect_rarely()
