"""Presidio's pattern recognizers, loaded without the rest of the package.

`import presidio_analyzer` brings in spaCy: seconds of start-up and some 80 MB in every worker. The
recognizers need none of it, so their modules are imported under bare parent packages, which are
taken out of `sys.modules` again. A later, ordinary import of Presidio is not affected.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

_PACKAGE = "presidio_analyzer"
_CORE = {
    "analysis_explanation": "AnalysisExplanation",
    "recognizer_result": "RecognizerResult",
    "entity_recognizer": "EntityRecognizer",
    "local_recognizer": "LocalRecognizer",
    "pattern": "Pattern",
    "pattern_recognizer": "PatternRecognizer",
}
_GENERIC = ("credit_card", "crypto", "iban", "mac", "uuid")


class Presidio(NamedTuple):
    pattern_recognizer: Any
    predefined: dict[str, Any]
    """Recognizer classes by name."""
    iban_formats: dict[str, str]


@cache
def presidio() -> Presidio:
    with _bare_packages() as (package, root):
        for module, name in _CORE.items():
            setattr(package, name, getattr(import_module(f"{_PACKAGE}.{module}"), name))
        folder = root / "predefined_recognizers"
        files = [folder / "generic" / f"{name}_recognizer.py" for name in _GENERIC]
        files += sorted(folder.glob("country_specific/*/[!_]*.py"))
        predefined = {}
        for file in files:
            loaded = import_module(_module_name(root, file.with_suffix("")))
            for name, value in vars(loaded).items():
                defined_here = isinstance(value, type) and value.__module__ == loaded.__name__
                if defined_here and issubclass(value, package.PatternRecognizer):
                    predefined[name] = value
        iban = import_module(_module_name(root, folder / "generic" / "iban_patterns"))
        return Presidio(package.PatternRecognizer, predefined, iban.regex_per_country)


@contextmanager
def _bare_packages() -> Iterator[tuple[Any, Path]]:
    spec = PathFinder.find_spec(_PACKAGE)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("presidio-analyzer is not installed")
    root = Path(spec.origin).parent
    imported_before = _forget_presidio()
    try:
        predefined = root / "predefined_recognizers"
        for folder in (root, root / "nlp_engine", predefined, predefined / "generic"):
            module = ModuleType(_module_name(root, folder))
            module.__path__ = [str(folder)]
            sys.modules[module.__name__] = module
        # Recognizers import this for annotations only.
        vars(sys.modules[f"{_PACKAGE}.nlp_engine"])["NlpArtifacts"] = object
        yield sys.modules[_PACKAGE], root
    finally:
        _forget_presidio()
        sys.modules.update(imported_before)


def _forget_presidio() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == _PACKAGE}


def _module_name(root: Path, path: Path) -> str:
    return ".".join(path.relative_to(root.parent).parts)
