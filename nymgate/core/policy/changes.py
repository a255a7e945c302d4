"""Says what a new policy no longer protects. Listed values are counted, never named."""

from collections.abc import Iterator

from .layers import CompiledBase, CompiledLayer, CompiledRule
from .resolve import EffectivePolicy, Policy
from .settings import Base, EntitySettings, Mode, Profile

_MEDIA_STRICTNESS = ("allow", "strip", "auto", "block")
_SCOPE_WIDTH = ("project", "team", "org", "deployment")


def weakenings(old: Policy, new: Policy) -> list[str]:
    found: list[str] = []
    old_bases, new_bases = ({base.name: base for base in policy.bases} for policy in (old, new))
    for name in old_bases | new_bases:
        # The members of a profile that comes or goes move from or to `[policy]`.
        before, after = old_bases.get(name, old.bases[0]), new_bases.get(name, new.bases[0])
        if after.settings.observe_only and not before.settings.observe_only:
            found.append(f"{name}: observe_only is on, so nothing is hidden")
            continue
        lost = (*_lost(_fold(old, before), _fold(new, after)), *_loosened(before, after))
        found += [f"{name}: {what}" for what in lost]
    new_rules = {rule.settings.name: rule for rule in new.rules}
    for rule in old.rules:
        name = rule.settings.name
        if (successor := new_rules.get(name)) is None:
            found.append(f"{name}: the rule is gone")
            continue
        if successor.settings.scope != rule.settings.scope:
            found.append(f"{name}: the scope changed, so the rule may cover less")
        found += [f"{name}: {what}" for what in _lost(_alone(old, rule), _alone(new, successor))]
    return found


def _fold(policy: Policy, base: CompiledBase, *rules: CompiledRule) -> EffectivePolicy:
    return policy.fold(base, rules, frozenset())


def _alone(policy: Policy, rule: CompiledRule) -> EffectivePolicy:
    """Under a profile or a request's `entities`, a rule may be all that keeps a type on."""
    nothing = CompiledLayer(dict.fromkeys(policy.entity_types, EntitySettings(mode=Mode.OFF)), ())
    return _fold(policy, CompiledBase("", Base(), nothing), rule)


def _lost(old: EffectivePolicy, new: EffectivePolicy) -> Iterator[str]:
    for name, before in old.treatments.items():
        after = new.treatments.get(name)
        if after is None or after.mode < before.mode:
            yield f"{name} goes from {before.mode} to {after.mode if after else 'off'}"
        if after and after.threshold > before.threshold:
            yield f"{name} has its threshold raised from {before.threshold} to {after.threshold}"
        if after and after.same_length and not before.same_length:
            yield f"{name} now shows the length of its values"
    if old.hides_public_figures and not new.hides_public_figures:
        yield "public figures are left alone"
    for finder in old.finders:
        if finder in new.finders:
            continue
        kept = (each.terms for each in new.finders if each.entity_type == finder.entity_type)
        if not finder.terms:
            yield f"{finder.entity_type} has a pattern changed or removed"
        elif removed := finder.terms.difference(*kept):
            yield f"{finder.entity_type} has {len(removed)} denied terms removed"


def _loosened(old: CompiledBase, new: CompiledBase) -> Iterator[str]:
    before, after = old.settings, new.settings
    if added := set(after.allow) - set(before.allow):
        yield f"{len(added)} more values are allowed"
    if _MEDIA_STRICTNESS.index(after.unscreened_media) < _MEDIA_STRICTNESS.index(before.unscreened_media):
        yield f"unscreened_media goes from {before.unscreened_media} to {after.unscreened_media}"
    if after.images == "redact" and before.images != "redact" and before.reads_attachments:
        yield "pictures are sent, painted over"
    if before.reads_attachments and not after.reads_attachments and before.unscreened_media == "allow":
        yield "attachments are sent unread"
    if _SCOPE_WIDTH.index(after.placeholder_scope) > _SCOPE_WIDTH.index(before.placeholder_scope):
        yield f"placeholders are shared across the {after.placeholder_scope}"
    if "*" not in before.tools_for_all_types and any(
        glob not in before.tools_for_all_types and set(types) - set(before.types_by_tool.get(glob, ()))
        for glob, types in after.restore_tool_arguments.items()
    ):
        yield "more tools get restored arguments"
    if "*" not in before.restore_link_hosts and set(after.restore_link_hosts) - set(
        before.restore_link_hosts
    ):
        yield "values are restored into links to more hosts"
    both_profiles = isinstance(before, Profile) and isinstance(after, Profile)
    if both_profiles and any(
        getattr(before, key) != getattr(after, key) for key in ("org", "projects", "keys")
    ):
        yield "the profile has other members"
