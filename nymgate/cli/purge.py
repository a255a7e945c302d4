import asyncio
import shlex
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from nymgate.common.config import ConfigFile
from nymgate.contract.envelopes import Tenant

from .options import config_option, tenant_options
from .terminal import one_line

if TYPE_CHECKING:
    from nymgate.sanitizer.activity.rows import Day


@click.command("purge")
@config_option
@tenant_options
@click.option("--all", "everything", is_flag=True, help="Every tenant, callers without one included.")
@click.option(
    "--only", type=click.Choice(["gateway", "sanitizer"]), help="For services that have separate disks."
)
def command(config_path: Path | None, everything: bool, only: str | None, **names: str | None) -> None:
    """Erase all that a tenant left with the sanitizer and the gateway.

    Its tokens then restore nothing. A tenant matches when every name given here is its own, in the same
    letter case. The services may be running.
    """
    tenant = Tenant(**names)
    if everything == (tenant != Tenant()):
        raise click.UsageError("give --org, --team, --project or --key; or --all by itself")
    file = ConfigFile.read(config_path)
    if only != "gateway":
        _purge_sanitizer(file, tenant)
    if only != "sanitizer":
        _purge_gateway(file, tenant)


def _purge_sanitizer(file: ConfigFile, tenant: Tenant) -> None:
    from nymgate.sanitizer.config import read_settings
    from nymgate.sanitizer.storage.store import StoreError

    from .stored_state import open_state

    state = open_state(read_settings(file))
    try:
        click.echo(f"Erased mappings: {state.vault.purge(tenant)}.")
        click.echo(f"Erased cached scans: {state.spans.purge(tenant)}.")
        click.echo(f"Erased digests of restored values: {state.memory.purge(tenant)}.")
        click.echo(f"Erased counts of activity: {state.activity.purge(tenant)}.")
        if tenant != Tenant():
            _name_other_spellings(state.activity.read(0, time.time(), tenant), tenant)
    except StoreError as error:
        raise click.ClickException(f"the vault cannot be used ({error})") from None


def _name_other_spellings(left: Iterable["Day"], asked: Tenant) -> None:
    """Rules and reports ignore letter case, but "ops" and "Ops" are two tenants, and erasing cannot be undone."""
    parts = [part for part, name in asdict(asked).items() if name is not None]
    for tenant in {
        Tenant(**{part: getattr(each.tenant, part) for part in parts}) for day in left for each, _ in day
    }:
        # A request may have come since.
        if tenant != asked:
            options = " ".join(f"--{part} {shlex.quote(getattr(tenant, part) or '')}" for part in parts)
            click.echo(one_line(f"nymgate: Not erased, since its spelling differs: {options}"), err=True)


def _purge_gateway(file: ConfigFile, tenant: Tenant) -> None:
    from nymgate.gateway.config.tables import StateTables
    from nymgate.gateway.state.purging import purge
    from nymgate.gateway.state.stores import StoreError

    try:
        captures, chains, answers = asyncio.run(purge(file.parse(StateTables), tenant))
    except StoreError:
        raise click.ClickException("the gateway's store of chains and answers cannot be used") from None
    except OSError as error:
        raise click.ClickException(f"cannot change {error.filename}: {error.strerror}") from None
    click.echo(f"Erased captures: {captures}.\nErased links of chains: {chains}.")
    if answers is None:
        click.echo("A running gateway drops the cached answers before it next uses its cache.")
    else:
        click.echo(f"Erased cached answers: {answers}.")
