"""The dashboard as a person sees and handles it."""

from playwright.sync_api import expect


class Dashboard:
    def __init__(self, page):
        self.page = page
        # htmx logs these for a request that a newer one has replaced.
        self.tolerated = ["htmx:afterRequest", "htmx:sendAbort"]
        self._logged = []
        page.on("console", lambda line: line.type == "error" and self._logged.append(line.text))
        page.on("pageerror", lambda error: self._logged.append(str(error)))

        self.dialog = page.get_by_role("dialog")
        self.inspector = page.locator("#inspector")
        self.toast = page.locator(".toast")
        self.titles = page.locator("#ranking .record h2")
        self.rows = page.locator("#rows")
        self.selected = self.rows.get_by_role("option", selected=True)
        self.folds = page.locator("#audit .fold")

    @property
    def errors(self):
        return [text for text in self._logged if not any(part in text for part in self.tolerated)]

    def open(self, tab):
        self.page.goto(f"/sessions/s/{tab}")

    def tab(self, name):
        self.page.get_by_role("navigation", name="Tabs").get_by_role("link", name=name).click()
        self.page.wait_for_load_state()

    def press(self, name, within=None):
        self.page.mouse.move(0, 0)  # Or two presses in one place would be a double click.
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def row(self, position):
        return self.rows.locator(f'[data-position="{position}"]')

    def record(self, text):
        return self.page.locator("#ranking .record:not(.sortable-drag)", has_text=text)

    def grab(self, text):
        """Begin to drag a record."""
        grip = self.record(text).locator(".grip")
        grip.hover()
        self.page.mouse.down()
        box = grip.bounding_box()
        self.page.mouse.move(box["x"] + 30, box["y"] + 10, steps=3)
        expect(self.page.locator(".sortable-drag")).to_be_visible()

    def drop_above(self, text):
        target = self.record(text)
        box = target.bounding_box()
        self.page.mouse.move(box["x"] + 30, box["y"] + 6)
        gap_above = self.page.locator(".sortable-ghost + .record:not(.sortable-drag)")
        expect(gap_above).to_contain_text(text)
        with self.page.expect_response("**/move/"):
            self.page.mouse.up()

    def expect_count(self, tab, count):
        """A tab's number: the sign that a live update has been shown."""
        expect(self.page.locator(".tabs a", has_text=tab).locator(".badge")).to_have_text(
            f"{count:,}"
        )
