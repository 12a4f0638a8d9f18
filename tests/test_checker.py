import contextlib
import sys
from functools import partial

import pytest

from looplab import check
from looplab.exercises import guard


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(guard, "SECONDS", 0.2)


def spins(client, request, run_tool, max_turns=10):
    while True:
        pass


def spins_in_a_helper(client, request, run_tool, max_turns=10):
    return partial(spins, client, request, run_tool)()


def floods(client, request, run_tool, max_turns=10):
    while True:
        print("x" * 1000)


def swallows_everything(client, request, run_tool, max_turns=10):
    while True:
        try:  # noqa: SIM105
            client.messages.create(**request)
        except:  # noqa: E722
            pass


def swallows_the_stop_and_returns(client, request, run_tool, max_turns=10):
    with contextlib.suppress(BaseException):
        while True:
            client.messages.create(**request)
    return ""


def recurses(client, request, run_tool, max_turns=10):
    return recurses(client, request, run_tool)


async def awaits(client, request, run_tool, max_turns=10):
    return ""


def raises_base_exception(*args, **kwargs):
    raise GeneratorExit


class Unprintable:
    def __repr__(self):
        raise ValueError


@pytest.mark.parametrize(
    ("function", "says"),
    [
        (spins, "still running"),
        (spins_in_a_helper, "still running"),
        (floods, "still running"),
        (swallows_everything, "sent the same request again"),
        (swallows_the_stop_and_returns, "sent the same request again"),
        (recurses, "RecursionError"),
        (awaits, "no `async`"),
        (raises_base_exception, "GeneratorExit"),
        (lambda *args, **kwargs: sys.exit(1), "`sys.exit`"),
        (lambda *args, **kwargs: Unprintable(), "sent no request"),
        (lambda client: "", "The check calls `safe_loop(client, request, run_tool, max_turns=10)`"),
        ("text", "needs a function"),
        (None, "needs a function"),
    ],
)
def test_a_plain_report_for_anything(function, says, capsys):
    tracer = sys.gettrace()
    report = check("safe_loop", function)
    assert (report.status, says in repr(report)) == ("failed", True), report
    assert len(report._repr_html_()) < 50_000
    assert (capsys.readouterr().out, sys.gettrace()) == ("", tracer)


def test_a_starter_is_not_attempted():
    def starter(text):
        raise NotImplementedError

    assert check("user_turn", starter).status == "not_attempted"


def test_a_misspelt_exercise_gets_a_suggestion():
    assert 'Did you mean "safe_loop"?' in repr(check("safeloop", spins))


def test_what_was_printed_is_in_the_report():
    assert (
        "my own debugging" in check("user_turn", lambda _: print("my own debugging"))._repr_html_()
    )


def test_an_interrupt_is_not_swallowed():
    def interrupted(text):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check("user_turn", interrupted)
    assert check("user_turn", lambda text: {"role": "user", "content": text}).status == "passed"


def test_an_unfinished_helper_from_another_cell_is_named():
    names = {}
    exec(compile("def helper(): raise NotImplementedError", "another cell", "exec"), names)
    report = check("user_turn", lambda text: names["helper"]())
    assert (report.status, "This uses `helper`" in report.note) == ("not_attempted", True)
