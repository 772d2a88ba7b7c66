"""One reply, as each provider streams it. A test checks these against the vendors' types."""

import json
from dataclasses import dataclass, field

CACHED = 40


@dataclass
class Reply:
    calls: list = field(default_factory=list)  # Names and arguments.
    text: str = "So ≈ it."
    cut_off: bool = False
    input_tokens: int = 100  # With the cached ones.
    output_tokens: int = 10
    stop: str = ""  # "refusal" or "content_filter".
    thinks: bool = True

    def pieces(self):
        for index, (name, arguments) in enumerate(self.calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            yield index, f"call_{index}", name, (text[:5], text[5:])


def chat(reply):
    def chunk(delta, finish_reason=None):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"} | {
            "choices": choices
        }

    if reply.thinks:
        yield chunk({"role": "assistant", "content": "", "reasoning": "Let me "})
        for detail in ({"text": "Let me "}, {"text": "see."}, {"signature": "signed"}):
            yield chunk({"reasoning_details": [{"type": "reasoning.text", "index": 0} | detail]})
    text = {"refusal" if reply.stop == "refusal" else "content": reply.text}
    yield chunk({"reasoning": "see." * reply.thinks} | text)
    for index, call_id, name, (start, rest) in reply.pieces():
        function = {"name": name, "arguments": start}
        call = {"index": index, "id": call_id, "type": "function", "function": function}
        yield chunk({"tool_calls": [call]})
        yield chunk({"tool_calls": [{"index": index, "function": {"arguments": rest}}]})
    reason = "length" if reply.cut_off else "tool_calls" if reply.calls else "stop"
    yield chunk({}, reply.stop if reply.stop == "content_filter" else reason)
    usage = {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
        "prompt_tokens_details": {"cached_tokens": CACHED},
    }
    yield chunk({}) | {"choices": [], "usage": usage}


def anthropic(reply):
    def block(index, start, *deltas):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}

    usage = {"input_tokens": reply.input_tokens - CACHED, "output_tokens": 1}
    usage["cache_read_input_tokens"] = CACHED
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    if reply.thinks:
        yield from block(
            0,
            {"type": "thinking", "thinking": "", "signature": ""},
            {"type": "thinking_delta", "thinking": "Let me see."},
            {"type": "signature_delta", "signature": "signed"},
        )
        yield from block(1, {"type": "redacted_thinking", "data": "sealed"})
    yield from block(2, {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})
    for index, call_id, name, parts in reply.pieces():
        deltas = ({"type": "input_json_delta", "partial_json": part} for part in parts)
        start = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
        yield from block(3 + index, start, *deltas)
    reason = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
    reason = "refusal" if reply.stop else reason
    usage = {"output_tokens": reply.output_tokens}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses(reply):
    content = [{"type": "output_text", "text": reply.text, "annotations": []}]
    if reply.stop == "refusal":
        content = [{"type": "refusal", "refusal": reply.text}]
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    items = [
        {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "signed"},
        message | {"content": content, "phase": "commentary"},
    ][0 if reply.thinks else 1 :]
    for _, call_id, name, parts in reply.pieces():
        call = {"call_id": call_id, "name": name, "arguments": "".join(parts)}
        items.append({"type": "function_call"} | call)
    for index, item in enumerate(items):
        place = {"output_index": index, "sequence_number": index}
        early = item | {"encrypted_content": "sig"} if index == 0 else item
        yield {"type": "response.output_item.added", "item": early} | place
        yield {"type": "response.output_item.done", "item": item} | place
    usage = {
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
        "input_tokens_details": {"cached_tokens": CACHED, "cache_write_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 1},
    }
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "usage": usage}
    ending = "response.completed"
    if reply.cut_off or reply.stop == "content_filter":
        ending = "response.incomplete"
        response["incomplete_details"] = {"reason": reply.stop or "max_output_tokens"}
    yield {"type": ending, "sequence_number": 99, "response": response}


EVENTS = {"chat": chat, "anthropic": anthropic, "responses": responses}


def encode(events, kind):
    lines = [": ping\r\n\r\n"]
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event else ""
        lines.append(f"{name}data: {json.dumps(event, ensure_ascii=False, separators=',:')}\n\n")
    return "".join([*lines, "data: [DONE]\n\n" * (kind == "chat")]).encode()


def stream(reply, kind):
    return encode(EVENTS[kind](reply), kind)
