"""The `[policy]`, `[[profiles]]` and `[[rules]]` tables, as written."""

import re
from enum import IntEnum
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationInfo, model_validator

from nymgate.common.config import ExistingFile, Section, nearest
from nymgate.core.detect.span import LOWEST_THRESHOLD

from .finders import compile_regex
from .templates import TEMPLATES

DENIED_TERM = "DENIED_TERM"


class Mode(IntEnum):
    """From the most lenient to the strictest."""

    OFF = 0
    OBSERVE = 1
    MASK = 2
    ANONYMISE_RESTORE = 3
    ANONYMISE = 4
    REDACT = 5
    BLOCK = 6

    def __str__(self) -> str:
        return self.name.lower()


def _parse_mode(written: object) -> Mode:
    name = str(written).upper().replace("IZE", "ISE")
    if name not in Mode.__members__:
        raise ValueError(f"unknown mode{nearest(name, map(str, Mode))}")
    return Mode[name]


def _type_name(name: str) -> str:
    if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,63}", name):
        raise ValueError("an entity type is written in capitals, digits and underscores, like EMPLOYEE_ID")
    return name


def _findable(name: str, info: ValidationInfo) -> str:
    known = (info.context or {}).get("entity_types")
    if known is not None and name not in known:
        raise ValueError(f"no detector finds this entity type{nearest(name, known)}")
    return name


def _valid_regex(regex: str) -> str:
    compile_regex(regex)
    return regex


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _everything_or_nothing(value: Any) -> Any:
    return ["*"] * value if isinstance(value, bool) else _one_or_many(value)


def _by_tool(value: Any) -> Any:
    tools = _everything_or_nothing(value)
    if isinstance(tools, list | tuple) and all(isinstance(each, str) for each in tools):
        return dict.fromkeys(tools, "*")
    if not isinstance(tools, dict):
        raise ValueError("should be true, false, a list of tools, or a table of tools with their types")
    return tools


def _findable_or_all(name: str, info: ValidationInfo) -> str:
    return name if name == "*" else _findable(name, info)


ToolTypes = Annotated[
    tuple[Annotated[str, AfterValidator(_findable_or_all)], ...], BeforeValidator(_everything_or_nothing)
]
TypeName = Annotated[str, AfterValidator(_type_name)]
Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
PresetName = Literal["gdpr", "hipaa", "pci", "ccpa", "secrets"]


class EntitySettings(Section):
    mode: Annotated[Mode, PlainValidator(_parse_mode)] = Mode.ANONYMISE_RESTORE
    threshold: float | None = Field(default=None, ge=LOWEST_THRESHOLD, le=1)
    placeholder: Literal["tagged", "same_length"] = "tagged"


class Pattern(EntitySettings):
    name: TypeName
    regex: Annotated[str, AfterValidator(_valid_regex)]

    @model_validator(mode="before")
    @classmethod
    def _expand_template(cls, written: Any) -> Any:
        if not isinstance(written, dict) or "template" not in written:
            return written
        own = dict(written)
        template = str(own.pop("template"))
        if template not in TEMPLATES:
            raise ValueError(f"unknown template{nearest(template, TEMPLATES)}")
        return {"name": template.upper(), "regex": TEMPLATES[template], **own}


class AllowedPattern(Section):
    regex: str


def _allowed(written: object) -> str | AllowedPattern:
    if isinstance(written, str):
        return written
    if not (isinstance(written, dict) and list(written) == ["regex"] and isinstance(written["regex"], str)):
        raise ValueError("write text in quotes, or a pattern as { regex = '…' }")
    return AllowedPattern(regex=_valid_regex(written["regex"]))


class DenyList(EntitySettings):
    name: TypeName = DENIED_TERM
    terms: Names = ()
    file: ExistingFile | None = None

    @model_validator(mode="after")
    def _require_terms(self) -> Self:
        if not self.terms and not self.file:
            raise ValueError("give terms, or a file with one term on each line")
        return self


class Layer(Section):
    """What a base and a rule can both say."""

    presets: Annotated[tuple[PresetName, ...], BeforeValidator(_one_or_many)] = ()
    entities: dict[
        Annotated[str, AfterValidator(_findable)],
        Annotated[EntitySettings, BeforeValidator(lambda v: {"mode": v} if isinstance(v, str) else v)],
    ] = Field(default_factory=dict)
    patterns: tuple[Pattern, ...] = ()
    deny: Names = ()
    deny_lists: tuple[DenyList, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _move_birth_template(cls, written: Any) -> Any:
        """Saved configs may name DATE_OF_BIRTH, a built-in type, as a template. Their settings go to the type."""
        patterns = written.get("patterns") if isinstance(written, dict) else None
        for entry in patterns if isinstance(patterns, list) else ():
            match entry, written.get("entities", {}):
                case {"template": "date_of_birth", **own}, dict(entities) if "name" not in own:
                    rest = [other for other in written["patterns"] if other is not entry]
                    return {**written, "entities": {"DATE_OF_BIRTH": own, **entities}, "patterns": rest}
        return written


class Base(Layer):
    observe_only: bool = False
    allow: Annotated[
        tuple[Annotated[str | AllowedPattern, PlainValidator(_allowed)], ...], BeforeValidator(_one_or_many)
    ] = ()
    allow_public_figures: bool = True
    placeholders: Literal["keyed", "numbered"] = "keyed"
    placeholder_scope: Literal["project", "team", "org", "deployment"] = "project"
    unscreened_media: Literal["auto", "strip", "block", "allow"] = "auto"
    # Unset, it acts as "text".
    images: Literal["text", "redact"] | None = None
    # By glob for a tool's name, the types that it gets; "*" stands for all.
    restore_tool_arguments: Annotated[dict[str, ToolTypes], BeforeValidator(_by_tool)] = Field(
        default={"*": ("*",)}
    )
    restore_link_hosts: Annotated[Names, AfterValidator(lambda hosts: tuple(map(str.lower, hosts)))] = ()
    # Unset, the caller decides.
    restore_altered: bool | None = None
    note: bool = True

    @property
    def reads_attachments(self) -> bool:
        """Whoever allows media to go unread wants the provider to see it, unless they also say how pictures go."""
        return self.unscreened_media != "allow" or self.images is not None

    @property
    def tools_for_all_types(self) -> tuple[str, ...]:
        return tuple(glob for glob, types in self.restore_tool_arguments.items() if "*" in types)

    @property
    def types_by_tool(self) -> dict[str, tuple[str, ...]]:
        """The tools that get some types only."""
        return {glob: types for glob, types in self.restore_tool_arguments.items() if "*" not in types}


class Profile(Base):
    name: str = Field(min_length=1)
    org: str | None = None
    projects: Names = ()
    keys: Names = ()

    @model_validator(mode="after")
    def _require_members(self) -> Self:
        if not self.projects and not self.keys:
            raise ValueError("list the projects or keys that use this profile")
        return self


class RuleScope(Section):
    org: Names = ()
    team: Names = ()
    project: Names = ()
    key: Names = ()
    model: Names = ()
    route: Names = ()
    provider: Names = ()


class Rule(Layer):
    name: str = Field(min_length=1)
    scope: RuleScope = RuleScope()
