from tests.harnesses.dsh import scenes


def test_triage_command_reports_and_then_trims(dsh, person, server):
    server.api("PATCH", "/settings", {"min_savings_tokens": 100})
    for turn in range(5):
        dsh.work(f"Turn {turn}")
    scenes.settled(person, "Finished: Turn 4")
    reads = dsh.text.count("line 30 of the notes")
    assert "Use /triage" in dsh.command("/triage wet")
    assert dsh.command("/triage dry") == person("POST", "/triage", {"dry_run": True})["text"]
    assert person.folds == []

    dsh.command("/triage")
    dsh.ask("Go on")
    assert 0 < dsh.text.count("line 30 of the notes") < reads
    scenes.assert_dashboard_is_true(dsh, person)
    assert {edit["status"] for edit in person.folds} == {"done"}
    dsh.reopen()
    server.kill()
    assert "is down" in dsh.command("/triage")
