from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from nymgate.common.config import SANITIZER_TABLES, ConfigError, ConfigFile
from nymgate.common.errors import StartupError
from nymgate.common.tls import server_context

from .options import config_option

T = TypeVar("T")


@click.command("check")
@config_option
@click.option("--all", "unfolded", is_flag=True, help="Name every national id type.")
def command(config_path: Path | None, unfolded: bool) -> None:
    """Validate the config, and print the policy in force.

    Exits with 0 if the config is valid, and 2 if not. It contacts no server and writes no file.
    """
    from nymgate.core.config import PolicyTables
    from nymgate.core.setup import Setup
    from nymgate.gateway.config import load_gateway_config
    from nymgate.sanitizer.config import read_settings
    from nymgate.sanitizer.http.listener import tls_context

    from .check_output import print_config

    file = ConfigFile.read(config_path)
    problems: list[str] = []

    def attempt(load: Callable[[], T]) -> T | None:
        try:
            return load()
        except ConfigError as error:
            problems.extend(error.problems)
        except StartupError as error:
            problems.append(file.problem("", str(error)))
        return None

    gateway = attempt(lambda: load_gateway_config(file))
    if gateway and (listening := gateway.server.tls):
        attempt(lambda: server_context(listening, "server"))
    # Unknown tables have been reported by now, and would stop the sanitizer's checks early.
    own = ConfigFile(file.path, {name: file.tables[name] for name in SANITIZER_TABLES if name in file.tables})
    setup = attempt(lambda: Setup.load(own, read_settings))
    # A detector that cannot be loaded must not hide the problems of the policy.
    attempt(lambda: own.parse(PolicyTables))
    service = attempt(lambda: read_settings(own))
    # A gateway that calls the local sanitizer has read its certificate too.
    if service and (tls := service.tls) and not any(": sanitizer.tls: " in each for each in problems):
        attempt(lambda: tls_context(tls))
    if problems or gateway is None or setup is None:
        raise ConfigError(*problems)
    print_config(config_path, gateway, setup, unfolded=unfolded)
