"""The gateway: a hook for programs that we cannot change, as a relay to their provider."""

import gc
import sys

from contextui.assets import ASSETS

# An agent waits while our libraries load, and by default a fifth of that is spent collecting.
gc.set_threshold(100_000)
# The hook's logic is the Python client's. The wheel has a copy, so one install is enough.
sys.path.insert(0, str(ASSETS / "clients" / "python"))
