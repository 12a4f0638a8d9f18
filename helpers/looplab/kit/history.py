"""Growing a history so that the API will still take it. No function changes its arguments."""

from typing import Any

from anthropic.types import Message

# Plain dicts, so that a history can be saved as JSON. The caller's own may hold SDK blocks.
History = list[Any]
Block = dict[str, Any]

THINKING = ("thinking", "redacted_thinking")
SERVER_CALLS = ("server_tool_use", "mcp_tool_use")


def with_reply(history: History, message: Message) -> History:
    """Add the parts of a reply that can be sent back."""
    blocks: list[Block] = [
        block.to_dict(mode="json", warnings=False)
        for block in message.content
        if not (block.type == "text" and not block.text.strip())
        and not (block.type == "thinking" and not block.signature)
        # Under any other stop reason a call may be cut short, however whole it looks.
        and not (block.type == "tool_use" and message.stop_reason != "tool_use")
    ]
    return history + _assistant_turn(blocks)


def with_nudge(history: History) -> History:
    return [*ready_for_user(history), {"role": "user", "content": "Please continue."}]


def ready_for_user(history: History) -> History:
    """Make it safe to add user text: no server tool call may be left waiting before it."""
    blocks = [block for message in history for block in _blocks(message)]
    answered = {block.get("tool_use_id") for block in blocks}
    ready: History = []
    edited = False
    for message in history:
        kept = []
        for block in (before := _blocks(message)):
            if block["type"] in SERVER_CALLS and block["id"] not in answered:
                edited = True
            elif not (edited and block["type"] in THINKING):  # bound to what came before it
                kept.append(block)
        ready += [message] if len(kept) == len(before) else _assistant_turn(kept)
    if ready and ready[-1]["role"] == "system":  # only the assistant may follow one
        ready.append({"role": "assistant", "content": []})
    return ready


def ready_to_resume(history: History) -> History:
    """Make a paused history ready to send. It ends on the assistant, with no user turn added."""
    last = history[-1]
    if not (blocks := _blocks(last)) or blocks[-1]["type"] != "text":
        return history
    if not any(block["type"] in SERVER_CALLS or "tool_use_id" in block for block in blocks):
        return with_nudge(history)  # plain text alone would be rejected as a prefill
    ending = {**blocks[-1], "text": blocks[-1]["text"].rstrip()}
    return history[:-1] + _assistant_turn([*blocks[:-1], ending])


def _blocks(message: Any) -> list[Block]:
    """An assistant message's blocks, as dicts."""
    if message["role"] != "assistant" or isinstance(message["content"], str):
        return []
    return [b if isinstance(b, dict) else b.to_dict(warnings=False) for b in message["content"]]


def _assistant_turn(blocks: list[Block]) -> History:
    """One assistant turn, or none if nothing is left. It may not end in thinking."""
    while blocks and blocks[-1]["type"] in THINKING:
        blocks = blocks[:-1]
    return [{"role": "assistant", "content": blocks}] if blocks else []
