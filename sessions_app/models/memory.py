from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from .edits import Edit
from .sessions import Session


class Note(models.Model):
    session = models.ForeignKey(Session, models.CASCADE, related_name="notes", db_index=False)
    path = models.CharField(max_length=200)
    size = models.PositiveIntegerField(help_text="In UTF-8 bytes.")
    updated = models.DateTimeField(default=timezone.now)
    text = models.TextField(blank=True)

    class Meta:
        ordering = ("path",)
        constraints = (
            models.UniqueConstraint(fields=("session", "path"), name="one_note_per_path"),
        )

    def __str__(self) -> str:
        return self.path


class Window(models.Model):
    """A handoff, and the window that it opens. The first window needs none, and has no row."""

    class Trigger(models.TextChoices):
        LIMIT = "limit", _("The limit was reached")
        MODEL = "model", _("The model asked")
        PERSON = "person", _("You asked")
        OVERFLOW = "overflow", _("The provider refused the request")
        SLIDING = "sliding", _("The sliding window moved")

    session = models.ForeignKey(Session, models.CASCADE, related_name="windows")
    trigger = models.CharField(max_length=20, choices=Trigger)
    edit = models.OneToOneField(Edit, models.CASCADE, null=True, help_text="None until planned.")
    number = models.PositiveIntegerField(null=True, help_text="Given when the harness confirms.")
    first_item = models.PositiveIntegerField(default=0)
    facts = models.JSONField(default=list, help_text="The sections that need no model.")
    most_tokens = models.PositiveIntegerField(default=0)
    text = models.TextField(blank=True, help_text="The handoff as it was sent.")
    whole = models.TextField(blank=True, help_text="The same before clipping, until it is a note.")
    receipt = models.JSONField(default=list, help_text="What was clipped: [title, kept, of].")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"Window {self.number}"
