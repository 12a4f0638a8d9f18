"""What one reply means."""

from enum import StrEnum

from anthropic.types import Message


class Outcome(StrEnum):
    """What a caller can act on. Only `complete` is an answer."""

    complete = "complete"
    truncated = "truncated"
    declined = "declined"
    needs_tools = "needs_tools"
    incomplete = "incomplete"
    empty = "empty"


OUTCOMES: dict[str | None, Outcome] = {
    "end_turn": Outcome.complete,
    "stop_sequence": Outcome.complete,
    "tool_use": Outcome.needs_tools,
    "max_tokens": Outcome.truncated,
    "model_context_window_exceeded": Outcome.truncated,
    "refusal": Outcome.declined,
    "pause_turn": Outcome.incomplete,
    "schema_enforcement_failed": Outcome.incomplete,
}


def text_of(message: Message) -> str:
    return "".join(block.text for block in message.content if block.type == "text")


def is_unknown(message: Message) -> bool:
    """Whether the stop reason is new, missing, or promises a tool call that is not there."""
    if message.stop_reason == "tool_use":
        return not any(block.type == "tool_use" for block in message.content)
    return message.stop_reason not in OUTCOMES


def classify(message: Message) -> Outcome:
    """The outcome of this reply, if nothing more is tried."""
    if is_unknown(message):
        return Outcome.incomplete
    if message.stop_reason == "end_turn" and not text_of(message).strip():
        return Outcome.empty
    return OUTCOMES[message.stop_reason]
