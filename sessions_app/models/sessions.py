from django.conf import settings
from django.db import models
from django.utils import timezone

LOG = "-imported"  # ends the id of an imported session whose own is a live one's


def own_key(key: str) -> str:
    return key.removesuffix(LOG)


class Preferences(models.Model):
    """The settings that an owner changed for all their sessions."""

    owner = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    settings = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Preferences of {self.owner}"


class Session(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    key = models.CharField(max_length=200, help_text="The id that the harness gave it.")
    parent = models.CharField(max_length=200, blank=True, help_text="A subagent's parent's key.")
    title = models.CharField(max_length=200, blank=True)
    project = models.TextField(blank=True)
    harness = models.CharField(max_length=100, blank=True)
    format = models.CharField(max_length=40)
    model = models.CharField(max_length=200, blank=True)
    window = models.PositiveIntegerField(null=True)
    compacts_at = models.PositiveIntegerField(null=True)
    forked_from = models.CharField(max_length=200, blank=True)
    origin = models.CharField(
        max_length=64, blank=True, db_index=True, help_text="The transcript that it came from."
    )
    imported_to = models.PositiveIntegerField(default=0, help_text="The last import's last item.")
    settings = models.JSONField(default=dict)
    tool_set = models.CharField(max_length=20, default="core")
    created = models.DateTimeField(default=timezone.now)
    last_seen = models.DateTimeField(default=timezone.now)
    stored = models.DateTimeField(default=timezone.now, help_text="When it was made or imported.")

    # Only steps write these.
    writer = models.CharField(max_length=64, blank=True)
    revision = models.PositiveIntegerField(default=0)
    lends_model = models.BooleanField(default=False)
    offers_tools = models.BooleanField(default=True)
    tool_prefix = models.CharField(max_length=64, blank=True)
    launch = models.CharField(max_length=64, blank=True, help_text="The last `contextui run`.")
    window_number = models.PositiveIntegerField(default=1)
    digested = models.PositiveIntegerField(default=0, help_text="The saver's last item.")
    baseline = models.PositiveIntegerField(default=0, help_text="The window's first request.")
    noticed = models.PositiveIntegerField(default=1, help_text="The last budget mark announced.")
    system_item = models.PositiveIntegerField(default=0)
    tools_item = models.PositiveIntegerField(default=0)
    handed = models.PositiveIntegerField(default=0, help_text="The last request's last item.")
    recorded = models.PositiveIntegerField(default=0, help_text="The last request with a record.")
    meter = models.JSONField(default=dict)
    billing = models.JSONField(default=dict)
    length = models.PositiveIntegerField(default=0, help_text="Messages in the view.")
    tokens = models.PositiveIntegerField(default=0)
    saves = models.PositiveIntegerField(default=0, help_text="Moves even if the revision does not.")
    memo = models.JSONField(default=dict, help_text="What a step leaves for the next one.")

    changes = models.PositiveIntegerField(default=0, help_text="Moves when a step must plan anew.")
    summary_input_tokens = models.PositiveBigIntegerField(default=0)
    summary_output_tokens = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("owner", "key"), name="one_session_per_key"),
        )

    def __str__(self) -> str:
        return self.title or self.key

    @property
    def imported(self) -> bool:
        return bool(self.origin)

    @property
    def own_key(self) -> str:
        """The id that its harness knows it by."""
        return own_key(self.key)


class Message(models.Model):
    """One entry of the log. Its text is never changed."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="messages", db_index=False)
    item = models.PositiveIntegerField()
    follows = models.PositiveIntegerField(default=0)
    kind = models.CharField(max_length=20)
    written = models.BooleanField(default=False, help_text="Not part of the harness's history.")
    digest = models.BigIntegerField()
    tokens = models.PositiveIntegerField()
    shape = models.TextField(blank=True, help_text="JSON: calls, results, bound reasoning.")
    text = models.TextField(blank=True, help_text="For search.")
    # Plain text, since JSON columns reorder keys and refuse NUL. Last, so that SQLite can read
    # the columns above without walking through it.
    body = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("session", "item"), name="one_item_per_id"),)
        indexes = (
            models.Index(fields=("digest",), condition=models.Q(written=True), name="written"),
        )

    def __str__(self) -> str:
        return f"#{self.item}"


class Taken(models.Manager["Step"]):
    def get_queryset(self) -> models.QuerySet[Step]:
        """An import writes its steps ahead, and they count once the session's revision moves."""
        return super().get_queryset().filter(revision__lte=models.F("session__revision"))


class Step(models.Model):
    """How one call of the hook changed the harness's history and the view."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="steps", db_index=False)
    revision = models.PositiveIntegerField()
    at = models.DateTimeField(default=timezone.now)
    sent = models.BooleanField(help_text="Whether the view went to the model.")
    rewrote = models.BooleanField(help_text="Whether we changed the view, beyond passing news on.")
    history = models.JSONField(help_text="Splices: [start, stop, runs of ids].")
    view = models.JSONField(help_text="Splices: [start, stop, runs of ids].")
    system_item = models.PositiveIntegerField()
    tools_item = models.PositiveIntegerField()
    tokens = models.PositiveIntegerField()
    usage = models.JSONField(null=True, help_text="Reported for the request before this step.")

    objects = Taken()
    stored = models.Manager["Step"]()

    class Meta:
        ordering = ("revision",)
        constraints = (
            models.UniqueConstraint(fields=("session", "revision"), name="one_step_per_revision"),
        )

    def __str__(self) -> str:
        return f"Revision {self.revision}"
