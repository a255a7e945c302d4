"""A base or a rule, with its presets expanded and its patterns compiled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nymgate.core.detect.span import DEFAULT_THRESHOLD
from nymgate.core.detect.terms import Terms, fold

from .deny_lists import read_terms
from .finders import CustomFinder, compile_regex, regex_finder, terms_finder
from .presets import PRESETS
from .settings import Base, DenyList, EntitySettings, Layer, Profile, Rule

Entities = dict[str, EntitySettings]

_DEFAULTS = EntitySettings(threshold=DEFAULT_THRESHOLD)


@dataclass(frozen=True)
class CompiledLayer:
    """What one table asks for: settings by entity type, and the finders of its own types."""

    entities: Entities
    finders: tuple[CustomFinder, ...]

    @classmethod
    def of(cls, layer: Layer, already_on: frozenset[str] = frozenset()) -> "CompiledLayer":
        """Raises ValueError for a deny-list file that cannot be read."""
        finders: list[CustomFinder] = []
        for part in (*(PRESETS[name] for name in layer.presets), layer):
            finders += [regex_finder(pattern.name, pattern.regex) for pattern in part.patterns]
            finders += [terms_finder(each.name, _terms(each)) for each in _deny_lists(part)]
        # A pattern named after a built-in type cannot loosen it: observing one SECRET pattern still hides the others.
        added = {
            name: _stricter(_DEFAULTS if name in already_on else None, settings)
            for name, settings in _additions(layer).items()
        }
        # The table's own `entities` has the last word, and may turn a preset's type off again.
        return cls(_changed(added, layer.entities), tuple(dict.fromkeys(finders)))


def completed(profile: Profile, base: Base) -> Profile:
    """What a profile does not set stays as in `[policy]`, so that nothing is dropped by omission."""
    inherited = {key: value for key, value in base if key not in profile.model_fields_set}
    own = _additions(profile)
    entities = {name: _stricter(own.get(name), settings) for name, settings in base.entities.items()}
    return profile.model_copy(update=inherited | {"entities": _changed(entities, profile.entities)})


def _additions(layer: Layer) -> Entities:
    """What a table's presets, patterns and deny-lists ask for."""
    added: Entities = {}
    for part in (*(PRESETS[name] for name in layer.presets), layer):
        asked: list[tuple[str, EntitySettings]] = [] if part is layer else [*part.entities.items()]
        asked += [(pattern.name, pattern) for pattern in part.patterns]
        asked += [(each.name, each) for each in _deny_lists(part)]
        for name, settings in asked:
            added[name] = _stricter(added.get(name), settings)
    return added


def _changed(entities: Entities, changes: Entities) -> Entities:
    """An entry overrides only the keys that it sets: `CREDIT_CARD = "block"` keeps a preset's threshold."""
    result = entities | changes
    for name in entities.keys() & changes.keys():
        if entities[name].mode:
            written = {key: getattr(changes[name], key) for key in changes[name].model_fields_set}
            update = {key: value for key, value in written.items() if value is not None}
            result[name] = entities[name].model_copy(update=update)
    return result


def _stricter(one: EntitySettings | None, other: EntitySettings) -> EntitySettings:
    if one is None:
        return other
    return other.model_copy(
        update={
            "mode": max(one.mode, other.mode),
            "threshold": min(filter(None, (one.threshold, other.threshold)), default=None),
            "placeholder": one.placeholder if one.placeholder == other.placeholder else "tagged",
        }
    )


def _deny_lists(layer: Layer) -> tuple[DenyList, ...]:
    return (*layer.deny_lists, *([DenyList(terms=layer.deny)] if layer.deny else ()))


def _terms(deny_list: DenyList) -> list[str]:
    return [*deny_list.terms, *(read_terms(deny_list.file) if deny_list.file else ())]


@dataclass(frozen=True, eq=False)
class CompiledRule:
    settings: Rule
    layer: CompiledLayer


@dataclass(frozen=True, eq=False)
class CompiledBase:
    name: str
    settings: Base
    layer: CompiledLayer

    @cached_property
    def allowed(self) -> Terms:
        return Terms(fold(entry) for entry in self.settings.allow if isinstance(entry, str))

    @cached_property
    def allowed_patterns(self) -> list[Any]:
        return [compile_regex(entry.regex) for entry in self.settings.allow if not isinstance(entry, str)]
