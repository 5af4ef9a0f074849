"""The `contextui` command."""

import io
import sys

from contextui.errors import CommandError
lazy from contextui import cli
lazy from contextui.gateway import running


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A GBK or cp1252 console cannot show every character that a path can hold.
            stream.reconfigure(errors="backslashreplace")
    try:
        _dispatch(sys.argv[1:])
    except CommandError as error:
        sys.exit(str(error))


def _dispatch(arguments: list[str]) -> None:
    """An agent's arguments are not ours to parse, and it should not wait for Django to load."""
    if arguments[:1] == ["run"] and arguments[1:] not in ([], ["--help"]):
        running.run(arguments[1:])
    else:
        cli.main()


if __name__ == "__main__":
    main()
