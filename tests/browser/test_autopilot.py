from playwright.sync_api import expect


def test_compare_triage_undo_and_choose_a_mode(page, agent, person):
    person.set(reserve_turns=1, stale_output_turns=0, repeated_call=False)
    page.goto("/sessions/s/autopilot/")
    expect(page.locator("#outcomes tbody tr")).to_have_count(4)
    expect(page.locator("line-chart .u-legend")).to_contain_text("Saver")
    assert person("GET", "/comparison")["result"]["requests"] == 8

    outcome, findings = page.locator("#triage-outcome"), page.locator("[name=ids]")
    page.get_by_label("Stale output").first.uncheck()
    expect(outcome).to_contain_text("0 ticked")
    findings.nth(0).check()
    findings.nth(1).check()
    agent.step()  # A live update leaves the ticks and the chart alone.
    expect(page.locator("#savings dd").first).to_have_text("9")
    expect(outcome).to_contain_text("2 ticked")
    expect(page.locator("line-chart canvas")).to_have_count(1)
    page.click("#apply-triage")
    expect(findings).to_have_count(1)
    agent.step()
    assert agent.text.count("[Old output") == 2

    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#recent-edits")).to_contain_text("Restores at the next step")
    page.click("#mode-saver")
    expect(page.locator("#mode-saver")).to_have_attribute("aria-pressed", "true")
    assert person("GET", "/settings")["autopilot"] == "saver"
