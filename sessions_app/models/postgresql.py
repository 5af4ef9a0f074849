"""PostgreSQL refuses a NUL or a lone surrogate anywhere in a statement, JSON included.

Mending each value on its way out covers every column and every lookup. The log loses nothing by
it: a message's body is JSON text, in which both are escaped.
"""

from typing import Any

from psycopg.types.json import Jsonb, JsonbDumper
from psycopg.types.string import StrDumperUnknown

from sessions_app.engine.text import storable


class TextDumper(StrDumperUnknown):
    def dump(self, obj: str) -> Any:
        return super().dump(storable(obj))


class JsonDumper(JsonbDumper):
    def dump(self, obj: Jsonb) -> Any:
        return super().dump(Jsonb(_mended(obj.obj), dumps=obj.dumps))


def _mended(value: Any) -> Any:
    if isinstance(value, dict):
        return {_mended(key): _mended(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_mended(inner) for inner in value]
    return storable(value) if isinstance(value, str) else value


def install_dumpers(connection: Any, **_signal: object) -> None:
    connection.connection.adapters.register_dumper(str, TextDumper)
    connection.connection.adapters.register_dumper(Jsonb, JsonDumper)
