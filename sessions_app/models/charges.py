from django.conf import settings
from django.db import models

from sessions_app.engine.tokens import Usage

from .sessions import Session


class Charge(models.Model):
    """What a provider counted for one request. It is priced when it is read."""

    class Purpose(models.TextChoices):
        STEP = "step"
        SUMMARY = "summary"  # ours
        SIDE = "side"  # the harness's own compactions, titles and side questions

    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    session = models.ForeignKey(Session, models.CASCADE, related_name="charges", db_index=False)
    reply = models.PositiveIntegerField(default=0, help_text="Its last item.")
    ref = models.BigIntegerField(default=0, help_text="From a log: a hash of the reply's own id.")
    counted = models.BooleanField(default=True, help_text="No other session has counted it.")
    at = models.DateTimeField()
    slot = models.IntegerField(help_text="The quarter hour, which SQL can group by.")
    model = models.CharField(max_length=200, blank=True)
    purpose = models.CharField(max_length=10, choices=Purpose)
    # See Usage for these, and Explanation for the rest.
    prompt = models.PositiveIntegerField()
    cached = models.PositiveIntegerField()
    output = models.PositiveIntegerField()
    written = models.PositiveIntegerField()
    for_an_hour = models.PositiveIntegerField()
    fixed = models.PositiveIntegerField(default=0)
    missed = models.PositiveIntegerField(default=0)
    cause = models.CharField(max_length=20, blank=True)
    idle = models.BigIntegerField(default=0)

    class Meta:
        indexes = (
            models.Index(fields=("owner", "prompt"), name="charges_by_size"),
            models.Index(fields=("session", "counted"), name="charges_by_session"),
        )

    def __str__(self) -> str:
        return f"Charge {self.pk}"

    @property
    def usage(self) -> Usage:
        return Usage(self.prompt, self.cached, self.output, self.written, self.for_an_hour)


class Review(models.Model):
    """What a session's tools and outputs have cost, which takes too long to work out for a page."""

    session = models.OneToOneField(Session, models.CASCADE, related_name="review")
    basis = models.CharField(max_length=100, help_text="The revision and prices that it is for.")
    tokens = models.PositiveBigIntegerField(default=0, help_text="In the prompts that it covers.")
    unused = models.JSONField(default=dict, help_text="Dollars, by tool that was never called.")
    outputs = models.JSONField(default=dict, help_text="Dollars, by tool.")
    saver = models.FloatField(null=True, help_text="The share of the cost that it would save.")
    saver_basis = models.CharField(max_length=100, blank=True)

    def __str__(self) -> str:
        return f"Review of {self.session}"
