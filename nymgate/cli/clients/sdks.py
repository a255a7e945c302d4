"""Any other command: the variables that the official SDKs, LangChain and LiteLLM read."""

import re
from collections.abc import Mapping

from .launch import ANTHROPIC_URL, GEMINI_URL, OPENAI_URL, Launch, first_set

GEMINI_BASE_URL = "GOOGLE_GEMINI_BASE_URL"

_OPENAI = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
_ANTHROPIC = ("ANTHROPIC_API_BASE", "ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL")


def point(launch: Launch) -> None:
    launch.env |= base_urls(launch, launch.env)
    launch.env[GEMINI_BASE_URL] = gemini_base_url(launch, launch.env)


def base_urls(launch: Launch, own: Mapping[str, str]) -> dict[str, str]:
    """The variables to set, given the user's own."""
    openai = launch.relay("openai", first_set(own, *_OPENAI) or OPENAI_URL)
    # LiteLLM takes the whole path too.
    base = (first_set(own, *_ANTHROPIC) or ANTHROPIC_URL).removesuffix("/v1/messages")
    anthropic = launch.relay("anthropic", base, adds="/v1", headers=anthropic_headers(own))
    return dict.fromkeys(_OPENAI, openai) | dict.fromkeys(_ANTHROPIC, anthropic)


def gemini_base_url(launch: Launch, own: Mapping[str, str]) -> str:
    headers = re.findall(r"(?:^|,)\s*([\w-]+)\s*:", own.get("GEMINI_CLI_CUSTOM_HEADERS", ""))
    return launch.relay("gemini", own.get(GEMINI_BASE_URL) or GEMINI_URL, adds="/v1beta", headers=headers)


def anthropic_headers(env: Mapping[str, str]) -> list[str]:
    return [line.partition(":")[0] for line in env.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()]
