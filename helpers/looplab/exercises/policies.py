"""The one-function policy of lessons 09 and 12: its scenarios, and its broken variants."""

from collections import Counter
from typing import Any

from anthropic import Anthropic
from anthropic.types import Message

from looplab import kit
from looplab.exercises.feedback import ordinal
from looplab.exercises.loops import A100, DONE
from looplab.exercises.trial import Mistake, Trial, request, scenarios
from looplab.kit.outcomes import Outcome, classify, text_of
from looplab.kit.policy import Attempt, Result, begin, decide
from looplab.kit.run import LARGEST_UNSTREAMED
from looplab.rules import Json, plain
from looplab.rules.turns import blocks_of
from looplab.simulator import reply, thinking

LIMITS = kit.Limits()
CUT, REFUSED = reply("max_tokens", "It has"), reply("refusal", "First, take")
EMPTY, PAUSED = reply("end_turn"), reply("pause_turn", "Searching. ")
MISSED = reply("schema_enforcement_failed", "{")

ROWS: dict[str, tuple[list[Json], Json]] = {
    "Refused, then answered": ([REFUSED, DONE], {}),
    "Refused twice": ([REFUSED, REFUSED], {}),
    "Refused by the fallback model itself": ([REFUSED], {"model": LIMITS.fallback_model}),
    "Empty, then answered": ([EMPTY, DONE], {}),
    "Blank twice": ([reply("end_turn", "\n")] * 2, {}),
    "Paused twice, then answered": ([reply("pause_turn", thinking(), "First. "), PAUSED, DONE], {}),
    "Paused four times": ([PAUSED] * 4, {}),
    "Paused, refused, then answered": ([PAUSED, REFUSED, DONE], {}),
    "Answered at once": ([DONE], {}),
    "Cut off, then answered": ([CUT, DONE], {}),
    "Cut off twice": ([CUT, CUT], {}),
    "A missed schema twice": ([MISSED, MISSED], {}),
    "Tools are needed": ([reply("tool_use", A100)], {}),
    "A stop reason from the future": ([reply("budget_exhausted", "It has")], {}),
}
ADVICE = {
    "max_tokens": "Ask again with four times the limit, and change nothing else.",
    "refusal": "Ask again on `FALLBACK`, and leave the refused reply out.",
    "end_turn": 'Append only the user turn "Please continue."',
    "pause_turn": "Append one assistant turn with all of `reply.content`, and no user turn.",
}


def should_follow(exercise: str, rows: dict[str, tuple[list[Json], Json]]) -> None:
    """Scenarios in which the learner's policy must do what the kit does."""
    scenarios(exercise, rows)(_follows_kit)


def _follows_kit(t: Trial, script: list[Json], changes: Json) -> None:
    given, counts = request(**changes), Counter[str | None]()
    client, waits = t.simulator(script).client, list[float | None]()
    client._client.event_hooks["request"] = [
        lambda r: waits.append(r.extensions["timeout"]["read"])
    ]
    try:
        outcome, text = t.pair(t.call(client, given, counts), "(outcome, text)")
    except Mistake:
        # The rules' advice is for a tool loop. Here the fault is in the recovery just made.
        if len(t.exchanges) < 2 or "finding" not in t.exchanges[-1].answer:
            raise
        reason = t.exchanges[-2].ending
        raise Mistake(
            f"After `{reason}`, the API rejected your {ordinal(len(t.exchanges))} request. "
            + ADVICE.get(reason, "Send the same request again.")
        ) from None

    t.expect(t.exchanges, "Your code sent no request. Use the `client` that you are given.")
    due: Attempt | Result = begin(request(**changes))
    for number, sent in enumerate(t.exchanges, 1):
        assert isinstance(due, Attempt)  # each script ends where the kit stops
        after = script[number - 2]["stop_reason"] if number > 1 else None
        which = f"After `{after}`, your {ordinal(number)}" if after else "Your first"
        t.conversation, advice = sent.request, ADVICE.get(str(after), "")
        if after == "max_tokens" and "max_tokens" in changes:
            advice = f"Ask for four times the limit, but at most {LIMITS.max_tokens_cap:,}."
        for key in ("model", "max_tokens", "tools"):
            t.equal(sent.request.get(key), due.request[key], f"{which} request's `{key}`", advice)
        t.equal(_outline(sent.messages), _outline(due.messages), f"{which} history", advice)
        if sent.request["max_tokens"] > LARGEST_UNSTREAMED and not sent.request.get("stream"):
            problem = "A reply this long may take over ten minutes. Wait at least 600 seconds."
            t.expect((wait := waits[number - 1]) is None or wait >= 600, problem)
        due = decide(due, Message.construct(**sent.answer), LIMITS)
    if isinstance(due, Attempt):
        raise Mistake(
            f"Your code gave up after the {ordinal(len(t.exchanges))} reply, which was "
            f"`{t.exchanges[-1].ending}`. That reason still had a recovery left."
        )
    t.equal(outcome, due.outcome, "The outcome")
    if outcome == Outcome.complete:
        advice = "Join the text of every paused reply and of the last reply, and of no other."
        t.equal(text, due.text, "The text", advice)
    else:
        t.equal(text, "", "The text", "Only a `complete` outcome comes with text.")
    seen = Counter(step["stop_reason"] for step in script)
    t.equal({r: counts[r] for r in seen}, dict(seen), "`counts`", "Count every reply once.")
    t.expect(
        plain(given) == request(**changes),
        "Your code changed the caller's `request`. Work on a copy of it and of its `messages`.",
    )


