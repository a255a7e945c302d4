"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    metavar="FILE",
    envvar="NYMGATE_CONFIG",
    show_envvar=True,
    help="The TOML file. Without one, the defaults apply.",
)

log_level_option = click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False),
    default="info",
    envvar="NYMGATE_LOG_LEVEL",
    show_default=True,
    show_envvar=True,
    help="No level logs content or tokens.",
)


def tenant_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, meaning in (("key", "key id"), ("project", "project"), ("team", "team"), ("org", "org")):
        command = click.option(f"--{name}", help=f"The tenant's {meaning}.")(command)
    return command
