from pathlib import Path

import click

from nymgate.common.config import ConfigFile
from nymgate.common.logs import configure_logging

from .options import config_option, log_level_option


@click.command("gateway")
@config_option
@log_level_option
def command(config_path: Path | None, log_level: str) -> None:
    """Run the gateway, which proxies the APIs of OpenAI, Anthropic and Gemini."""
    from nymgate.common.reload import hold_hangups

    hold_hangups()
    from nymgate.gateway.service import run

    configure_logging("gateway", log_level)
    run(ConfigFile.read(config_path))
