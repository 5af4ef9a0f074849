from tests.harness import Agent


def test_pin_past_the_chosen_number_says_so_and_offers_room(dashboard, worked, person):
    person.set(max_global_injected=0)
    record = person.write("A long rule. " * 10)
    response = dashboard.post(f"records/{record['id']}/pin/")
    assert "Pinned, but not injected" in response.text
    # The session overrides the number, so raising the global one would not help.
    assert "Raise everywhere" not in response.text
    dashboard.change("settings/", **response.context["misfit"].remedy)
    assert "A long rule." in person("GET", "/injection")["preview"]


def test_pin_limited_to_its_project_is_marked_elsewhere(dashboard, person):
    Agent(project="/srv/shop").ask("Hello")
    Agent("blog", project="/srv/blog").ask("Hello")
    record = person.write("Prices are in cents", pinned=True)
    dashboard.change(f"/pins/{record['id']}/limit/", project_only="true")
    assert "Another project" in dashboard.text("/sessions/blog/pins/")
    assert ">Injected<" in dashboard.text("pins/")


def test_pin_outlives_its_session_and_unpinning_it_asks_first(dashboard, worked, person):
    record = person.write("Use tabs", pinned=True)
    dashboard.post("delete/")
    page = dashboard.text("/pins/")
    assert "The first request (deleted)" in page
    assert f'hx-get="/pins/{record["id"]}/unpin/"' in page
    assert "Unpin and delete?" in dashboard.text(f"/pins/{record['id']}/unpin/")
    dashboard.change(f"/pins/{record['id']}/unpin/")
    assert "Nothing is pinned" in dashboard.text("/pins/")
