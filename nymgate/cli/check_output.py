"""Prints a valid config. A profile or a rule is shown by what it changes."""

import shutil
import textwrap
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import click

from nymgate.core.policy.layers import CompiledBase, CompiledRule
from nymgate.core.policy.resolve import EffectivePolicy, Policy
from nymgate.core.policy.settings import Profile
from nymgate.core.preview.policy_view import (
    OFF,
    Group,
    audience,
    base_settings,
    grouped,
    own_types,
    policy_view,
)
from nymgate.core.setup import Setup
from nymgate.gateway.config import GatewayConfig, describe
from nymgate.sanitizer.config import ServiceSettings

from .check_scopes import unmatched
from .terminal import MODE_COLOURS, one_line

_LABEL_WIDTH = 19
_WIDEST = 110

Row = tuple[str, str]
"""A label, which may be empty, and its text."""


def print_config(
    path: Path | None, gateway: GatewayConfig, setup: Setup[ServiceSettings], *, unfolded: bool
) -> None:
    policy = setup.policy
    base = policy.fold(policy.bases[0], (), frozenset())
    view = policy_view(base, policy.entity_types)
    click.secho(f"{one_line(str(path)) if path else 'The default config'} is valid.", fg="green", bold=True)
    _section("Gateway", [("", line) for line in describe(gateway)])
    _section("Sanitizer", [("", line) for line in _service(setup.settings)])
    _section("Policy", [*_types(view.groups, unfolded), *view.settings.items()])
    for profile in policy.bases[1:]:
        assert isinstance(profile.settings, Profile)
        names = audience(profile.settings)
        within = f" in org {names.pop('org')[0]}" if "org" in names else ""
        members = " or ".join(f"{key} {', '.join(values)}" for key, values in names.items())
        rows = _profile(policy, base, profile, unfolded) or [("", "The same as the policy")]
        _section(f"Profile {profile.name}, for {members}{within}", rows)
    for rule in policy.rules:
        scope = " and ".join(f"{key} {', '.join(values)}" for key, values in audience(rule.settings).items())
        rows = _rule(policy, base, rule, unfolded) or [("", "Changes nothing")]
        rows += [("Does not apply", why) for why in unmatched(rule.settings.scope, gateway)]
        _section(f"Rule {rule.settings.name}, for {scope or 'everyone'}", rows)


def _service(settings: ServiceSettings) -> Iterator[str]:
    auth, tls = settings.auth, settings.tls
    guards = ["bearer token" if auth.bearer else "shared secret"] if auth else []
    guards += ["client certificates"] if tls and tls.client_ca_file else []
    access = [*(["TLS"] if tls else []), *(guards or ["no auth, this machine only"])]
    yield f"Listens on {settings.host}:{settings.port} ({', '.join(access)}), with {settings.workers} workers"
    ner = {"bundled": ["the bundled tagger"], "none": []}.get(str(settings.ner), [f"NER from {settings.ner}"])
    detectors = [*ner, *(["patterns"] if settings.patterns else []), *map(str, settings.recognizers)]
    yield f"Detectors: {', '.join(detectors) or 'none'}"
    shared = settings.vault_url and urlsplit(settings.vault_url)._replace(query="").geturl()
    yield f"Vault: {shared or settings.state_dir}"


def _profile(policy: Policy, base: EffectivePolicy, profile: CompiledBase, unfolded: bool) -> list[Row]:
    own = policy.fold(profile, (), frozenset())
    before, after = (
        {name: each.treatments.get(name, OFF)._replace(rule="") for name in policy.entity_types}
        for each in (base, own)
    )
    changed = {name: treatment for name, treatment in after.items() if treatment != before[name]}
    settings = base_settings(own)
    inherited = base_settings(base)
    if set(profile.settings.allow) != set(base.base.settings.allow):
        settings["Never hidden"] += " (its own list)"
    rows = [row for row in settings.items() if row not in inherited.items()]
    if own.finders != base.finders:
        rows += (own_types(own.finders) or {"Own types": "none"}).items()
    return [*_types(grouped(changed, own.finders), unfolded), *rows]


def _rule(policy: Policy, base: EffectivePolicy, rule: CompiledRule, unfolded: bool) -> list[Row]:
    own = policy.fold(base.base, (rule,), frozenset())
    asked = rule.layer.entities
    held = {name: own.treatments[name]._replace(rule="") for name in asked if name in own.treatments}
    # A rule that asks for `mask` or `off` is easily believed to loosen.
    overruled = [
        ("Overruled", f"{name} = {asked[name].mode}: rules only tighten, and the policy has {treatment.mode}")
        for name, treatment in held.items()
        if treatment.mode > asked[name].mode
    ]
    presets = [("Presets", ", ".join(rule.settings.presets))] if rule.settings.presets else []
    finders = own_types(rule.layer.finders).items()
    return [*_types(grouped(held, own.finders), unfolded), *presets, *finders, *overruled]


def _types(groups: list[Group], unfolded: bool) -> Iterator[Row]:
    for group in groups:
        names = list(group.types)
        if unfolded:
            names += group.national_ids
        elif group.national_ids:
            names.append(f"{len(group.national_ids)} national types (--all names them)")
        yield group.mode, ", ".join(names) + (f" ({', '.join(group.details)})" if group.details else "")


def _section(title: str, rows: list[Row]) -> None:
    click.secho(f"\n{one_line(title)}", bold=True)
    width = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
    for label, text in rows:
        if not label:
            click.echo(f"  {one_line(text)}")
            continue
        lines = textwrap.wrap(one_line(text), max(width - _LABEL_WIDTH - 2, 30), break_on_hyphens=False)
        shown = click.style(label.ljust(_LABEL_WIDTH), fg=MODE_COLOURS.get(label))
        click.echo(f"  {shown}" + f"\n  {' ' * _LABEL_WIDTH}".join(lines))
