"""The real settings in a temporary home, so that no test touches the user's data."""

import os
import tempfile

from contextui import deployment, home
from tests import backends

_folder = tempfile.TemporaryDirectory(prefix="contextui-tests-", ignore_cleanup_errors=True)
for _name in [name for name in os.environ if name.startswith("CONTEXTUI_")]:
    del os.environ[_name]
os.environ["CONTEXTUI_HOME"] = _folder.name
for _name in (
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "DSH_HOME",
    "GEMINI_CLI_HOME",
    "PI_CODING_AGENT_DIR",
    "XDG_DATA_HOME",
):
    os.environ[_name] = str(home.folder() / "harnesses" / _name.partition("_")[0].lower())
home.prepare()

from contextui.settings import *  # noqa: E402, F403

if backends.DATABASE_URL:
    DATABASES["default"] = deployment.postgresql(backends.DATABASE_URL)  # noqa: F405
    # Clearing the cache empties a whole Redis database, so each pytest worker has its own.
    _number = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) + 1
    REDIS_URL = f"{backends.REDIS_URL}/{_number}"
    CACHES["default"], CHANNEL_LAYERS["default"] = deployment.redis(  # noqa: F405
        REDIS_URL, prefix=f"tests{_number}"
    )
else:
    # A file, as in real use: an in-memory database locks whole tables against other threads.
    DATABASES["default"]["TEST"] = {"NAME": str(home.folder() / "test.sqlite3")}  # noqa: F405
