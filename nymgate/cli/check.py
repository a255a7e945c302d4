from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import click

from nymgate.common.config import ConfigError, ConfigFile
from nymgate.common.serving import StartupError

from .options import config_option

T = TypeVar("T")


@click.command("check")
@config_option
@click.option("--all", "unfolded", is_flag=True, help="Name every national id type.")
def command(config_path: Path | None, unfolded: bool) -> None:
    """Report every problem in the config, or else print the policy in force.

    Exits with 0 if the config is valid, and 2 if not. It contacts no server and writes no file.
    """
    from nymgate.gateway.config import describe, load_gateway_config
    from nymgate.sanitizer.loading import Setup

    from .check_output import print_config

    file = ConfigFile.read(config_path)
    problems: list[str] = []

    def attempt(load: Callable[[ConfigFile], T]) -> T | None:
        try:
            return load(file)
        except ConfigError as error:
            problems.extend(error.problems)
        except StartupError as error:
            problems.append(file.problem("", str(error)))
        return None

    gateway, setup = attempt(load_gateway_config), attempt(Setup.load)
    attempt(_load_certificates)
    if problems or gateway is None or setup is None:
        raise ConfigError(*problems)
    print_config(config_path, describe(gateway), setup, unfolded=unfolded)


def _load_certificates(file: ConfigFile) -> None:
    from nymgate.sanitizer.config import ServiceTables
    from nymgate.sanitizer.http.listener import tls_context

    # This table alone, so that a problem elsewhere does not hide a bad certificate. Setup reports its own.
    alone = ConfigFile(file.path, {"sanitizer": file.tables.get("sanitizer", {})})
    with suppress(ConfigError):
        if tls := alone.parse(ServiceTables).sanitizer.tls:
            tls_context(tls)
