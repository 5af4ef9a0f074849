"""What the audit remarks on an edit. Stored in English, translated when shown."""

import re
from collections.abc import Sequence

from django.utils.translation import gettext, gettext_noop

GONE = gettext_noop("Its messages are no longer in the harness's history.")
NOT_WHOLE = gettext_noop(
    "The history has changed, and the range no longer holds whole, earlier steps."
)
NO_SAVING = gettext_noop("Its summary would not be shorter than the messages.")
NOTHING_TO_HAND_OVER = gettext_noop("There is too little before the newest step to hand over.")
EMPTY = gettext_noop("The summary model returned nothing.")
UNFINISHED = gettext_noop("The model's summary was cut off or filtered.")
TOO_LONG = gettext_noop("The model's summary was no shorter than the messages.")
FAILED = gettext_noop("The summary model failed: {}")
TIMED_OUT = gettext_noop("The summary model did not answer within {} s.")
INEXACT = gettext_noop("The messages came back as a transcript, without reasoning or images. {}")
WORDS_CUT = gettext_noop(
    "Not all of your words and the standing instructions fit. These messages are shortened or left "
    "out, and the model is told so: {}"
)
UNPROTECTED = gettext_noop("Nothing else could make the request fit, so protection gave way: {}")
UNBOUND = gettext_noop(
    "Later replies lose their reasoning too ({} tokens), which the provider accepts only after an "
    "unchanged history."
)
PROTECTED = gettext_noop("You protected a message in it.")
SEALED = gettext_noop("The provider keeps this summary encrypted, and it cannot be undone.")
MOST_LISTED = 12


def naming(template: str, items: Sequence[int]) -> list[str]:
    """The reason with these ids in it, if there are any."""
    named = [f"#{item}" for item in dict.fromkeys(items)]
    shown = named if len(named) <= MOST_LISTED else [*named[: MOST_LISTED - 1], "…", named[-1]]
    return [template.format(", ".join(shown))] if named else []


def translated(reason: str) -> str:
    """A stored reason in the reader's language. A harness's own words stay as they are."""
    return " ".join(map(_translated, reason.split("\n")))


def _translated(reason: str) -> str:
    for template in (FAILED, TIMED_OUT, INEXACT, WORDS_CUT, UNPROTECTED, UNBOUND):
        if match := re.fullmatch("(.*)".join(map(re.escape, template.split("{}"))), reason):
            return gettext(template).format(match[1])
    known = (
        GONE,
        NOT_WHOLE,
        NO_SAVING,
        NOTHING_TO_HAND_OVER,
        EMPTY,
        UNFINISHED,
        TOO_LONG,
        PROTECTED,
        SEALED,
    )
    return gettext(reason) if reason in known else reason
