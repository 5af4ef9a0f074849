"""Channels takes the websocket; HTTP goes to a pool of threads.

Django's own ASGI handler opens a database connection per request and changes thread for each
middleware, which more than doubles the time of a step.
"""

import os
from typing import Any

from channels.routing import ProtocolTypeRouter, URLRouter
from channels.security.websocket import WebsocketDenier
from django.core.wsgi import get_wsgi_application
from django.urls import path, re_path

from contextui.threads import Threaded

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "contextui.settings")
_django: Any = get_wsgi_application()

from sessions_app.consumers import LiveConsumer  # noqa: E402  (needs Django set up)

application = ProtocolTypeRouter(
    {
        "http": Threaded(_django, workers=8),
        "websocket": URLRouter(
            [path("ws/", LiveConsumer.as_asgi()), re_path("", WebsocketDenier.as_asgi())]
        ),
    }
)
