"""Settings for a replay: ours, or the nested ones of the dsh-context-triage plugin."""

import json
from collections.abc import Iterator
from typing import Any

from ..errors import RefusedError

NESTED = {
    "enabled": "triage_enabled",
    "reserve.turns": "reserve_turns",
    "budget.contextTokens": "context_window",
    "budget.softRatio": "soft_ratio",
    "budget.hardRatio": "hard_ratio",
    "budget.minSavingsTokens": "min_savings_tokens",
    "screeners.staleOutput.enabled": "stale_output",
    "screeners.staleOutput.turns": "stale_output_turns",
    "screeners.repeatedCall.enabled": "repeated_call",
    "screeners.failedCall.enabled": "failed_call",
    "screeners.failedCall.turns": "failed_call_turns",
    "screeners.failedCall.errorKeepChars": "error_keep_chars",
    "screeners.oversizedBlock.enabled": "oversized_block",
    "screeners.oversizedBlock.capChars": "cap_chars",
    "screeners.oversizedBlock.headChars": "head_chars",
    "screeners.oversizedBlock.tailChars": "tail_chars",
    "screeners.staleReasoning.enabled": "stale_reasoning",
    "screeners.staleReasoning.keepTurns": "keep_turns",
    "exempt.tools": "exempt_tools",
    "exempt.filePatterns": "exempt_file_patterns",
    "summary.capChars": "summary_cap_chars",
    "summary.headRatio": "summary_head_ratio",
}
IGNORED = {"screeners.staleReasoning.maxBlockChars": "reasoning is kept or dropped whole"}
SECTIONS = {path.rsplit(".", up)[0] for path in NESTED if "." in path for up in (1, 2)}


def read(data: bytes) -> tuple[dict[str, Any], list[str]]:
    """The settings by our names, not yet checked, and a remark on each that has no effect."""
    try:
        given = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise RefusedError(f"It is not JSON: {error}.") from None
    if not isinstance(given, dict):
        raise RefusedError("It must hold one JSON object of settings.")
    # Both kinds have an `enabled`, and only the plugin's is about triage alone.
    names = NESTED if SECTIONS.intersection(given) else {}
    flat = dict(_flattened(given))
    values = {names.get(path, path): value for path, value in flat.items() if path not in IGNORED}
    return values, [f"{path} is ignored: {why}." for path, why in IGNORED.items() if path in flat]


def _flattened(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        if prefix + name in SECTIONS and isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
