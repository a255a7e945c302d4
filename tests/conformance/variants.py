"""The example sanitizer with one fault edited in, by the case that must catch it."""

import re
from dataclasses import dataclass

from tests.support.services import ROOT

EXAMPLE = ROOT / "examples/minimal_sanitizer.py"


@dataclass(frozen=True)
class Variant:
    edits: tuple[tuple[str, str], ...] = ()

    def __add__(self, other):
        return Variant(self.edits + other.edits)

    def make_app(self, bearer=None):
        source = EXAMPLE.read_text()
        for old, new in self.edits:
            assert source.count(old) == 1, f"the example no longer has exactly one {old!r}"
            indent = re.match(" *", source[source.rfind("\n", 0, source.index(old)) + 1 :])[0]
            source = source.replace(old, new.replace("\n", "\n" + indent))
        namespace = {"__name__": "variant", "SHARED": {}}
        exec(compile(source, str(EXAMPLE), "exec"), namespace)
        return namespace["make_app"](bearer)


def edit(old, new):
    return Variant(((old, new),))


def before(line, added):
    return edit(line, f"{added}\n{line}")


def on_call(code):
    return before('if call.get("truncated") or', code)


def on_reply(code):
    return before("return web.json_response(reply)", code)


def on_restore(code):
    return before('restored = map_strings(call["content"]', code)


def on_answer(code):
    return before("await response.write(json", code)


def open_to(path):
    return edit("if bearer and not", f'if request.path != "{path}" and bearer and not')


LABEL = 'f"<{self._kind}_{self._number}>"'
HIDE = "content = map_strings(content, hider.hide)"
SUBSTITUTE = 'EMAIL.sub(self._label, text) if "@" in text else text'
SPLIT = 'restorer.split(held.get(channel, "") + line["text"])'
CLOSE = 'held.pop(line["close"], "")'
JSON_CHANNEL = 'line.get("format") == "json"'
WRITE = 'await response.write(json.dumps(answer).encode() + b"\\n")'
MAKE_TOKEN = "token = secrets.token_urlsafe()"
READ_LINES = "async for line in lines:"

WIDE_LABELS = edit(LABEL, 'f"\\u27e6\\U0001f512{self._kind.lower()}:{self._number}\\u27e7"')
ANY_TENANT = edit(' or tenant != call["tenant"]', "")
LATEST_EXCHANGE = edit("(0, None, None))", "[*self._exchanges.values()][-1])")
ALL_EXCHANGES = edit(
    "return Restorer(originals)",
    "return Restorer({k: v for *_, each in self._exchanges.values() for k, v in each.items()} | originals)",
)
ANY_CASE = edit("originals)))", "originals)), re.I)") + edit(
    "_originals[match[0]]", "_originals[match[0].upper()]"
)
NEVER_ESCAPES = edit("[1:-1] if in_json else value", "[1:-1] if False else value")
SHARED_HOLDBACK = edit("held = {}", "held = SHARED")
HOLDS_ANY_BRACKET = before(
    "for start in range(", 'if (at := text.rfind("<")) > text.rfind(">"): return text[:at], text[at:]'
)

