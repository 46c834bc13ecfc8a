"""`newsprism keys`: make, list and revoke API keys, also while the server runs."""

import json
import sys
from contextlib import closing
from datetime import UTC, datetime
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

from newsprism.serve_deploy.quota import keys

app = typer.Typer(
    help="Manage API keys. They live under NEWSPRISM_HOME, or at NEWSPRISM_REDIS_URL.",
    no_args_is_help=True,
)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Whose key it is; the audit log records this.")],
    per_minute: Annotated[int, typer.Option(help="Units allowed in a minute.")] = keys.PER_MINUTE,
    per_day: Annotated[int, typer.Option(help="Units allowed in a UTC day.")] = keys.PER_DAY,
) -> None:
    """Make a key and print it. An ordinary article costs one unit, and so does each comment."""
    with closing(keys.open_store()) as store:
        print(keys.create_key(store, name, per_minute, per_day), flush=True)
    print(
        f"Made the key {name!r}, with {per_minute:,} units a minute and {per_day:,} a day. "
        "Keep it now: only its hash is stored.",
        file=sys.stderr,
    )


@app.command("list")
def list_keys(
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
) -> None:
    """Show each key's name, quotas and use."""
    with closing(keys.open_store()) as store:
        accounts = store.accounts()
    if not accounts:
        print(f"No keys in {store.location}. Make one: newsprism keys create NAME", file=sys.stderr)
        return
    table = Table(Column("Name", overflow="fold"), "Created", "This minute", "Today", box=None)
    for account in accounts:
        created = datetime.fromtimestamp(account.created, UTC)
        minute, day = account.minute, account.day
        if as_json:
            row = {
                "name": account.name,
                "created": created.isoformat(timespec="seconds"),
                "per_minute": minute.limit,
                "used_this_minute": minute.used,
                "per_day": day.limit,
                "used_today": day.used,
            }
            print(json.dumps(row, ensure_ascii=False))
        else:
            uses = [f"{window.used:,} of {window.limit:,}" for window in (minute, day)]
            table.add_row(account.name, f"{created:%Y-%m-%d}", *uses)
    if not as_json:
        Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 200).print(table)


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(help="The key's name, or the key itself.")],
) -> None:
    """Revoke a key. Its next call is refused."""
    with closing(keys.open_store()) as store:
        print(f"Revoked the key {keys.revoke_key(store, name)!r}.", file=sys.stderr)
