"""Runs the scenarios one by one, each on services of its own."""

import asyncio
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

import click
import pytest

from bench.processes import BenchmarkError, require
from nymgate.common.serving import run_service

from . import capacity, chains, outages, state
from .rig import Rig, until

SCENARIO_SECONDS = 1800


def scenarios(streams, prompts):
    def on_both(name, scenario, **options):
        return {f"{name}-http{v[0]}": partial(scenario, http_version=v, **options) for v in ("1.1", "2")}

    return {
        "kill-workers": outages.kill_workers,
        **on_both("kill-sanitizer", outages.kill_sanitizer),
        **on_both("freeze-sanitizer", outages.freeze_sanitizer),
        "stop-valkey": outages.stop_valkey,
        "fill-disk": outages.fill_disk,
        "lose-state": state.lose_state,
        "crowd": capacity.crowd,
        "chains-kill-gateway": chains.kill_gateway,
        "chains-fill-disk": chains.fill_disk,
        "chains-lose-state": chains.lose_state,
        "stall-provider": partial(outages.fail_provider, manner="stall"),
        "cut-provider": partial(outages.fail_provider, manner="cut"),
        "stall-callers": outages.stall_callers,
        "drop-callers": partial(outages.drop_callers, http_version="2"),
        "sigterm-gateway": partial(outages.terminate, name="gateway", http_version="1.1"),
        **on_both("sigterm-sanitizer", partial(outages.terminate, name="sanitizer")),
        **on_both("streams", capacity.many_streams, count=streams),
        "memory": partial(capacity.many_prompts, count=prompts),
    }


async def play(scenario, ner):
    with tempfile.TemporaryDirectory(prefix="nymgate-drill-") as folder:
        async with AsyncExitStack() as stack, asyncio.timeout(SCENARIO_SECONDS):
            rig = Rig(stack, Path(folder), ner)
            figures, allowed = await scenario(rig)
            outcomes = rig.callers.outcomes
            calls = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())
            require(outcomes and outcomes.keys() <= allowed, f"calls: {calls}")
            await until(rig.is_idle, "every stream is closed")
            rig.check_traces()
    return f"{figures}\n     calls: {calls}; longest {rig.callers.longest:.1f} s"


@click.command()
@click.argument("prefixes", nargs=-1)
@click.option("--streams", default=1000, type=click.IntRange(1), show_default=True, help="Open at once.")
@click.option("--prompts", default=200_000, type=click.IntRange(100), show_default=True, help="For `memory`.")
@click.option("--ner", default="bundled", type=click.Choice(["bundled", "none"]), show_default=True)
def main(prefixes, streams, prompts, ner):
    """Break Nymgate under load, on loopback. PREFIXES pick scenarios by name. Exits with 1 if a check fails."""
    known = scenarios(streams, prompts)
    if unknown := [prefix for prefix in prefixes if not any(name.startswith(prefix) for name in known)]:
        raise click.UsageError(f"no scenario starts with {unknown[0]}; there are {', '.join(known)}")
    failed = []

    async def drill():
        for name, scenario in known.items():
            if name.startswith(prefixes or ""):
                started = time.monotonic()
                try:
                    report = await play(scenario, ner)
                # The last two come from a program that is not installed.
                except (Exception, pytest.skip.Exception, pytest.fail.Exception) as error:
                    failed.append(name)
                    report = str(error) if isinstance(error, BenchmarkError) else repr(error)
                verdict = "FAIL" if name in failed else "ok  "
                click.echo(f"{verdict} {name} ({time.monotonic() - started:.0f} s): {report}")

    run_service(drill())
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
