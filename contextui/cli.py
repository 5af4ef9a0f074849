"""The `contextui` command."""

import io
import sys
import threading
import webbrowser
from typing import Annotated

import typer
from filelock import Timeout

from contextui import __version__, home, server

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8765

Host = Annotated[str, typer.Option(help="The loopback address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open the dashboard.")]
Version = Annotated[bool, typer.Option("--version", help="Print the version.")]

# Typer's own tracebacks can show local variables, and so the token.
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A GBK or cp1252 console cannot show every character that a path can hold.
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="contextui")
    except server.CannotStart as error:
        sys.exit(str(error))


@app.callback(invoke_without_command=True)
def default(
    context: typer.Context,
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    no_browser: NoBrowser = False,
    version: Version = False,
) -> None:
    """See what your agent will see on its next step, and change it. With no command: serve."""
    if version:
        typer.echo(f"contextui {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        serve(host, port, no_browser)
    elif (host, port, no_browser) != (DEFAULT_HOST, DEFAULT_PORT, False):
        context.fail("Options go after the command, as in: contextui serve --port 9000")


@app.command()
def serve(
    host: Host = DEFAULT_HOST, port: Port = DEFAULT_PORT, no_browser: NoBrowser = False
) -> None:
    """Start the server and open the dashboard."""

    def on_ready(url: str) -> None:
        typer.echo(f"contextui {__version__} is running at {url} (Ctrl+C stops it)")
        typer.echo(f"Data:    {home.folder()}")
        _print_sign_in(url)
        if not no_browser:
            # Some browsers return only when they are closed, and we must answer them meanwhile.
            threading.Thread(target=_open_browser, args=[url], daemon=True).start()

    server.set_up()
    try:
        server.serve(host, port, on_ready=on_ready)
    except Timeout:
        url = _running_address()
        typer.echo(f"contextui is already running at {url} with the data in {home.folder()}")
        _print_sign_in(url)
        if not no_browser:
            _open_browser(url)


@app.command("open")
def open_dashboard() -> None:
    """Open the running server's dashboard, signed in."""
    server.set_up()
    url = _running_address()
    _print_sign_in(url)
    _open_browser(url)


@app.command()
def token() -> None:
    """Print the token that the API and the sign-in page ask for."""
    server.set_up()
    from sessions_app import access

    typer.echo(access.token())


def _running_address() -> str:
    return server.running_address() or sys.exit(
        f"contextui is not running with the data in {home.folder()}. Start it with: contextui"
    )


def _print_sign_in(url: str) -> None:
    from sessions_app import access

    typer.echo(f"Sign in: {url}/sign-in/?token={access.token()}")


def _open_browser(url: str) -> None:
    from sessions_app.access.credentials import new_ticket

    webbrowser.open(f"{url}/sign-in/?ticket={new_ticket()}")
