"""Bytes that are nearly what each parser expects, since random ones end at the first check."""

import json

from hpack import Encoder
from hypothesis import strategies as st

from nymgate.core.document.dialects import TABLE
from tests.limits import frames
from tests.limits.parsers import LABEL
from tests.sanitizer.harness import EMAIL, NAME
from tests.support import provider_dialects as dialects
from tests.support.provider import sse

TYPES = """text thinking tool_use tool_result function_call function_call_output image input_image base64 url
    image_generation_call computer_screenshot message reasoning input_json_delta user assistant tool""".split()  # noqa: SIM905
KEYS = sorted({*TABLE.body, *TABLE.block, *TABLE.tool, *TABLE.schema})
_STRUCTURAL_KEYS = "messages content type role name input arguments tools source data documents metadata"
_AWKWARD = ['"', "\\", "\n", " ", "é", "😀", "\ud83d", "\0", "<", "<PERSON_", "[", "{", "data:;base64,"]

_texts = st.lists(st.sampled_from([EMAIL, NAME, LABEL, "word", *_AWKWARD]), max_size=3).map("".join)
_keys = st.sampled_from(_STRUCTURAL_KEYS.split()) | st.sampled_from(KEYS) | _texts
_numbers = st.sampled_from([0, -1, 1.5, 4556737586899855, 10**30, 1e300])
_scalars = st.one_of(_texts, st.just(EMAIL), st.sampled_from([*TYPES, None, True]), _numbers)
values = st.recursive(
    _scalars,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(_keys, inner, max_size=4) | inner.map(json.dumps)
    ),
    max_leaves=12,
)


def _places(node):
    for slot in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, slot
        yield from _places(node[slot])


@st.composite
def altered(draw, originals):
    """A well-formed value with a few of its parts replaced by anything."""
    root = [json.loads(json.dumps(draw(originals)))]
    for _ in range(draw(st.integers(0, 2))):
        places = list(_places(root))
        holder, slot = places[draw(st.integers(0, len(places) - 1))]
        holder[slot] = draw(values)
    return root[0]


@st.composite
def damaged(draw, originals):
    """Left alone half of the time."""
    data = draw(originals)
    if draw(st.booleans()):
        start = draw(st.integers(0, len(data)))
        data = data[:start] + draw(st.binary(max_size=3)) + data[start + draw(st.integers(0, 3)) :]
    return data


def _encoded(value):
    return json.dumps(value).encode()


_reply = dialects.Reply(f"Hi {LABEL} {EMAIL}", f"{LABEL} {EMAIL}", ["send"], piece=16)
_exchanges = [
    dialects.chat(_reply),
    dialects.messages(_reply, "msg", (f"Of {LABEL}", "")),
    dialects.responses(_reply, "resp", {"model": "m"}),
]
_streams = [[event for event in events if isinstance(event, dict)] for _, events in _exchanges]
_chat, _message, _response = answers = [whole for whole, _ in _exchanges]
_tool = {"name": "send", "description": EMAIL, "parameters": {"properties": {"to": {"default": EMAIL}}}}
_image = {"type": "image", "title": EMAIL, "source": {"type": "base64", "data": "aGk="}}
_requests = [
    {"model": "m", "messages": [_chat["choices"][0]["message"]], "tools": [{"function": _tool}]},
    {
        "system": EMAIL,
        "messages": [{"role": "user", "name": NAME, "content": [*_message["content"], _image]}],
    },
    {"model": "m", "input": _response["output"], "prompt": {"variables": {"who": EMAIL}}},
]

documents = damaged((values | altered(st.sampled_from(_requests + answers))).map(_encoded))

json_texts = damaged(
    st.builds(json.dumps, values, ensure_ascii=st.booleans(), indent=st.sampled_from([None, 1])).map(
        lambda text: text.encode(errors="replace")
    )
)

event_streams = damaged(
    st.builds(
        lambda events, newline: b"".join(
            sse(event)
            if isinstance(event, dict) and str(event.get("type")).isascii()
            else b"data: [DONE]\n\n"
            for event in (events if isinstance(events, list) else [events])
        ).replace(b"\n", newline),
        altered(st.sampled_from(_streams)),
        st.sampled_from([b"\n", b"\r\n", b"\r"]),
    )
)

_line = st.one_of(
    st.fixed_dictionaries({"channel": st.sampled_from("ab"), "text": _texts}, optional={"format": _scalars}),
    st.fixed_dictionaries({"text": _texts, "held": st.integers(-1, 5)}),
    st.sampled_from([{"close": "a"}, {"end": True}]),
)
ndjson = damaged(
    altered(
        st.lists(_line, max_size=5).map(lambda lines: [{"seq": n, **line} for n, line in enumerate(lines)])
    )
    .map(lambda lines: lines if isinstance(lines, list) else [lines])
    .map(lambda lines: b"\n".join(map(_encoded, lines)))
)


def _frame(kind, flags, stream, payload):
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


_ids = st.sampled_from([1, 1, 3, 3, 0, 2, 5])
_header = st.tuples(
    st.sampled_from([":status", ":method", ":path", "host", "content-length", "te"]),
    st.sampled_from([b"200", b"100", b"0", b"3", b"", b"CONNECT", b"\xb2", b"\xff"]),
)
_word = st.sampled_from([0, 1, 8, 2**14, 2**31 - 1]).map(lambda number: number.to_bytes(4))
_any_frame = st.one_of(
    st.builds(frames.data, _ids.filter(bool), st.binary(max_size=3), st.booleans()),
    st.builds(
        _frame,
        st.just(1),
        st.sampled_from([4, 5, 0]),
        _ids,
        st.lists(_header).map(lambda h: Encoder().encode(h)),
    ),
    st.builds(_frame, st.sampled_from([3, 8]), st.just(0), _ids, _word),
    st.builds(lambda code, value: _frame(4, 0, 0, code.to_bytes(2) + value), st.integers(1, 8), _word),
    st.builds(lambda last, code: _frame(7, 0, 0, last + code), _word, _word),
    st.builds(_frame, st.integers(0, 16), st.integers(0, 255), _ids, st.binary(max_size=12)),
)
_openings = [
    frames.head(1, "/restore-stream") + frames.head(3, "/sanitize"),
    _frame(1, 4, 1, Encoder().encode([(":status", "200")])),
    b"",
]
http2 = damaged(
    st.builds(
        lambda first, rest: first + b"".join(rest),
        st.sampled_from(_openings),
        st.lists(_any_frame, max_size=6),
    )
)
