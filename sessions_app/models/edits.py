from datetime import timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from .sessions import Session

# A hook confirms within moments of getting an edit.
CONFIRMED_WITHIN = timedelta(seconds=30)


class Writer(models.TextChoices):
    """Who wrote a summary."""

    PERSON = "person", _("Written by you")
    ENDPOINT = "endpoint", _("Summary model")
    LENT = "lent", _("The agent's model")
    EXTRACT = "extract", _("Extract")
    HARNESS = "harness", _("Written by the harness")


class Edits(models.QuerySet["Edit"]):
    """These come in no order, for which SQLite would read all of a session's edits."""

    def pending(self) -> Edits:
        """Those that have not landed yet."""
        waiting = (Edit.Status.QUEUED, Edit.Status.RUNNING)
        return self.filter(status__in=waiting, in_force=False).order_by()

    def handed(self) -> Edits:
        """Those that wait for the harness's word."""
        return self.filter(status=Edit.Status.RUNNING, in_force=True).order_by()

    def standing(self) -> Edits:
        """Those that are in force, and will stay so."""
        return self.filter(in_force=True).exclude(status=Edit.Status.UNDONE)

    def restoring(self) -> Edits:
        """Those that are undone, and leave the view at the next request."""
        return self.filter(status=Edit.Status.UNDONE, in_force=True).order_by()

    def due(self) -> Edits:
        """Those that the next request will land, or take out again."""
        return self.pending() | self.restoring()


class Edit(models.Model):
    """A fold or a trim: its place in the queue, and afterwards its line in the audit."""

    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")
        UNDONE = "undone", _("Undone")

    class Source(models.TextChoices):
        RANGE = "range", _("Chosen range")
        RESULT = "result", _("Chosen result")
        COMPACT = "compact", _("Compact")
        RECORD = "record", _("Deleted record")
        HARNESS = "harness", _("The harness's own compaction")
        HANDOFF = "handoff", _("Handoff")
        SLIDING = "sliding", _("Sliding window")
        CLIP = "clip", _("Clipped to fit")
        SAVER = "saver", _("Digest")
        STALE = "stale_output", _("Stale output")
        REPEATED = "repeated_call", _("Repeated call")
        FAILED = "failed_call", _("Failed call")
        OVERSIZED = "oversized_block", _("Oversized result")
        REASONING = "stale_reasoning", _("Stale reasoning")
        TRANSCRIPT = "transcript", _("Undo as a transcript")

    class Action(models.TextChoices):
        FOLD = "fold", _("Fold")
        TRIM = "trim", _("Trim")

    session = models.ForeignKey(Session, models.CASCADE, related_name="edits")
    group = models.PositiveIntegerField(help_text="Edits made together are undone together.")
    action = models.CharField(max_length=20, choices=Action, default=Action.FOLD)
    status = models.CharField(max_length=20, choices=Status, default=Status.QUEUED)
    source = models.CharField(max_length=20, choices=Source)
    actor = models.CharField(max_length=100, help_text="Who or what asked for it.")
    items = models.JSONField(help_text="Runs of the item ids that it replaces.")
    first_position = models.PositiveIntegerField(help_text="In the view when it was queued.")
    last_position = models.PositiveIntegerField()
    summary = models.TextField()
    quoted = models.TextField(blank=True, help_text="What stays if a model writes the summary.")
    body = models.TextField(blank=True, help_text="A trim's ready-made message, as JSON.")
    writer = models.CharField(max_length=20, choices=Writer)
    reason = models.TextField(blank=True, help_text="Why it failed, or got the extract.")
    node = models.PositiveIntegerField(null=True, help_text="Its message, once it has landed.")
    in_force = models.BooleanField(default=False)
    tokens_before = models.PositiveIntegerField(null=True)
    tokens_after = models.PositiveIntegerField(null=True)
    summary_tokens = models.PositiveIntegerField(default=0, help_text="What the summary cost.")
    created = models.DateTimeField(default=timezone.now)
    awaited = models.DateTimeField(null=True, help_text="When the hook began to wait for it.")
    finished = models.DateTimeField(null=True)

    objects = Edits.as_manager()

    class Meta:
        ordering = ("id",)
        indexes = (
            models.Index(fields=("session", "status"), name="edits_by_status"),
            models.Index(fields=("session", "group"), name="edits_by_group"),
        )

    def __str__(self) -> str:
        return f"Fold {self.pk}"

    @property
    def is_handoff(self) -> bool:
        return hasattr(self, "window")

    @property
    def summarizing(self) -> bool:
        return self.status == self.Status.RUNNING and not self.in_force

    @property
    def shown_status(self) -> str:
        """An edit that a vanished harness never confirmed is handed over again at its next step."""
        handed = self.status == self.Status.RUNNING and self.in_force
        gone = handed and timezone.now() - self.session.last_seen > CONFIRMED_WITHIN
        return self.Status.QUEUED if gone else self.status

    @property
    def cancellable(self) -> bool:
        return self.status == self.Status.QUEUED or self.summarizing

    @property
    def undoable(self) -> bool:
        return self.in_force and self.status != self.Status.UNDONE

    @property
    def restoring(self) -> bool:
        """Undone, but the originals return only with the next request."""
        return self.in_force and self.status == self.Status.UNDONE


class Protection(models.Model):
    """A message that the person has told the autopilot to leave alone."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="protections", db_index=False)
    item = models.PositiveIntegerField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("session", "item"), name="protected_once"),)

    def __str__(self) -> str:
        return f"Protection of #{self.item}"


class Job(models.Model):
    """One call to a summary model. A fold's long range takes several."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="jobs")
    edit = models.ForeignKey(Edit, models.CASCADE, null=True, related_name="jobs")
    record = models.ForeignKey("Record", models.CASCADE, null=True, related_name="jobs")
    lent = models.BooleanField()
    system = models.TextField()
    prompt = models.TextField()
    model = models.TextField(blank=True)
    provider = models.TextField(blank=True)
    behind = models.PositiveIntegerField(
        default=0, help_text="Messages of the view to ask it behind."
    )
    max_tokens = models.PositiveIntegerField()
    timeout_ms = models.PositiveIntegerField()
    expires = models.DateTimeField(null=True, help_text="Set when somebody takes it.")
    answer = models.TextField(blank=True)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return f"Job {self.pk}"
