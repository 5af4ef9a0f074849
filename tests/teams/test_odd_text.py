"""PostgreSQL refuses a NUL or a lone surrogate that SQLite would take."""

from sessions_app.models import Injection, Session
from tests.backends import needs_services

ODD = "a\0b \ud800 c"


def test_odd_text_passes_through_records_a_handoff_and_a_search(agent, person):
    for _ in range(3):
        agent.turn(f"Ask {ODD}", ODD, output=f"Error: {ODD}\n" * 200)
    assert agent.ask(ODD)[1]["content"] == f"Ask {ODD}"
    person("POST", "/windows", {})
    agent.work(ODD)
    assert agent.summaries
    assert agent.request[-1]["content"] == ODD
    assert person.items("/search?query=a%00b")


@needs_services
def test_any_column_and_lookup_takes_it(agent):
    agent.ask("Hello")
    Injection.objects.update(text=ODD, asides=[{ODD: [ODD]}])
    mended = "a\ufffdb ? c"
    assert Injection.objects.values_list("text", "asides").get() == (mended, [{mended: [mended]}])
    assert not Session.objects.filter(key=ODD)
