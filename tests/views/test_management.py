"""The switch, the harnesses, and subagents."""

import re


def test_the_switch_is_the_global_setting_and_a_notice_says_when_it_is_off(dashboard, worked, wire):
    assert "Management is off" not in dashboard.text("records/")
    dashboard.change("/switch/", enabled="false")
    assert wire.api("GET", "/settings")["enabled"] is False
    assert "Management is off." in dashboard.text("conversation/")
    dashboard.change("switch/", enabled="true")
    assert wire.api("GET", "/settings")["enabled"] is True


def test_a_session_that_is_off_by_itself_says_so_and_turns_on(dashboard, worked, wire):
    wire.api("PATCH", "/sessions/s/settings", {"enabled": False})
    assert "Management is off for this session." in dashboard.text("records/")
    dashboard.change("switch/", enabled="true")
    assert "Management is off" not in dashboard.text("records/")


def test_each_harness_shows_when_it_was_last_seen(dashboard, wire):
    for key, harness in [("a", "dsh"), ("b", "langchain"), ("c", "dsh")]:
        begin(wire, key, harness=harness)
    listed = wire.api("GET", "/harnesses")["items"]
    assert [(h["name"], h["sessions"]) for h in listed] == [("dsh", 2), ("langchain", 1)]
    assert listed[0]["last_seen"] == wire.api("GET", "/sessions/c")["last_seen"]
    assert '<strong>dsh</strong> <span class="muted">last seen <time' in dashboard.text("/")


def test_subagents_are_listed_under_their_parent(dashboard, wire):
    family = [("s", ""), ("other", ""), ("child", "s"), ("grandchild", "child"), ("stray", "gone")]
    for key, parent in family:
        begin(wire, key, parent=parent)
    assert listed(dashboard.text("/")) == ["stray", "other", "s", "child", "grandchild"]
    assert listed(dashboard.text("/", q="grand")) == ["grandchild"]
    page = dashboard.text("/sessions/grandchild/records/")
    assert '<a class="badge" href="/sessions/child/records/">Subagent of' in page
    assert 'class="subagents"' in page


def begin(wire, key, **about):
    hook = {"format": "openai-chat", "writer": "w", "about": about}
    wire.api(
        "POST", f"/sessions/{key}/step", hook | {"messages": [{"role": "user", "content": key}]}
    )


def listed(page):
    return re.findall(r'<a class="truncate" href="/sessions/(\w+)/"', page)
