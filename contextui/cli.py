"""The commands of `contextui`."""

import json
import sys
import threading
import webbrowser
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

import typer
from django.conf import settings
from filelock import Timeout

from contextui import __version__, backups, costing, doctor, home, replaying, server, users
from contextui.dsh import install, program
from contextui.errors import CommandError
from contextui.wording import printable
from sessions_app.services import errors
lazy from contextui import importing
lazy from contextui.gateway import standing, tool_server
lazy from sessions_app import access
lazy from sessions_app.access.credentials import new_ticket

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8765

Mode = Literal["manual", "guard", "saver", "sliding"]
Host = Annotated[str, typer.Option(help="Beyond loopback, it needs CONTEXTUI_HOSTS.")]
Workers = Annotated[int, typer.Option(min=1, help="Processes. Several need PostgreSQL and Redis.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open the dashboard.")]
Version = Annotated[bool, typer.Option("--version", help="Print the version.")]
Harness = Annotated[Literal["dsh"], typer.Argument(help="DeepSeek Harness, found by DSH_HOME.")]
Dsh = Annotated[str | None, typer.Option(help="The dsh command, if it is not on your PATH.")]
Paths = Annotated[list[Path] | None, typer.Argument(help="Files or folders.", show_default=False)]
AsJson = Annotated[bool, typer.Option("--json", help="Print one line of JSON per session.")]
Page = Annotated[str, typer.Argument(help="A path, such as /pins/.", show_default=False)]
Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d", "%Y%m%d"], metavar="YYYY-MM-DD")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="With no path: do not ask first.")]
Watch = Annotated[bool, typer.Option("--watch", help="Keep the named folders current too.")]
Rescue = Annotated[bool, typer.Option("--rescue", help="Of damaged data, save what can be read.")]

# Typer's own tracebacks can show local variables, and so the token.
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.add_typer(users.app, name="user")


def main() -> None:
    try:
        app(prog_name="contextui")
    except errors.RefusedError as error:
        sys.exit(str(error))
    except Exception as error:
        if errors.is_damage(error):
            sys.exit(" ".join(backups.find_fault() or [str(error)]))
        if not errors.is_disk_full(error):
            raise
        sys.exit(errors.DISK_FULL)


@app.callback(invoke_without_command=True)
def default(
    context: typer.Context,
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    no_browser: NoBrowser = False,
    workers: Workers = 1,
    version: Version = False,
) -> None:
    """See what your agent will see on its next step, and change it. With no command: serve."""
    if version:
        typer.echo(f"contextui {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        serve(host, port, no_browser, workers)
    elif (host, port, no_browser, workers) != (DEFAULT_HOST, DEFAULT_PORT, False, 1):
        context.fail("Options go after the command, as in: contextui serve --port 9000")


@app.command()
def serve(
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    no_browser: NoBrowser = False,
    workers: Workers = 1,
) -> None:
    """Start the server and open the dashboard."""

    def on_ready(url: str) -> None:
        typer.echo(f"contextui {__version__} is running at {url} (Ctrl+C stops it)")
        typer.echo(f"Data:    {home.folder()}")
        _print_sign_in(url)
        if not (no_browser or settings.TEAM):
            # Some browsers return only when they are closed, and we must answer them meanwhile.
            threading.Thread(target=_open_browser, args=[url], daemon=True).start()

    server.set_up()
    try:
        server.serve(host, port, workers=workers, on_ready=on_ready)
    except Timeout:
        url = _running_address()
        typer.echo(f"contextui is already running at {url} with the data in {home.folder()}")
        _print_sign_in(url)
        if not (no_browser or settings.TEAM):
            _open_browser(url)


@app.command("open")
def open_dashboard(page: Page = "") -> None:
    """Open the running server's dashboard, signed in."""
    _set_up_locally("Sign in with your name and password.")
    url = _running_address()
    _print_sign_in(url)
    _open_browser(url, page)


@app.command(options_metavar="")
def run(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(help="claude, codex, opencode, pi, or -- and a command.")],
    args: Annotated[list[str] | None, typer.Argument(help="They all go to the agent.")] = None,
) -> None:
    """Start a coding agent in this terminal, with its context managed."""
    # Here only for the help: `__main__` starts the agent before this module is loaded.
    context.fail("`run` comes first, as in: contextui run claude")


@app.command()
def gateway(
    upstream: Annotated[str, typer.Option(help="The provider's base URL.")],
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="8766, if free.")] = None,
) -> None:
    """Relay to a provider, for editors and chat apps. Prints the base URL to give them."""
    standing.serve(upstream, port)


@app.command()
def mcp() -> None:
    """Serve search over this project's sessions to a model, by MCP on standard input."""
    tool_server.serve(tool_server.Alone())


@app.command()
def token() -> None:
    """Print the token that the API and the sign-in page ask for."""
    _set_up_locally("Make a token on your Account page.")
    typer.echo(access.token())


