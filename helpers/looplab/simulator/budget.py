"""The stop for loops that never end, and how it and API errors look in a notebook."""

import linecache
import sys
import traceback
from functools import cache
from types import TracebackType
from typing import Any

from anthropic import APIError


class Stop(BaseException):
    """Ends a run that cannot go on.

    It is no `Exception`, so a loop's `except Exception` cannot swallow it, and the SDK does not
    turn it into a connection error.
    """


class Runaway(Stop):
    """The request budget, or a check's time, is spent."""


class ScriptEnded(Stop):
    """A request came after the script's last reply."""


class Budget:
    """Allows so many requests. In a notebook, each cell starts afresh."""

    cell = 0

    def __init__(self, most: int) -> None:
        _watch_notebook()
        self.most = most
        self._spent = 0
        self._cell = Budget.cell

    def spend(self) -> None:
        if self._cell != Budget.cell:
            self._cell, self._spent = Budget.cell, 0
        if self._spent >= self.most:
            raise Runaway(
                f"Stopped after {self.most} requests, which is the request budget. "
                "Does the loop end on every stop reason?"
            )
        self._spent += 1


@cache
def _watch_notebook() -> None:
    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
        shell.events.register("pre_run_cell", _start_cell)
        shell.set_custom_exc((Stop, APIError), _show_briefly)


def _start_cell(info: object) -> None:
    Budget.cell += 1


def _show_briefly(
    shell: Any, kind: type, error: BaseException, trace: TracebackType, **options: object
) -> None:
    """Show the learner's own lines and the message, without a hundred lines of the SDK."""
    lines = [
        f"{frame.f_code.co_name.replace('<module>', 'cell')}, line {number}: "
        + linecache.getline(frame.f_code.co_filename, number).strip()
        for frame, number in traceback.walk_tb(trace)
        if frame.f_globals is shell.user_global_ns
    ]
    notes = getattr(error, "__notes__", [])
    shell._showtraceback(kind, error, [*lines[-4:], "", f"{kind.__name__}: {error}", *notes])
