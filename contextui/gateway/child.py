"""Running a program as if we were not there: it gets our terminal and signals, and we its end."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from contextui.errors import CommandError

PASSED_ON = ("SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGINT", "SIGQUIT", "SIGBREAK")
# A terminal sends these to the child too.
TYPED = ("SIGINT", "SIGQUIT", "SIGBREAK")


def start(command: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
    process, early = None, []

    def pass_on(number: int, _frame: object) -> None:
        if process is None:
            early.append(number)
        elif not (signal.Signals(number).name in TYPED and _is_in_foreground()):
            with suppress(ProcessLookupError):
                os.kill(process.pid, number)

    # First, or a signal just after the start would end us and leave the child behind. One that
    # we were told to ignore, as by nohup, waits until the child has inherited that.
    numbers = [getattr(signal, name) for name in PASSED_ON if hasattr(signal, name)]
    for number in numbers:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, pass_on)
    try:
        # Descriptors that we inherited are the child's: `--settings <(…)` names one.
        process = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        raise CommandError(f"Cannot start {command[0]}: {error.strerror}.") from error
    for number in numbers:
        signal.signal(number, pass_on)
    for number in early:
        pass_on(number, None)
    return process


def _is_in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def wait(process: subprocess.Popen[bytes]) -> int:
    if sys.platform == "win32":
        return process.wait()
    while os.WIFSTOPPED(status := os.waitpid(process.pid, os.WUNTRACED)[1]):
        # An agent that suspends only itself would leave the shell waiting for us.
        if _is_in_foreground():
            os.kill(os.getpid(), signal.SIGSTOP)
            os.kill(process.pid, signal.SIGCONT)
    process.returncode = os.waitstatus_to_exitcode(status)
    return process.returncode


def end_like(status: int) -> NoReturn:
    """At once, since a thread may still be waiting for a server that hangs."""
    sys.stderr.flush()
    if status < 0 and sys.platform != "win32":
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status - 2**32 if status >= 2**31 else status)
