"""What several DSH tests do or check."""

from tests.harness import SUMMARY
from tests.harnesses.dsh.dsh import eventually


def settled(person, last="Done."):
    """The conversation, once the turn's closing reply has been synced."""
    return eventually(lambda: (rows := person.rows)[-1]["text"] == last and rows)


def fold_first_turn(dsh, person, summary="The notes were read."):
    """Two turns, with a fold of the first in the queue."""
    dsh.work("Read the notes")
    dsh.work("Read them again")
    rows = settled(person, "Finished: Read them again")
    return person.fold(1, position(rows, "Finished: Read the notes"), summary)


def position(rows, text):
    return next(row["position"] for row in rows if row["text"] == text)


def texts(request):
    return [block["text"] for _, block in request if block["type"] == "text"]


def starting(request, start):
    return [text for text in texts(request) if text.startswith(start)]


def summaries(request):
    return [text.split("\n", 1)[1] for text in starting(request, SUMMARY)]


def audit(person):
    return [(edit["source"], edit["action"], edit["status"]) for edit in person.folds]


def replays(dsh, key="s"):
    return sum("replaying" in event["data"].get("source", ()) for event in dsh.events(key))


def assert_dashboard_is_true(dsh, person):
    parts = [part for row in settled(person)[:-1] for part in row["parts"]]
    assert len(parts) == len(dsh.request)
    shown = [part["text"] for part in parts if part["type"] in ("text", "context")]
    assert shown == texts(dsh.request)
