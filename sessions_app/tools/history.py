import json
import re
from typing import Literal

from pydantic import Field

from sessions_app.models import Session
from sessions_app.services import conversation, log
from sessions_app.services.errors import RefusedError

from .base import Tool

ITEM_ID = re.compile(r"(?:#|item_)?([0-9]{1,10})")


class ReadItem(Tool):
    """Read an earlier message in full, by the #id that a summary gives for it."""

    name = "history_read_item"

    item_id: str
    format: Literal["text", "json"] = "text"
    offset_chars: int = Field(0, ge=0)
    limit_chars: int = Field(8000, ge=1, le=20_000)

    def run(self, session: Session) -> str:
        found = ITEM_ID.fullmatch(self.item_id.strip())
        if not found:
            raise RefusedError("item_id must look like #12.")
        row = conversation.message(session, int(found[1]))
        parts = (f"{part.name} {part.text}" if part.name else part.text for part in row.parts)
        text = log.dump(row.message) if self.format == "json" else "\n".join(parts)
        stop = self.offset_chars + self.limit_chars
        page = {
            "item_id": f"#{row.id}",
            "role": row.role,
            "total_chars": len(text),
            "next_offset_chars": stop if stop < len(text) else None,
        }
        return f"{json.dumps(page)}\n{text[self.offset_chars : stop]}"
