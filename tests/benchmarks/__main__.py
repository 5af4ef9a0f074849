"""Every benchmark, or those named: `python -m tests.benchmarks [NAME...]`."""

import subprocess
import sys

NAMES = ("steps", "adapters", "dsh", "interfaces", "load", "dashboard", "costs")

for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    # A process each, so that one's heap does not slow the next.
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}"], check=True)
