"""Times a triage pass over 10,000 loaded messages."""

import os
import statistics

import django

from sessions_app.engine.planners import triage
from tests.benchmarks.common import history_of, timed
from tests.engine.test_extract import entries


def main():
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from sessions_app.services.setting_fields import Settings

    loaded, rules = entries(history_of(10_000)), Settings().triage_rules
    for entry in loaded:
        entry.node.calls = [part.call_id for part in entry.content.of("call")]
        entry.node.results = [part.call_id for part in entry.content.of("result")]
    by_node = {entry.node: entry for entry in loaded}

    def screen():
        return triage.screen(list(by_node), lambda nodes: map(by_node.get, nodes), rules)

    p50 = statistics.median(timed(screen) for _ in range(21))
    print(f"{p50:.1f} ms, {len(screen()):,} findings")


if __name__ == "__main__":
    main()
