from hypothesis import given, settings
from hypothesis import strategies as st

from sessions_app.engine.summaries import handoff, sections
from sessions_app.engine.summaries.extract import Room
from sessions_app.engine.summaries.sections import Section

lines = st.sampled_from(["```", "````py", "~~~", "## Inside", "a line of prose", "汉字" * 20, ""])
texts = st.lists(lines, min_size=1, max_size=40).map("\n".join)


@settings(max_examples=200)
@given(
    st.lists(st.tuples(texts, st.integers(1, 9), st.booleans()), max_size=6), st.integers(100, 900)
)
def test_fitted_sections_keep_their_headings_the_budget_and_their_fences_closed(found, budget):
    listed = [Section(f"S{number}", *rest) for number, rest in enumerate(found)]
    fitted, _ = sections.fit(listed, budget)
    assert len(sections.join(fitted)) <= budget
    assert [section.title for section in fitted] == [section.title for section in listed]
    assert not any(sections.open_fence(section.text) for section in fitted)


def test_files_give_way_before_critical_context_and_the_receipt_says_so():
    summary = "## Files and Code\n" + "- a file\n" * 2000
    summary += "## Critical Context\n" + "- a rule\n" * 300
    goal = [Section("Goal", "Ship it", handoff.STATE)]
    written = handoff.by_model("Opening", "", summary, goal, Room(9999, 8000))
    assert 7000 < len(written.text) <= 8000
    assert written.text.count("- a rule") == 300
    assert [cut.title for cut in written.clipped] == ["Files and Code"]
    assert "<clipping_receipt>Characters kept: Files and Code" in written.text
    assert written.whole.count("- a file") == 2000
