"""The websocket. It only says which session changed; the browser then refetches what it shows."""

from io import BytesIO
from typing import Any

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.core.handlers.asgi import ASGIRequest

from sessions_app.access import credentials, screening
from sessions_app.services import live


class LiveConsumer(AsyncJsonWebsocketConsumer):
    owner_id: int | None = None

    async def connect(self) -> None:
        # The handshake is an HTTP request, and gets the same checks as any other.
        handshake = ASGIRequest({**self.scope, "method": "GET", "scheme": "http"}, BytesIO())
        if screening.objection_to(handshake) or not credentials.is_owner(handshake):
            await self.close()
            return
        owner = await database_sync_to_async(credentials.local_user)()
        self.owner_id = owner.pk
        await live.subscribe(owner.pk, self.channel_name)
        await self.accept()

    async def disconnect(self, code: int) -> None:
        if self.owner_id is not None:
            await live.unsubscribe(self.owner_id, self.channel_name)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """Ignore the browser: changes come in over HTTP, where CSRF is checked."""

    async def sessions_changed(self, event: dict[str, Any]) -> None:
        for session in event["sessions"]:
            await self.send_json({"session": session})
