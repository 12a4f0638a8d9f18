"""Learners' answers to each exercise, model-written: right ones in other styles, and wrong ones."""

from collections import defaultdict

RIGHT = defaultdict(list)
WRONG = defaultdict(list)


def right(exercise):
    def add(function):
        RIGHT[exercise].append(function)
        return function

    return add


def wrong(exercise, scenario, says):
    """The report's first failure must be `scenario`, and its feedback must hold `says`."""

    def add(function):
        WRONG[exercise].append((function, scenario, says))
        return function

    return add
