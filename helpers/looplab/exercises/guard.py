"""Stopping a learner's endless loop, with no threads or signals, so it works in a browser too.

A trace function raises at the loop's backward jump. That jump lies outside any `try` in the loop's
body, so even a bare `except:` cannot swallow the stop.
"""

import dis
import io
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import lru_cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import anthropic

from looplab.simulator import Runaway, Stop
from looplab.simulator.budget import IS_ON_TRIAL

SECONDS = 1.5
MOST_PRINTED = 600
# Asked of the modules, since sysconfig's paths are not the ones that Pyodide imports from.
_HOMES = (Path(dis.__file__).parent, Path(anthropic.__file__).parents[1], Path(__file__).parents[1])
_LIBRARIES = (*map(str, _HOMES), "<frozen")


class Spinning(Runaway):
    """The time ran out."""


def is_learners(code: CodeType) -> bool:
    return not code.co_filename.startswith(_LIBRARIES)


class Printed(io.StringIO):
    """Keeps the start of what is printed, and drops the rest."""

    def write(self, text: str) -> int:
        super().write(text[: max(MOST_PRINTED - self.tell(), 0)])
        return len(text)


class Guard:
    def __init__(self) -> None:
        self.stop: Stop | None = None  # the first stop, even if the learner's code swallowed it
        self.printed = Printed()
        self._deadline = 0.0

    @contextmanager
    def watching(self) -> Iterator[None]:
        outer = sys.gettrace()
        self._deadline = time.monotonic() + SECONDS
        sys._getframe().f_trace_opcodes = True  # Python 3.12 wants this before settrace
        with redirect_stdout(self.printed), redirect_stderr(self.printed):
            IS_ON_TRIAL.set()
            sys.settrace(self._enter)
            try:
                yield
            finally:
                sys.settrace(outer)
                IS_ON_TRIAL.clear()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Do not trace the SDK's work, which tracing would make three times slower."""
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            yield
        finally:
            sys.settrace(tracer)

    def attend(self, client: anthropic.Anthropic) -> None:
        """Pause while this client sends, and note any stop that it raises."""
        send: Callable[..., Any] = client.post

        def post(*args: Any, **kwargs: Any) -> Any:
            start = time.monotonic()
            try:
                with self.paused():
                    return send(*args, **kwargs)
            except Stop as stop:
                self.stop = self.stop or stop
                raise
            finally:  # the request budget bounds this time, and a slow machine is no mistake
                self._deadline += time.monotonic() - start

        client.post = post  # type: ignore[method-assign]

    def _enter(self, frame: FrameType, event: str, arg: object) -> Any:
        if is_learners(frame.f_code) and _back_jumps(frame.f_code):
            frame.f_trace, frame.f_trace_opcodes = self._step, True
            return self._step
        return None

    def _step(self, frame: FrameType, event: str, arg: object) -> Any:
        if event == "opcode" and frame.f_lasti in _back_jumps(frame.f_code):
            if not self.stop and time.monotonic() > self._deadline:
                self.stop = Spinning()
            if self.stop:
                raise self.stop
        return self._step


@lru_cache(maxsize=512)
def _back_jumps(code: CodeType) -> frozenset[int]:
    offsets = set()
    for op in dis.get_instructions(code):
        if "JUMP" in op.opname and op.argval <= op.offset:
            offsets.add(op.offset)
            if (op.arg or 0) > 255:  # Python 3.11 reports only the EXTENDED_ARG before a long jump
                offsets.add(op.offset - 2)
    return frozenset(offsets)
