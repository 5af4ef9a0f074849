import pytest

from tests.harness import Person
from tests.transcripts import saved


class Imported(Person):
    """The session that a file became, with what the import said of it."""

    def __init__(self, call, report):
        super().__init__(call, report["id"])
        self.report = report

    @property
    def texts(self):
        return [row["text"] for row in self.rows]

    @property
    def kinds(self):
        return [row["kind"] for row in self.rows]

    def finds(self, text):
        return [message["text"] for message in self.items(f"/messages?search={text}")]


@pytest.fixture
def bring(wire):
    """Imports bytes, a list of lines or one document, through the API."""

    def bring(content):
        response = wire.send("POST", "/imports", saved(content))
        if response.status_code != 200:
            raise ValueError(response.json()["detail"])
        return Imported(wire.api, response.json()["items"][0])

    return bring
