from django.db import migrations

from sessions_app.engine.text import searchable

BATCH = 500


def unescape(apps, schema_editor):
    """Only the copy for searching changes. The message itself is in `body`."""
    messages = apps.get_model("sessions_app", "Message")._default_manager
    escaped, last = messages.filter(text__contains="\\").order_by("pk"), 0
    with schema_editor.connection.cursor() as cursor:
        while batch := list(escaped.filter(pk__gt=last).values_list("pk", "text")[:BATCH]):
            changed = [(new, pk) for pk, text in batch if (new := searchable(text)) != text]
            cursor.executemany("UPDATE sessions_app_message SET text = %s WHERE id = %s", changed)
            last = batch[-1][0]


class Migration(migrations.Migration):
    dependencies = [
        ("sessions_app", "0006_past_charges"),
    ]

    operations = [
        migrations.RunPython(unescape, migrations.RunPython.noop),
    ]
