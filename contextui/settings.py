"""Django's settings. Importing them touches no file; `home.prepare()` makes the data folder."""

import hashlib
import os
import secrets
from pathlib import Path

from contextui import home

_HERE = Path(__file__).resolve().parent
# A wheel carries the assets inside this package; a checkout keeps them at the top.
_ASSETS = _HERE if (_HERE / "templates").is_dir() else _HERE.parent

SUMMARY_URL = os.environ.get("CONTEXTUI_SUMMARY_URL", "")
SUMMARY_MODEL = os.environ.get("CONTEXTUI_SUMMARY_MODEL", "")
SUMMARY_API_KEY = os.environ.get("CONTEXTUI_SUMMARY_API_KEY", "")

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "sessions_app",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "sessions_app.access.middleware.screen_requests",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "sessions_app.access.middleware.CsrfUnlessBearer",
    "django_htmx.middleware.HtmxMiddleware",
    "sessions_app.access.middleware.require_owner",
]
ROOT_URLCONF = "contextui.urls"
ASGI_APPLICATION = "contextui.asgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": ["django.template.context_processors.request"]},
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
DSH_PLUGIN = _ASSETS / "clients" / "dsh"
BUTTON_SCRIPTS = [DSH_PLUGIN / "button.js", _ASSETS / "static" / "js" / "web-chat.js"]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": home.database_file(),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A deferred transaction that starts to write fails at once instead of waiting.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels.layers.InMemoryChannelLayer",
        # By default a tab that stays open for a day silently stops getting updates.
        "CONFIG": {"capacity": 5000, "group_expiry": 10 * 365 * 24 * 3600},
    }
}

# Django insists on a key, but all that we sign is signed with the token.
SECRET_KEY = secrets.token_hex(32)
TOKEN_FILE = home.token_file()
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
# Browsers share cookies between ports, so each home needs names of its own.
_HOME_ID = hashlib.sha256(bytes(home.folder())).hexdigest()[:8]
SIGN_IN_COOKIE_NAME = f"contextui_{_HOME_ID}"
CSRF_COOKIE_NAME = f"contextui_{_HOME_ID}_csrf"
LANGUAGE_COOKIE_NAME = "contextui_language"
CSRF_FAILURE_VIEW = "sessions_app.access.refusals.csrf_failure"
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'"
)
# A first sync carries a whole history, images included.
DATA_UPLOAD_MAX_MEMORY_SIZE = 256 * 1024 * 1024
# Reordering a list posts one field per row.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 100_000

USE_I18N = True
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [_ASSETS / "locale"]
FORMAT_MODULE_PATH = "contextui.locales"
USE_TZ = True
TIME_ZONE = "UTC"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # A refused request already tells its sender why; the console is for our own faults.
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
