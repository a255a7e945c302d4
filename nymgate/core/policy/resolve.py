"""Folds a base and the rules that match into the one policy for a request."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import NamedTuple

from nymgate.contract.envelopes import Tenant
from nymgate.core.detect.patterns.scores import NER_CEILING
from nymgate.core.detect.span import DEFAULT_THRESHOLD
from nymgate.core.placeholders.shapes import PlaceholderShapes

from .finders import CustomFinder
from .layers import CompiledBase, CompiledRule
from .note import note_for
from .presets import PRIVACY_PRESETS
from .settings import EntitySettings, Mode, Profile, RuleScope

_ON = EntitySettings()
# In running text only NER finds these, and its scores have a ceiling: a higher threshold would turn them off.
FOUND_BY_NER = frozenset({"PERSON", "STREET_ADDRESS", "LOCATION", "ORGANIZATION"})


class Scope(NamedTuple):
    """All that decides a request's policy."""

    tenant: Tenant = Tenant()
    model: str = ""
    route: str = ""
    provider: str | None = None
    entities: tuple[str, ...] = ()

    def with_model_of(self, content: object) -> "Scope":
        """A gateway takes the model from the body, so that a rule for that model applies."""
        model = content.get("model") if isinstance(content, dict) else None
        return self._replace(model=model) if isinstance(model, str) and not self.model else self


class Treatment(NamedTuple):
    mode: Mode
    threshold: float
    same_length: bool
    rule: str
    """The table that chose the mode."""


@dataclass(frozen=True, eq=False)
class EffectivePolicy:
    base: CompiledBase
    rules: tuple[str, ...]
    treatments: dict[str, Treatment]
    """Only the types that are on."""
    finders: tuple[CustomFinder, ...]
    placeholder_shapes: PlaceholderShapes
    hides_public_figures: bool

    @cached_property
    def types_by_mode(self) -> dict[Mode, frozenset[str]]:
        on = self.treatments.items()
        return {mode: frozenset(name for name, each in on if each.mode == mode) for mode in Mode}

    @cached_property
    def digest(self) -> bytes:
        """Differs between policies that could write the same findings differently."""
        parts = (
            self.base.settings,
            self.treatments,
            self.placeholder_shapes.exact.pattern,
            self.hides_public_figures,
        )
        return hashlib.sha256(repr(parts).encode()).digest()

    @cached_property
    def same_length(self) -> bool:
        return any(treatment.same_length for treatment in self.treatments.values())

    @cached_property
    def notes(self) -> dict[bool, str | None]:
        """By whether the exchange is reversible."""
        settings = self.base.settings
        modes = [treatment.mode for treatment in self.treatments.values() if settings.note]
        tools = bool(settings.restore_tool_arguments)
        return {
            reversible: note_for(modes, reversible=reversible, tools=tools, same_length=self.same_length)
            for reversible in (False, True)
        }


