"""Finds the subcommands. Each is imported only when asked for, so that the gateway needs no detector."""

import importlib
from typing import Any

import click

from nymgate.common.config import ConfigError
from nymgate.common.errors import StartupError

COMMANDS = ("up", "run", "gateway", "sanitizer", "check", "scan", "report", "conformance", "purge")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"nymgate.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ConfigError, StartupError) as error:
            for line in str(error).splitlines():
                click.echo(f"nymgate: {line}", err=True)
            ctx.exit(2)
        except ModuleNotFoundError as error:
            # The gateway's image leaves out what only the sanitizer needs.
            click.echo(f"nymgate: this command needs {error.name}, which this installation lacks", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="nymgate")
def main() -> None:
    """Keep personal data and secrets away from LLM providers, and put them back in the answer."""
