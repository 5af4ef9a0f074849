"""The gateway: a hook for programs that we cannot change, as a relay to their provider."""

import sys

from contextui.assets import ASSETS

# The hook's logic is the Python client's. The wheel has a copy, so one install is enough.
sys.path.insert(0, str(ASSETS / "clients" / "python"))
