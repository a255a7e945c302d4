"""The form in which a dialect says what its bodies hold. The walk and restoring both read it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from typing import Any

from .places import Place

Json = dict[str, Any]


class Role(Enum):
    """What a field holds. A field with no role is scanned as data."""

    OPAQUE = auto()  # never read or changed
    VERBATIM = auto()  # a model's name or a signature: unread, unless it is plainly data under the same key
    ID = auto()  # names a call, a tool or something that the provider stores, so a placeholder would break it
    SETTING = auto()  # an enum or an option
    CLIENT_ID = auto()  # the client's name for its user or session: data, except for UUIDs and digests
    METADATA = auto()  # data, in which the table knows some keys
    CONTENT = auto()  # text, or blocks of it
    OUTPUT = auto()  # the same, from a tool
    RETURNED = auto()  # from the caller's own tool: an object is data unless it is a known part
    JSON = auto()  # JSON in a string, perhaps cut off
    INPUT = auto()  # what a tool is given: free text, or an object of data
    DATA = auto()  # free-form: keys and numbers count too
    TOOL = auto()  # a tool's or a format's definition
    SCHEMA = auto()
    NAMED_SCHEMAS = auto()
    VARIABLES = auto()
    BODY = auto()  # a request within a request
    GENERATED = auto()  # an image or an embedding in an answer


def roles(**keys_by_role: str) -> dict[str, Role]:
    return {key: Role[role.upper()] for role, keys in keys_by_role.items() for key in keys.split()}


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


@dataclass(frozen=True)
class Table:
    # Roles by key: at the top of a body, in a message or any block below it, and in a tool's definition.
    body: dict[str, Role] = field(default_factory=dict)
    block: dict[str, Role] = field(default_factory=dict)
    tool: dict[str, Role] = field(default_factory=dict)
    # The same in a JSON Schema, and in `metadata`.
    schema: dict[str, Role] = field(default_factory=dict)
    metadata: dict[str, Role] = field(default_factory=dict)
    # By a block's type, the roles that differ from those in `block`.
    block_by_type: dict[str, dict[str, Role]] = field(default_factory=dict)
    # By the body's key, the most characters that each string in it may have.
    longest: dict[str, int] = field(default_factory=dict)

    # An object with one of these keys is a body, and not the caller's own data.
    body_keys: tuple[str, ...] = ()
    # So is one that has a `model` and one of these.
    body_keys_beside_model: tuple[str, ...] = ()
    # And so is one that passes one of these tests.
    body_tests: tuple[Callable[[Json], bool], ...] = ()
    # The body's fields that the model reads first, and those that hold the conversation, each in reading order.
    preamble: tuple[str, ...] = ()
    conversation: tuple[str, ...] = ()
    # An object with one of these keys is a message, though it has neither a role nor a type.
    message_keys: tuple[str, ...] = ()
    # The roles of messages that belong to the preamble, and the roles and types of those that the model wrote.
    system_roles: tuple[str, ...] = ()
    model_roles: tuple[str, ...] = ()
    model_types: tuple[str, ...] = ()

    # A block calls a tool if it stands under one of these keys, or if its type has one of these endings.
    tool_call_keys: tuple[str, ...] = ()
    tool_call_endings: tuple[str, ...] = ()
    # Parts of the types of stream events that carry a tool's input.
    tool_input_events: tuple[str, ...] = ()
    # A block holds what the caller's tool returned if it has one of these roles or types, or stands under one of
    # these keys.
    tool_result_keys: tuple[str, ...] = ()
    tool_result_roles: tuple[str, ...] = ()
    tool_result_types: tuple[str, ...] = ()
    # The types of block that such a result may be made of. Any other object in it is data.
    tool_result_parts: tuple[str, ...] = ()

    # Where blocks keep files, and the keys under which a message keeps them beside its content.
    attachments: tuple[Place, ...] = ()
    beside_content: tuple[str, ...] = ()
    # The body's fields that take a picture and no text.
    picture_fields: tuple[str, ...] = ()

    # A block's fields that spell its text token by token.
    logprobs_keys: tuple[str, ...] = ()

    # By a block's type, whether it is signed.
    signed: dict[str, Callable[[Json], object]] = field(default_factory=dict)
    # The same for blocks that the provider wrote and wants back unchanged, though they bind nothing before them.
    sealed: dict[str, Callable[[Json], object]] = field(default_factory=dict)
    # Paths in a request to a token that continues the last message, which must then be as the provider wrote it.
    resumption_paths: tuple[tuple[str, ...], ...] = ()

    # The types of the blocks and events whose text is the answer itself, and the prefixes of those that wrap one.
    answer_types: tuple[str, ...] = ()
    answer_wrappers: tuple[str, ...] = ()
    # A request that passes one of these tests is for embeddings.
    embedding_tests: tuple[Callable[[Json], bool], ...] = ()
    # Paths in a request to the type of the format that the answer must have.
    format_paths: tuple[tuple[str, ...], ...] = ()
    # Body fields that, when set, mean that the provider keeps the history, or that the model will reason.
    state_keys: tuple[str, ...] = ()
    reasoning_keys: tuple[str, ...] = ()


def combined(tables: Iterable[Table]) -> Table:
    """Raises ValueError if two tables give one key different meanings."""
    whole: dict[str, Any] = {}
    for table in tables:
        for name in (each.name for each in fields(Table)):
            part = getattr(table, name)
            if isinstance(part, tuple):
                whole[name] = tuple(dict.fromkeys((*whole.get(name, ()), *part)))
                continue
            so_far = whole.setdefault(name, {})
            if clashes := [key for key, value in part.items() if so_far.setdefault(key, value) is not value]:
                raise ValueError(f"dialects disagree about {name}: {', '.join(clashes)}")
    return Table(**whole)


def at(value: Any, *path: str) -> Any:
    """None where the path does not exist."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def has_signature(block: Json) -> object:
    return block.get("signature")


def always(block: Json) -> bool:
    return True
