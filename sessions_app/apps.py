from django.apps import AppConfig
from django.db.models.signals import post_migrate


class SessionsAppConfig(AppConfig):
    name = "sessions_app"

    def ready(self) -> None:
        from sessions_app.access.credentials import create_local_user
        from sessions_app.services.imports import applying  # noqa: F401  (connects its receiver)

        post_migrate.connect(create_local_user, sender=self)
