"""Icons, the names of kinds, short numbers, times and the token meter's bar."""

from datetime import datetime
from pathlib import PureWindowsPath
from typing import NamedTuple

from django import template
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from sessions_app.engine.cost import dollars
from sessions_app.engine.parts import Kind
from sessions_app.engine.text import storable
from sessions_app.engine.tokens import of_text
from sessions_app.models import Window
from sessions_app.services.charges.tallies import CostTotal
from sessions_app.services.edits import reasons
from sessions_app.services.reports.conversation import Row
from sessions_app.services.reports.header import Header
from sessions_app.views import lines, names
from sessions_app.views.names import CHOICE_NAMES, KIND_NAMES

register = template.Library()
register.filter(storable)
register.filter("reason", reasons.translated)
register.filter(names.why_broken)
register.filter("part_name", lambda part: names.PART_NAMES[part])
register.filter("part_hint", lambda part: names.PART_HINTS[part])
register.filter("cause_name", lambda cause: names.CAUSE_NAMES[cause])
register.filter("cause_hint", lambda cause: names.CAUSE_HINTS[cause])

# The icon and name of each of `lines.purpose`.
PURPOSES = {
    "handoff": ("window", _("Handoff")),
    "checkpoint": ("window", _("Checkpoint")),
    "note": ("note", _("Note")),
    "notice": ("notice", _("Notice")),
}
ACTOR_NAMES = {"dashboard": _("dashboard"), **dict(Window.Trigger.choices)}


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)


@register.simple_tag
def kind_label(kind: Kind, purpose: str = "") -> str:
    shape, name = PURPOSES.get(purpose, (kind, KIND_NAMES[kind]))
    markup = '<span class="kind" data-kind="{}">{}<span>{}</span></span>'
    return format_html(markup, kind, icon(shape), name)


@register.simple_tag
def row_label(row: Row) -> str:
    return kind_label(row.kind, lines.purpose(row))


@register.filter
def choice_name(choice: str) -> str:
    return str(CHOICE_NAMES[choice])


@register.filter
def folder(path: str) -> str:
    """A project's own name, whichever system its path is from."""
    return PureWindowsPath(path).name or path


@register.filter
def kind_name(kind: str) -> str:
    return str(KIND_NAMES[kind])


@register.filter
def actor_name(actor: str) -> str:
    return str(ACTOR_NAMES.get(actor, actor))


@register.filter
def short(count: int) -> str:
    """12,345 as 12.3k."""
    for size, suffix in ((10**9, "B"), (1_000_000, "M"), (1000, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{suffix}"
    return str(count)


@register.filter
def cost(text: str | None, more: str | None) -> str:
    count = of_text(storable(f"{text or ''}{more or ''}"))
    said = ngettext(
        "About {count:,} token in each request.", "About {count:,} tokens in each request.", count
    )
    return said.format(count=count) if count else ""


@register.filter
def usd(amount: float | None) -> str:
    return str(_("unpriced")) if amount is None else dollars(amount)


@register.simple_tag
def money(amount: float | None, in_tokens: int) -> str:
    return f"{in_tokens:,}" if amount is None else dollars(amount)


@register.filter
def cost_of(total: CostTotal) -> str:
    """With a plus if some of its requests have no price."""
    return usd(total.usd) + ("+" if total.usd is not None and total.unpriced else "")


@register.filter
def when(moment: datetime) -> str:
    """times.js rewrites the text as a relative time."""
    text = moment.strftime("%Y-%m-%d %H:%M UTC")
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(timespec="seconds"), text)


@register.filter
def share(part: float | None, whole: float) -> str:
    """A length for SVG, which a language's decimal comma must not reach."""
    return f"{100 * part / max(whole, part):.2f}%" if part and part > 0 else "0.00%"


@register.filter
def percent(part: float, whole: float = 1) -> str:
    """Small shares keep a decimal."""
    value = 100 * part / whole
    return f"{value:.1f}%" if 0 < value < 10 else f"{value:.0f}%"


class Segment(NamedTuple):
    kind: str
    tokens: int
    x: str
    width: str


@register.filter
def span(meter: Header) -> int:
    """The tokens that the whole bar stands for."""
    return max(meter.window or meter.limit or 0, meter.tokens)


@register.filter
def segments(meter: Header) -> list[Segment]:
    """The meter's kinds side by side."""
    whole, used, result = span(meter), 0, []
    for kind, tokens in meter.real_by_kind.items():
        result.append(Segment(kind, tokens, share(used, whole), share(tokens, whole)))
        used += tokens
    return result
