"""The websocket. It only says which session changed; the browser then refetches what it shows."""

from io import BytesIO
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.contrib.auth.models import User
from django.core.handlers.asgi import ASGIRequest

from sessions_app.access import credentials, screening
from sessions_app.services import live


class LiveConsumer(AsyncJsonWebsocketConsumer):
    owner_id: int | None = None

    async def connect(self) -> None:
        # The handshake is an HTTP request, and gets the same checks as any other.
        scheme = "https" if self.scope.get("scheme") == "wss" else "http"
        self.handshake = ASGIRequest({**self.scope, "method": "GET", "scheme": scheme}, BytesIO())
        owner = None if screening.objection_to(self.handshake) else await self._identify()
        if owner is None:
            await self.close()
            return
        self.owner_id = owner.pk
        await live.subscribe(owner.pk, self.channel_name)
        await self.accept()

    async def disconnect(self, code: int) -> None:
        if self.owner_id is not None:
            await live.unsubscribe(self.owner_id, self.channel_name)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """Ignore the browser: changes come in over HTTP, where CSRF is checked."""

    async def sessions_changed(self, event: dict[str, Any]) -> None:
        if settings.TEAM and not await self._identify():
            await self.close()  # Its token has been revoked since.
            return
        for session in event["sessions"]:
            await self.send_json({"session": session})

    async def _identify(self) -> User | None:
        return await database_sync_to_async(credentials.identify)(self.handshake)
