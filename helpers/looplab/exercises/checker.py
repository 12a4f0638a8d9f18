"""`check`: run an exercise's scenarios against a function, and report."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

from looplab import progress
from looplab.course import EXERCISES, Exercise
from looplab.exercises.feedback import shown
from looplab.exercises.trial import SCENARIOS, Mistake, Scenario, Trial, Unfinished
from looplab.rules import plain
from looplab.rules.exchange import Exchange
from looplab.text import printable
from looplab.views import render, show


@dataclass(frozen=True)
class Verdict:
    """How one scenario went."""

    name: str
    problem: str = ""
    printed: str = ""
    conversation: Any = None
    exchanges: list[Exchange] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    exercise: str
    status: Literal["passed", "failed", "not_attempted"]
    headline: str
    note: str = ""
    scenarios: tuple[Verdict, ...] = ()

    @property
    def failures(self) -> list[Verdict]:
        return [verdict for verdict in self.scenarios if verdict.problem]

    def __repr__(self) -> str:
        names = {verdict.problem: verdict.name for verdict in reversed(self.failures)}
        problems = [f"{v.name}: {v.problem}" for v in self.failures if names[v.problem] == v.name]
        return printable("\n".join([f"{self.headline} {self.note}".strip(), *problems]))

    def _repr_html_(self) -> str:
        conversation = self.failures[0].conversation if self.failures else None
        return render("report", report=self, conversation=conversation and show(conversation)).html


def check(exercise: str, function: Callable[..., Any]) -> Report:
    """Judge `function` by what it does in each scenario. A learner's mistake never raises."""
    if not isinstance(exercise, str) or exercise not in EXERCISES:
        close = difflib.get_close_matches(str(exercise), EXERCISES, n=1)
        advice = f'Did you mean "{close[0]}"?' if close else "Its name comes first, in quotes."
        return Report(str(exercise), "failed", "There is no such exercise.", advice)
    if not callable(function):
        advice = (
            f"Give it the function itself, with no brackets after its name, not {shown(function)}."
        )
        return Report(exercise, "failed", "The check needs a function.", advice)
    report = _judge(EXERCISES[exercise], function)
    if report.status != "not_attempted":
        missed = [verdict.name for verdict in report.failures]
        progress.record("check", exercise, report.status == "passed", missed)
    return report


def scenarios_of(exercise: Exercise) -> dict[str, Scenario]:
    import_module(f"looplab.exercises.lesson{exercise.lesson}")
    return SCENARIOS[exercise.id]


def _judge(exercise: Exercise, function: Callable[..., Any]) -> Report:
    scenarios = scenarios_of(exercise)
    verdicts: list[Verdict] = []
    for name, scenario in scenarios.items():
        trial = Trial(exercise, function)
        try:
            scenario(trial)
        except Mistake as mistake:
            if isinstance(mistake, Unfinished) and not verdicts:
                advice = "Take out `raise NotImplementedError`, write your answer and run it again."
                if mistake.helper:
                    advice = f"This uses `{mistake.helper}`, from another cell. Finish that first."
                return Report(exercise.id, "not_attempted", "Not attempted.", advice)
            verdicts.append(_failure(name, str(mistake), trial))
        except Exception:  # the scenario tripped over a value of a shape that it did not foresee
            problem = (
                f"Your function returned {shown(trial.returned)}, which is not the shape asked for."
            )
            verdicts.append(_failure(name, problem, trial))
        else:
            verdicts.append(Verdict(name, exchanges=trial.exchanges))
        if trial.is_last:
            break

    passed, total = sum(not verdict.problem for verdict in verdicts), len(scenarios)
    if passed == total:
        return Report(exercise.id, "passed", f"Passed: all {total} scenarios.", "", tuple(verdicts))
    headline = f"Not yet: {passed} of {total} scenarios pass."
    return Report(exercise.id, "failed", headline, "", tuple(verdicts))


def _failure(name: str, problem: str, trial: Trial) -> Verdict:
    conversation = plain(trial.conversation)
    if conversation is None and trial.exchanges:
        conversation = trial.exchanges[-1].request
    return Verdict(name, problem, trial.guard.printed.getvalue(), conversation, trial.exchanges)
