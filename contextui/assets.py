"""Where the templates, the static files and the clients are."""

from pathlib import Path

_HERE = Path(__file__).resolve().parent
# A wheel carries them inside this package; a checkout keeps them at the top.
ASSETS = _HERE if (_HERE / "templates").is_dir() else _HERE.parent
