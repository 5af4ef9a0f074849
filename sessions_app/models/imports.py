from django.conf import settings
from django.db import models
from django.utils import timezone


class Folder(models.Model):
    """One whose logs the server imports as they come and grow."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    path = models.TextField()
    harness = models.CharField(max_length=100, blank=True, help_text="Whose usual folder it is.")

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.path


class LastImport(models.Model):
    """What came of a file's last import. It outlives the session, and holds none of its text."""

    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    name = models.CharField(max_length=64, help_text="A hash of the file's path.")
    stamp = models.CharField(max_length=100, help_text="Differs once the file has changed.")
    origin = models.CharField(max_length=64, blank=True)
    refusal = models.TextField(blank=True)
    counts = models.JSONField(default=list, help_text="For each session that it holds.")
    bookmark = models.JSONField(null=True, help_text="Where to go on when it has grown.")

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("owner", "name"), name="one_import_per_file"),
        )

    def __str__(self) -> str:
        return f"Import {self.pk}"


class Deletion(models.Model):
    """Keeps the log of a deleted session from bringing it back."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=64, db_index=True, help_text="Its origin, or its id's hash.")
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Deletion {self.pk}"
