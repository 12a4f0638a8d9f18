"""Rules on thinking blocks, and the simulator's stand-in for their signatures.

Only the API can verify a real signature. The simulator's own start with "sim" and hold checksums
of what came before the block, so an edited history can be told from the request alone.
"""

from collections.abc import Iterator
from zlib import crc32

from looplab.rules.findings import Finding, Json, found
from looplab.rules.turns import THINKING, Turn, blocks_of

PREFIX = "sim."


def substance(block: Json) -> str:
    """What a block says, without what may change freely, such as `cache_control`."""
    kind = block.get("type")
    if kind == "text":
        text = str(block.get("text"))
        return "" if text.isspace() else text
    if kind == "tool_result":
        content = block.get("content")
        if not isinstance(content, str):
            content = "".join(map(substance, blocks_of(content or "")))
        return f"{block.get('tool_use_id')}{content}"
    if kind in THINKING:  # one may be dropped, or its text edited
        return ""
    if isinstance(arguments := block.get("input"), dict):
        return f"{block.get('id')}{block.get('name')}{sorted(arguments.items())}"
    return str(block.get("tool_use_id", kind))


def setup_text(request: Json) -> str:
    """The system prompt and the tools, as text."""
    tools = request.get("tools")
    described = [
        f"{tool.get('name')}{tool.get('description')}{_sorted(tool.get('input_schema'))}"
        for tool in (blocks_of(tools) if tools else ())
    ]
    return "".join([*map(substance, blocks_of(request.get("system") or "")), *described])


def history_text(turns: list[Turn]) -> str:
    return "".join([substance(block) for turn in turns for block in turn.blocks])


def sign(setup: int, history: int, serial: str) -> str:
    body = f"{PREFIX}{serial}.{setup:x}.{history:x}"
    return f"{body}.{checksum(body):x}"


def thinking_faults(turns: list[Turn]) -> Iterator[Finding]:
    for turn in turns:
        if turn.role != "assistant" or "thinking" not in turn.kinds:
            continue
        seen: dict[str, int] = {}
        for position, block in enumerate(turn.blocks):
            signature = block.get("signature")
            if turn.kinds[position] != "thinking" or not isinstance(signature, str):
                continue
            if not signature or (signature.startswith(PREFIX) and not _is_intact(signature)):
                yield found("bad_signature", turn.path(position), turn.place(position))
            elif signature in seen and (
                turn.place(seen[signature]).message == turn.place(position).message
            ):
                yield found("thinking_modified", turn.path(position), turn.place(position))
            seen[signature] = position


def binding_faults(turns: list[Turn], request: Json | None, history: int) -> Iterator[Finding]:
    """Report the first simulated thinking block whose past has changed."""
    if not any("thinking" in turn.kinds for turn in turns):
        return
    setup = None if request is None else f"{checksum(setup_text(request)):x}"
    for turn in turns:
        pasts = {history}  # a resumed turn's thinking is bound to a point inside the turn
        for position, block in enumerate(turn.blocks):
            if turn.kinds[position] != "thinking":
                history = checksum(substance(block), history)
                pasts.add(history)
            elif _is_intact(signature := str(block.get("signature"))):
                _, _, signed_setup, signed_history, _ = signature.split(".")
                if int(signed_history, 16) not in pasts or setup not in (None, signed_setup):
                    place = turn.place(position)
                    yield found("thinking_unbound", turn.path(position), place, ["results in 0"])
                    return


def _is_intact(signature: str) -> bool:
    body, _, check = signature.rpartition(".")
    return body.startswith(PREFIX) and body.count(".") == 3 and check == f"{checksum(body):x}"


def checksum(text: str, start: int = 0) -> int:
    return crc32(text.encode(errors="replace"), start)


def _sorted(schema: object) -> object:
    """A schema's outline, the same whatever order a store has put its keys in."""
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return sorted(properties) if isinstance(properties, dict) else None
