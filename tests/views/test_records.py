import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.harness import Agent

pytestmark = pytest.mark.usefixtures("worked")


def summaries(person):
    return [record["summary"] for record in person.records]


def test_record_links_to_its_current_positions(dashboard):
    assert "?at=2&amp;to=5" in dashboard.text("records/")
    assert "messages 2–5" in dashboard.text("records/")


def test_line_stands_above_the_first_record_that_is_not_injected(dashboard, person):
    person.set(max_injected=2)
    for name in ("Apple", "Berry", "Cherry"):
        person.write(name)
    page = dashboard.text("records/")
    assert page.index("Berry") < page.index("stops here") < page.index("Cherry")
    assert page.index("Cherry") < page.index("third request") < page.index("second request")
    assert "The model still sees this turn." in page


def test_filtered_record_keeps_its_number(dashboard):
    [entry] = dashboard.get("records/", q="FIRST").context["entries"]
    assert (entry.place, entry.record.summary) == (3, "The first request")


def test_text_over_the_limit_comes_back_with_its_message(dashboard, person):
    response = dashboard.post("records/new/", summary="x" * 401, description="Keep me")
    assert response.status_code == 422
    assert "At most 400 characters; this has 401." in response.text
    assert "x" * 401 in response.text
    assert "Keep me" in response.text
    assert len(person.records) == 3


def test_record_is_edited(dashboard, person):
    dashboard.change(f"records/{person.records[0]['id']}/edit/", summary="Better", description="")
    assert summaries(person)[0] == "Better"


def test_move_with_a_bad_neighbour_changes_nothing(dashboard, person):
    before = summaries(person)
    path = f"records/{person.records[0]['id']}/move/"
    assert dashboard.post(path, neighbour="x").text == "“neighbour” must be a whole number."
    assert dashboard.post(path, neighbour="999").status_code == 404
    assert summaries(person) == before


def test_delete_shows_what_a_fold_would_free_and_can_queue_it(dashboard, person):
    path = f"records/{person.records[0]['id']}/delete/"
    assert "Tokens freed" in dashboard.text(path)
    dashboard.change(path, fold="true")
    assert [fold["status"] for fold in person.folds] == ["queued"]
    assert len(person.records) == 2


def test_manual_record_is_not_offered_a_fold(dashboard, person):
    record = person.write("By hand")
    assert "Delete and fold" not in dashboard.text(f"records/{record['id']}/delete/")


@pytest.mark.parametrize(("ticked", "left"), [({}, ["Pinned"]), ({"pins": "true"}, [])])
def test_clear_takes_pins_only_if_ticked(dashboard, person, ticked, left):
    person.write("Pinned", pinned=True)
    asked = dashboard.text("records/clear/")
    assert "3 records" in asked
    assert "Also remove 1 pin" in asked
    dashboard.change("records/clear/", **ticked)
    assert summaries(person) == left


def test_clear_all_asks_twice(dashboard, person):
    Agent("other").turn("Elsewhere")
    assert "Really clear" in dashboard.post("/records/clear/").text
    assert len(person.records) == 3
    assert dashboard.change("/records/clear/", sure="true") == "4 records removed."


def test_export_comes_back_through_import(dashboard, person):
    exported = dashboard.get("records/export.json")
    assert exported["Content-Disposition"] == 'attachment; filename="s-records.json"'
    before = summaries(person)
    dashboard.change("records/clear/")
    dashboard.change("records/import/", file=SimpleUploadedFile("r.json", exported.content))
    assert summaries(person) == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"{", "not JSON"),
        (json.dumps([{"summary": "Fine"}, {}]).encode(), "Record 2 cannot be read"),
    ],
)
def test_faulty_file_is_explained_and_adds_nothing(dashboard, person, content, cause):
    response = dashboard.post("records/import/", file=SimpleUploadedFile("r.json", content))
    assert response.status_code == 422
    assert cause in response.text
    assert len(person.records) == 3
