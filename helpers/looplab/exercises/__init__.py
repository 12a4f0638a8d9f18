"""The checker, and each lesson's scenarios in `lessonNN.py`."""

from looplab.exercises.checker import Report, check

__all__ = ["Report", "check"]
