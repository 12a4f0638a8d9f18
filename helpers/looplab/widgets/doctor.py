"""The doctor in a notebook."""

import json
from typing import Any

import ipywidgets as w

from looplab.doctor import Unreadable, as_text, consult, summary
from looplab.rules import plain
from looplab.views import View, notice, render
from looplab.widgets.base import Pane, present


def doctor(conversation: Any = None) -> View | None:
    """Examine a request, a messages list or JSON text. With none, show a box to paste one into."""
    if conversation is not None:
        is_text = isinstance(conversation, str | bytes)
        return _report(conversation if is_text else json.dumps(plain(conversation), default=repr))
    pane = Pane()
    box = w.Textarea(placeholder="Paste JSON here", rows=8, layout={"width": "95%"})
    present(w.VBox([box, pane.button("Examine", lambda: pane.show(_report(box.value))), pane]))
    return None


def _report(data: str | bytes) -> View:
    try:
        mistakes = consult(data)
    except Unreadable as error:
        return notice("Unreadable.", str(error), "bad")
    return render("doctor", as_text(mistakes), mistakes=mistakes, summary=summary(mistakes))
