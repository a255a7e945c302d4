"""Reads the one TOML file, and turns everything wrong with it into plain sentences."""

import difflib
import json
import os
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import tomli
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from .errors import NymgateError

GATEWAY_TABLES = (
    "server",
    "providers",
    "routes",
    "virtual_keys",
    "pii_sanitizer",
    "egress",
    "cache",
    "logging",
)
SANITIZER_TABLES = ("sanitizer", "policy", "profiles", "rules")
SANITIZER_PORT = 4100
# `nymgate run` sets this for its services: JSON tables whose keys replace the file's.
OVERRIDES_ENV = "NYMGATE_OVERRIDES"

SectionT = TypeVar("SectionT", bound="Section")


class ConfigError(NymgateError):
    """One line per problem, each with its file and key."""

    def __init__(self, *problems: str) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        super().__init__("\n".join(self.problems))


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / path.expanduser()).absolute()


def _must_exist(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    return path


ConfigPath = Annotated[Path, AfterValidator(_beside_config)]
"""Relative to the config file, so that the working directory does not matter."""
ExistingFile = Annotated[ConfigPath, AfterValidator(_must_exist)]
Port = Annotated[int, Field(ge=1, le=65535, strict=True)]


@dataclass(frozen=True)
class ConfigFile:
    """A parsed file. Each service validates its own tables."""

    path: Path | None = None
    tables: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path | None) -> "ConfigFile":
        if path is None:
            return cls()
        try:
            return cls(path, tomli.loads(read_text(path)))
        except tomli.TOMLDecodeError as error:
            # Pasted from a web page, a curly quote or a no-break space looks right.
            found = error.doc[error.pos : error.pos + 1]
            hint = "" if found.isascii() else f": found {unicodedata.name(found, 'an unusual character')}"
            raise ConfigError(f"{path}: {error}{hint}") from None
        except ValueError as error:
            raise ConfigError(f"{path}: {error}") from None

    def parse(self, model: type[SectionT], **context: Any) -> SectionT:
        """Validate the tables that `model` has fields for, and report tables that no service knows."""
        known = (*GATEWAY_TABLES, *SANITIZER_TABLES)
        problems = [
            self.problem(name, f"unknown key{nearest(name, known)}")
            for name in self.tables
            if name not in known
        ]
        own = {name: table for name, table in self._overridden().items() if name in model.model_fields}
        try:
            parsed = model.model_validate(
                own, context={"folder": self.path.parent if self.path else Path(), **context}
            )
        except ValidationError as failure:
            # Pydantic also calls a list too short when it has entries and all of them are wrong.
            errors = [e for e in failure.errors() if not (e["type"] == "too_short" and e["input"])]
            problems += [self.problem(_dotted(e["loc"]), _explain(model, e)) for e in errors]
        if problems:
            raise ConfigError(*problems)
        return parsed

    def problem(self, key: str, message: str) -> str:
        return ": ".join(part for part in (str(self.path or "default config"), key, message) if part)

    def _overridden(self) -> dict[str, Any]:
        tables = dict(self.tables)
        for name, override in json.loads(os.environ.get(OVERRIDES_ENV, "{}")).items():
            written = tables.get(name)
            tables[name] = written | override if isinstance(written, dict) else written or override
        return tables


def default_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "nymgate"


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("the file is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise ValueError(f"cannot read the file: {error.strerror}") from None


def secret_from_env(name: str) -> str:
    # Secret files mounted into the environment often end in a newline.
    value = os.environ.get(name, "").strip()
    if not value:
        # People paste the secret itself here, so only what looks like a variable's name is repeated.
        shown = name if name.isidentifier() and name.isupper() else "that it names"
        raise ValueError(f"the environment variable {shown} is not set")
    return value


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a sentence about an unknown `name`."""
    by_lower = {each.lower(): each for each in known}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0)
    return f'; the nearest is "{by_lower[close[0]]}"' if close else ""


def _dotted(location: tuple[int | str, ...]) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in location if part != "[key]")
    return "".join(parts).removeprefix(".")


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    match error["type"]:
        case "extra_forbidden":
            *parents, name = error["loc"]
            return f"unknown key{nearest(str(name), _model_at(model, parents).model_fields)}"
        case "missing":
            return "this key is required"
        case "too_short" | "string_too_short":
            return "should not be empty"
        case "model_type" | "dict_type":
            return "should be a table"
        case "tuple_type" | "list_type" | "frozen_set_type":
            return "should be a list: [...] for values, [[...]] for tables"
    return error["msg"].removeprefix("Value error, ").removeprefix("Input ")


def _model_at(model: type[BaseModel], location: list[int | str]) -> type[BaseModel]:
    for part in location:
        if isinstance(part, str) and part in model.model_fields:
            model = _model_in(model.model_fields[part].annotation) or model
    return model


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if nested := get_args(annotation):
        return next(filter(None, map(_model_in, nested)), None)
    return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None
