"""The policy on a stream, for showing text as it arrives."""

from collections.abc import Callable
from typing import Any

from anthropic import Anthropic

from .metrics import Metrics, observe
from .policy import Attempt, Limits, Result, begin, decide
from .run import streamed_message


def stream_with_policy(
    client: Anthropic,
    *,
    on_text: Callable[[str], object],
    on_reset: Callable[[str], object],
    limits: Limits = Limits(),
    metrics: Metrics | None = None,
    **request: Any,
) -> Result:
    """`run_with_policy`, calling `on_text(piece)` for each piece of text.

    The stop reason comes last, so text may be shown and then turn out to be void. Then
    `on_reset(text)` is called: replace all that you have shown with `text`.
    """
    step: Attempt | Result = begin(request)
    while isinstance(step, Attempt):
        kept, pieces = step.text, []
        try:
            with client.messages.stream(**step.arguments) as stream:
                for piece in stream.text_stream:
                    pieces.append(piece)
                    on_text(piece)
                message = streamed_message(stream)
            observe(message, metrics, stream.request_id)
            step = decide(step, message, limits)
        finally:  # an error half-way voids the text too
            if kept + "".join(pieces) != step.text:
                on_reset(step.text)
    return step
