from django.conf import settings
from django.db import models
from django.utils import timezone


class Token(models.Model):
    """A secret that stands for a team member. Only its hash is kept."""

    class Kind(models.TextChoices):
        API = "api"
        BROWSER = "browser"
        TICKET = "ticket"

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=20, choices=Kind)
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, help_text="What vouched for it; they end together."
    )
    created = models.DateTimeField(default=timezone.now)
    used = models.DateTimeField(null=True)
    expires = models.DateTimeField(null=True)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.name or self.kind
