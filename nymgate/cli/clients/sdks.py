"""Any other command: the variables that the official SDKs, LangChain and LiteLLM read."""

from collections.abc import Mapping

from .launch import ANTHROPIC_URL, OPENAI_URL, Launch, first_set

_OPENAI = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
_ANTHROPIC = ("ANTHROPIC_API_BASE", "ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL")


def point(launch: Launch) -> None:
    launch.env |= base_urls(launch, launch.env)


def base_urls(launch: Launch, own: Mapping[str, str]) -> dict[str, str]:
    """The variables to set, given the user's own."""
    openai = launch.relay("openai", first_set(own, *_OPENAI) or OPENAI_URL)
    # LiteLLM takes the whole path too.
    base = (first_set(own, *_ANTHROPIC) or ANTHROPIC_URL).removesuffix("/v1/messages")
    anthropic = launch.relay("anthropic", base, adds="/v1", headers=anthropic_headers(own))
    return dict.fromkeys(_OPENAI, openai) | dict.fromkeys(_ANTHROPIC, anthropic)


def anthropic_headers(env: Mapping[str, str]) -> list[str]:
    return [line.partition(":")[0] for line in env.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()]
