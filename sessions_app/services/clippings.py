"""Making a record of one message."""

from sessions_app.engine.text import clip, gist, redact, storable
from sessions_app.models import Record, Session

from . import conversation, db, records, settings


def draft(session: Session, item: int) -> dict[str, str]:
    """The message's start as the summary and, if there is more, as much as a description holds."""
    limits = settings.of_session(session)
    text = redact(storable(conversation.message(session, item).text)).strip()
    summary = gist(text, limits.max_summary_chars)
    whole = summary.split() == text.split()
    return {
        "summary": summary,
        "description": "" if whole else clip(text, limits.max_description_chars),
    }


def create(session: Session, item: int, *, summary: str, description: str) -> Record:
    conversation.message(session, item)  # Refuses an id that the log does not have.
    with db.writing():
        record = records.create(session, summary=summary, description=description)
        record.items = [[item, item]]
        record.save(update_fields=["items"])
    return record
