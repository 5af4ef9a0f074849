import hashlib
import json

from django.conf import settings
from django.db import models
from django.db.models import Case, F, When
from django.utils import timezone

from .edits import Writer
from .sessions import Session

# The rank of what nobody has placed yet.
BOTTOM = 2**31 - 1


class Record(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    session = models.ForeignKey(
        Session, models.SET_NULL, null=True, related_name="records", help_text="Pins outlive it."
    )
    summary = models.TextField()
    description = models.TextField(blank=True)
    rank = models.PositiveIntegerField(default=BOTTOM)
    turn = models.PositiveIntegerField(null=True, help_text="An automatic record's request.")
    chosen = models.BooleanField(default=False, help_text="Written, ranked, edited or pinned.")
    writer = models.CharField(max_length=20, choices=Writer)
    summarizing = models.BooleanField(default=False)
    reason = models.TextField(blank=True, help_text="Why it got the extract.")
    items = models.JSONField(default=list, help_text="Runs of the item ids that it is about.")
    seqs = models.JSONField(null=True, help_text="Its range in an imported DSH plugin file.")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        # Of equal rank, what the person chose comes first, and then the newest.
        ordering = ("rank", "-chosen", Case(When(chosen=True, then="id"), default=-F("id")))

    def __str__(self) -> str:
        return self.summary

    @property
    def pinned(self) -> bool:
        return hasattr(self, "pin")

    @property
    def version(self) -> str:
        """Changes with the text, whoever changes that."""
        text = json.dumps([self.summary, self.description])
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @property
    def automatic(self) -> bool:
        return self.turn is not None


class Pin(models.Model):
    record = models.OneToOneField(Record, models.CASCADE, related_name="pin")
    rank = models.PositiveIntegerField(default=BOTTOM)
    home = models.CharField(max_length=200, help_text="Its session's title, should that go.")
    project = models.TextField(blank=True, help_text="Its session's project.")
    project_only = models.BooleanField(default=False)

    class Meta:
        ordering = ("rank", "id")

    def __str__(self) -> str:
        return str(self.record)


class Injection(models.Model):
    session = models.OneToOneField(Session, models.CASCADE, related_name="injection")
    text = models.TextField(blank=True)
    blocks = models.JSONField(default=list, help_text="What stands in the view, and where.")
    asides = models.JSONField(default=list, help_text="Likewise: the working note and notices.")
    stale = models.BooleanField(default=True, help_text="The person acted, so it may be rewritten.")

    def __str__(self) -> str:
        return f"Injection of {self.session}"
