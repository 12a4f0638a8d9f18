"""The conversation as the API reads it: neighbouring messages of one role are one turn."""

from bisect import bisect
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from looplab.rules.findings import Json, Place

SERVER_CALLS = ("server_tool_use", "mcp_tool_use")
THINKING = ("thinking", "redacted_thinking")


@dataclass(slots=True)
class Turn:
    index: int
    role: object
    blocks: list[Json]
    kinds: list[Any]  # each block's type
    starts: list[tuple[int, int]]  # each merged message's index, and its first block's position

    def path(self, position: int | None = None) -> str:
        block = "" if position is None else f".content.{position}"
        return f"messages.{self.index}{block}"

    def place(self, position: int | None = None) -> Place:
        """Where a block, or the turn's first message, is in the caller's list."""
        if position is None:
            return Place(self.starts[0][0])
        message, start = self.starts[bisect(self.starts, position, key=itemgetter(1)) - 1]
        return Place(message, position - start)

    def of_kind(self, *kinds: str) -> list[Json]:
        return [block for block in self.blocks if block.get("type") in kinds]


def blocks_of(content: object) -> list[Json]:
    """A message's content as blocks. What is no block keeps its position, as an empty one."""
    if isinstance(content, list):
        return [block if isinstance(block, dict) else {} for block in content]
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return [content if isinstance(content, dict) else {}]


def merge(messages: list[Any]) -> list[Turn]:
    turns: list[Turn] = []
    for index, message in enumerate(messages):
        if not isinstance(message, dict):
            continue
        role = message.get("role")
        if role == "system" and "output_config" in message and not message.get("content"):
            continue  # a directive with no content may stand anywhere
        blocks = blocks_of(message.get("content"))
        kinds = [block.get("type") for block in blocks]
        if turns and (last := turns[-1]).role == role:
            last.starts.append((index, len(last.blocks)))
            last.blocks += blocks
            last.kinds += kinds
        else:
            turns.append(Turn(len(turns), role, blocks, kinds, [(index, 0)]))
    return turns


def is_server_result(kind: object) -> bool:
    return isinstance(kind, str) and kind.endswith("_tool_result")
