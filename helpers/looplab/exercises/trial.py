"""What scenarios are written with: ways to run the learner's function and say what is wrong."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from anthropic.types import Message

from looplab import shop
from looplab.course import Exercise
from looplab.exercises.feedback import describe, helper_in, one_more, ordinal, rejection, shown
from looplab.exercises.guard import Guard, Spinning
from looplab.rules import Json, diagnose
from looplab.rules.exchange import Exchange
from looplab.rules.models import DEFAULT_MODEL
from looplab.simulator import Simulator, Stop

Scenario = Callable[["Trial"], None]
S = TypeVar("S", bound=Callable[..., None])

SCENARIOS: dict[str, dict[str, Scenario]] = defaultdict(dict)


def scenario(exercise: str, name: str) -> Callable[[S], S]:
    """Add a scenario to an exercise. They run in the order in which they are added."""
    return scenarios(exercise, {name: ()})


def scenarios(exercise: str, cases: Mapping[str, tuple[Any, ...]]) -> Callable[[S], S]:
    """Add a scenario for each case: its name, and the arguments that follow the trial."""

    def add(run: S) -> S:
        for name, arguments in cases.items():
            SCENARIOS[exercise][name] = partial(lambda args, t: run(t, *args), arguments)
        return run

    return add


class Mistake(Exception):
    """What went wrong, in words for the learner."""


class Unfinished(Mistake):
    """The code raised NotImplementedError."""

    def __init__(self, error: NotImplementedError) -> None:
        super().__init__(f"Your code still raises {describe(error)}")
        self.helper = helper_in(error)


def request(question: str = "Where is order A100?", **changes: Any) -> Json:
    """A shop request on the default model, so that no setting can change a verdict."""
    return shop.request(question, **{"model": DEFAULT_MODEL, **changes})


def message(script: Json, **changes: Any) -> Message:
    """A scripted reply as a real `Message`."""
    return Simulator([script]).client.messages.create(**request(**changes))


class Tools:
    """A `run_tool` that remembers its calls."""

    def __init__(self, run: Callable[[str, Json], str] = shop.run_tool) -> None:
        self._run = run
        self.calls: list[tuple[str, Json]] = []

    def __call__(
        self, name: object = None, input: object = None, *more: object, **extra: object
    ) -> str:
        if more or extra or not isinstance(name, str) or not isinstance(input, dict):
            raise Misuse(
                "Give `run_tool` two arguments: a call's `name`, which is a string, and its "
                "`input`, as one dict that is not unpacked."
            )
        self.calls.append((name, input))
        return self._run(name, input)


class Misuse(BaseException):
    """A mistake found inside the learner's own `try`, which must not pass for a tool's failure."""


class Trial:
    """One scenario's run of the learner's function."""

    def __init__(self, exercise: Exercise, function: Callable[..., Any]) -> None:
        self.exercise = exercise
        self.function = function
        self.guard = Guard()
        self.returned: object = None
        self.conversation: Any = None  # drawn under a failure, in place of the last request
        self.is_last = False  # whether a failure here makes the later scenarios pointless
        self._sim: Simulator | None = None

    @property
    def exchanges(self) -> list[Exchange]:
        return self._sim.exchanges if self._sim else []

    def simulator(self, replies: Iterable[Json] | Callable[[Json], Json]) -> Simulator:
        self._sim = Simulator(replies, max_requests=25)
        self.guard.attend(self._sim.client)
        return self._sim

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """Run the function, which should return."""
        if error := self.attempt(*args, **kwargs):
            raise Mistake(f"Your code raised {describe(error)}")
        return self.returned

    def raises(self, kind: type[Exception], why: str, *args: Any, **kwargs: Any) -> Exception:
        """Run the function, which should raise `kind` because `why`."""
        error = self.attempt(*args, **kwargs)
        if not isinstance(error, kind):
            did = f"raised {describe(error)}" if error else f"returned {shown(self.returned)}."
            raise Mistake(f"{why}, so your code should raise `{kind.__name__}`. It {did}")
        return error

    def attempt(self, *args: Any, **kwargs: Any) -> Exception | None:
        """Run the function, and return what it raised. Faults that no scenario allows end here."""
        self._check_signature(args, kwargs)
        error: BaseException | None = None
        try:
            with self.guard.watching():
                self.returned = self.function(*args, **kwargs)
        except KeyboardInterrupt:
            raise
        except BaseException as raised:
            error = raised
        if isinstance(error, NotImplementedError) and not self._names_stop_reason(error):
            raise Unfinished(error)
        for number, exchange in enumerate(self.exchanges, 1):
            if "finding" in exchange.answer:
                self.conversation = exchange.request
                raise Mistake(rejection(self.exchanges[:number]))
        if stop := self.guard.stop or (error if isinstance(error, Stop) else None):
            raise Mistake(self._overrun(stop))
        if isinstance(error, Misuse):
            raise Mistake(str(error))
        if isinstance(error, SystemExit):
            raise Mistake(
                "Your code called `sys.exit`, which ends the whole program. Raise or return."
            )
        if type(error).__name__ == "Failed":  # from pytest.fail, which is no Exception
            return AssertionError(str(error))
        if error is None or isinstance(error, Exception):
            return error
        raise Mistake(f"Your code raised {describe(error)}")

    def expect(self, holds: object, problem: str) -> None:
        if not holds:
            raise Mistake(problem)

    def equal(self, got: object, expected: object, what: str, advice: str = "") -> None:
        if got != expected:
            raise Mistake(
                f"{what} should be {shown(expected)}, and was {shown(got)}. {advice}".strip()
            )

    def is_a(self, got: object, kind: type, what: str = "Your function should return") -> None:
        if not isinstance(got, kind):
            advice = " Is a `return` missing?" if got is None else ""
            raise Mistake(f"{what} a `{kind.__name__}`, not {shown(got)}.{advice}")

    def pair(self, got: object, form: str) -> tuple[Any, Any]:
        if not isinstance(got, tuple | list) or len(got) != 2:
            raise Mistake(f"Your function should return a pair, `{form}`, not {shown(got)}.")
        return got[0], got[1]

    def valid(self, conversation: Any) -> None:
        """Expect that the API would take this request or messages list."""
        self.conversation = conversation
        for finding in diagnose(conversation):
            if finding.severity == "error":
                raise Mistake(f"The API would reject this. {finding.cause} {finding.fix}")

    def _check_signature(self, args: tuple[Any, ...], kwargs: Json) -> None:
        if inspect.iscoroutinefunction(self.function) or inspect.isgeneratorfunction(self.function):
            raise Mistake("Write a plain function, with no `async` and no `yield`.")
        try:
            inspect.signature(self.function).bind(*args, **kwargs)
        except TypeError as error:
            raise Mistake(
                f"The check calls `{self.exercise.call}`, and your function's parameters do not "
                f"fit: {error}."
            ) from None
        except ValueError:
            pass  # a built-in with no signature to read

    def _names_stop_reason(self, error: Exception) -> bool:
        """`raise NotImplementedError(reason)` is an answer, not an untouched starter."""
        return bool(self.exchanges) and self.exchanges[-1].ending in str(error)

    def _overrun(self, stop: Stop) -> str:
        if isinstance(stop, Spinning):
            self.is_last = True  # each further scenario could take as long
            return (
                "A loop in your code was still running when the time ran out. "
                "What ends it, and is that updated on each pass?"
            )
        sent = self._sim.requests if self._sim else []
        if len(sent) < 2:
            return str(stop)
        if len(sent) == len(self.exchanges):
            return f"Your code was still going after {len(sent)} requests, and was stopped."
        return (
            f"The {ordinal(len(sent) - 1)} reply was `{self.exchanges[-1].ending}`, and your code "
            f"should have stopped there. It sent {one_more(sent)}."
        )
