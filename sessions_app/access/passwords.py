"""Checking a password, a limited number of times."""

import hashlib

from django.contrib.auth import authenticate
from django.contrib.auth.models import User
from django.core.cache import cache
from django.http import HttpRequest
from django.utils.translation import gettext as _

from sessions_app.engine.text import storable
from sessions_app.services.errors import RefusedError

WINDOW_SECONDS = 15 * 60
# Failures in a window. The first stops one address long before it can lock a person out.
MOST_FOR_PAIR, MOST_FOR_ADDRESS, MOST_FOR_NAME = 5, 50, 50


class ThrottledError(RefusedError):
    status = 429
    code = "throttled"


def check(request: HttpRequest, name: str, password: str) -> User | None:
    address, name = request.META.get("REMOTE_ADDR", ""), storable(name)
    # With its password's hash, so that a new password ends a lock-out.
    account = ascii([name, *User.objects.filter(username=name).values_list("password", flat=True)])
    pair = _key(address, account)
    wider = {_key(address, None): MOST_FOR_ADDRESS, _key(None, account): MOST_FOR_NAME}
    # Counted beforehand, or attempts made all at once would each find the count at zero.
    for key, most in ({pair: MOST_FOR_PAIR} | wider).items():
        if _count(key, 1) > most:
            raise ThrottledError(_("Too many attempts. Try again in 15 minutes."))
    user = authenticate(request, username=name, password=storable(password))
    if user:
        cache.delete(pair)
        for key in wider:
            _count(key, -1)
    return user


def _key(address: str | None, name: str | None) -> str:
    return "attempts:" + hashlib.sha256(ascii([address, name]).encode()).hexdigest()


def _count(key: str, change: int) -> int:
    cache.add(key, 0, timeout=WINDOW_SECONDS)
    return cache.incr(key, change)
