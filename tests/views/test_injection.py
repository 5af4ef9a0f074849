import re

import pytest
from django.utils.html import escape

pytestmark = pytest.mark.usefixtures("worked")


def test_preview_is_what_the_next_request_carries(dashboard, worked):
    dashboard.change("injection/text/", text="Answer in French.")
    shown = dashboard.get("injection/").text
    worked.ask("Go on")
    assert "Answer in French." in worked.injection
    assert f">{escape(worked.injection)}</pre>" in shown


def test_preview_says_what_was_left_out_and_why(dashboard, person):
    person.set(max_injected=0)
    person.write("Mine")
    left_out = dashboard.text("injection/").partition("Left out")[2]
    assert "Past the number of records to inject." in left_out
    assert "The third request" in left_out


def test_the_cost_of_a_text_shows_beside_its_box(dashboard, person):
    person.inject(text := "Answer in French. " * 40)
    cost = dashboard.post("/text-cost/", text=text).text
    assert re.fullmatch(r"About \d{3} tokens in each request.", cost)
    assert cost in dashboard.text("injection/")


def test_missing_text_erases_nothing(dashboard, person):
    person.inject("Keep me")
    assert dashboard.post("injection/text/").status_code == 422
    assert person("GET", "/injection")["text"] == "Keep me"


def test_text_over_the_limit_comes_back_whole(dashboard):
    response = dashboard.post("injection/text/", text="y" * 100_001)
    assert response.status_code == 422
    assert "y" * 100_001 in response.text


@pytest.mark.parametrize("typed", ["99", "many", "1.5"])
def test_bad_setting_keeps_all_that_was_typed_and_stores_nothing(dashboard, person, typed):
    response = dashboard.post("settings/", max_injection_chars=typed, max_injected="9")
    assert response.status_code == 422
    assert "Enter a whole number from 100 to 200,000." in response.text
    assert f'value="{typed}"' in response.text
    assert 'value="9"' in response.text
    assert person("GET", "/settings")["max_injected"] == 5


def test_only_changed_settings_stop_following_the_global_ones(dashboard, person):
    dashboard.change("settings/", max_injected="9", max_injection_chars="800")
    dashboard.change("/settings/save/", max_injected="1", max_injection_chars="700")
    settings = person("GET", "/settings")
    assert (settings["max_injected"], settings["max_injection_chars"]) == (9, 700)


def test_emptied_setting_follows_the_global_one_again(dashboard, person):
    person.set(max_injected=9)
    dashboard.change("settings/", max_injected="")
    assert person("GET", "/settings")["max_injected"] == 5
