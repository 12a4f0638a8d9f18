"""Putting what a learner's code did into words."""

import linecache
import reprlib
import traceback
from enum import Enum
from types import CodeType

from looplab.exercises.guard import is_learners
from looplab.rules import Json
from looplab.rules.exchange import Exchange
from looplab.rules.turns import merge
from looplab.text import clip, plural

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
# Common slips whose exception does not lead to the fix.
SLIPS = {
    "multiple values for keyword argument 'messages'": (
        '`request` already holds `messages`: send `**{**request, "messages": messages}`.'
    ),
    "Block' object is not subscriptable": "A reply's blocks are objects: write `block.type`.",
    "'Stream' object has no": "Use `client.messages.stream(...)` and `get_final_message()`.",
    "is not defined": "If another cell defines it, run that cell first.",
}
_REPR = reprlib.Repr()
_REPR.maxstring = _REPR.maxother = 160
_REPR.maxdict = _REPR.maxlist = 8


def shown(value: object) -> str:
    if isinstance(value, Enum):
        return f"`{type(value).__name__}.{value.name}`"
    return f"`{clip(_REPR.repr(value), 400).replace('`', chr(39))}`"


def ordinal(number: int) -> str:
    if number <= len(ORDINALS):
        return ORDINALS[number - 1]
    ending = "th" if number in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


def describe(error: BaseException) -> str:
    """An exception and the line of the exercise's cell that led to it, as the end of a sentence."""
    summary = clip(traceback.format_exception_only(error)[0].strip(), 300).replace("`", "'")
    name, colon, text = summary.partition(":")
    summary = f"`{name.rpartition('.')[2]}{colon}{text}`"
    own = _own_frames(error)
    if not own:
        return f"{summary}."
    cell = own[0][0].co_filename
    number = [n for code, n in own if code.co_filename == cell][-1]
    line = linecache.getline(cell, number).strip()
    words = [f"{summary} at line {number}", *([f"`{clip(line, 120)}`"] if line else [])]
    if helper := helper_in(error):
        words.append(f"inside `{helper}`")
    advice = "".join(f" {fix}" for symptom, fix in SLIPS.items() if symptom in text)
    return f"{', '.join(words)}.{advice}"


def helper_in(error: BaseException) -> str | None:
    """The function from another cell that the exception came out of, if there is one."""
    codes = [code for code, _ in _own_frames(error)]
    return next((code.co_name for code in codes if code.co_filename != codes[0].co_filename), None)


def _own_frames(error: BaseException) -> list[tuple[CodeType, int]]:
    frames = traceback.walk_tb(error.__traceback__)
    return [(frame.f_code, number) for frame, number in frames if is_learners(frame.f_code)]


def one_more(sent: list[Json]) -> str:
    """What the last request was, when it should not have been sent."""
    return "the same request again" if sent[-1] == sent[-2] else "another request"


def rejection(exchanges: list[Exchange]) -> str:
    """Why the last of these requests was rejected, in terms of the reply that it followed."""
    finding, which = exchanges[-1].answer["finding"], ordinal(len(exchanges))
    rejected = f"The API rejected your {which} request"
    if finding.rule.stage == "shape":
        return (
            f"{rejected}: `{finding.api_message.replace('`', '')}`. {finding.cause} {finding.fix}"
        )
    if len(exchanges) > 1 and (before := exchanges[-2]).is_reply:
        asked = [block["id"] for block in before.answer["content"] if block["type"] == "tool_use"]
        added = merge(exchanges[-1].messages[len(before.messages) :])
        echoed = [block.get("id") for turn in added for block in turn.of_kind("tool_use")]
        if before.ending != "tool_use" or not asked:
            return (
                f"The reply was `{before.ending}`{'' if asked else ' and held no call'}, so your "
                f"code should have stopped there. It went on, and the API rejected its "
                f"{which} request."
            )
        if finding.rule.stage == "pairing" and len(echoed) > len(asked):
            return (
                f"{rejected}. It holds the same reply more than once. Append the reply once, "
                "however many calls it has, and then one user turn with all the results."
            )
        if finding.rule.name == "unknown_result" and not echoed:
            return (
                f"{rejected}. It holds a result, but no assistant turn holds the call "
                f"`{asked[0]}`. Append all of `reply.content` before the results."
            )
        missing = [call_id for call_id in asked if call_id in finding.about]
        if finding.rule.name == "missing_result" and missing:
            return (
                f"The model asked for {plural(len(asked), 'tool call')}, and your {which} request "
                f"answered {len(asked) - len(missing)}. `{missing[0]}` has no result straight "
                "after it, so the API rejected the request. Collect a result for every `tool_use` "
                "block, and send them first in the next user turn."
            )
    return f"{rejected}. {finding.cause} {finding.fix}"
