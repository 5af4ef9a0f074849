"""Carrying on without the server: one warning, one delay, and a quiet return."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger("contextui")

# After a failure that took longer than this, the agent no longer waits to find out.
NOTICEABLE = 0.25
GRACE = 0.1
REST = 60


class Outage:
    def __init__(self, session: str, probe: Callable[[], bool]) -> None:
        self._session = session
        self._probe = probe
        self._thread: threading.Thread | None = None
        self._warned = False
        self._delays = 0  # slow failures in a row
        self._last_delay = 0.0
        self._stalled = False

    def worth_trying(self) -> bool:
        """A stalled server is probed in the background until it answers in time again."""
        # Twice in a row means that it passes the probe and stalls on steps.
        resting = self._delays > 1 and time.monotonic() < self._last_delay + REST
        if self._stalled and not resting and not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._check, daemon=True)
            self._thread.start()
            self._thread.join(GRACE)
        return not self._stalled

    def _check(self) -> None:
        self._stalled = not self._probe()

    @contextmanager
    def shield(self) -> Iterator[None]:
        """Whatever goes wrong inside, the agent goes on."""
        started = time.monotonic()
        try:
            yield
        except Exception as error:
            if isinstance(error, TimeoutError) or time.monotonic() - started > NOTICEABLE:
                self._stalled, self._last_delay = True, time.monotonic()
                self._delays += 1
            if not self._warned:
                cause = str(error) or type(error).__name__
                logger.warning("Session %r goes on without contextui: %s", self._session, cause)
            self._warned = True
        else:
            self._warned, self._delays = False, 0
