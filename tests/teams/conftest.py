import pytest
from django.core.cache import caches

from tests.teams.members import Member


@pytest.fixture
def team(settings, db):
    for cache in caches.all():
        cache.clear()
    settings.TEAM = True
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # a quick one


@pytest.fixture
def alice(team):
    return Member("alice")


@pytest.fixture
def bob(team):
    return Member("bob")
