"""What must hold for any bytes given to a parser of ours. Hypothesis and the long fuzzer share these checks."""

import asyncio
import json
import logging
import random
import re
from contextlib import suppress
from itertools import pairwise

import msgspec
from yarl import URL

from nymgate.contract.duplex import _ClientLink, _Http2Duplex
from nymgate.contract.envelopes import StreamOpen
from nymgate.contract.errors import ContractError, ViolationError
from nymgate.contract.stream_responder import StreamResponder
from nymgate.contract.stream_sender import StreamSender
from nymgate.contract.wire import LineSplitter
from nymgate.core.document.dialects import TABLE, is_sealed
from nymgate.core.document.json_text import cuts_in_json, escape, is_json
from nymgate.core.document.table import Role
from nymgate.core.placeholders.mapping import Entry, Mapping
from nymgate.core.placeholders.shapes import PlaceholderShapes
from nymgate.core.restore.content import restore_content
from nymgate.core.restore.restorer import Restorer
from nymgate.gateway.dialects.anthropic import MessagesEvents
from nymgate.gateway.dialects.openai import ChatEvents
from nymgate.gateway.dialects.responses import ResponsesEvents
from nymgate.gateway.streams.restorer import StreamRestorer
from nymgate.gateway.streams.sse import EventBuffer, data_of, split_events
from nymgate.sanitizer.http.exchange import Response
from nymgate.sanitizer.http.http2 import ServerLink
from tests.limits.frames import PREFACE
from tests.sanitizer.harness import EMAIL, finished

LABEL, VALUE = "<PERSON_1>", 'Iva "Ivy" Dray\\ton'
_SHAPES = PlaceholderShapes(["PERSON"])
_TABLES = TABLE.body, TABLE.block, TABLE.tool, TABLE.schema
# What is documented as never read.
UNREAD_FIELDS = {
    key for table in _TABLES for key, role in table.items() if role in (Role.OPAQUE, Role.VERBATIM)
}


def pieces_of(data):
    """The data chooses its own cuts, so that a failure can be replayed from it alone."""
    dice = random.Random(data)
    cuts = sorted({0, len(data), *(dice.randint(0, len(data)) for _ in range(dice.choice([2, 40])))})
    return [data[start:end] for start, end in pairwise(cuts)]


def restorer(json_answer=False):
    return Restorer(Mapping([Entry(LABEL, "PERSON", VALUE)], json_answer), _SHAPES)


def ndjson(data):
    splitter = LineSplitter()
    lines = [line for piece in pieces_of(data + b"\n") for line in splitter.feed(piece)]
    assert lines == [line for line in data.split(b"\n") if line.strip()]
    responder = StreamResponder(restorer().channel)
    sender = StreamSender(StreamOpen(restoration_token="t"))
    for text in ("<PER", "SON_1>", "x"):
        sender.delta("c", text)
    sender.data_to_send()
    try:
        for seq, line in enumerate(lines):
            assert json.loads(responder.answer(line))["seq"] == seq
    except ViolationError as error:
        assert EMAIL not in str(error)
    try:
        sender.receive(data)
    except ViolationError as error:
        assert EMAIL not in str(error)


def sse(data):
    buffer = EventBuffer()
    runs = [*map(buffer.feed, pieces_of(data)), buffer.finish()]
    source = b"".join(runs)
    assert source == re.sub(rb"\r\n?", b"\n", data)
    for dialect in (ChatEvents, MessagesEvents, ResponsesEvents):
        restored = _relayed(runs, dialect)
        assert len(_payloads(restored)) == len(_payloads(source))
        if b"<" not in source and b"\\u" not in source:
            assert restored == source


def _payloads(stream):
    return [data for event in split_events(stream) if (data := data_of(event))]


def _relayed(runs, dialect):
    """The gateway's stream logic against the sanitizer's."""
    relay, values = StreamRestorer(StreamSender(StreamOpen(restoration_token="t")), dialect), restorer()
    responder, output = StreamResponder(values.channel), b""
    relay.sender.data_to_send()
    for run in [*runs, None]:
        relay.finish() if run is None else relay.feed(run)
        try:
            while lines := relay.sender.data_to_send():
                relay.sender.receive(b"".join(map(responder.answer, lines.splitlines())))
            if relay.has_parts:
                parts = restore_content(msgspec.json.decode(relay.parts_to_restore()), values)
                relay.accept_parts(msgspec.json.encode(parts))
        except msgspec.DecodeError:
            relay.fail()
        output += relay.ready()
    assert relay.empty
    return output


