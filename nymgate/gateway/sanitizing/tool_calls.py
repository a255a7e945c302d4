"""Works out, from a sanitizer's reply, which placeholders must not be left in the answer's tool calls."""

import re

from nymgate.common.strays import Strays
from nymgate.contract.envelopes import SanitizeReply, Tenant, ToolTypes
from nymgate.gateway.config.sanitizer import PiiSanitizer
from nymgate.gateway.exchange import Exchange

# For a sanitizer that does not name its types. Most are built on Presidio.
_USUAL_TYPES = (
    "PERSON",
    "EMAIL_ADDRESS",
    "PHONE_NUMBER",
    "CREDIT_CARD",
    "IBAN_CODE",
    "IP_ADDRESS",
    "US_SSN",
    "SECRET",
)
_bracketed = re.compile(rb"[<\[{]{1,2}[A-Z][\w:-]{2,100}[>\]}]{1,2}").findall
_UNNAMED_TYPE = "OTHER"


class StrayFinders:
    def __init__(self, config: PiiSanitizer) -> None:
        self._types = config.entities or _USUAL_TYPES
        self._fails_closed = config.failure_mode == "fail_closed"
        self._latest: dict[Tenant, ToolTypes] = {}

    def after(self, reply: SanitizeReply, exchange: Exchange, source: bytes) -> Strays | None:
        """`source` is the caller's body. The note counts as no part of the request: its examples stand for nothing."""
        if not (self._fails_closed and exchange.endpoint.calls):
            return None
        placeholders = {
            placeholder: finding.entity_type
            for finding in reply.findings
            if reply.restoration_token and finding.mode in (None, "anonymise_restore")
            for placeholder in finding.placeholders
        }
        tool_types = reply.tool_types
        if tool_types is not None:
            self._latest[exchange.caller.tenant] = tool_types
        else:
            if reply.restoration_token and not any(finding.placeholders for finding in reply.findings):
                new = set(_bracketed(bytes(reply.content))).difference(_bracketed(source))
                placeholders = dict.fromkeys(map(bytes.decode, new), _UNNAMED_TYPE)
            # A placeholder may spell its type differently from its finding.
            spelled = (each.strip("<>").rpartition("_")[0] for each in placeholders)
            tool_types = {"*": tuple({*self._types, *placeholders.values(), *spelled})}
        return Strays(
            lambda: bytes(reply.content).decode(),
            placeholders,
            tool_types,
            trusts_leftovers=reply.tool_types is None,
        )

    def for_stored(self, exchange: Exchange) -> Strays | None:
        """For a stored answer, which is fetched with no request to sanitize. The tenant's last reply stands in."""
        tool_types = self._latest.get(exchange.caller.tenant)
        return Strays(str, {}, tool_types) if tool_types and exchange.endpoint.calls else None
