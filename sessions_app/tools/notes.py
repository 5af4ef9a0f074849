from typing import Annotated

from pydantic import AliasChoices, Field

from sessions_app.models import Note, Session
from sessions_app.services.memory import notes, search

from .base import Tool, as_json, page_of

MOST_FILES, MOST_LINES, LINE_CHARS = 10, 5, 400
Text = Annotated[str, Field(validation_alias=AliasChoices("text", "content"))]


def _described(note: Note) -> dict[str, object]:
    return {"path": note.path, "bytes": note.size}


class UpdateNotes(Tool):
    """Replace your working notes: goal, files changed, constraints, next steps. They stay in every
    later request, across context windows."""

    name = "update_notes"

    # In words, since llama.cpp cannot make a grammar of so large a maxLength.
    notes: str = Field(
        description=f"At most {notes.WORKING_CHARS:,} characters.",
        validation_alias=AliasChoices("notes", "content", "text"),
    )

    def run(self, session: Session) -> str:
        notes.write(session, notes.WORKING, self.notes)
        return as_json({"status": "saved"})


class WriteFile(Tool):
    """Create or replace a private note of this session. Notes outlast context windows."""

    name = "notes_write_file"

    path: str
    text: Text

    def run(self, session: Session) -> str:
        return as_json(_described(notes.write(session, self.path, self.text)))


class AppendToFile(WriteFile):
    """Add text to the end of a note, creating it if need be."""

    name = "notes_append_to_file"

    def run(self, session: Session) -> str:
        return as_json(_described(notes.append(session, self.path, self.text)))


class ReadFile(Tool):
    """Read a note, a page at a time."""

    name = "notes_read_file"

    path: str
    offset_chars: int = Field(0, ge=0)
    limit_chars: int = Field(8000, ge=1, le=20_000)

    def run(self, session: Session) -> str:
        note = notes.get(session, self.path)
        return page_of(note.text, offset=self.offset_chars, limit=self.limit_chars, path=note.path)


class ListFiles(Tool):
    """List the notes whose path starts with a prefix."""

    name = "notes_list_files_by_prefix"

    prefix: str = ""

    def run(self, session: Session) -> str:
        found = notes.of_session(session, prefix=self.prefix).defer("text")
        return as_json({"files": [_described(note) for note in found]})


class SearchNotes(Tool):
    """Find the lines of notes that hold this exact text."""

    name = "notes_search_contents"

    query: str
    prefix: str = ""
    case_sensitive: bool = True

    def run(self, session: Session) -> str:
        [pattern] = search.patterns(search.Query(self.query, "keyword", self.case_sensitive))
        listed = notes.of_session(session, prefix=self.prefix)
        found = [note for note in listed if pattern.search(note.text)]
        files = [{"path": note.path, **_lines(note, pattern)} for note in found[:MOST_FILES]]
        return as_json({"files": files, "has_more": len(found) > MOST_FILES})


def _lines(note: Note, pattern: search.Pattern) -> dict[str, object]:
    lines: list[object] = []
    for number, line in enumerate(note.text.splitlines(), 1):
        if match := pattern.search(line):
            if len(lines) == MOST_LINES:
                return {"lines": lines, "has_more": True}
            excerpt = search.around(line, *match.span(), length=LINE_CHARS)
            lines.append({"line": number, "text": "".join(excerpt)})
    return {"lines": lines, "has_more": False}


TOOLS: list[type[Tool]] = [UpdateNotes, WriteFile, AppendToFile, ReadFile, ListFiles, SearchNotes]
