"""A strict stand-in for the Messages API, and builders for its scripts."""

from looplab.simulator.budget import Runaway, ScriptEnded, Stop
from looplab.simulator.core import Simulator
from looplab.simulator.replies import (
    broken_stream,
    call,
    http_error,
    reply,
    search,
    thinking,
    unprocessed,
)

__all__ = [
    "Runaway",
    "ScriptEnded",
    "Simulator",
    "Stop",
    "broken_stream",
    "call",
    "http_error",
    "reply",
    "search",
    "thinking",
    "unprocessed",
]
