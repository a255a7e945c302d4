import asyncio
import signal
import sys
from pathlib import Path

import click

from nymgate.common.config import ConfigFile, Section

from .options import config_option, log_level_option
from .supervision import Service, open_when_ready, service_options

_TRY_IT = """\
Nymgate is up. Gateway: {gateway}/v1   Sanitizer and console: {sanitizer}
Try it, with no provider key:

  curl {gateway}/v1/chat/completions{auth} -d '{{"model": "demo", "messages": [{{"role": "user", \
"content": "I am Maria Keller, maria.keller@example.org"}}]}}'
"""


@click.command("up")
@config_option
@log_level_option
def command(config_path: Path | None, log_level: str) -> None:
    """Run the gateway and the sanitizer, as separate processes."""
    file = ConfigFile.read(config_path)
    # Problems of the whole file, which each service would otherwise repeat.
    file.parse(Section)
    options = service_options(config_path, log_level)
    sys.exit(asyncio.run(_supervise(options, needs_key=bool(file.tables.get("virtual_keys")))))


async def _supervise(options: list[str], *, needs_key: bool) -> int:
    loop = asyncio.get_running_loop()
    stop = asyncio.Event()
    children: list[Service] = []

    def forward(number: int) -> None:
        for child in children:
            child.signal(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, lambda: forward(signal.SIGTERM) if stop.is_set() else stop.set())
    # The gateway is first, and stops first: its open streams need the sanitizer to finish.
    children += [await Service.start(name, options) for name in ("gateway", "sanitizer")]
    announced = asyncio.create_task(_announce(children, needs_key))
    loop.add_signal_handler(signal.SIGHUP, lambda: forward(signal.SIGHUP) if announced.done() else None)

    ends = [stop.wait(), *(child.process.wait() for child in children)]
    await asyncio.wait(map(asyncio.ensure_future, ends), return_when=asyncio.FIRST_COMPLETED)
    dead = (
        None if stop.is_set() else next(child for child in children if child.process.returncode is not None)
    )
    was_up = announced.done() and announced.result()
    stop.set()
    for child in children:
        # Before it is up, a service has nothing to drain.
        child.signal(signal.SIGTERM if was_up else signal.SIGKILL)
        await child.process.wait()
    if dead is None:
        return 0
    status = dead.process.returncode or 0
    # A service that cannot start has said why.
    if was_up or status <= 0:
        click.echo(
            f"nymgate: the {dead.name} ended (status {status}), so both services are stopped", err=True
        )
    return max(status, 1)


async def _announce(children: list[Service], needs_key: bool) -> bool:
    if not (urls := await open_when_ready(children)):
        return False
    click.echo(_TRY_IT.format(**urls, auth=' -H "Authorization: Bearer $VIRTUAL_KEY"' if needs_key else ""))
    return True
