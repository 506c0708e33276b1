"""Commands for the secrets that a configuration refers to as `${secret:NAME}`."""

import re
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from agent_reach.cli.common import DEFAULT_CONFIG, AsJson, ConfigPath, run
from agent_reach.cli.printing import report
from agent_reach.core.errors import BadRequest, NotFound

if TYPE_CHECKING:
    from agent_reach.credentials.vault import Vault

T = TypeVar("T")
MAX_VALUE = 64 << 10

commands = typer.Typer()
secret = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
commands.add_typer(secret, name="secret", help="Keep values encrypted in the store, for use as ${secret:NAME}.")
SecretName = Annotated[str, typer.Argument(metavar="NAME")]


@secret.command("set")
def set_secret(name: SecretName, config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Set a secret, from a hidden prompt or from standard input."""
    from agent_reach.config.environment import NAME

    if not re.fullmatch(NAME, name):
        raise BadRequest("a secret's name is at most 100 letters, digits, _, . or -, and starts with neither . nor -")
    in_vault = _vault_of(config)
    value = _value()
    in_vault(lambda vault: vault.set(name, value))
    report(as_json, {"set": name}, f"Set {name}. Use it as ${{secret:{name}}}.")


@secret.command("list")
def list_secrets(config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """List the names of the secrets."""
    names = _vault_of(config)(lambda vault: vault.names())
    report(as_json, {"secrets": names}, *(names or ["No secret is set."]))


@secret.command("delete")
def delete_secret(name: SecretName, config: ConfigPath = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Delete a secret. This needs no key."""
    if not _vault_of(config)(lambda vault: vault.delete(name)):
        raise NotFound(f"the secret {name} is not set")
    report(as_json, {"deleted": name}, f"Deleted {name}.")


def _value() -> str:
    """Reads the value from a prompt or from standard input. An argument would stay in the shell's history."""
    from agent_reach.core.decoding import NotText, decode_text

    if sys.stdin.isatty():
        content = str(typer.prompt("Value", hide_input=True, err=True)).encode()
    else:
        content = sys.stdin.buffer.read(MAX_VALUE + 1)
    if len(content) > MAX_VALUE:
        raise BadRequest(f"a secret is at most {MAX_VALUE >> 10} KiB")
    try:
        value = decode_text(content).rstrip("\r\n")
    except NotText as error:
        raise BadRequest(f"the value {error}; give it as UTF-8") from None
    if not value:
        raise BadRequest("the value is empty; type it at the prompt or pipe it in")
    return value


def _vault_of(config: Path) -> Callable[[Callable[["Vault"], Awaitable[T]]], T]:
    """Only the key `store` is read, since the rest may refer to secrets that are not set yet."""
    from agent_reach.config.loader import find_store
    from agent_reach.core.model import within
    from agent_reach.credentials.cipher import audit_key_of
    from agent_reach.credentials.vault import Vault
    from agent_reach.store.database import Database
    from agent_reach.store.engines import store_url

    store, folder = find_store(config)
    with within(f"{config.name}: store"):
        database = Database(store_url(store, folder), audit_key_of(folder))

    async def opened(work: Callable[[Vault], Awaitable[T]]) -> T:
        await database.open()
        try:
            return await work(Vault(database, folder))
        finally:
            await database.close()

    return lambda work: run(opened(work))
