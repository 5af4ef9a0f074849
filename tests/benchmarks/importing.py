"""Import speed, how time and memory grow, and the accuracy of the token meter.

python -m tests.benchmarks.importing FOLDER
"""

import os
import statistics
import sys
import tempfile
import time
import tracemalloc
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from contextui import server

RUNS = 3


def timed(owner, datas):
    from sessions_app.services.imports import files

    runs = []
    for _ in range(RUNS):
        forget_all()
        start = time.perf_counter()
        for data in datas:
            files.import_file(owner, data)
        runs.append(time.perf_counter() - start)
    return statistics.median(runs)


def peak(owner, data):
    from sessions_app.services.imports import files

    forget_all()
    tracemalloc.start()
    files.import_file(owner, data)
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most + len(data)


def longest_write(owner, data):
    """How long a running agent could be kept waiting for the database."""
    from sessions_app.services import db
    from sessions_app.services.imports import files

    holds, writing = [], db.writing

    @contextmanager
    def clocked():
        start = time.perf_counter()
        with writing():
            yield
        holds.append(time.perf_counter() - start)

    forget_all()
    with patch.object(db, "writing", clocked):
        files.import_file(owner, data)
    return max(holds)


def forget_all():
    from sessions_app.models import Session

    Session.objects.all().delete()


def errors(session):
    """Each request's figure was stored before its usage, which comes with the step after."""
    steps = pairwise(session.steps.all())
    return [abs(step.tokens / then.usage["prompt"] - 1) for step, then in steps if then.usage]


def is_chinese(session):
    said = "".join(session.messages.values_list("text", flat=True))
    return sum("\u4e00" <= character <= "\u9fff" for character in said) > 100


def accuracy(name, sessions, *, first=0):
    found = [error for session in sessions for error in errors(session)[first:]]
    p95 = statistics.quantiles(found, n=20, method="inclusive")[-1]
    print(f"{name}: {len(found)} steps, median {statistics.median(found):.2%}, p95 {p95:.2%}")


def main(folder):
    from sessions_app import access
    from sessions_app.models import Session
    from sessions_app.services.imports import folders

    owner, datas = (
        access.local_user(),
        [path.read_bytes() for path in folders.LogFolder(folder).files()],
    )
    megabytes, seconds = sum(map(len, datas)) / 1e6, timed(owner, datas)
    print(
        f"{len(datas)} files, {megabytes:.1f} MB: {seconds:.2f} s, {megabytes / seconds:.1f} MB/s"
    )
    sessions = list(Session.objects.all())
    accuracy("all", sessions)
    accuracy("without each session's first", sessions, first=1)
    accuracy("Chinese", filter(is_chinese, sessions))
    for harness in sorted({session.harness for session in sessions}):
        accuracy(harness or "lists", [s for s in sessions if s.harness == harness])
    for session in sorted(filter(errors, sessions), key=lambda session: -len(errors(session))):
        if len(errors(session)) > 1:
            accuracy(f"  {session.key[:20]} {session.model}", [session])
    for data in (largest := max(datas, key=len), largest * 10):
        seconds, most = timed(owner, [data]), peak(owner, data)
        print(f"{len(data) / 1e6:.1f} MB: {seconds:.2f} s, {most / 1e6:.0f} MB of memory at most")
        print(f"  longest write: {longest_write(owner, data) * 1000:.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["CONTEXTUI_HOME"] = home
        server.set_up()
        server.migrate()
        main(Path(sys.argv[1]))