def json_cuts(data):
    text, dice = data.decode(errors="replace"), random.Random(data)
    ends = sorted(dice.sample(range(len(text) + 1), min(len(text) + 1, dice.choice([2, 8]))))
    if not (
        spans := [(start, end, n) for n, (start, end) in enumerate(zip(ends[::2], ends[1::2], strict=False))]
    ):
        return
    for quote_numbers in (True, False):
        hidden, reached, kept = "", 0, []
        for cut in cuts_in_json(text, spans, quote_numbers=quote_numbers):
            assert reached <= cut.start < cut.end <= len(text)
            hidden += text[reached : cut.start] + cut.spell("<X>")
            kept += range(reached, cut.start)
            reached = cut.end
            if "\\" not in text:
                assert cut.value == text[cut.start : cut.end]
        if quote_numbers and is_json(text):
            assert is_json(hidden + text[reached:])
        # Of what a span covers, only JSON's own words and signs may stay.
        syntax = {
            n
            for found in re.finditer(r"true|false|null|\\+(u....|.)", text, re.S)
            for n in range(*found.span())
        }
        stays = {*kept, *range(reached, len(text))} - syntax
        assert "\\u" in text or not [
            n for a, b, _ in spans for n in range(a, b) if n in stays and text[n].isalnum()
        ]


def _parsed(data):
    """As a tuple of one, or empty if the data is no JSON."""
    try:
        return (json.loads(data.decode(), parse_constant=int),)
    except (ValueError, RecursionError):
        return ()


def document(data, jobs):
    """Any JSON gets a 200, and the planted value survives only where the docs say that nothing is read."""
    if not _parsed(data):
        with suppress(ViolationError):
            jobs.sanitize(b'{"content":%b}' % data)
        return
    answer = finished(jobs, type(jobs).sanitize, b'{"content":%b}' % data)
    assert answer.status == 200
    reply = json.loads(answer.body)
    assert not _shows_email(reply["content"])
    assert EMAIL not in json.dumps({**reply, "content": None})


def _shows_email(node):
    if isinstance(node, dict):
        unread = UNREAD_FIELDS | ({"result"} if node.get("type") == "image_generation_call" else set())
        return not is_sealed(node) and any(_shows_email(node[key]) for key in node.keys() - unread)
    return any(map(_shows_email, node)) if isinstance(node, list) else isinstance(node, str) and EMAIL in node


def restoring(data):
    """Nothing changes but placeholders, each into its value."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        content = msgspec.json.decode(data)
        for json_answer in (False, True):
            restored = restore_content(content, restorer(json_answer))
            assert _with_labels(restored) == _with_labels(content)


def _with_labels(node):
    if isinstance(node, dict):
        return [(_with_labels(key), _with_labels(value)) for key, value in node.items()]
    if isinstance(node, list):
        return [_with_labels(item) for item in node]
    return node.replace(VALUE, LABEL).replace(escape(VALUE), LABEL) if isinstance(node, str) else node


class _Sink(asyncio.Transport):
    closed = False

    def write(self, data):
        pass

    def close(self):
        self.closed = True

    def is_closing(self):
        return self.closed


class _Complaints(logging.Handler):
    def __init__(self):
        super().__init__(logging.ERROR)
        self.records = []

    def emit(self, record):
        self.records.append((record.msg, record.args))


async def _echo(request):
    async def chunks():
        while chunk := await request.read():
            yield chunk

    return Response(200, chunks() if request.path == "/restore-stream" else await request.read())


async def _call(link):
    duplex = _Http2Duplex(link.post(URL("http://127.0.0.1/restore-stream"), {}))
    with suppress(ContractError):
        await duplex.write(b"line\n")
        while await duplex.read():
            pass
    duplex.close()


async def _converse(data):
    links, client = set(), _ClientLink()
    server = ServerLink(_echo, links)
    for link, greeting in ((server, PREFACE), (client, PREFACE[24:])):
        link.connection_made(transport := _Sink())
        link.data_received(greeting)
        calls = [asyncio.create_task(_call(link)) for _ in range(2 if link is client else 0)]
        for piece in pieces_of(data):
            await asyncio.sleep(0)
            if not transport.closed:
                link.data_received(piece)
        await asyncio.sleep(0)
        link.connection_lost(None)
        for _ in range(5):
            await asyncio.sleep(0)
        assert not link.streams and len(asyncio.all_tasks()) == 1
        await asyncio.gather(*calls)
    assert not links


def http2(data):
    """Both sides: no exception and no logged error, and a lost connection leaves no task or stream behind."""
    complaints = _Complaints()
    logging.root.addHandler(complaints)
    try:
        asyncio.run(_converse(data))
    finally:
        logging.root.removeHandler(complaints)
    assert not complaints.records, complaints.records
