"""Django's settings. Importing them touches no file; `home.prepare()` makes the data folder."""

import hashlib
import os
import secrets
from pathlib import Path

import tzlocal

from contextui import deployment, home
from contextui.assets import ASSETS

SUMMARY_URL = os.environ.get("CONTEXTUI_SUMMARY_URL", "")
SUMMARY_MODEL = os.environ.get("CONTEXTUI_SUMMARY_MODEL", "")
SUMMARY_API_KEY = os.environ.get("CONTEXTUI_SUMMARY_API_KEY", "")

TEAM = bool(deployment.hosts())
HTTPS_ONLY = not set(deployment.hosts()) <= set(deployment.LOOPBACK_HOSTS)
# A chat's button reaches a server on loopback by the chat's own name for that.
ALLOWED_HOSTS = deployment.hosts() if HTTPS_ONLY else deployment.LOOPBACK_HOSTS
PROXIES = deployment.proxies()
REDIS_URL = deployment.url("REDIS_URL")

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
    # Before the redirect to HTTPS, which would hide what is wrong with a proxy.
    "sessions_app.access.middleware.screen_requests",
    "django.middleware.security.SecurityMiddleware",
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
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "sessions_app.access.credentials.template_context",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
DSH_PLUGIN = ASSETS / "clients" / "dsh"
OVERFLOWS = ASSETS / "clients" / "python" / "contextui_client" / "overflows.json"
BUTTON_SCRIPTS = [DSH_PLUGIN / "button.js", ASSETS / "static" / "js" / "web-chat.js"]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": home.database_file(),
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # A deferred transaction that starts to write fails at once instead of waiting.
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
                # Or the log would stay as large as the largest transaction.
                "PRAGMA journal_size_limit=16777216"
            ),
        },
    }
}
if _database_url := deployment.url("DATABASE_URL"):
    DATABASES["default"] = deployment.postgresql(_database_url)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        # By default, the counts of failed sign-ins would soon push each other out.
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
# For what each worker can work out for itself.
CACHES["own"] = CACHES["default"]
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels.layers.InMemoryChannelLayer",
        # By default a tab that stays open for a day silently stops getting updates.
        "CONFIG": {"capacity": 5000, "group_expiry": 10 * 365 * 24 * 3600},
    }
}
if REDIS_URL:
    _prefix = f"contextui:{Path(str(DATABASES['default']['NAME'])).name}:"
    CACHES["default"], CHANNEL_LAYERS["default"] = deployment.redis(REDIS_URL, prefix=_prefix)

# Django insists on a key, but signs nothing with it: workers need not agree on one.
SECRET_KEY = secrets.token_hex(32)
TOKEN_FILE = home.token_file()
LOCK_FOLDER, BACKUP_FOLDER = home.folder() / "locks", home.backup_folder()
# Browsers share cookies between ports, so each home needs names of its own. A team's workers may
# each have another home.
_HOME_ID = "team" if TEAM else hashlib.sha256(bytes(home.folder())).hexdigest()[:8]
# With this prefix, browsers let no other host of the domain set them.
SIGN_IN_COOKIE_NAME = f"{'__Host-' if HTTPS_ONLY else ''}contextui_{_HOME_ID}"
CSRF_COOKIE_NAME = f"{SIGN_IN_COOKIE_NAME}_csrf"
LANGUAGE_COOKIE_NAME = "contextui_language"
CSRF_FAILURE_VIEW = "sessions_app.access.refusals.csrf_failure"
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'"
)
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
if HTTPS_ONLY:
    SECURE_SSL_REDIRECT = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # Browsers that know the CSP's frame-ancestors ignore this header.
    MIDDLEWARE.append("django.middleware.clickjacking.XFrameOptionsMiddleware")
SILENCED_SYSTEM_CHECKS = [
    # It looks for Django's CSRF middleware by name, and so misses our subclass of it.
    "security.W003",
    # HSTS for subdomains would shut out other people's plain-HTTP sites for a year. We serve
    # none of them, and none can read or set the cookies above.
    "security.W005",
    # The browsers' preload list requires that, and takes only whole domains.
    "security.W021",
]
# A first sync carries a whole history, images included.
DATA_UPLOAD_MAX_MEMORY_SIZE = 256 * 1024 * 1024
# Reordering a list posts one field per row.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 100_000

USE_I18N = True
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [ASSETS / "locale"]
FORMAT_MODULE_PATH = "contextui.locales"
USE_TZ = True
TIME_ZONE = "UTC"
# Costs go by the user's days. Read now, since Django is about to set TZ.
LOCAL_ZONE = tzlocal.get_localzone()

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # A refused request already tells its sender why; the console is for our own faults.
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
