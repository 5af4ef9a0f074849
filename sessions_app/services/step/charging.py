"""Turning the usage that a hook reports into a charge."""

from datetime import UTC, datetime

from django.utils import timezone

from sessions_app.engine import pairing
from sessions_app.engine.parts import Kind
from sessions_app.engine.tokens import Usage
from sessions_app.engine.weights import conversation
from sessions_app.formats import Json, usage
from sessions_app.models import Session

from ..charges import books
from ..errors import RefusedError
from ..protocol import SideCharge
from .journal import Journal


def charge(journal: Journal, figures: Json) -> None:
    """For the request that led to the newest reply."""
    state, billing = journal.state, journal.billing
    nodes, spent = state.view.nodes, usage.read(figures)
    at = pairing.newest(nodes, Kind.ASSISTANT)
    if spent is None or at is None or _is_charged(journal, spent, nodes[at].item):
        return
    if not billing.at:
        journal.note_request()
    # Where the provider has run tools, the figure is that of several requests.
    single = usage.of_request(figures)
    why = billing.charge(single, conversation=lambda: conversation(nodes[:at])) if single else None
    why = why if single and single.prompt == spent.prompt else None
    billing.reply = nodes[at].item
    asked = datetime.fromtimestamp(billing.at, UTC)
    row = books.row(state.session, spent, why, at=asked, model=billing.model, reply=billing.reply)
    books.add(state.session, row)


def _is_charged(journal: Journal, spent: Usage, reply: int) -> bool:
    """A turn's end and the next step report the same, and the reply may come back reworded."""
    billing = journal.billing
    is_alike = (billing.prompt, billing.output) == (spent.prompt, spent.output)
    return reply == billing.reply or (is_alike and billing.reply not in journal.state.live)


def charge_side(session: Session, side: SideCharge) -> None:
    if not (spent := usage.read(side.usage)):
        raise RefusedError("This usage has no count of input tokens.")
    books.add_side(session, spent, at=timezone.now(), model=side.model, purpose=side.purpose)