class Policy:
    def __init__(
        self,
        bases: Sequence[CompiledBase],
        rules: Sequence[CompiledRule],
        *,
        detectable: frozenset[str],
        on_by_default: frozenset[str],
    ) -> None:
        """The first base is `[policy]`, and the rest are profiles."""
        self.bases, self.rules = bases, rules
        self._detectable, self._on_by_default = detectable, on_by_default
        layers = [base.layer for base in bases] + [rule.layer for rule in rules]
        self._finders = [finder for each in layers for finder in each.finders]
        self.entity_types = detectable | {finder.entity_type for finder in self._finders}
        self.placeholder_shapes = PlaceholderShapes(self.entity_types)
        self.resolve = lru_cache(maxsize=1024)(self._resolve)
        self.fold = lru_cache(maxsize=256)(self._fold)

    @property
    def observing(self) -> list[str]:
        """The bases under which nothing is changed."""
        return [base.name for base in self.bases if base.settings.observe_only]

    def _resolve(self, scope: Scope) -> EffectivePolicy:
        rules = tuple(rule for rule in self.rules if _matches(rule.settings.scope, scope))
        return self.fold(self._base_for(scope.tenant), rules, frozenset(scope.entities))

    def _base_for(self, tenant: Tenant) -> CompiledBase:
        """Letter case counts only between profiles that differ in nothing else."""
        profiles = [(base, base.settings) for base in self.bases if isinstance(base.settings, Profile)]
        matching = (
            base
            for name, members in ((tenant.key, "keys"), (tenant.project, "projects"))
            if name is not None
            for spelling in (str, str.casefold)
            for base, profile in profiles
            if spelling(name) in map(spelling, getattr(profile, members))
            and (profile.org is None or spelling(profile.org) == spelling(tenant.org or ""))
        )
        return next(matching, self.bases[0])

    def _fold(
        self, base: CompiledBase, rules: tuple[CompiledRule, ...], requested: frozenset[str]
    ) -> EffectivePolicy:
        written = dict.fromkeys(self._on_by_default, _ON) | base.layer.entities
        asked = {name: settings for name, settings in written.items() if settings.mode}
        if requested:
            asked = {name: settings for name, settings in asked.items() if settings.mode == Mode.BLOCK} | {
                name: asked.get(name, _ON) for name in requested
            }
        layers = [
            (base.name, asked, base.layer),
            *((r.settings.name, r.layer.entities, r.layer) for r in rules),
        ]
        treatments: dict[str, Treatment] = {}
        finders: list[CustomFinder] = []
        for table, entities, layer in layers:
            # A custom type that a table names without defining it is found by every definition in the file.
            borrowed = entities.keys() - self._detectable - {finder.entity_type for finder in layer.finders}
            finders += [
                *layer.finders,
                *(finder for finder in self._finders if finder.entity_type in borrowed),
            ]
            for name, settings in entities.items():
                if settings.mode:
                    threshold = settings.threshold or written.get(name, _ON).threshold or DEFAULT_THRESHOLD
                    threshold = min(threshold, NER_CEILING) if name in FOUND_BY_NER else threshold
                    own = Treatment(settings.mode, threshold, settings.placeholder == "same_length", table)
                    treatments[name] = _tighter(treatments.get(name, own), own)
        if base.settings.observe_only:
            treatments = {
                name: each._replace(mode=Mode.OBSERVE, same_length=False) for name, each in treatments.items()
            }
        tables = [base.settings, *(rule.settings for rule in rules)]
        return EffectivePolicy(
            base,
            tuple(rule.settings.name for rule in rules),
            dict(sorted(treatments.items())),
            tuple(finder for finder in dict.fromkeys(finders) if finder.entity_type in treatments),
            self.placeholder_shapes,
            not base.settings.allow_public_figures
            or any(PRIVACY_PRESETS.intersection(table.presets) for table in tables),
        )


def _tighter(old: Treatment, new: Treatment) -> Treatment:
    decisive = new if new.mode >= old.mode else old
    return decisive._replace(
        threshold=min(old.threshold, new.threshold), same_length=old.same_length and new.same_length
    )


def _matches(rule: RuleScope, scope: Scope) -> bool:
    """Rules only tighten, so matching is generous: any letter case, and any provider when none is named."""
    tenant = scope.tenant
    pairs = [
        (rule.org, tenant.org),
        (rule.team, tenant.team),
        (rule.project, tenant.project),
        (rule.key, tenant.key),
        (rule.model, scope.model),
        (rule.route, scope.route),
        (rule.provider if scope.provider else (), scope.provider),
    ]
    return all(not wanted or (actual and any_glob(wanted, actual)) for wanted, actual in pairs)


def any_glob(globs: tuple[str, ...], actual: str) -> bool:
    actual = actual.casefold()
    return any(actual == glob or fnmatchcase(actual, glob) for glob in map(str.casefold, globs))
