"""The groups, in the order that they run. Each yields its tables."""

from . import (
    activity,
    commands,
    contract,
    fairness,
    gateway,
    growth,
    library,
    presidio_api,
    sanitize,
    streams,
)

GROUPS = {
    # First, while no other contender shares libraries with these and so lowers their PSS.
    "start": commands.start_and_memory,
    "sanitize": sanitize.shapes,
    "patterns": sanitize.patterns,
    "library": library.against_presidio,
    "presidio-api": presidio_api.guardrail,
    "turns": sanitize.turns,
    "contract": contract.endpoints,
    "activity": activity.share,
    "growth": growth.tenfold,
    "workers": growth.workers,
    "fairness": fairness.fairness,
    "commands": commands.short_lived,
    "delay": streams.delay,
    "gateway": gateway.against_peers,
    "endpoints": gateway.endpoints,
    "product": gateway.whole_product,
    "streams": streams.per_token,
}
NEED_SPACY_MODEL = {"start", "sanitize", "library", "presidio-api", "product", "streams"}
NEED_LITELLM = {"gateway", "product", "streams"}
