"""The stop for loops that never end, and how it and API errors look in a notebook."""

import linecache
import sys
import threading
import traceback
from functools import cache, partial
from typing import Any

from anthropic import APIError

from looplab.text import printable


class Stop(BaseException):
    """Ends a run that cannot go on.

    It is no `Exception`, so a loop's `except Exception` cannot swallow it, and the SDK does not
    turn it into a connection error.
    """


class Runaway(Stop):
    """The request budget, or a check's time, is spent."""


class ScriptEnded(Stop):
    """A request came after the script's last reply."""


# Set while a check or the playground runs a learner's code, which must not reach the real API.
IS_ON_TRIAL = threading.Event()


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


def _show_briefly(shell: Any, kind: type, error: BaseException, *_: object, **__: object) -> None:
    lines = brief_traceback(error)
    # Without this, IPython spends a second formatting the whole traceback for its history.
    vars(error)["_render_traceback_"] = partial(list, lines)
    shell._showtraceback(kind, error, lines)


def brief_traceback(error: BaseException) -> list[str]:
    """The notebook's own lines and the message, without a hundred lines of the SDK."""
    lines = [
        f"{frame.f_code.co_name.replace('<module>', 'cell')}, line {number}: "
        + linecache.getline(frame.f_code.co_filename, number).strip()
        for frame, number in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == "__main__" and frame.f_code.co_name != "<listcomp>"
    ]
    summary = [f"{type(error).__name__}: {error}", *getattr(error, "__notes__", [])]
    return [printable(line) for line in (*lines[-4:], "", *summary)]
