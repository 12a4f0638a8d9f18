"""The policy on a plain client, and the tool loop on top of it."""

import json
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from anthropic import Anthropic, APIConnectionError, APIError
from anthropic.lib.streaming import AsyncMessageStream, MessageStream
from anthropic.types import Message, ToolResultBlockParam, ToolUseBlock

from .history import ready_for_user
from .metrics import Metrics, observe
from .outcomes import Outcome
from .policy import Attempt, Limits, Result, begin, decide

RunTool = Callable[[str, dict[str, Any]], object]

LARGEST_UNSTREAMED = 21_333  # above this max_tokens, the SDK's create() raises ValueError


def run_with_policy(
    client: Anthropic, *, limits: Limits = Limits(), metrics: Metrics | None = None, **request: Any
) -> Result:
    """Get one turn from the model, recovering within `limits`. Errors of the API pass through."""
    step: Attempt | Result = begin(request)
    while isinstance(step, Attempt):
        if step.request["max_tokens"] > LARGEST_UNSTREAMED:
            with client.messages.stream(**step.arguments) as stream:
                stream.until_done()
                message, request_id = streamed_message(stream), stream.request_id
        else:
            message = client.messages.create(**step.arguments)
            request_id = getattr(message, "_request_id", None)
        observe(message, metrics, request_id)
        step = decide(step, message, limits)
    return step


def run_agent(
    client: Anthropic,
    run_tool: RunTool,
    *,
    max_turns: int = 10,
    limits: Limits = Limits(),
    metrics: Metrics | None = None,
    **request: Any,
) -> Result:
    """Call the policy and run the tools that it hands over, for at most `max_turns` turns.

    The result is the last turn's, with `.attempts` summed over all turns. An error of the API
    gets `.resume_with`, the request to go on from: starting again would run the tools again.
    """
    if max_turns < 1:
        raise ValueError("max_turns must be at least 1.")
    attempts = 0
    for turn in range(1, max_turns + 1):
        try:
            result = run_with_policy(client, limits=limits, metrics=metrics, **request)
        except APIError as error:
            vars(error)["resume_with"] = request
            raise
        attempts += result.attempts
        if result.outcome != Outcome.needs_tools:
            return replace(result, attempts=attempts)
        answers = [
            _answer(call, run_tool) if turn < max_turns else _error(call, "Not run: out of turns.")
            for call in result.message.content
            if call.type == "tool_use"
        ]
        history = [*result.messages, {"role": "user", "content": answers}]
        request = {**result.request, "messages": history}
    return replace(
        result, outcome=Outcome.incomplete, attempts=attempts, messages=ready_for_user(history)
    )


def streamed_message(stream: MessageStream[Any] | AsyncMessageStream[Any]) -> Message:
    """What a finished stream delivered. If it closed early, the stop reason is None."""
    try:
        return stream.current_message_snapshot
    except AssertionError:  # how the SDK reports a stream with no events
        raise APIConnectionError(
            message="The stream closed before its first event.", request=stream.response.request
        ) from None


def _answer(call: ToolUseBlock, run_tool: RunTool) -> ToolResultBlockParam:
    try:
        content = run_tool(call.name, deepcopy(call.input))
    except Exception as error:
        # An error result may not be empty, and str() of a bare exception is.
        return _error(call, str(error).strip() or type(error).__name__)
    # The tool has had its effect by now, so a value that is no string is not worth a 400.
    text = content if isinstance(content, str) else json.dumps(content, default=str)
    return {"type": "tool_result", "tool_use_id": call.id, "content": text}


def _error(call: ToolUseBlock, message: str) -> ToolResultBlockParam:
    return {"type": "tool_result", "tool_use_id": call.id, "content": message, "is_error": True}
