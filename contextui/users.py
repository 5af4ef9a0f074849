"""`contextui user`: the accounts on a team's server."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Annotated

import typer
from django.conf import settings

from contextui import server
from contextui.errors import CommandError
from sessions_app.services.errors import RefusedError
lazy from sessions_app.services import accounts

Piped = Annotated[bool, typer.Option("--password-stdin", help="Read it from standard input.")]

app = typer.Typer(help="Manage the accounts on a team's server.", no_args_is_help=True)


@app.command()
def add(name: str, password_stdin: Piped = False) -> None:
    """Add an account."""
    with _accounts() as accounts:
        accounts.add(name, _password(piped=password_stdin))
    typer.echo(f"Added {name}.")


@app.command()
def password(name: str, password_stdin: Piped = False) -> None:
    """Set an account's password, sign its browsers out, and enable it if it was disabled."""
    with _accounts() as accounts:
        accounts.set_password(accounts.get(name), _password(piped=password_stdin))
    typer.echo(f"Changed the password of {name}.")


@app.command()
def disable(name: str) -> None:
    """Shut an account out and revoke its tokens. Its sessions stay."""
    with _accounts() as accounts:
        accounts.disable(accounts.get(name))
    typer.echo(f"Disabled {name}.")


@app.command("list")
def list_accounts() -> None:
    """Print the accounts."""
    with _accounts() as accounts:
        for user in accounts.everyone():
            typer.echo(user.username if user.is_active else f"{user.username} (disabled)")


@contextmanager
def _accounts() -> Iterator[ModuleType]:
    server.set_up()
    if not settings.TEAM:
        raise CommandError("Only a team's server has accounts. Set CONTEXTUI_HOSTS, as for it.")
    server.migrate()
    try:
        yield accounts
    except RefusedError as error:
        raise CommandError(str(error)) from None


def _password(*, piped: bool) -> str:
    if piped:
        return sys.stdin.readline().rstrip("\r\n")
    return typer.prompt("Password", hide_input=True, confirmation_prompt=True)
