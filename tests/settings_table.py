"""`python -m tests.settings_table` writes the tables of docs/settings.md anew."""

import os
import re

import django

from tests.server import CHECKOUT

PAGE = CHECKOUT / "docs" / "settings.md"
GENERATED = re.compile(r"(?<=<!-- tables -->\n).*(?=<!-- end -->)", re.DOTALL)


def shown(value):
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int | float):
        return f"{value:,}"
    if isinstance(value, tuple | list):
        return ", ".join(value) or "none"
    return f"`{value}`" if value else "none"


def tables():
    from sessions_app.services import settings
    from sessions_app.services.setting_fields import topics

    for topic in topics.TOPICS:
        yield f"\n## {topic.title}\n\n| setting | default | values | meaning |\n|---|---|---|---|"
        for name, field in topic.model_fields.items():
            values = " to ".join(map(shown, settings.bounds(name) or ()))
            values = values or ", ".join(map(shown, settings.choices(name)))
            meaning = field.description.replace("*", "\\*")
            if name in topics.GLOBAL_ONLY:
                meaning += " No session can override it."
            yield f"| `{name}` | {shown(field.default)} | {values} | {meaning} |"


def renewed():
    return GENERATED.sub(lambda _: "\n".join(tables()) + "\n\n", PAGE.read_text("utf-8"))


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    PAGE.write_text(renewed(), "utf-8")
