"""The policy in words. Allowed and denied values are counted, never named."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct

from nymgate.core.detect.span import DEFAULT_THRESHOLD
from nymgate.core.policy.finders import CustomFinder
from nymgate.core.policy.resolve import EffectivePolicy, Treatment
from nymgate.core.policy.settings import Mode, Profile, Rule

OFF = Treatment(Mode.OFF, DEFAULT_THRESHOLD, False, "")

_has_country = re.compile(r"(?!IP_|ID_)[A-Z]{2}_").match
_FEW = 6
_OBSERVING = "nothing is hidden or blocked, whatever the rules say: the provider gets every value"
_MEDIA = {
    "auto": "refused, or replaced by a notice if a tool returned it",
    "strip": "replaced by a notice",
    "block": "refused",
    "allow": "sent unread",
}


class Group(Struct):
    """Entity types that are treated alike."""

    mode: str
    rule: str
    details: list[str]
    types: list[str]
    # Kept apart where there are many, so that they can be folded away.
    national_ids: list[str]


class PolicyView(Struct):
    base: str
    rules: tuple[str, ...]
    groups: list[Group]
    settings: dict[str, str]


def policy_view(policy: EffectivePolicy, entity_types: Iterable[str]) -> PolicyView:
    treatments = dict.fromkeys(entity_types, OFF) | policy.treatments
    settings = base_settings(policy) | own_types(policy.finders)
    return PolicyView(policy.base.name, policy.rules, grouped(treatments, policy.finders), settings)


def grouped(treatments: Mapping[str, Treatment], finders: Iterable[CustomFinder]) -> list[Group]:
    """The strictest first."""
    custom = {finder.entity_type for finder in finders}
    alike: dict[Treatment, list[str]] = {}
    for name in sorted(treatments):
        alike.setdefault(treatments[name], []).append(name)
    groups = []
    for treatment, names in sorted(alike.items(), key=lambda item: (-item[0].mode, len(item[1]))):
        national = [name for name in names if _has_country(name) and name not in custom]
        folded = national if len(national) > _FEW else []
        details = [f"threshold {treatment.threshold:g}"] if treatment.threshold != DEFAULT_THRESHOLD else []
        details += ["same length"] if treatment.same_length else []
        listed = [name for name in names if name not in folded]
        groups.append(Group(str(treatment.mode), treatment.rule, details, listed, folded))
    return groups


def base_settings(policy: EffectivePolicy) -> dict[str, str]:
    base = policy.base.settings
    tools = [*base.tools_for_all_types]
    tools += [f"{glob} ({', '.join(types) or 'nothing'})" for glob, types in base.types_by_tool.items()]
    restored = "restored" if "*" in tools else f"restored for {', '.join(tools)}"
    allowed = [counted(len(base.allow), "value")] if base.allow else []
    allowed += [] if policy.hides_public_figures else ["public figures"]
    keyed = f"keyed, one set for each {base.placeholder_scope}".replace("each deployment", "everyone")
    painted = ", and pictures painted over" if base.images == "redact" else ""
    presets, listed = ", ".join(base.presets) or "none", " and ".join(allowed) or "nothing listed"
    if base.observe_only:
        return {"Observe only": _OBSERVING, "Presets": presets, "Never counted": listed}
    return {
        "Presets": presets,
        "Placeholders": keyed if base.placeholders == "keyed" else "numbered",
        "Never hidden": listed,
        "Attachments": f"sent as sanitized text{painted}" if base.reads_attachments else "sent unread",
        "Unreadable files": _MEDIA[base.unscreened_media],
        "Tool arguments": restored if tools else "not restored",
        "Links": f"restored for {', '.join(('hosts in the request', *base.restore_link_hosts))}",
        "Note to the model": "added" if base.note else "left out",
    }


def own_types(finders: Iterable[CustomFinder]) -> dict[str, str]:
    parts = [
        f"{finder.entity_type} ({counted(len(finder.terms), 'term') if finder.terms else 'pattern'})"
        for finder in finders
    ]
    return {"Own types": ", ".join(dict.fromkeys(parts))} if parts else {}


def audience(table: Rule | Profile) -> dict[str, tuple[str, ...]]:
    """The names that select a rule or a profile, by scope key."""
    if isinstance(table, Rule):
        names = dict(table.scope)
    else:
        names = {"org": (table.org,) if table.org else (), "project": table.projects, "key": table.keys}
    return {key: values for key, values in names.items() if values}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
