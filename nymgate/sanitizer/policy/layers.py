"""A base or a rule, with its presets expanded and its patterns compiled."""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

from nymgate.common.config import read_text
from nymgate.sanitizer.terms import Terms, fold

from .finders import CustomFinder, regex_finder, terms_finder
from .presets import PRESETS
from .settings import Base, DenyList, EntitySettings, Layer, Rule


@dataclass(frozen=True)
class Demands:
    """What one table asks for, by entity type."""

    entities: dict[str, EntitySettings]
    finders: tuple[CustomFinder, ...]

    @classmethod
    def of(cls, layer: Layer) -> "Demands":
        """Raises ValueError for a deny-list file that cannot be read."""
        entities: dict[str, EntitySettings] = {}
        finders: list[CustomFinder] = []
        for part in (*(PRESETS[name] for name in layer.presets), layer):
            lists = (*part.deny_lists, *([DenyList(terms=part.deny)] if part.deny else ()))
            finders += [regex_finder(pattern.name, pattern.regex) for pattern in part.patterns]
            finders += [terms_finder(each.name, _terms(each)) for each in lists]
            for custom in (*part.patterns, *lists):
                entities[custom.name] = _stricter(entities.get(custom.name), custom)
            for name, settings in part.entities.items():
                # The table's own `entities` has the last word, and may turn a preset's type off again.
                entities[name] = settings if part is layer else _stricter(entities.get(name), settings)
        return cls(entities, tuple(dict.fromkeys(finders)))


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


def _terms(deny_list: DenyList) -> list[str]:
    try:
        return [*deny_list.terms, *(read_text(deny_list.file).splitlines() if deny_list.file else ())]
    except ValueError as error:
        raise ValueError(f"{deny_list.file}: {error}") from None


@dataclass(frozen=True, eq=False)
class CompiledRule:
    settings: Rule
    demands: Demands


@dataclass(frozen=True, eq=False)
class CompiledBase:
    name: str
    settings: Base
    demands: Demands

    @cached_property
    def allowed(self) -> Terms:
        return Terms(map(fold, self.settings.allow))

    @cached_property
    def public_figures(self) -> Terms:
        if not self.settings.allow_public_figures:
            return Terms(())
        lines = files(__package__).joinpath("public_figures.txt").read_text(encoding="utf-8").splitlines()
        return Terms(fold(line) for line in lines if not line.startswith("#"))
