"""A message as the server-sent events of a stream."""

import json
import re
from collections.abc import Iterator

from looplab.rules import Json

PIECE = re.compile(r"(?:\s*\S+){1,3}|\s+")


def event_stream(message: Json, breaks: str | None) -> bytes:
    frames = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _events(message, breaks))
    return "".join(frames).encode()


def _events(message: Json, breaks: str | None) -> Iterator[Json]:
    ending = {key: message[key] for key in ("stop_reason", "stop_sequence", "stop_details")}
    usage = {**message["usage"], "output_tokens": 1}
    opening = {**message, **dict.fromkeys(ending), "content": [], "usage": usage}
    yield {"type": "message_start", "message": opening}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        start, deltas = _split(block)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        if not breaks:
            yield {"type": "content_block_stop", "index": index}
    if breaks == "error":
        yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    elif not breaks:
        yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
        yield {"type": "message_stop"}


def _split(block: Json) -> tuple[Json, list[Json]]:
    """The block as it starts, and the deltas that complete it."""
    if block["type"] == "text":
        pieces = PIECE.findall(block["text"])
        return {**block, "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces]
    if block["type"] == "thinking":
        return {**block, "thinking": "", "signature": ""}, [
            {"type": "thinking_delta", "thinking": block["thinking"]},
            {"type": "signature_delta", "signature": block["signature"]},
        ]
    if block["type"] in ("tool_use", "server_tool_use"):
        pieces = ["", *PIECE.findall(json.dumps(block["input"]))]
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        return {**block, "input": {}}, deltas
    return block, []
