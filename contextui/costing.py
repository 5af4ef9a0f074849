"""`contextui costs`: a table, or what the API would answer."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import date
from typing import Any

from rich.cells import cell_len, set_cell_size

from contextui import home, server
from contextui.wording import printable
from sessions_app.engine.cost import dollars
lazy from sessions_app import access
lazy from sessions_app.services.imports import updates, watching
lazy from sessions_app.services.reports import costs
lazy from sessions_app.views.names import PART_NAMES

COLUMNS = ("requests", "input", "cache_read", "cache_write", "output")
WIDEST, UNPRICED = 48, "unpriced"


def report(by: Any, since: date | None, until: date | None) -> dict[str, Any]:
    server.open_database()
    owner = access.local_user()
    if not home.running_address():
        watched = [*folder.log_files() for folder in watching.agreed(owner)]
        list(updates.run(owner, watched))
    found = costs.spending(owner, since=since, until=until)
    items = list(map(asdict, found.by(by)))
    more = {"parts": found.parts, "unpriced_models": found.unpriced_models}
    return {"items": items, "count": len(items), "total": asdict(found.total), **more}


def as_text(found: dict[str, Any], by: str) -> str:
    if not found["items"]:
        return "Nothing was charged in that time. `contextui import` reads your agents' logs."
    return printable("\n".join([*_table(found, by), "", *_remarks(found)]))


def _table(found: dict[str, Any], by: str) -> Iterator[str]:
    rows = [[by, *(column.replace("_", " ") for column in COLUMNS), "cost"]]
    for line in [*found["items"], found["total"] | {"title": "total"}]:
        name = " ".join((line["title"] or "(none)").split())
        name = name if len(name) <= WIDEST else f"{name[: WIDEST - 1]}…"
        rows.append(
            [
                name,
                *(f"{line[column]:,}" for column in COLUMNS),
                _cost(line),
            ]
        )
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for name, *figures in rows:
        yield "  ".join([set_cell_size(name, widths[0]), *map(str.rjust, figures, widths[1:])])


def _cost(line: dict[str, Any]) -> str:
    if line["usd"] is None:
        return UNPRICED
    return dollars(line["usd"]) + ("+" if line["unpriced"] else "")


def _remarks(found: dict[str, Any]) -> Iterator[str]:
    if whole := found["total"]["usd"]:
        parts = ((str(PART_NAMES[part]).lower(), usd) for part, usd in found["parts"].items())
        shares = ", ".join(f"{name} {usd / whole:.0%}" for name, usd in parts if usd)
        yield f"Where it went: {shares}."
    if unpriced := found["unpriced_models"]:
        named = ", ".join(model or "(unnamed)" for model in unpriced)
        yield f"Unpriced, and not in the cost: {named}. See the setting model_prices."
    yield "These are list prices, also if you pay by subscription."
