"""Users' own recognizers, in Presidio's YAML."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import regex
import yaml

from .patterns import scores
from .patterns.labels import lower
from .patterns.presidio_classes import presidio
from .patterns.scanner import REPLACED
from .settings import DetectorSetupError
from .span import DEFAULT_THRESHOLD, Span

TIMEOUT_SECONDS = 2.0
"""For one pattern, per `_TIMEOUT_LENGTH` characters."""
_TIMEOUT_LENGTH = 64_000
DEFAULT_FLAGS = regex.DOTALL | regex.MULTILINE | regex.IGNORECASE
_CONTEXT_BONUS = 0.35
_LEAST_WITH_CONTEXT = 0.4
_CONTEXT_WORDS = 6
_CONTEXT_LENGTH = 100
# The `ner` setting chooses the engine that these entries stand for.
_NLP_RECOGNIZERS = ("SpacyRecognizer", "StanzaRecognizer", "TransformersRecognizer")
_BOOKKEEPING = ("enabled", "type", "class_name", "supported_languages", "score_thresholds", "country_code")


class OwnRecognizer:
    """Runs a Presidio pattern recognizer in any language. Unlike Presidio, it fails on a time-out."""

    def __init__(self, recognizer: Any, flags: int, thresholds: dict[str, float]) -> None:
        self._recognizer = recognizer
        self.entity_type: str = recognizer.supported_entities[0]
        self._patterns = [(regex.compile(p.regex, flags), float(p.score)) for p in recognizer.patterns]
        self._context = [lower(word) for word in recognizer.context or ()]
        self._threshold = float(thresholds.get(self.entity_type, thresholds.get("default", 0)))

    def __call__(self, text: str) -> Iterator[Span]:
        for span, in_context in self.matches(text):
            if span.score >= self._threshold:
                # Presidio reports every score by default, so a low one must not mean "never hidden" here.
                lifted = in_context or (span.score and not self._context)
                yield span._replace(score=max(span.score, DEFAULT_THRESHOLD)) if lifted else span

    def matches(self, text: str, context: Sequence[str] = ()) -> Iterator[tuple[Span, bool]]:
        """Each match with Presidio's score, and whether a context word is before it or among `context`."""
        timeout = TIMEOUT_SECONDS * (1 + len(text) // _TIMEOUT_LENGTH)
        given = any(word in lower(each) for each in context for word in self._context)
        for pattern, base in self._patterns:
            for match in pattern.finditer(text, timeout=timeout):
                valid = self._recognizer.validate_result(match[0])
                if not match[0] or valid is False or self._recognizer.invalidate_result(match[0]):
                    continue
                score = scores.CERTAIN if valid else base
                in_context = given or self._in_context(text, match.start())
                if in_context:
                    score = min(scores.CERTAIN, max(score + _CONTEXT_BONUS, _LEAST_WITH_CONTEXT))
                yield Span(*match.span(), self.entity_type, score), in_context

    def _in_context(self, text: str, position: int) -> bool:
        if not self._context:
            return False
        words = lower(text[max(0, position - _CONTEXT_LENGTH) : position]).split()
        before = " ".join(words[-_CONTEXT_WORDS:])
        return any(word in before for word in self._context)


@dataclass
class RecognizerFiles:
    recognizers: list[OwnRecognizer] = field(default_factory=list)
    built_in_types: set[str] = field(default_factory=set)
    """The types of the predefined recognizers that the files list."""
    with_more_context: list[Any] = field(default_factory=list)
    """Predefined recognizers with context words of the user's."""

    def load(self, path: Path) -> None:
        document = read_yaml(path)
        if isinstance(registry := document.get("recognizer_registry"), dict):  # a whole analyzer's file
            document = registry
        entries = document.get("recognizers")
        if not isinstance(entries, list):
            raise DetectorSetupError(f"{path}: expected a list under `recognizers`")
        for number, entry in enumerate(entries, 1):
            try:
                self._add(
                    {"name": entry, "type": "predefined"} if isinstance(entry, str) else dict(entry), document
                )
            except (ValueError, TypeError, KeyError, AttributeError, regex.error) as error:
                cause = f"missing key {error}" if isinstance(error, KeyError) else error
                raise DetectorSetupError(f"{path}: recognizer {number}: {cause}") from error

    def _add(self, entry: dict[str, Any], document: dict[str, Any]) -> None:
        if not entry.get("enabled", True):
            return
        arguments = {
            key: value for key, value in entry.items() if key not in _BOOKKEEPING and value is not None
        }
        if entities := arguments.pop("supported_entities", None):
            arguments.setdefault("supported_entity", entities[0])
        for key in ("context", "deny_list"):
            if not isinstance(arguments.get(key, []), list):
                raise ValueError(f"`{key}` must be a list")
        context = list(arguments.get("context", ()))
        for language in entry.get("supported_languages") or ():
            if isinstance(language, dict):
                context += language.get("context") or ()
        if context:
            arguments["context"] = [str(word) for word in context]
        if "deny_list" in arguments:
            arguments["deny_list"] = [str(word) for word in arguments["deny_list"]]
        is_custom = "patterns" in arguments or "deny_list" in arguments
        if (
            entry.get("type", "custom" if is_custom or "supported_entity" in arguments else "predefined")
            == "custom"
        ):
            if "supported_entity" not in arguments:
                raise KeyError("supported_entity")
            recognizer = presidio().pattern_recognizer.from_dict(arguments)
        elif (recognizer := self._predefined(entry.get("class_name") or entry["name"], arguments)) is None:
            return
        if not re.fullmatch(r"\w+", str(recognizer.supported_entities[0]), re.ASCII):
            raise ValueError("`supported_entity` may hold only letters, digits and underscores")
        flags = entry.get("global_regex_flags", document.get("global_regex_flags", DEFAULT_FLAGS))
        self.recognizers.append(OwnRecognizer(recognizer, flags or 0, entry.get("score_thresholds") or {}))

    def _predefined(self, name: str, arguments: dict[str, Any]) -> Any:
        """The recognizer, if the entry changes what it finds; else the built-in rules stand in."""
        if name in _NLP_RECOGNIZERS:
            return None
        build = presidio().predefined.get(name)
        if build is None and name not in REPLACED:
            raise ValueError(f"{name} is not one of Presidio's pattern recognizers")
        own_type = REPLACED.get(name) or build().supported_entities[0]  # type: ignore[misc]
        entity_type = arguments.get("supported_entity", own_type)
        if "patterns" in arguments or entity_type != own_type:
            if build is None:
                raise ValueError(f"{name} cannot be given other patterns or another type; use `type: custom`")
            if "patterns" in arguments:
                return build.from_dict(arguments)
            return build(supported_entity=entity_type, context=arguments.get("context"))
        self.built_in_types.add(own_type)
        if build and "context" in arguments and name not in REPLACED:
            self.with_more_context.append(build(context=arguments["context"]))
        return None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        document = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise DetectorSetupError(f"{path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may be from a deny-list.
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise DetectorSetupError(f"{path}: not valid YAML{place}: {cause}") from None
    if not isinstance(document, dict):
        raise DetectorSetupError(f"{path}: expected a YAML mapping")
    return document
