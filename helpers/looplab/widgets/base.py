"""What every widget needs: a way to be shown, and a place for its errors."""

from collections.abc import Callable

import ipywidgets as w
from IPython.display import display

from looplab.simulator import Stop
from looplab.text import clip
from looplab.views import View, notice

RERUN = "Run this cell to get the controls."
RERUN_NOTE = 'If you see "Error displaying widget" in place of the controls, run this cell again.'


def present(*parts: View | w.Widget) -> None:
    """Show views and widgets in order, each as its own output.

    A saved notebook loses its widgets and keeps its views, so what must be read goes in a view.
    """
    for part in parts:
        if isinstance(part, View):
            display(part)  # type: ignore[no-untyped-call]
        else:
            display({**part._repr_mimebundle_(), "text/plain": RERUN}, raw=True)  # type: ignore[no-untyped-call]


def reporting(place: w.HTML, action: Callable[[], object]) -> Callable[..., None]:
    """`action` as a callback that shows its error in `place`. JupyterLab would show nothing."""

    def callback(*_: object) -> None:
        try:
            action()
        except (Exception, Stop, SystemExit) as error:
            text = clip(f"{type(error).__name__}: {error}", 1000)
            place.value = notice("This control failed.", text, "bad").html

    return callback


def button(label: str, place: w.HTML, action: Callable[[], object]) -> w.Button:
    control = w.Button(description=label, layout={"width": "auto"})
    control.on_click(reporting(place, action))
    return control


def row(*controls: w.Widget) -> w.HBox:
    return w.HBox(controls, layout={"flex_flow": "row wrap", "align_items": "center"})
