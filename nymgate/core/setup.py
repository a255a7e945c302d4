"""From a config file to a checked detector and policy."""

import importlib
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from nymgate.common.config import ConfigError, ConfigFile

from .config import CoreSettings, PolicyTables
from .detect.detector import Detector
from .detect.settings import DetectorSettings, DetectorSetupError
from .policy.layers import CompiledBase, CompiledLayer, CompiledRule, completed
from .policy.presets import PRESET_TYPES
from .policy.resolve import Policy
from .policy.settings import DENIED_TERM, Base, Layer, Mode

S = TypeVar("S", bound=CoreSettings, covariant=True)


@dataclass(frozen=True)
class Setup(Generic[S]):
    settings: S
    detector: Detector
    policy: Policy

    @classmethod
    def load(cls, file: ConfigFile, read_settings: Callable[[ConfigFile], S]) -> "Setup[S]":
        """Raises ConfigError with every problem that can be seen."""
        problems: list[str] = []
        detectors = DetectorSettings()
        try:
            settings = read_settings(file)
            detectors = settings.detector
        except ConfigError as error:
            problems += error.problems
        try:
            detector = Detector(detectors)
            policy = load_policy(file, detector)
        except DetectorSetupError as error:
            problems.append(file.problem("sanitizer", str(error)))
        except ConfigError as error:
            problems += error.problems
        if problems:
            raise ConfigError(*problems)
        return cls(settings, detector, policy)


def deny_list_files(file: ConfigFile) -> list[Path]:
    """The files that a config names, even one that is rejected because they are not there yet."""
    folder = file.path.parent if file.path else Path()
    named = (each.get("file") for key, each in _definitions(file.tables) if key == "deny_lists")
    return [folder / os.path.expanduser(name) for name in named if isinstance(name, str)]


def load_policy(file: ConfigFile, detector: Detector) -> Policy:
    known = detector.entity_types | PRESET_TYPES | set(_defined_types(file.tables))
    tables = file.parse(PolicyTables, entity_types=known)
    profiles = [completed(profile, tables.policy) for profile in tables.profiles]
    layers: dict[str, Layer] = {
        "policy": tables.policy,
        **{f"profiles[{index}]": profile for index, profile in enumerate(profiles)},
        **{f"rules[{index}]": rule for index, rule in enumerate(tables.rules)},
    }
    problems = [file.problem(*clash) for clash in _clashes(tables)]
    compiled: dict[str, CompiledLayer] = {}
    for key, layer in layers.items():
        try:
            compiled[key] = CompiledLayer.of(
                layer, detector.default_types if isinstance(layer, Base) else frozenset()
            )
        except ValueError as error:
            problems.append(file.problem(f"{key}.deny_lists", str(error)))
    findable = detector.entity_types | {
        finder.entity_type for each in compiled.values() for finder in each.finders
    }
    if not findable:
        problems.append(file.problem("sanitizer", "every detector is off, so nothing would be hidden"))
    for key, each in compiled.items():
        missing = sorted(
            name for name, settings in each.entities.items() if settings.mode and name not in findable
        )
        if missing:
            problems.append(
                file.problem(key, f"no detector finds {', '.join(missing)}, which this table turns on")
            )
    if problems:
        raise ConfigError(*problems)
    if any(settings.mode == Mode.MASK for each in compiled.values() for settings in each.entities.values()):
        # It takes seconds, which no request should pay.
        importlib.import_module("presidio_anonymizer.operators")
    bases = [CompiledBase("policy", tables.policy, compiled["policy"])]
    bases += [
        CompiledBase(each.name, each, compiled[f"profiles[{index}]"]) for index, each in enumerate(profiles)
    ]
    for base in bases:
        # Built once here, and not by every worker on its first request.
        _ = base.allowed
    rules = [CompiledRule(each, compiled[f"rules[{index}]"]) for index, each in enumerate(tables.rules)]
    return Policy(bases, rules, detectable=detector.entity_types, on_by_default=detector.default_types)


def _defined_types(tables: Any) -> Iterator[str]:
    """Custom types, read ahead of validation so that a misspelt type is reported along with other problems."""
    for _, each in _definitions(tables):
        yield str(each.get("name") or each.get("template") or DENIED_TERM).upper()


def _definitions(table: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Every pattern and deny-list as it was written, with the key that it stands under."""
    if isinstance(table, list):
        for item in table:
            yield from _definitions(item)
    elif isinstance(table, dict):
        for key, value in table.items():
            if key in ("patterns", "deny_lists") and isinstance(value, list):
                yield from ((key, each) for each in value if isinstance(each, dict))
            elif key == "deny":
                yield key, {}
            else:
                yield from _definitions(value)


def _clashes(tables: PolicyTables) -> Iterator[tuple[str, str]]:
    names = Counter(
        ["policy", *(each.name for each in tables.profiles), *(each.name for each in tables.rules)]
    )
    for name, count in names.items():
        if count > 1:
            yield "rules", f'the name "{name}" is taken; every rule and profile needs its own'
    for field in ("projects", "keys"):
        members = Counter(
            (each.org, member) for each in tables.profiles for member in set(getattr(each, field))
        )
        for (_, member), count in members.items():
            if count > 1:
                yield "profiles", f'"{member}" is in the {field} of more than one profile'
