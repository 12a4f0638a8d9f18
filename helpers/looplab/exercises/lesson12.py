from collections import Counter
from math import isclose

from anthropic import Anthropic

from looplab.exercises.feedback import describe, shown
from looplab.exercises.loops import DONE
from looplab.exercises.policies import CUT, ROWS, policy_with, should_follow
from looplab.exercises.trial import Mistake, Trial, scenario, scenarios
from looplab.rules import Json
from looplab.simulator import Runaway, Stop


def run_tests(t: Trial, fault: str) -> Exception | None:
    """What the learner's tests raise on a policy with this fault."""
    calls: list[object] = []

    def policy(client: Anthropic, request: Json, counts: Counter[str]) -> object:
        calls.append(None)
        try:
            with t.guard.paused():
                outcome, text = policy_with(fault, client, request, counts)
            calls[-1] = (outcome.value, text)
            return outcome, text
        except Stop as stop:  # the learner's own script ended, which fails their test
            problem = "The policy asked for more replies than your script holds."
            raise AssertionError(stop if isinstance(stop, Runaway) else problem) from None

    error = t.attempt(policy)
    t.expect(calls or error, "Your test never called `policy`. Test the one that is passed in.")
    if error and not fault:
        last = (
            f" Before that, `policy` itself had returned {shown(calls[-1])}."
            if calls and calls[-1]
            else ""
        )
        raise Mistake(f"This policy is right, but your test raised {describe(error)}{last}")
    return error


def passes_right_policy(t: Trial) -> None:
    t.is_last = True  # tests that fail whatever they are given have caught nothing
    run_tests(t, "")
    t.is_last = False


def catches(t: Trial, fault: str, where: str) -> None:
    error = run_tests(t, fault)
    if t.returned is False:
        where = "A test fails by raising, not by returning `False`. Use `assert`."
    t.expect(error, f"Your tests let this policy through. {where}")


for exercise in ("test_empty_stop", "test_policy"):
    scenario(exercise, "The right policy")(passes_right_policy)

scenarios(
    "test_empty_stop",
    {
        "A policy that calls it empty": (
            "empty_stop_sequence",
            "Assert on the outcome, for a `stop_sequence` reply with no content.",
        ),
        "A policy that nudges": (
            "nudges_stop_sequence",
            "It sends a second request after an empty `stop_sequence`. Count the requests.",
        ),
        "A policy that makes up a text": ("fills_stop_sequence", "Assert on the text too."),
    },
)(catches)

BROKEN = {
    "trusts_unknown": "Look at the table's last row.",
    "trusts_blank": "Look again at what counts as an empty reply.",
    "has_no_cap": "Look at the limit that it asks for after a large request is cut off.",
    "retries_full_window": "Look at what it does when the context window is full.",
    "falls_back_to_itself": "What if the caller's request already names `FALLBACK`?",
    "leaks_refusal": "Look at the text that it returns when it is refused part-way through.",
    "pauses_too_often": "Count its requests when the pauses do not end.",
    "loses_paused_text": "Look at the text of an answer that was paused.",
    "shares_history": "Look at the caller's request after a recovery that appends a turn.",
    "counts_last_only": "Look at `counts` after a recovery.",
}
scenarios("test_policy", {f"Broken policy {n}": row for n, row in enumerate(BROKEN.items(), 1)})(
    catches
)

should_follow(
    "capped_policy",
    {
        "From 8,000": ([CUT, DONE], {"max_tokens": 8_000}),
        "From 6,000": ([CUT, DONE], {"max_tokens": 6_000}),
        "From 20,000": ([CUT, DONE], {"max_tokens": 20_000}),
        "Already at the cap": ([CUT], {"max_tokens": 32_000}),
        "Above the cap": ([CUT], {"max_tokens": 50_000}),
        **ROWS,
    },
)

MIXED = {"end_turn": 6, "refusal": 2, "budget_exhausted": 2, "unknown": 2}


@scenarios(
    "rate",
    {
        "Known reasons only": ({"end_turn": 3, "refusal": 1}, "refusal", 0.25),
        "Beside unknown replies": (MIXED, "end_turn", 0.6),
        "The unknown reason by name": (MIXED, "budget_exhausted", 0.2),
        "All unknown reasons": (MIXED, "unknown", 0.2),
        "A reason never seen": (MIXED, "pause_turn", 0.0),
        "No replies": ({}, "refusal", 0.0),
    },
)
def _(t: Trial, counts: dict[str, int], reason: str, expected: float) -> None:
    got = t.call(given := dict(counts), reason)
    t.expect(
        isinstance(got, int | float) and isclose(got, expected),
        f"The rate of `{reason}` in {shown(counts)} should be {expected}, and was {shown(got)}."
        + (" The count under `unknown` repeats replies." if "unknown" in counts else ""),
    )
    t.expect(given == counts, "Your code changed `counts`.")
