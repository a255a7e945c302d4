"""Starts the sanitizer, and keeps its policy in step with the config file."""

import asyncio
import dataclasses
import logging
import socket
import ssl
from contextlib import suppress

from nymgate.common.config import ConfigFile
from nymgate.common.logs import log
from nymgate.common.reload import log_reloaded, watch_config
from nymgate.common.serving import bind, run_service, serve
from nymgate.core.policy.changes import weakenings
from nymgate.core.policy.resolve import Policy
from nymgate.core.setup import Setup, deny_list_files, load_policy

from .config import read_settings
from .http.endpoints import Endpoints
from .http.listener import Listener, tls_context
from .metrics import Metrics
from .storage.state import State
from .storage.store import StoreError
from .workers.dispatch import Dispatcher
from .workers.jobs import Jobs


def run(file: ConfigFile) -> None:
    setup = Setup.load(file, read_settings)
    settings = setup.settings
    tls = tls_context(settings.tls) if settings.tls else None
    listener = bind(settings.host, settings.port, "sanitizer")
    jobs = Jobs(setup, State.open(settings))
    jobs.warm_up()
    run_service(_serve(file, jobs, listener, tls))


async def _serve(file: ConfigFile, jobs: Jobs, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
    metrics = Metrics()
    _announce(jobs.setup.policy, metrics)
    metrics.watch_state(jobs.state.keys, jobs.setup.settings.state_dir)
    dispatcher = Dispatcher(jobs, metrics)
    endpoints = Endpoints(dispatcher, metrics)
    deny_lists = deny_list_files(file)

    async def reload(changed: ConfigFile) -> None:
        deny_lists[:] = deny_list_files(changed)
        old = dispatcher.jobs.setup
        # In a thread, because a long deny-list takes a while to read.
        policy = await asyncio.to_thread(load_policy, changed, old.detector)
        settings = read_settings(changed)
        _announce(policy, metrics)
        dispatcher.replace_jobs(Jobs(dataclasses.replace(old, policy=policy), jobs.state))
        needs_restart = [f"sanitizer.{key}" for key, value in settings if value != getattr(old.settings, key)]
        log_reloaded(weakenings(old.policy, policy), needs_restart)

    chores = [
        asyncio.create_task(dispatcher.keep_sweeping()),
        asyncio.create_task(dispatcher.tally.keep_writing()),
        asyncio.create_task(
            watch_config(
                file, reload, metrics.registry, lambda: deny_lists, endpoints.console.show_config_problems
            )
        ),
    ]
    try:
        await serve(Listener(endpoints), listener, tls)
    finally:
        for chore in chores:
            chore.cancel()
        await dispatcher.tally.flush()
        dispatcher.close()
        with suppress(StoreError):
            jobs.state.keep_key()


def _announce(policy: Policy, metrics: Metrics) -> None:
    metrics.expect_findings(policy)
    metrics.show_observing(policy)
    if policy.observing:
        log(logging.WARNING, "observe_only", bases=policy.observing, effect="providers get every value")
