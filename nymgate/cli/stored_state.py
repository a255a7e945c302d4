"""Opens a sanitizer's state for `report` and `purge`."""

import click

from nymgate.sanitizer.config import ServiceSettings
from nymgate.sanitizer.storage.state import State


def open_state(settings: ServiceSettings) -> State:
    """With the wrong config, both commands would find nothing and seem to have worked. So they name the place."""
    place = "the Valkey at sanitizer.vault_url" if settings.vault_url else settings.state_dir
    click.echo(f"nymgate: The sanitizer's state is in {place}", err=True)
    return State.open(settings, makes_key=False)
