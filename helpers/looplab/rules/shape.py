"""The API's first pass: is every field present, of the right type and allowed?"""

import re
from collections.abc import Iterator, Set
from typing import Any

from looplab.rules.findings import Finding, Json, Place, found

ID_PATTERN = re.compile("^[a-zA-Z0-9_-]+$")
NAME_PATTERN = re.compile("^[a-zA-Z0-9_-]{1,128}$")
TYPE_NAMES = {
    str: "a valid string",
    dict: "an object",
    list: "a valid array",
    int: "a valid integer",
    bool: "a valid boolean",
}


class Shape:
    """An object's required fields with their types, and the other fields that it may hold."""

    def __init__(self, optional: str, **required: type) -> None:
        self.required = required
        self.allowed: Set[str] = {"type", *required, *optional.split()}

    def fits(self, value: Json) -> bool:
        for field, kind in self.required.items():
            if type(value.get(field)) is not kind:
                return False
        return value.keys() <= self.allowed

    def faults(self, value: Json, path: str, place: Place | None = None) -> Iterator[Finding]:
        # A result without its id also leaves a call unanswered: one mistake.
        about = [f"results in {place.message}"] if place and "tool_use_id" in self.required else []
        for field, kind in self.required.items():
            yield from _field(value, field, kind, f"{path}.{field}", place, [path, *about])
        for field in value:
            if field not in self.allowed:
                yield found("extra_field", f"{path}.{field}", place, [path])


BLOCKS = {
    "text": Shape("cache_control citations", text=str),
    "thinking": Shape("", signature=str, thinking=str),
    "redacted_thinking": Shape("", data=str),
    "tool_use": Shape("cache_control caller toolset_name", id=str, name=str, input=dict),
    "tool_result": Shape("cache_control content is_error status toolset_name", tool_use_id=str),
    "server_tool_use": Shape("cache_control caller", id=str, name=str, input=dict),
    "image": Shape("cache_control transformations", source=dict),
    "document": Shape("cache_control citations context title", source=dict),
}
TOOL = Shape(
    "allowed_callers cache_control defer_loading description eager_input_streaming"
    " input_examples strict",
    name=str,
    input_schema=dict,
)
MESSAGE_FIELDS = frozenset({"role", "content"})
SYSTEM_FIELDS = MESSAGE_FIELDS | {"clear_at", "output_config"}


def request_faults(request: Json) -> list[Finding]:
    faults: list[Finding] = []
    if request.get("tools") is not None:
        faults += _field(request, "tools", list, "tools")
    for index, tool in enumerate(listed(request, "tools")):
        faults += _tool_faults(tool, f"tools.{index}")
    faults += _field(request, "messages", list, "messages")
    faults += message_faults(listed(request, "messages"))
    if not isinstance(request.get("system"), str | None):
        faults += _field(request, "system", list, "system")
    for index, block in enumerate(listed(request, "system")):
        faults += _block_faults(block, f"system.{index}", None)
    faults += _field(request, "max_tokens", int, "max_tokens")
    if "anthropic_version" not in request:  # cloud platforms take the model from the URL
        faults += _field(request, "model", str, "model")
    for field, kind in (("stop_sequences", list), ("tool_choice", dict), ("thinking", dict)):
        if request.get(field) is not None:
            faults += _field(request, field, kind, field)
    for index, sequence in enumerate(listed(request, "stop_sequences")):
        if not isinstance(sequence, str):
            faults.append(found("wrong_type", f"stop_sequences.{index}", kind=TYPE_NAMES[str]))
    return faults


def listed(request: Json, field: str) -> list[Any]:
    """The field's list, or an empty one if it holds anything else."""
    value = request.get(field)
    return value if isinstance(value, list) else []


def messages_of(data: Json | list[Any]) -> list[Any]:
    """The messages of a request, or of a bare transcript."""
    return data if isinstance(data, list) else listed(data, "messages")


def message_faults(messages: list[Any]) -> Iterator[Finding]:
    for index, message in enumerate(messages):
        if not isinstance(message, dict):
            yield found("wrong_type", f"messages.{index}", Place(index), kind=TYPE_NAMES[dict])
            continue
        content = message.get("content")
        if (
            len(message) != 2
            or message.get("role") not in ("user", "assistant")
            or not isinstance(content, (str, list))
        ):
            yield from _envelope_faults(message, index)
        if isinstance(content, list):
            for position, block in enumerate(content):
                if not _is_ordinary(block):
                    path = f"messages.{index}.content.{position}"
                    yield from _block_faults(block, path, Place(index, position))


