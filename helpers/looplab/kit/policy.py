"""The policy's decisions. Nothing here sends, logs or waits, so every driver can share it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from anthropic.types import Message

from .history import History, ready_for_user, ready_to_resume, with_nudge, with_reply
from .outcomes import Outcome, classify, text_of


@dataclass(frozen=True, kw_only=True)
class Limits:
    """How often each recovery may be tried in one call of the policy."""

    nudges: int = 1
    escalations: int = 1
    growth: int = 4
    max_tokens_cap: int = 32_000
    fallbacks: int = 1
    fallback_model: str = "claude-opus-4-8"
    pauses: int = 3
    schema_retries: int = 1


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    message: Message  # the last reply
    attempts: int
    text: str  # of the replies that were kept
    messages: History  # the history to go on from
    request: dict[str, Any]  # the other arguments, as they now stand


@dataclass(frozen=True)
class Attempt:
    """The next request to send, and what has happened on the way to it."""

    request: dict[str, Any]
    messages: History
    original: History
    text: str = ""
    recovered: tuple[str | None, ...] = ()  # the stop reason of each earlier reply

    @property
    def arguments(self) -> dict[str, Any]:
        return {**self.request, "messages": self.messages}


def begin(arguments: Mapping[str, Any]) -> Attempt:
    # The SDK takes generators, but a retry would find them used up.
    request = {k: list(v) if isinstance(v, Iterator) else v for k, v in arguments.items()}
    if request.pop("stream", False):
        raise TypeError("Leave out stream=True. To stream, call stream_with_policy.")
    if missing := {"model", "max_tokens", "messages"} - request.keys():
        raise TypeError(f"The request is missing {', '.join(sorted(missing))}.")
    messages = list(request.pop("messages"))
    return Attempt(request, messages, original=messages)


def decide(attempt: Attempt, message: Message, limits: Limits) -> Attempt | Result:
    """Given the reply to an attempt, return the next attempt or the result."""
    reason, outcome = message.stop_reason, classify(message)
    if message.container and reason in ("tool_use", "pause_turn"):
        # Code that the API was running waits in this container, which the next request must name.
        given = attempt.request.get("container")
        container = {**(given if isinstance(given, dict) else {}), "id": message.container.id}
        attempt = replace(attempt, request={**attempt.request, "container": container})
    if outcome != Outcome.complete and reason in RECOVERIES:
        recover, limit = RECOVERIES[reason]
        if attempt.recovered.count(reason) < limit(limits) and (
            retry := recover(attempt, message, limits)
        ):
            return replace(retry, recovered=(*attempt.recovered, reason))

    if outcome == Outcome.declined:
        text, messages = "", attempt.original
    elif reason == "schema_enforcement_failed":
        text, messages = attempt.text, attempt.messages
    else:
        text = attempt.text + ("" if outcome == Outcome.empty else text_of(message))
        messages = with_reply(attempt.messages, message)
    if reason == "pause_turn":
        messages = ready_to_resume(messages)
    elif outcome != Outcome.needs_tools:
        messages = ready_for_user(messages)
    return Result(outcome, message, len(attempt.recovered) + 1, text, messages, attempt.request)


# Each recovery returns the next attempt, or None when it could not help.


def nudge(attempt: Attempt, message: Message, limits: Limits) -> Attempt:
    return replace(attempt, messages=with_nudge(with_reply(attempt.messages, message)))


def escalate(attempt: Attempt, message: Message, limits: Limits) -> Attempt | None:
    raised = min(attempt.request["max_tokens"] * limits.growth, limits.max_tokens_cap)
    if raised <= attempt.request["max_tokens"]:
        return None
    return replace(attempt, request={**attempt.request, "max_tokens": raised})


def fall_back(attempt: Attempt, message: Message, limits: Limits) -> Attempt | None:
    category = message.stop_details.category if message.stop_details else None
    if attempt.request["model"] == limits.fallback_model or category == "reasoning_extraction":
        return None
    return replace(attempt, request={**attempt.request, "model": limits.fallback_model})


def resume(attempt: Attempt, message: Message, limits: Limits) -> Attempt:
    messages = ready_to_resume(with_reply(attempt.messages, message))
    return replace(attempt, messages=messages, text=attempt.text + text_of(message))


def ask_again(attempt: Attempt, message: Message, limits: Limits) -> Attempt:
    return attempt


Recovery = Callable[[Attempt, Message, Limits], Attempt | None]

RECOVERIES: dict[str | None, tuple[Recovery, Callable[[Limits], int]]] = {
    "end_turn": (nudge, lambda limits: limits.nudges),  # only when it is empty
    "max_tokens": (escalate, lambda limits: limits.escalations),
    "refusal": (fall_back, lambda limits: limits.fallbacks),
    "pause_turn": (resume, lambda limits: limits.pauses),
    "schema_enforcement_failed": (ask_again, lambda limits: limits.schema_retries),
}