@app.command("import")
def import_sessions(
    paths: Paths = None, as_json: AsJson = False, yes: Yes = False, watch: Watch = False
) -> None:
    """Import saved sessions. With no path: offer your agents' folders, and keep them current."""
    _set_up_locally("Drop the files on its Import page.")
    went_well = importing.run(paths or [], as_json=as_json, yes=yes, watch=watch)
    raise typer.Exit(0 if went_well else 1)


@app.command()
def costs(
    by: Annotated[Literal["day", "project", "model", "session"], typer.Option()] = "day",
    since: Day = None,
    until: Day = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Print what your sessions have cost, at list prices."""
    _set_up_locally("Open its Costs page.")
    found = costing.report(by, since.date() if since else None, until.date() if until else None)
    typer.echo(json.dumps(found) if as_json else costing.as_text(found, by))


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A new file.")], rescue: Rescue = False
) -> None:
    """Copy all your data into one file. The server may be running."""
    server.set_up()
    for loss in backups.save(file, rescuing=rescue):
        typer.echo(printable(f"Unreadable, and left out: {loss}"), err=True)
    typer.echo(f"Saved to {file}")


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="A file that backup wrote.")]) -> None:
    """Replace all your data by a backup. What it replaces is kept."""
    server.set_up()
    kept = backups.restore(file)
    typer.echo(f"Restored from {file}")
    if kept:
        typer.echo(f"The data that it replaced is in {kept}")


@app.command()
def connect(harness: Harness, dsh: Dsh = None) -> None:
    """Install the plugin into a harness. Run it again after an upgrade."""
    found = program.find(dsh)
    if found:
        try:
            program.require_features(found)
        except CommandError as error:
            sys.exit(f"{error}\n{doctor.UPGRADE} Nothing was changed.")
    server.set_up()
    install.connect()
    typer.echo(f"Connected in {install.patch_file()}")
    if not found:
        typer.echo("There is no dsh on your PATH, so its features were not checked; see --dsh.")
    typer.echo("Start DSH, or restart it. The Context button is beside its composer.")


@app.command()
def replay(
    file: Annotated[Path, typer.Argument(help="A transcript or folder; - is standard input.")],
    autopilot: Annotated[Mode | None, typer.Option(help="Only this mode.")] = None,
    config: Annotated[Path | None, typer.Option(help="Settings, as JSON.")] = None,
    window: Annotated[int | None, typer.Option(min=1000, max=10**8, help="In tokens.")] = None,
    show_transcript: Annotated[
        bool, typer.Option("--show-transcript", help="Print the final view.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Play a saved session through each autopilot, with no server and no model."""
    with replaying.scratch_home():
        replaying.configure(config, window)
        if file.is_dir():
            if show_transcript:
                raise CommandError("--show-transcript needs one file, and not a folder.")
            for line in replaying.run_folder(file, autopilot=autopilot, as_json=as_json):
                typer.echo(line)
            return
        played = replaying.run(file, autopilot=autopilot)
        write = replaying.as_json if as_json else replaying.as_text
        typer.echo(write(played, with_view=show_transcript))


@app.command()
def disconnect(harness: Harness) -> None:
    """Remove the plugin from a harness. Its sessions and your data stay."""
    if install.disconnect():
        typer.echo(f"Disconnected from {install.dsh_home()}. Restart DSH if it is running.")
    else:
        typer.echo(f"{install.dsh_home()} was not connected.")


@app.command("doctor")
def examine(dsh: Dsh = None) -> None:
    """Check the server, the token and your agents, and say how to fix what is wrong."""
    _set_up_locally("Run this where the agent runs.")
    failed = False
    for topic, detail, fix in doctor.examine(program.find(dsh)):
        verdict = typer.style("FAIL", fg="red") if fix else typer.style("ok  ", fg="green")
        typer.echo(f"{verdict} {topic:8} {detail}" + (f"\n{'':14}{fix}" if fix else ""))
        failed |= bool(fix)
    raise typer.Exit(int(failed))


def _set_up_locally(instead: str) -> None:
    server.set_up()
    if settings.TEAM:
        raise CommandError(f"CONTEXTUI_HOSTS is set, so this is a team's server. {instead}")


def _running_address() -> str:
    return home.running_address() or sys.exit(
        f"contextui is not running with the data in {home.folder()}. Start it with: contextui"
    )


def _print_sign_in(url: str) -> None:
    if settings.TEAM:
        address = f"https://{settings.ALLOWED_HOSTS[0]}" if settings.HTTPS_ONLY else url
        typer.echo(f"Sign in: {address}/ (`contextui user add NAME` makes an account)")
    else:
        typer.echo(f"Sign in: {url}/sign-in/?token={access.token()}")


def _open_browser(url: str, page: str = "") -> None:
    onward = f"&next=/{quote(page.lstrip('/'))}" if page else ""
    webbrowser.open(f"{url}/sign-in/?ticket={new_ticket()}{onward}")
