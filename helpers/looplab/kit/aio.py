"""The policy on an async client."""

from typing import Any

from anthropic import AsyncAnthropic

from .metrics import Metrics, observe
from .policy import Attempt, Limits, Result, begin, decide
from .run import LARGEST_UNSTREAMED, streamed_message


async def run_with_policy_async(
    client: AsyncAnthropic,
    *,
    limits: Limits = Limits(),
    metrics: Metrics | None = None,
    **request: Any,
) -> Result:
    """`run_with_policy`, awaited."""
    step: Attempt | Result = begin(request)
    while isinstance(step, Attempt):
        if step.request["max_tokens"] > LARGEST_UNSTREAMED:
            async with client.messages.stream(**step.arguments) as stream:
                await stream.until_done()
                message, request_id = streamed_message(stream), stream.request_id
        else:
            message = await client.messages.create(**step.arguments)
            request_id = getattr(message, "_request_id", None)
        observe(message, metrics, request_id)
        step = decide(step, message, limits)
    return step
