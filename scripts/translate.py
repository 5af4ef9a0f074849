"""Bring the Chinese catalog up to date with the source, compile it, and list what is untranslated.

It uses Babel, so that nobody needs GNU gettext. The compiled file is committed for the same reason.
"""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog, extract, mofile, pofile
from django.utils.translation.template import templatize

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "locale" / "zh_Hans" / "LC_MESSAGES" / "django.po"
COMPILED = SOURCE.with_suffix(".mo")
KEYWORDS = extract.DEFAULT_KEYWORDS | {
    "gettext_lazy": None,
    "gettext_noop": None,
    "ngettext_lazy": (1, 2),
    "pgettext_lazy": ((1, "c"), 2),
}


def sources() -> Iterator[tuple[Path, str]]:
    for path in sorted((ROOT / "sessions_app").rglob("*.py")):
        yield path, path.read_text("utf-8")
    for path in sorted((ROOT / "templates").rglob("*.html")):
        # Django turns a template into calls amid filler, whose indentation is not Python's.
        lines = templatize(path.read_text("utf-8")).splitlines()
        yield path, "\n".join(line.strip() for line in lines)


def marked() -> Catalog:
    catalog = Catalog()
    for path, code in sources():
        found = extract.extract("python", io.BytesIO(code.encode()), KEYWORDS)
        for _line, message, _comments, context in found:
            catalog.add(
                message, locations=[(path.relative_to(ROOT).as_posix(), 0)], context=context
            )
    return catalog


def updated() -> Catalog:
    catalog = pofile.read_po(io.BytesIO(SOURCE.read_bytes()))
    catalog.update(marked(), no_fuzzy_matching=True, update_creation_date=False)
    return catalog


def untranslated(catalog: Catalog) -> list[object]:
    return [m.id for m in catalog if m.id and (m.fuzzy or not (m.string and all(m.string)))]


def compiled(catalog: Catalog) -> bytes:
    result = io.BytesIO()
    mofile.write_mo(result, catalog)
    return result.getvalue()


def main() -> None:
    catalog = updated()
    with SOURCE.open("wb") as file:
        pofile.write_po(file, catalog, width=100, ignore_obsolete=True, include_lineno=False)
    COMPILED.write_bytes(compiled(catalog))
    if missing := untranslated(catalog):
        sys.exit(
            "\n".join([f"Translate these in {SOURCE}, then run this again:", *map(repr, missing)])
        )


if __name__ == "__main__":
    main()
