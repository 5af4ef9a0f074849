"""Models' list prices and windows, from the data that `genai-prices` comes with."""

import re
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any

lazy from genai_prices.data_snapshot import get_snapshot

from sessions_app.engine.cost import Tariff

MILLION = 1_000_000
# Prices change with the date, some with the hour, and time zones differ by quarter hours.
SLOT_SECONDS = 900
# Routers' and clouds' own names for a model are listed under them.
RESELLERS = ("aws", "openrouter")


def slot_of(at: datetime) -> int:
    return int(at.timestamp()) // SLOT_SECONDS


@cache
def _providers() -> Any:
    return get_snapshot()  # Its import takes a quarter of a second.


def load() -> None:
    """Ahead of the first step, which would otherwise wait for it."""
    _listed("claude")


@lru_cache(maxsize=1000)
def _listed(model: str) -> Any:
    name = re.sub(r"\[\w+\]$", "", model.strip().lower())
    ways = [(name, None), (name.rpartition("/")[2], None), *((name, each) for each in RESELLERS)]
    for spelling, provider in ways if name else ():
        try:
            return _providers().find_provider_model(spelling, None, provider, None)[1]
        except LookupError:
            continue
    return None


def window(model: str) -> int | None:
    listed = _listed(model)
    return listed and listed.context_window


@cache
def tier_starts() -> list[int]:
    """The prompt sizes above which some model costs more."""
    models = (model for provider in _providers().providers for model in provider.models)
    listed = (each.prices for each in models)
    plain = (p for one in listed for p in ([c.prices for c in one] if type(one) is list else [one]))
    prices = (price for each in plain for price in vars(each).values())
    return sorted({tier.start for price in prices for tier in getattr(price, "tiers", ())})


def tariff(model: str, *, slot: int, prompt: int) -> Tariff | None:
    """None for a model that the data does not know."""
    if not (listed := _listed(model)):
        return None
    prices = listed.get_prices(datetime.fromtimestamp(slot * SLOT_SECONDS, UTC))
    key = id(prices), sum(prompt > start for start in tier_starts())
    if key not in _tariffs:
        _tariffs[key] = _tariff(prices, prompt)
    return _tariffs[key]


_tariffs: dict[tuple[int, int], Tariff | None] = {}


def _tariff(prices: Any, prompt: int) -> Tariff | None:
    def per_token(name: str, otherwise: float = 0) -> float:
        if (price := getattr(prices, f"{name}_mtok")) is None:
            return otherwise
        reached = [tier.price for tier in getattr(price, "tiers", ()) if prompt > tier.start]
        return float(reached[-1] if reached else getattr(price, "base", price)) / MILLION

    if prices.input_mtok is None:
        return None
    input = per_token("input")
    write = per_token("cache_write", input)
    read, hour = per_token("cache_read", input), per_token("cache_write_1h", write)
    return Tariff(input, per_token("output"), read, write, hour)
