from django.apps import AppConfig
from django.db import connection
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate


class SessionsAppConfig(AppConfig):
    name = "sessions_app"

    def ready(self) -> None:
        # Not lazy at the top: Django reads every name of this module before the models load.
        from sessions_app.access.credentials import create_local_user

        post_migrate.connect(create_local_user, sender=self)
        if connection.vendor == "postgresql":
            from sessions_app.models.postgresql import install_dumpers
            from sessions_app.services.locks import limit_waits

            connection_created.connect(install_dumpers)
            connection_created.connect(limit_waits)
