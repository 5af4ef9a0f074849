"""Why a fold failed, or a summary is the extract. Stored in English, translated when shown."""

import re

from django.utils.translation import gettext, gettext_noop

GONE = gettext_noop("Its messages are no longer in the harness's history.")
NOT_WHOLE = gettext_noop(
    "The history has changed, and the range no longer holds whole, earlier steps."
)
NO_SAVING = gettext_noop("Its summary would not be shorter than the messages.")
NOTHING_TO_HAND_OVER = gettext_noop("There is too little before the newest step to hand over.")
EMPTY = gettext_noop("The summary model returned nothing.")
TOO_LONG = gettext_noop("The model's summary was no shorter than the messages.")
FAILED = gettext_noop("The summary model failed: {}")
TIMED_OUT = gettext_noop("The summary model did not answer within {} s.")
INEXACT = gettext_noop("The messages came back as a transcript, without reasoning or images. {}")


def translated(reason: str) -> str:
    """A stored reason in the reader's language. A harness's own words stay as they are."""
    for template in (FAILED, TIMED_OUT, INEXACT):
        pattern = "(.*)".join(map(re.escape, template.split("{}")))
        if match := re.fullmatch(pattern, reason, re.DOTALL):
            return gettext(template).format(match[1])
    known = reason in (GONE, NOT_WHOLE, NO_SAVING, NOTHING_TO_HAND_OVER, EMPTY, TOO_LONG)
    return gettext(reason) if known else reason
