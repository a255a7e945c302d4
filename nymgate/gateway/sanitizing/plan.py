"""Decides what will be done with an answer, before the request is sent."""

from dataclasses import dataclass

from nymgate.gateway.config.sanitizer import PiiSanitizer
from nymgate.gateway.errors import GatewayError
from nymgate.gateway.exchange import Exchange
from nymgate.gateway.metrics import Metrics

RESTORE_HEADER = "x-rolter-pii-restore"


@dataclass(frozen=True, slots=True)
class AnswerPlan:
    sanitize: bool
    restore: bool


def plan_answer(
    config: PiiSanitizer, metrics: Metrics, exchange: Exchange, restore_header: str
) -> AnswerPlan:
    """Refuses a stream that cannot get the treatment that the config asks for."""
    endpoint = exchange.endpoint
    if endpoint.answer != "text":
        return AnswerPlan(False, False)
    asked = restore_header.strip().lower() in ("1", "true", "yes")
    allowed = config.restoration == "trusted_downstream" or (config.restoration != "never" and asked)
    plan = AnswerPlan(config.sanitizes_responses, allowed and config.sanitizes_requests)
    if not exchange.streamed or not (plan.sanitize or plan.restore):
        return plan
    if config.streaming == "passthrough" or not (plan.sanitize or endpoint.events):
        return AnswerPlan(False, False)
    if config.streaming == "restore" and not plan.sanitize:
        return plan
    if config.streaming == "sanitize" and endpoint.events:
        return plan
    metrics.stream_rejections.inc()
    cause = f'pii_sanitizer.streaming is "{config.streaming}"'
    if plan.sanitize:
        cause = (
            f'answers are sanitized, and {cause} and not "sanitize"'
            if endpoint.events
            else "answers are sanitized whole"
        )
    raise GatewayError(
        "pii_streaming_unsupported", f"This request cannot be streamed, because {cause}.", "stream"
    )
