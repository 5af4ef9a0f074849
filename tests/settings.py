"""The real settings in a temporary home, so that no test touches the user's data."""

import os
import tempfile

from contextui import home

_folder = tempfile.TemporaryDirectory(prefix="contextui-tests-", ignore_cleanup_errors=True)
for _name in [name for name in os.environ if name.startswith("CONTEXTUI_")]:
    del os.environ[_name]
os.environ["CONTEXTUI_HOME"] = _folder.name
for _name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "DSH_HOME"):
    os.environ[_name] = str(home.folder() / "harnesses" / _name.partition("_")[0].lower())
home.prepare()

from contextui.settings import *  # noqa: E402, F403

# A file, as in real use: an in-memory database locks whole tables against other threads.
DATABASES["default"]["TEST"] = {"NAME": str(home.folder() / "test.sqlite3")}  # noqa: F405
