import re

from sessions_app import tools
from sessions_app.api import api
from sessions_app.services.settings import Settings
from tests import settings_table
from tests.server import CHECKOUT

PAGES = [CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md")]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)


def test_every_setting_and_model_tool_is_documented():
    assert [
        name for name in [*Settings.model_fields, *tools.TOOLS] if f"`{name}`" not in MANUAL
    ] == []


def test_every_api_path_is_documented():
    page = re.sub(r"\{\w+\}", "{}", (CHECKOUT / "docs" / "api.md").read_text("utf-8"))
    paths = [re.sub(r"\{\w+\}", "{}", path) for path in api.get_openapi_schema()["paths"]]
    short = [path.removeprefix("/api/v1").replace("/sessions/{}", "…") for path in paths]
    assert [path for path in short if path not in page] == []


def test_links_lead_to_files():
    links = [
        (p, link) for p in PAGES for link in re.findall(r"\]\(([\w./-]+)[#)]", p.read_text("utf-8"))
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_settings_tables_are_current():
    written = settings_table.PAGE.read_text("utf-8")
    assert written == settings_table.renewed(), "Run: python -m tests.settings_table"
