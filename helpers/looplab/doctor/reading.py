"""From a file's bytes to the conversations in it, or to a message that says what it is instead."""

import json
import re
from collections.abc import Iterator
from typing import Any

from looplab.rules import Json
from looplab.rules.shape import listed, messages_of

LARGEST = 256_000_000  # bytes; the API takes at most 128 MB
DEEPEST = 200

TOO_DEEP = f"This is nested more than {DEEPEST} levels deep, which is the doctor's limit."
SAVE_IT = "Save the request with json.dump(request, file, default=lambda block: block.to_dict())."
PRINTED_PYTHON = re.compile(r"'|(None|True|False)\b|[A-Z]\w+(\[\w+\])?\(")
NOT_SPACE = re.compile(r"\S")


class Unreadable(ValueError):
    """The input is not a conversation that the doctor can examine."""


def conversations(data: bytes | str) -> list[tuple[str, Json | list[Any]]]:
    """Each request or messages list in `data`, with a label if there are several."""
    if len(data) > LARGEST:
        raise Unreadable(
            f"This is over {LARGEST // 10**6} MB, more than the API or the doctor takes."
        )
    try:
        text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
    except UnicodeError:
        raise Unreadable("This is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    values = [(f"line {line}", value) for line, value in _values(text)]
    if not values:
        raise Unreadable(f"This is empty. {SAVE_IT}")
    _check_depth([value for _, value in values])

    only = values[0][1] if len(values) == 1 else None
    if only and isinstance(only, list) and all(_has(item, "messages") for item in only):
        values = [(f"request {number}", item) for number, item in enumerate(only, 1)]
    elif _are_messages([value for _, value in values]):
        values = [("", [value for _, value in values])]
    if len(values) == 1:
        values = [("", values[0][1])]
    for label, value in values:
        if problem := _what_else(value):
            raise Unreadable(f"{label.capitalize() or 'This'} is {problem}")
    return values


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """The JSON values in `text`, one after another, each with the line that it starts on."""
    decoder, line, counted, end = json.JSONDecoder(), 1, 0, 0
    while start := NOT_SPACE.search(text, end):
        line += text.count("\n", counted, start.start())
        counted = start.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except RecursionError:
            raise Unreadable(TOO_DEEP) from None
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            if PRINTED_PYTHON.match(text, error.pos):
                raise Unreadable(f"This is printed Python, not JSON ({where}). {SAVE_IT}") from None
            there = text[error.pos : error.pos + 20]
            raise Unreadable(
                f"This is not valid JSON at {where}: {error.msg}, and found {there!r}. "
                "JSON has no comments, code fences or trailing commas."
            ) from None
        except ValueError:
            raise Unreadable(f"A number in the value at line {line} is too long to read.") from None
        yield line, value


def _check_depth(level: list[Any]) -> None:
    for _ in range(DEEPEST):
        level = [
            inner
            for outer in level
            if isinstance(outer, (dict, list))
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, (dict, list))
        ]
    if level:
        raise Unreadable(TOO_DEEP)


def _what_else(value: Any) -> str | None:
    """What `value` is and what to do about it, if it is no request or messages list."""
    if _is_response(value) or _has(value, "choices"):
        return "a response, not a request. Save the arguments that you passed to messages.create."
    if _has(value, "error") and not _has(value, "messages"):
        return "an error response, not a request. Save the request that caused it."
    if not isinstance(value, list) and not _has(value, "messages"):
        return f'neither a list of messages nor a request with "messages" in it. {SAVE_IT}'
    messages = messages_of(value)
    tools = [] if isinstance(value, list) else listed(value, "tools")
    is_claudes = any(
        _has(b, "input") for m in messages if isinstance(m, dict) for b in listed(m, "content")
    )
    if not is_claudes and (
        any(
            _has(m, key)
            for m in messages
            for key in ("tool_calls", "tool_call_id", "function_call")
        )
        or any(_has(tool, "function") for tool in tools)
    ):
        return (
            "an OpenAI-style history. For Claude, put each of tool_calls in the assistant's "
            "content as a tool_use block, send each tool message as a tool_result block in a user "
            "message, and describe tools with name, description and input_schema."
        )
    return None


def _are_messages(lines: list[Any]) -> bool:
    """Whether the lines are one conversation, with a message on each."""
    is_whole = any(isinstance(line, list) or _has(line, "messages") for line in lines)
    return not is_whole and any(_has(line, "role") and not _is_response(line) for line in lines)


def _is_response(value: Any) -> bool:
    return _has(value, "stop_reason") and _has(value, "content")


def _has(value: Any, key: str) -> bool:
    return isinstance(value, dict) and key in value
