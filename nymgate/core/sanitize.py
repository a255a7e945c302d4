"""The stages of sanitizing one piece of content, in order."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nymgate.contract.envelopes import Finding, Tenant

from .detect.span import Span
from .document.traits import traits_of
from .document.walk import Document
from .placeholders import shapes as labels
from .placeholders.mapping import Mapping
from .placeholders.minting import Labeller, label_key
from .policy.resolve import EffectivePolicy
from .refusals import Refusal
from .rewrite.locate import locate
from .rewrite.rewriter import Change, Rewriter

Scan = Callable[[list[str]], dict[str, list[Span]]]


@dataclass(frozen=True)
class Masked:
    content: Any
    changes: list[Change]
    findings: list[Finding]
    # With a refusal, `content` must go nowhere.
    refusal: Refusal | None
    mapping: Mapping
    provider_keeps_history: bool
    withheld_media: int


def mask(
    content: Any,
    policy: EffectivePolicy,
    scan: Scan,
    *,
    key: bytes,
    tenant: Tenant,
    is_answer: bool = False,
    parent: Mapping | None = None,
) -> Masked:
    """Changes `content` in place. Raises Refusal for content that cannot be screened."""
    settings = policy.base.settings
    traits = traits_of(content)
    document = Document(content, is_answer=is_answer, on_media=settings.unscreened_media)
    spans = scan([text for text in dict.fromkeys(leaf.scanned for leaf in document.leaves) if text])

    inherited = parent.entries if parent else []
    existing = policy.label_shapes.exact
    if is_answer and policy.same_length:
        existing = re.compile(f"{existing.pattern}|{labels.SAME_LENGTH.pattern}")
    located = locate(document, spans, policy, inherited, existing)

    stable = is_answer or parent or traits.needs_stable_labels or document.has_signed_blocks
    numbered = settings.placeholders == "numbered" and not stable
    labeller = Labeller(
        label_key(key, tenant, settings.placeholder_scope),
        inherited=inherited,
        is_answer=is_answer,
        numbered=numbered,
        # A keyed label in the text already stands for the same value. A number could be anyone's.
        in_the_text={each for leaf in document.leaves for each in labels.TAGGED.findall(leaf.text)}
        if numbered
        else (),
    )
    rewriter = Rewriter(policy, labeller, is_answer=is_answer)
    rewriter.rewrite(located)
    if located or not is_answer:
        document.drop_logprobs()

    lasting = traits.provider_keeps_history or parent is not None
    entries = [entry for entry in labeller.entries.values() if entry.restore or lasting]
    return Masked(
        content=document.content,
        changes=rewriter.changes,
        findings=rewriter.findings(),
        refusal=rewriter.refusal(),
        mapping=Mapping(entries, traits.json_answer, settings.restore_tool_arguments),
        provider_keeps_history=lasting,
        withheld_media=document.withheld,
    )
