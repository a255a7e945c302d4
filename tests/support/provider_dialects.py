"""One reply in each dialect, as a whole body and as stream events."""

import json
from dataclasses import dataclass
from itertools import zip_longest

DONE = b"data: [DONE]\n\n"


@dataclass
class Reply:
    text: str
    tool_text: str = ""
    tools: list = ()
    piece: int = 3

    @property
    def arguments(self):
        return json.dumps({"text": self.tool_text})

    def cut(self, text):
        return [text[start : start + self.piece] for start in range(0, len(text), self.piece)]


def chunk(delta, finish=None, index=0):
    choice = {"index": index, "delta": delta, "finish_reason": finish}
    return {"id": "c", "object": "chat.completion.chunk", "created": 0, "model": "m", "choices": [choice]}


def chat(reply, choices=1):
    calls = [
        {"id": f"call_{n}", "type": "function", "function": {"name": name, "arguments": reply.arguments}}
        for n, name in enumerate(reply.tools)
    ]
    message = {"role": "assistant", "content": reply.text, **({"tool_calls": calls} if calls else {})}
    finish = "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": 5, "completion_tokens": 7, "total_tokens": 12}

    def choice_events(index):
        yield chunk({"role": "assistant", "content": ""}, index=index)
        for piece in reply.cut(reply.text):
            yield chunk({"content": piece}, index=index)
        for n, call in enumerate(calls):
            head = {**call, "index": n, "function": {**call["function"], "arguments": ""}}
            yield chunk({"tool_calls": [head]}, index=index)
        for piece in reply.cut(reply.arguments):
            for n in range(len(calls)):
                yield chunk({"tool_calls": [{"index": n, "function": {"arguments": piece}}]}, index=index)
        yield chunk({}, finish, index)

    def events():
        for turn in zip_longest(*map(choice_events, range(choices))):
            yield from turn
        yield {**chunk({}), "choices": [], "usage": usage}
        yield DONE

    whole = {"id": "c", "object": "chat.completion", "created": 0, "model": "m", "usage": usage}
    whole["choices"] = [{"index": n, "message": message, "finish_reason": finish} for n in range(choices)]
    return whole, events()


def completions(reply):
    def body(text, finish):
        choice = {"index": 0, "text": text, "finish_reason": finish}
        return {"id": "c", "object": "text_completion", "created": 0, "model": "m", "choices": [choice]}

    return body(reply.text, "stop"), [*(body(p, None) for p in reply.cut(reply.text)), body("", "stop"), DONE]


def messages(reply, name="msg_0", thinking=None):
    blocks = [{"type": "thinking", "thinking": thinking[0], "signature": thinking[1]}] if thinking else []
    blocks.append({"type": "text", "text": reply.text})
    for n, tool in enumerate(reply.tools):
        blocks.append(
            {"type": "tool_use", "id": f"toolu_{name}_{n}", "name": tool, "input": {"text": reply.tool_text}}
        )
    stop = {"stop_reason": "tool_use" if reply.tools else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 5, "output_tokens": 7}
    whole = {
        "id": name,
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": blocks,
        "usage": usage,
        **stop,
    }

    def events():
        yield {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}}
        yield {"type": "ping"}
        for index, block in enumerate(blocks):
            empty, kind, field = {
                "thinking": ({"thinking": "", "signature": ""}, "thinking_delta", "thinking"),
                "text": ({"text": ""}, "text_delta", "text"),
                "tool_use": ({"input": {}}, "input_json_delta", "partial_json"),
            }[block["type"]]
            yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
            deltas = [{"type": kind, field: piece} for piece in reply.cut(block.get(field, reply.arguments))]
            if block.get("signature"):
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": stop, "usage": usage}
        yield {"type": "message_stop"}

    return whole, events()


def responses(reply, name="resp_0", request=None):
    request = request or {}
    part = {"type": "output_text", "text": reply.text, "annotations": []}
    items = [
        {"id": "msg_0", "type": "message", "role": "assistant", "status": "completed", "content": [part]}
    ]
    if request.get("reasoning"):
        summary = [{"type": "summary_text", "text": f"Thinking of {reply.tool_text}"}]
        items.insert(0, {"id": "rs_0", "type": "reasoning", "summary": summary})
    kinds = {tool.get("name"): tool.get("type") for tool in request.get("tools", [])}
    for n, tool in enumerate(reply.tools):
        call = {"id": f"fc_{n}", "call_id": f"call_{n}", "name": tool}
        if kinds.get(tool) == "custom":
            items.append({**call, "type": "custom_tool_call", "input": reply.tool_text})
        else:
            items.append({**call, "type": "function_call", "arguments": reply.arguments})
    whole = {
        "id": name,
        "object": "response",
        "created_at": 0,
        "model": "m",
        "status": "completed",
        "output": items,
    }
    whole |= {"instructions": request.get("instructions"), "tools": request.get("tools", []), "top_p": 1.0}

    def text_steps(stem, field, text, place):
        for piece in reply.cut(text):
            yield f"{stem}.delta", {**place, "delta": piece, "logprobs": []}
        yield f"{stem}.done", {**place, field: text, "logprobs": []}

    def item_steps(index, item):
        place = {"item_id": item["id"], "output_index": index}
        field = next(key for key in ("content", "summary", "arguments", "input") if key in item)
        yield "output_item.added", {"output_index": index, "item": {**item, field: item[field][:0]}}
        if field in ("content", "summary"):
            holder = "content_part" if field == "content" else "reasoning_summary_part"
            stem = "output_text" if field == "content" else "reasoning_summary_text"
            place[f"{field}_index"], piece = 0, item[field][0]
            yield f"{holder}.added", {**place, "part": {**piece, "text": ""}}
            yield from text_steps(stem, "text", piece["text"], place)
            yield f"{holder}.done", {**place, "part": piece}
        else:
            yield from text_steps(f"{item['type']}_{field}", field, item[field], place)
        yield "output_item.done", {"output_index": index, "item": item}

    def steps():
        for kind in ("created", "in_progress"):
            yield kind, {"response": {**whole, "status": "in_progress", "output": []}}
        for index, item in enumerate(items):
            yield from item_steps(index, item)
        yield "completed", {"response": whole}

    return whole, (
        {"type": f"response.{kind}", "sequence_number": n, **rest} for n, (kind, rest) in enumerate(steps())
    )


def item_list(text):
    item = {
        "id": "msg_0",
        "type": "message",
        "role": "user",
        "content": [{"type": "input_text", "text": text}],
    }
    return {"object": "list", "data": [item], "has_more": False, "first_id": "msg_0", "last_id": "msg_0"}
