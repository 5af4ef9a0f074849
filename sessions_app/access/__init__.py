"""Who may talk to the server, and what everyone else is told."""

from sessions_app.access.credentials import local_user, token

__all__ = ["local_user", "token"]
