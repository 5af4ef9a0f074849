"""What an import reads: a file, or one session in a database."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sessions_app.formats.transcripts import Text

from ..errors import RefusedError
from . import files, opencode_database, rollouts

# Raise it when a reader finds more in the same file, so that all files are read again.
READERS = 1


@dataclass(frozen=True)
class LogFile:
    file: Path
    size: int = 0  # of a session in a database, an estimate
    changed: int = 0  # nanoseconds since 1970
    session: str = ""  # within a database
    named: bool = False  # It must import, even if its session was deleted.

    @property
    def path(self) -> str:
        return f"{self.file}#{self.session}" if self.session else str(self.file)

    @property
    def stamp(self) -> str:
        return f"{READERS} {self.size} {self.changed}"

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp(self.changed / 10**9, UTC)

    @property
    def parent(self) -> str:
        """Only its folder's name tells whose subagent one of Gemini CLI's is."""
        return self.file.parent.name if self.file.parent.parent.name == "chats" else ""

    def read(self, *, at_most: int | None = None) -> Text:
        if self.session:
            return files.unpack(opencode_database.lines(self.file, self.session)[:at_most])
        if self.file.match(opencode_database.PATTERN):
            opencode_database.sessions(self.file)  # It raises what is wrong.
        text = files.unpack(files.load(self.file, at_most=at_most))
        return text if at_most else rollouts.joined(self.file, text)


def of(file: Path, *, named: bool = False) -> list[LogFile]:
    """If it cannot be read, its import says why."""
    try:
        if not file.match(opencode_database.PATTERN):
            status = file.stat()
            return [LogFile(file, status.st_size, status.st_mtime_ns, named=named)]
        return [
            LogFile(
                file,
                s.messages * opencode_database.BYTES_PER_MESSAGE,
                s.updated * 10**6,
                s.id,
                named,
            )
            for s in opencode_database.sessions(file)
        ]
    except OSError, RefusedError:
        return [LogFile(file, named=named)]
