from datetime import timedelta

from django.db import migrations

from sessions_app.engine.billing import Billing, Cause
from sessions_app.engine.tokens import Usage

SAME_TIME = timedelta(minutes=15)


def fill_in(apps, schema_editor):
    """0.1.0 kept each request's prompt, cached and output tokens. It kept no cache writes, and of
    models only a session's last. Importing a log again gives the rest."""
    charge_model, step_model = (apps.get_model("sessions_app", name) for name in ("Charge", "Step"))
    seen = {}
    for session in apps.get_model("sessions_app", "Session").objects.order_by("pk"):
        steps = step_model._default_manager.filter(session=session, revision__lte=session.revision)
        charges = [*_of_steps(session, steps.order_by("revision")), *_of_summaries(session)]
        for charge in charges:
            # A fork's log, and that of a live session, repeat requests.
            alike = seen.setdefault((session.owner_id, charge["prompt"], charge["cached"]), [])
            charge["counted"] = not any(
                other != session
                and (other.origin or session.origin)
                and abs(at - charge["at"]) < SAME_TIME
                for other, at in alike
            )
            alike.append((session, charge["at"]))
        about = {"session": session, "owner_id": session.owner_id, "written": 0, "for_an_hour": 0}
        rows = (charge_model(slot=int(c["at"].timestamp()) // 900, **about, **c) for c in charges)
        charge_model.objects.bulk_create(rows, batch_size=500)


def _of_steps(session, steps):
    billing, asked = Billing(), session.created
    for step in steps:
        if step.usage:
            sizes = {name: step.usage[name] for name in ("prompt", "cached", "output")}
            sizes["cached"] = min(sizes["cached"], sizes["prompt"])
            why = billing.charge(
                Usage(**sizes), conversation=lambda u=step.usage: u.get("estimated", 0)
            )
            yield sizes | why._asdict() | {"at": asked, "model": session.model, "purpose": "step"}
        if any(stop > start for start, stop, _runs in step.view):
            billing.note(Cause.EDIT if step.rewrote else Cause.HISTORY)
        if step.sent:
            asked, apart = step.at, {"system": step.system_item, "tools": step.tools_item}
            billing.send(at=asked.timestamp(), model=session.model, **apart)


def _of_summaries(session):
    """Only their sum was kept, and not which model wrote them."""
    if session.summary_input_tokens:
        sizes = {"prompt": min(session.summary_input_tokens, 2**31 - 1), "cached": 0}
        sizes["output"] = min(session.summary_output_tokens, 2**31 - 1)
        yield sizes | {"at": session.last_seen, "model": "", "purpose": "summary"}


class Migration(migrations.Migration):
    dependencies = [
        ("sessions_app", "0005_charges"),
    ]

    operations = [
        migrations.RunPython(fill_in, migrations.RunPython.noop),
    ]
