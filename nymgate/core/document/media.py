"""Recognises the attachments in a body, and writes back what takes their place."""

import base64
import re
from enum import Enum, auto
from functools import cached_property
from typing import Any
from urllib.parse import unquote_to_bytes

from nymgate.core.attachments.model import File, Reading
from nymgate.core.attachments.tasks import ReadFile

from .dialects import TABLE, type_of
from .leaf import Kind, Leaf
from .places import REMOVED, Place, removed, text_itself
from .table import Json, Role, at

LINK = "it is a link, and links are never fetched"

# How a data URL begins, and how a PNG, JPEG, GIF and PDF do in base64.
OPENINGS = ("data:", "iVBORw0KGgo", "/9j/", "R0lGOD", "JVBERi0")
_SHORTEST_BARE_FILE = 48
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/_-=\r\n"
_data_url = re.compile(r"data:([\w.+/-]{0,200}(?:;[^;,]{1,300}){0,8}?)(;base64)?,").match
_is_link = re.compile(r"[A-Za-z][A-Za-z\d+.-]{0,30}://").match

# For an attachment that is a value and no block. It is treated as a block with this one key.
IN_TEXT = Place("data", text_itself)
IN_PICTURE_FIELD = Place("data", None)

_PLACES: dict[str, list[Place]] = {}
for _each in TABLE.attachments:
    _PLACES.setdefault(_each.data.partition(".")[0], []).append(_each)
_HINTS = frozenset(_PLACES)


def place_in(block: Json, field: str, role: Role) -> Place | None:
    """A file id is no attachment: the provider has that file."""
    if _HINTS.isdisjoint(block) or "role" in block:
        return None
    is_content = role is Role.CONTENT or role is Role.OUTPUT
    fitting = (
        place
        for key in block
        for place in _PLACES.get(key, ())
        # What a tool returns may be a record with a link to a picture in it, which is data.
        if (is_content or place.anywhere or (role is Role.RETURNED and place.types))
        and (not place.types or type_of(block) in place.types)
        and (not place.under or field in place.under)
        and _at(block, place.data)
        and (place.only_if is None or place.only_if(block))
    )
    return min(fitting, key=_vagueness, default=None)


def _vagueness(place: Place) -> tuple[bool, bool, int]:
    return not place.types, not place.under, -place.data.count(".")


def is_file(text: str) -> bool:
    """Whether a string is a file and nothing else."""
    head = _data_url(text)
    if head and not head[2]:
        return False
    rest = text[head.end() :] if head else text
    return bool(head or len(text) >= _SHORTEST_BARE_FILE) and not rest.encode().translate(None, _BASE64)


class Giver(Enum):
    USER = auto()
    TOOL = auto()
    MODEL = auto()


class Attachment:
    """One file, the block that holds it, and the leaf that its text will be scanned in.

    The file is out of its block until `put_back`, so that the walk can go through the rest.
    """

    def __init__(self, holder: Any, slot: str | int, place: Place, giver: Giver) -> None:
        self._holder, self._slot, self.place, self.giver = holder, slot, place, giver
        self._is_block = place is not IN_TEXT and place is not IN_PICTURE_FIELD
        self._block: Json = holder[slot] if self._is_block else {"data": holder[slot]}
        self._data = _at(self._block, place.data)
        _put(self._block, place.data, None)
        self.leaf = Leaf([""], 0, Kind.PROSE, "", "")
        self.reading = Reading()
        # The picture that was made of it.
        self.picture: bytes | None = None
        # For a file that stands beside a message's content, and not in it.
        self.message: Json | None = None
        # The leaves of its text and of its block, and the container that they ended up in.
        self.leaves = [self.leaf]
        self.container: Any = holder

    def put_back(self) -> None:
        _put(self._block, self.place.data, self._data)

    @property
    def is_alone(self) -> bool:
        """The content is a file itself, and no request."""
        return isinstance(self._data, File)

    @property
    def is_providers_own(self) -> bool:
        return self.place.is_providers_link and self.source == LINK

    def is_name(self, leaf: Leaf) -> bool:
        return any(
            leaf.holder is _above(self._block, path) and leaf.slot == path.rpartition(".")[2]
            for path in self.place.name.split()
        )

    @property
    def name(self) -> str:
        """Sanitized, once the leaves have been rewritten."""
        return self._text_at(self.place.name)

    @cached_property
    def source(self) -> ReadFile | str:
        """The task that reads it, or why there is none."""
        data = self._data
        if isinstance(data, File):
            return ReadFile(data)
        if self.place.cause or not isinstance(data, str):
            return self.place.cause or "it comes in a form that is not known"
        if _is_link(data):
            return LINK
        media_type = self._text_at(self.place.media_type)
        if head := _data_url(data):
            media_type, data = head[1] or media_type, data[head.end() :]
            if not head[2]:
                data = unquote_to_bytes(data)
        return ReadFile(File(data, media_type, self.name))

    def put_text(self, text: str, *, is_notice: bool = False) -> None:
        place = self.place
        if self.message is not None:
            _append(self.message, text)
            self._holder[self._slot] = REMOVED
            return
        fits_notice = is_notice and (isinstance(self._slot, int) or place.text is None)
        write = (self.giver is Giver.TOOL and place.returned) or (fits_notice and place.notice) or place.text
        self._holder[self._slot] = (write or removed)(self._block, text)
        if isinstance(self._holder[self._slot], dict):
            self.container = self._holder[self._slot]

    def put_picture(self, picture: bytes) -> None:
        self.picture = picture
        media_type = "image/png" if picture.startswith(b"\x89PNG") else "image/jpeg"
        data = base64.b64encode(picture).decode()
        if self.place.takes_only_pictures or _data_url(self._data):
            data = f"data:{media_type};base64,{data}"
        _put(self._block, self.place.data, data)
        for path in self.place.media_type.split():
            if _at(self._block, path):
                _put(self._block, path, media_type)
        if not self._is_block:
            self._holder[self._slot] = data

    def _text_at(self, paths: str) -> str:
        values = (_at(self._block, path) for path in paths.split())
        return next((value for value in values if isinstance(value, str)), "")


def close_gaps(attachments: list[Attachment]) -> None:
    """Takes out what was removed. Until now it kept its slot, so that no other index moved."""
    for holder in {id(each._holder): each._holder for each in attachments}.values():
        if isinstance(holder, list):
            holder[:] = [item for item in holder if item is not REMOVED]
        else:
            for key in [key for key, value in holder.items() if value is REMOVED]:
                del holder[key]


def _append(message: Json, text: str) -> None:
    content = message.get("content")
    if isinstance(content, list):
        content.append({"type": "text", "text": text})
    else:
        message["content"] = f"{content}\n\n{text}" if content else text


def _at(block: Json, path: str) -> Any:
    return at(block, *path.split("."))


def _above(block: Json, path: str) -> Any:
    return at(block, *path.split(".")[:-1])


def _put(block: Json, path: str, value: Any) -> None:
    _above(block, path)[path.rpartition(".")[2]] = value
