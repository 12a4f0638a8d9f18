"""One question: choose, then see every option explained."""

from collections.abc import Callable

import ipywidgets as w

from looplab import progress
from looplab.questions import Question, QuestionError, bank, built_in
from looplab.views import View, render
from looplab.widgets.base import button, present, reporting, row

Chosen = frozenset[str]


def ask(id: str) -> None:
    """Show a predict question."""
    question = built_in().get(id) or bank().get(id)
    if question is None:
        raise QuestionError(f"There is no question {id!r}.")
    feedback = w.HTML()

    def answer(chosen: Chosen) -> None:
        if not feedback.value:  # a second try is made with the answer in sight
            record(question, chosen)
        feedback.value = explained(question, chosen).html

    controls = w.VBox([choices(question, feedback, answer), feedback])
    present(posed(question, "Predict."), controls, explained(question, frozenset()))


def choices(question: Question, place: w.HTML, answer: Callable[[Chosen], None]) -> w.HBox:
    """A button for each option; or, when several are right, a box for each and one button."""
    if question.picks == 1:

        def choose(key: str) -> Callable[[], None]:
            return lambda: answer(frozenset(key))

        buttons = [button(letter, place, choose(o.key)) for letter, o in question.lettered]
        for each in buttons:
            each.layout.width = "56px"
        return row(*buttons)

    boxes = {
        option.key: w.Checkbox(description=letter, indent=False, layout={"width": "56px"})
        for letter, option in question.lettered
    }

    def ticked() -> Chosen:
        return frozenset(key for key, box in boxes.items() if box.value)

    submit = button(f"Answer with {question.picks}", place, lambda: answer(ticked()))
    submit.disabled = True
    enable = reporting(place, lambda: setattr(submit, "disabled", len(ticked()) != question.picks))
    for box in boxes.values():
        box.observe(enable, "value")
    return row(*boxes.values(), submit)


def record(question: Question, chosen: Chosen) -> None:
    wrong = sorted(chosen - question.answer)
    progress.record("answer", question.id, chosen == question.answer, wrong)


def posed(question: Question, heading: str) -> View:
    options = [f"{letter}. {option.text}" for letter, option in question.lettered]
    text = "\n".join([f"{heading} {question.stem}", *options])
    return render("question", text, question=question, heading=heading)


def explained(question: Question, chosen: Chosen) -> View:
    text = "Open this notebook in JupyterLab for the answer."
    is_right = chosen == question.answer
    return render("explanation", text, question=question, chosen=chosen, is_right=is_right)