BROKEN = {
    "sanitize/reply/has-content": on_reply('reply["body"] = reply.pop("content")'),
    "sanitize/reply/no-redirect": on_call(
        'if not request.query: raise web.HTTPTemporaryRedirect("/sanitize?v=2")'
    ),
    "sanitize/reply/no-plaintext": on_reply('reply["mapping"] = hider.labels'),
    "sanitize/findings/never-null": on_reply('reply["findings"] = reply["findings"] or None'),
    "sanitize/findings/fields": edit('{"entity_type":', '{"type":'),
    "sanitize/findings/match-content": edit('"count": hider.count', '"count": 1'),
    "sanitize/token/string": edit(MAKE_TOKEN, "token = secrets.randbits(32)"),
    "sanitize/token/opaque": edit(
        MAKE_TOKEN, "import base64\ntoken = base64.b64encode(json.dumps(originals).encode()).decode()"
    ),
    "sanitize/token/none-if-irreversible": edit('if call["reversible"]:', "if True:"),
    "sanitize/token/none-if-clean": on_reply('reply.setdefault("restoration_token", "unused")'),
    "sanitize/request/partial-tenant": on_call('call["tenant"]["project"]'),
    "sanitize/request/any-trace-id": on_call('import uuid\nuuid.UUID(call["trace_id"])'),
    "sanitize/request/unknown-fields": on_call('if "added_later" in call: raise ValueError'),
    "sanitize/request/malformed": edit('text="not a valid envelope"', "text=await request.text()"),
    "sanitize/entities/listed": edit(
        'if "EMAIL_ADDRESS" in call.get("entities", ["EMAIL_ADDRESS"]):', 'if "entities" not in call:'
    ),
    "sanitize/entities/unlisted": on_call('call.pop("entities", None)'),
    "sanitize/truncated/no-leak": on_call(
        'if isinstance(content, str): return web.json_response({"content": content})'
    ),
    "sanitize/truncated/request-is-2xx": edit('if direction == "response":', "if True:"),
    "sanitize/truncated/response-is-refused": edit('if direction == "response":', "if False:"),
    "sanitize/hide/in-place": edit(
        SUBSTITUTE, "self._label(found) if (found := EMAIL.search(text)) else text"
    ),
    "sanitize/hide/irreversible": edit(HIDE, HIDE + ' if call["reversible"] else content'),
    "sanitize/hide/every-occurrence": edit(
        "EMAIL.sub(self._label, text)", "EMAIL.sub(self._label, text, count=1)"
    ),
    "sanitize/hide/every-dialect": edit(
        HIDE,
        HIDE + ' if "messages" in content or "choices" in content else content',
    ),
    "sanitize/hide/tool-arguments": before("if in_json and EMAIL", "if in_json: return text"),
    "sanitize/hide/to-the-end": edit(SUBSTITUTE, "EMAIL.sub(self._label, text[:9000]) + text[9000:]"),
    "sanitize/hide/deep-nesting": edit("MAX_DEPTH = 100", "MAX_DEPTH = 200"),
    "sanitize/keep/structure": on_reply(
        'reply["content"] = {k: v for k, v in content.items() if v is not None}'
    ),
    "sanitize/keep/clean-text": before("if in_json and EMAIL", "text = text.strip()"),
    "sanitize/placeholder/one-per-value": before("while value not in", "self.labels.pop(value, None)"),
    "sanitize/placeholder/distinct": before("if in_json and EMAIL", "self._number = 0"),
    "sanitize/placeholder/deterministic": edit(LABEL, 'f"<{self._kind}_{secrets.token_hex(4)}>"'),
    "sanitize/response/hides": edit(HIDE, HIDE + ' if direction == "request" else content'),
    "sanitize/response/keeps-placeholders": before(
        "if in_json and EMAIL", 'text = re.sub(r"<\\w+>", "[hidden]", text)'
    ),
    "sanitize/response/own-labels": edit('"NEW_EMAIL_ADDRESS"', '"EMAIL_ADDRESS"'),
    "restore/round-trip": edit("sub(original, text)", "sub(original, text, count=1)"),
    "restore/keeps-the-rest": on_restore('call["content"].pop("usage", None)'),
    "restore/many-values": edit(LABEL, 'f"{self._kind}_{self._number}"'),
    "restore/mangled-stays": ANY_CASE,
    "restore/look-alike-stays": edit("if label not in self._source:", "if True:"),
    "restore/empty-tenant": edit("if expiry < time.monotonic() or", "if not tenant or"),
    "restore/large-answer": edit("64 << 20", "512 << 10"),
    "restore/count/is-a-count": edit('"restored": restorer.count', '"restored": restorer.count > 0'),
    "restore/count/is-right": edit('"restored": restorer.count', '"restored": 1'),
    "restore/repeatable": on_restore(
        'if restorer._pattern.search(str(call)): del self._exchanges[call["restoration_token"]]'
    ),
    "restore/tool-arguments": NEVER_ESCAPES,
    "stream/lines/duplex": before("lines = read_lines(request)", "await request.content.wait_eof()"),
    "stream/lines/open-unanswered": before(READ_LINES, "await response.write(b'{\"ok\": true}\\n')"),
    "stream/lines/one-reply-each": on_answer("if rest and not text: continue"),
    "stream/lines/seq": on_answer('answer["seq"] += 1'),
    "stream/lines/no-nulls": on_answer('answer["text"] = text or None'),
    "stream/lines/newline": edit(WRITE, 'await response.write(b"\\n" + json.dumps(answer).encode())'),
    "stream/lines/any-chunks": edit(
        "(pending + chunk)", "(pending + chunk.decode(errors='replace').encode())"
    ),
    "stream/lines/content-type": edit("application/x-ndjson", "text/plain"),
    "stream/end/alone": on_answer('if line.get("end"): break'),
    "stream/end/hang-up": on_answer('if line.get("end"): self._redeem = None'),
    "stream/reset/discards": SHARED_HOLDBACK,
    "stream/window/lines": edit("for raw in whole:", "for raw in whole[:100]:"),
    "stream/window/bytes": before("for raw in whole:", "if max(map(len, [pending, *whole])) > 65536: return"),
    "stream/restore/whole": edit(f"restorer.restore(ready, {JSON_CHANNEL})", "ready"),
    "stream/restore/any-cut": edit(SPLIT, 'line["text"], ""'),
    "stream/restore/false-start": before("for start in range(", 'if text.count("<") > 1: return text, ""'),
    "stream/restore/mangled-stays": ANY_CASE,
    "stream/restore/equals-buffered": edit('+ line["text"])', '+ line["text"].replace("\\r", ""))'),
    "stream/held/code-points": WIDE_LABELS + edit("len(rest)", 'len(rest.encode("utf-16-le")) // 2'),
    "stream/held/running-total": edit("len(rest)", 'min(len(rest), len(line.get("text", "")))'),
    "stream/held/limit": HOLDS_ANY_BRACKET,
    "stream/held/minimal": before("for start in range(", "return text[:-4], text[-4:]"),
    "stream/held/released": HOLDS_ANY_BRACKET,
    "stream/held/not-when-complete": edit("range(1, len(label))", "range(1, len(label) + 1)")
    + edit(CLOSE, f"restorer.restore({CLOSE}, False)"),
    "stream/close/releases-held": edit(CLOSE, CLOSE + "[:0]"),
    "stream/close/held-is-zero": edit(f"text = {CLOSE}", f"text = rest = {CLOSE}"),
    "stream/close/nothing-held": edit(
        "held[channel] = rest", "held[channel] = rest\nif rest: SHARED[channel] = rest"
    )
    + edit(CLOSE, CLOSE + ' or SHARED.pop(line["close"], "")'),
    "stream/close/reopen": edit(CLOSE, 'held.get(line["close"], "")'),
    "stream/channels/independent": edit(
        'channel = line["channel"]', 'channel = line["channel"][:2] + "content"'
    ),
    "stream/channels/close-one": edit(f"text = {CLOSE}", f"text = {CLOSE}\nheld.clear()"),
    "stream/json/escapes-values": NEVER_ESCAPES,
    "stream/json/keeps-source": edit(
        f"text = restorer.restore(ready, {JSON_CHANNEL})",
        f"text = restorer.restore(ready, False)\nif {JSON_CHANNEL}: text = json.dumps(text)[1:-1]",
    ),
    "stream/json/only-if-marked": edit(JSON_CHANNEL, "True"),
    "restore/scope/tenant": ANY_TENANT,
    "restore/scope/unknown-token": LATEST_EXCHANGE,
    "restore/scope/exchange": ALL_EXCHANGES,
    "restore/scope/shared-trace-id": edit(MAKE_TOKEN, 'token = call["trace_id"]'),
    "stream/scope/tenant": edit('tenant != call["tenant"]', 'tenant.get("org") != call["tenant"].get("org")'),
    "stream/scope/unknown-token": LATEST_EXCHANGE,
    "stream/scope/exchange": ALL_EXCHANGES,
    "stream/scope/concurrent": SHARED_HOLDBACK,
    "sanitize/auth": open_to("/sanitize"),
    "restore/auth": open_to("/restore"),
    "stream/auth": open_to("/restore-stream"),
}

# Other choices that the contract leaves free. The suite must pass them all.
CONFORMING = {
    "as it is": Variant(),
    "labels beyond ASCII": WIDE_LABELS,
    "hashed labels": edit(
        LABEL,
        "f\"[[{hmac.new(self._kind.encode(), f'{value}{self._number}'.encode(), 'md5').hexdigest()[:9]}]]\"",
    ),
    "optional fields left out": on_reply('del reply["findings"]')
    + edit(', "restored": restorer.count', "")
    + on_answer('answer = {k: v for k, v in answer.items() if v or k == "seq"}'),
    "blank lines and raw UTF-8": edit(
        WRITE, 'await response.write(b"\\n" + json.dumps(answer, ensure_ascii=False).encode() + b"\\r\\n")'
    ),
    "a foreign token leaves the text alone": edit(
        'raise web.HTTPNotFound(text="unknown token")', 'return Restorer({"\\0\\0": ""})'
    ),
    "a token works once": edit("self._exchanges.get(", "self._exchanges.pop("),
}
