import json

from looplab.exercises.loops import A100
from looplab.exercises.trial import Mistake, Trial, message, scenarios, shown
from looplab.rules import Json
from looplab.simulator import reply


@scenarios(
    "tool_result",
    {
        "An order": ("toolu_01", '{"status": "shipped"}'),
        "Another call, and plain text": ("toolu_77", "3 copies"),
    },
)
def _(t: Trial, call_id: str, output: str) -> None:
    result = t.call(message(reply("tool_use", {**A100, "id": call_id})).content[0], output)
    t.is_a(result, dict)
    t.expect("role" not in result, "Return only the block. The caller puts it in a user turn.")
    t.equal(result.get("type"), "tool_result", "The block's `type`")
    t.equal(result.get("tool_use_id"), call_id, "Its `tool_use_id`", "Take it from the call.")
    t.equal(result.get("content"), output, "Its `content`", "`output` is already a string.")
    t.expect(not result.get("is_error"), "This call worked, so do not mark it as an error.")
    extra = sorted(result.keys() - {"type", "tool_use_id", "content", "is_error"})
    t.expect(not extra, f"The API would reject the extra keys {shown(extra)}.")


FUNCTIONS = {
    "get_price": lambda title: {"title": title, "in_stock": True, "discount": None},
    "move_stock": lambda source, target: [source, target],
    "count_titles": lambda: 5,
}


@scenarios(
    "dispatch",
    {
        "One argument": ("get_price", {"title": "Emma"}),
        "Two arguments, in another order": ("move_stock", {"target": "shop", "source": "cellar"}),
        "No arguments": ("count_titles", {}),
    },
)
def _(t: Trial, name: str, arguments: Json) -> None:
    output = t.call(dict(FUNCTIONS), name, dict(arguments))
    t.is_a(output, str, "A result's content must be text, so your function should return")
    try:
        value = json.loads(output)
    except ValueError:
        raise Mistake(f"{shown(output)} is not JSON. `str()` writes Python instead.") from None
    expected = FUNCTIONS[name](**arguments)  # type: ignore[operator]
    advice = "Pass the arguments by name, and encode the function's value once."
    t.equal(value, expected, "The value in your JSON", advice)
