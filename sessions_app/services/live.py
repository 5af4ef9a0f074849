"""Tells an owner's open dashboards that something changed."""

import asyncio
import logging
import threading
from contextlib import suppress

from channels.layers import get_channel_layer
from django.conf import settings

# The channel layer drops what overflows it, so what follows a change closely is gathered.
GATHER_SECONDS = 0.05

logger = logging.getLogger(__name__)

# Only one event loop changes each of these.
_sockets: dict[int, set[str]] = {}
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_changed: dict[int, set[str | None]] = {}
_senders: set[asyncio.Task[None]] = set()

# With Redis the sockets may all be in other processes, so this one needs a loop of its own.
_relay = asyncio.new_event_loop() if settings.REDIS_URL else None
if _relay:
    threading.Thread(target=_relay.run_forever, name="announcements", daemon=True).start()


def announce(owner_id: int, session: str | None = None) -> None:
    """Say that a session changed, or with None, that all may have. Safe from any thread."""
    if loop := _relay or _loops.get(owner_id):
        with suppress(RuntimeError):  # The loop has just closed: the server is stopping.
            loop.call_soon_threadsafe(_gather, owner_id, session)


async def subscribe(owner_id: int, channel: str) -> None:
    await get_channel_layer().group_add(_group(owner_id), channel)
    _sockets.setdefault(owner_id, set()).add(channel)
    _loops[owner_id] = asyncio.get_running_loop()


async def unsubscribe(owner_id: int, channel: str) -> None:
    _sockets[owner_id].discard(channel)
    if not _sockets[owner_id]:
        del _sockets[owner_id], _loops[owner_id]
    await get_channel_layer().group_discard(_group(owner_id), channel)


def _gather(owner_id: int, session: str | None) -> None:
    if owner_id not in _changed:
        sender = asyncio.create_task(_send_soon(owner_id))
        _senders.add(sender)  # The loop keeps only a weak reference to a task.
        sender.add_done_callback(_senders.discard)
    _changed.setdefault(owner_id, set()).add(session)


async def _send_soon(owner_id: int) -> None:
    try:
        while sessions := _changed[owner_id]:
            _changed[owner_id] = set()
            event = {"type": "sessions.changed", "sessions": list(sessions)}
            await get_channel_layer().group_send(_group(owner_id), event)
            await asyncio.sleep(GATHER_SECONDS)
    except Exception as error:
        logger.warning("Could not tell the dashboards of a change: %s", error)
    finally:
        del _changed[owner_id]


def _group(owner_id: int) -> str:
    return f"owner.{owner_id}"