def _is_ordinary(block: Any) -> bool:
    """Pass the commonest blocks quickly: the simulator reads the whole history on every call."""
    kind = block.get("type") if isinstance(block, dict) else None
    if kind == "text" or kind == "thinking":
        return BLOCKS[kind].fits(block)
    if kind == "tool_use":
        return BLOCKS[kind].fits(block) and bool(ID_PATTERN.fullmatch(block["id"]))
    if kind == "tool_result" and len(block) == 3 and type(block.get("content")) is str:
        return type(call_id := block.get("tool_use_id")) is str and bool(
            ID_PATTERN.fullmatch(call_id)
        )
    return False


def _envelope_faults(message: Json, index: int) -> Iterator[Finding]:
    path, place, role = f"messages.{index}", Place(index), message.get("role")
    about = [path, f"results in {index}"]
    if role is None and "type" in message:
        yield found("bare_block", f"{path}.role", place, about)
        return
    yield from _field(message, "role", str, f"{path}.role", place, about)
    if isinstance(role, str) and role not in ("user", "assistant", "system"):
        yield found("unknown_role", path, place, about, role=role)
        return
    is_directive = role == "system" and "content" not in message and "output_config" in message
    if not is_directive and not isinstance(message.get("content"), str):
        yield from _field(message, "content", list, f"{path}.content", place, about)
    allowed = SYSTEM_FIELDS if role == "system" else MESSAGE_FIELDS
    for field in sorted(message, key=lambda field: field != "id"):
        if field not in allowed:
            yield found("extra_field", f"{path}.{field}", place, [path])


def _block_faults(block: Any, path: str, place: Place | None) -> Iterator[Finding]:
    about = [f"results in {place.message}"] if place else []
    if not isinstance(block, dict):
        rule = "nested_list" if isinstance(block, list) else "wrong_type"
        yield found(rule, path, place, about, kind=TYPE_NAMES[dict])
        return
    kind = block.get("type")
    if not isinstance(kind, str):
        yield from _field(block, "type", str, f"{path}.type", place, about)
        return
    if kind not in BLOCKS:  # the API gains block types faster than this table does
        return
    path = f"{path}.{kind}"
    yield from BLOCKS[kind].faults(block, path, place)
    field = {"tool_use": "id", "tool_result": "tool_use_id"}.get(kind)
    if field and isinstance(value := block.get(field), str) and not ID_PATTERN.fullmatch(value):
        yield found("bad_id", f"{path}.{field}", place, [value], pattern=ID_PATTERN.pattern)
    if kind == "tool_result":
        yield from _result_faults(block, path, place)


def _result_faults(block: Json, path: str, place: Place | None) -> Iterator[Finding]:
    content = block.get("content")
    if isinstance(content, list):
        for index, inner in enumerate(content):
            if isinstance(inner, dict):
                yield from _block_faults(inner, f"{path}.content.{index}", place)
            else:
                yield found("result_list", f"{path}.content.{index}", place, [path])
    elif not isinstance(content, str | None):
        kind = {dict: "an object", bool: "a boolean"}.get(type(content), "a number")
        yield found("result_type", f"{path}.content", place, kind=kind)
    if block.get("is_error") is not None:
        yield from _field(block, "is_error", bool, f"{path}.is_error", place)
    if block.get("is_error") is True and content in (None, "", []):
        yield found("empty_error", path, place)


def _tool_faults(tool: Any, path: str) -> Iterator[Finding]:
    if not isinstance(tool, dict):
        yield found("wrong_type", path, kind=TYPE_NAMES[dict])
    elif tool.get("type") in (None, "custom"):
        if not TOOL.fits(tool):
            yield from TOOL.faults(tool, f"{path}.custom")
        if isinstance(name := tool.get("name"), str) and not NAME_PATTERN.fullmatch(name):
            yield found("tool_name", f"{path}.custom.name", pattern=NAME_PATTERN.pattern)


def _field(
    owner: Json,
    field: str,
    kind: type,
    path: str,
    place: Place | None = None,
    about: list[str] | None = None,
) -> Iterator[Finding]:
    if field not in owner:
        yield found("missing_field", path, place, about or ())
    elif type(owner[field]) is not kind:
        yield found("wrong_type", path, place, about or (), kind=TYPE_NAMES[kind])
