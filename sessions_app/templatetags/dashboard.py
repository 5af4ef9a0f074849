"""Icons, the names of kinds, short numbers, times and the token meter's bar."""

from datetime import datetime
from typing import NamedTuple

from django import template
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from sessions_app.engine.parts import Kind
from sessions_app.engine.text import storable
from sessions_app.models import Window
from sessions_app.services import reasons
from sessions_app.services.conversation import Meter, Row
from sessions_app.views import lines

register = template.Library()
register.filter(storable)
register.filter("reason", reasons.translated)

KIND_NAMES = {
    Kind.SYSTEM: _("System"),
    Kind.TOOLS: _("Tool schemas"),
    Kind.PERSON: _("User"),
    Kind.CONTEXT: _("Harness"),
    Kind.ASSISTANT: _("Assistant"),
    Kind.RESULT: _("Tool result"),
    Kind.SUMMARY: _("Summary"),
    Kind.INJECTION: _("Injection"),
}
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
def kind_name(kind: Kind) -> str:
    return str(KIND_NAMES[kind])


@register.filter
def actor_name(actor: str) -> str:
    return str(ACTOR_NAMES.get(actor, actor))


@register.filter
def short(count: int) -> str:
    """12,345 as 12.3k."""
    for size, suffix in ((1_000_000, "M"), (1000, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{suffix}"
    return str(count)


@register.filter
def when(moment: datetime) -> str:
    """times.js rewrites the text as a relative time."""
    text = moment.strftime("%Y-%m-%d %H:%M UTC")
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(timespec="seconds"), text)


@register.filter
def share(part: float, whole: float) -> str:
    """A length for SVG, which a language's decimal comma must not reach."""
    return f"{100 * part / max(whole, part, 1):.2f}%"


class Segment(NamedTuple):
    kind: Kind
    tokens: int
    x: str
    width: str


@register.filter
def span(meter: Meter) -> int:
    """The tokens that the whole bar stands for."""
    return max(meter.window or meter.limit or 0, meter.tokens)


@register.filter
def segments(meter: Meter) -> list[Segment]:
    """The meter's kinds side by side, scaled so that they add up to its corrected total."""
    scale = meter.tokens / max(sum(meter.by_kind.values()), 1)
    whole, used, result = span(meter), 0, []
    for kind, estimate in meter.by_kind.items():
        tokens = round(estimate * scale)
        result.append(Segment(kind, tokens, share(used, whole), share(tokens, whole)))
        used += tokens
    return result
