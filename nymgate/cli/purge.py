from pathlib import Path

import click

from nymgate.common.config import ConfigFile
from nymgate.contract.envelopes import Tenant

from .options import config_option


@click.command("purge")
@config_option
@click.option("--org", help="The tenant's org.")
@click.option("--team", help="The tenant's team.")
@click.option("--project", help="The tenant's project.")
@click.option("--key", help="The tenant's key id.")
@click.option("--all", "everything", is_flag=True, help="Every tenant, callers without one included.")
def command(config_path: Path | None, everything: bool, **names: str | None) -> None:
    """Erase a tenant's mappings, cached scans and digests of restored values.

    Its tokens then restore nothing. A tenant matches when every name given here is its own. The sanitizer may
    be running.
    """
    from nymgate.sanitizer.config import read_settings
    from nymgate.sanitizer.storage.state import State
    from nymgate.sanitizer.storage.store import StoreError

    tenant = Tenant(**names)
    if everything == (tenant != Tenant()):
        raise click.UsageError("give --org, --team, --project or --key; or --all by itself")
    state = State.open(read_settings(ConfigFile.read(config_path)))
    try:
        mappings, scans = state.vault.purge(tenant), state.spans.purge(tenant)
        digests = state.memory.purge(tenant)
    except StoreError as error:
        raise click.ClickException(f"the vault cannot be used ({error})") from None
    click.echo(
        f"Erased mappings: {mappings}. Erased cached scans: {scans}. "
        f"Erased digests of restored values: {digests}."
    )