def _outline(messages: list[Json]) -> list[str]:
    return [
        f"{message['role']}: "
        + " + ".join(str(b.get("text", b["type"])) for b in blocks_of(message["content"]))
        for message in messages
    ]


def policy_with(
    fault: str, client: Anthropic, request: Json, counts: Counter[Any]
) -> tuple[Outcome, str]:
    """Lesson 12's policy. With the fault "", it is right."""
    request = dict(request)
    if fault != "shares_history":
        request["messages"] = list(request["messages"])
    limits = {"max_tokens": 1, "refusal": 1, "end_turn": 1, "schema_enforcement_failed": 1}
    limits["pause_turn"] = 4 if fault == "pauses_too_often" else 3
    limits["model_context_window_exceeded"] = fault == "retries_full_window"
    limits["stop_sequence"] = fault == "nudges_stop_sequence"
    tried, kept = Counter[str](), ""
    while True:
        message = client.messages.create(**{"timeout": 900, **request})
        reason, outcome, text = message.stop_reason, classify(message), text_of(message)
        if fault == "trusts_unknown" and reason not in kit.outcomes.OUTCOMES:
            outcome = Outcome.complete
        if fault == "trusts_blank" and reason == "end_turn" and text:
            outcome = Outcome.complete
        if reason == "stop_sequence" and not text:
            if fault == "fills_stop_sequence":
                text = "(No answer.)"
            elif fault.endswith("stop_sequence") and not tried[reason]:
                outcome = Outcome.empty

        is_last = outcome == Outcome.complete or tried[reason] >= limits.get(reason, 0)
        if reason == "refusal" and fault != "falls_back_to_itself":
            is_last |= request["model"] == LIMITS.fallback_model
        if reason == "max_tokens":
            is_last |= request["max_tokens"] >= LIMITS.max_tokens_cap
        counts[reason] += is_last or fault != "counts_last_only"
        if is_last:
            is_shown = outcome == Outcome.complete or (fault, reason) == (
                "leaks_refusal",
                "refusal",
            )
            return outcome, kept + text if is_shown else ""

        tried[reason] += 1
        if outcome == Outcome.truncated:
            request["max_tokens"] *= 4
            if fault != "has_no_cap":
                request["max_tokens"] = min(request["max_tokens"], LIMITS.max_tokens_cap)
        elif outcome == Outcome.declined:
            request["model"] = LIMITS.fallback_model
        elif outcome == Outcome.empty:
            request["messages"].append({"role": "user", "content": "Please continue."})
        elif reason == "pause_turn":
            request["messages"].append({"role": "assistant", "content": message.content})
            kept += "" if fault == "loses_paused_text" else text
