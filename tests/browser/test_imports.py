import gzip
import re

from playwright.sync_api import expect

from tests.transcripts import Claude, saved

DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


def test_a_dropped_file_can_be_opened_folded_and_exported(ui, page):
    log = saved(Claude().turn("Apple").turn("Banana").turn("Cherry")).decode()
    page.goto("/")
    page.evaluate(DROP, [["notes.txt", "Hello"], ["log", log + "{torn"]])
    results = page.get_by_role("dialog").get_by_role("listitem")
    expect(results).to_contain_text(["This is not a transcript", "1 line skipped"])
    results.get_by_role("link", name="Apple").click()
    ui.press("Compact")
    ui.press("Fold")
    expect(ui.toast).to_contain_text("Folded.")
    expect(page.locator("#rows")).to_contain_text("Summary")
    ui.press("Export")
    with page.expect_download() as download:
        page.get_by_role("link", name="Anthropic messages").click()
    assert "Summary of earlier messages" in download.value.path().read_text("utf-8")
    ui.press("Export")
    ui.press("Handoff for a new chat…")
    expect(page.get_by_role("dialog")).to_contain_text("Cherry")


def test_a_dropped_folder_brings_its_gzipped_transcripts(page, tmp_path):
    (tmp_path / "log.jsonl.gz").write_bytes(gzip.compress(saved(Claude().turn("Apple"))))
    (tmp_path / "source.tar.gz").write_bytes(gzip.compress(b"Hello"))
    page.goto("/")
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    # The first dragOver raises the veil, which has to accept the drag in its turn.
    for kind in ("dragEnter", "dragOver", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 300, "data": data})
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text([re.compile("Apple")])
