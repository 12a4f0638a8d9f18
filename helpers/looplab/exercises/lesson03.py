from looplab import shop
from looplab.exercises.loops import A100, A101, EMMA, HAPPY_PATH, should_return, verify_results
from looplab.exercises.trial import Tools, Trial, message, request, scenarios
from looplab.rules import Json, plain
from looplab.simulator import reply, search, thinking


@scenarios(
    "answer_calls",
    {
        "One call": ([A100],),
        "Two orders at once": ([A100, A101],),
        "Calls among other blocks": ([thinking(), "Let me look.", A101, "And the stock.", EMMA],),
        "The same call twice, and a search that the API runs itself": (
            [search("delays"), A100, A100],
        ),
    },
)
def _(t: Trial, content: list[str | Json]) -> None:
    given, tools = message(reply("tool_use", *content)), Tools()
    t.conversation = asked = plain(given.to_param())
    results = t.call(given, tools)
    t.is_a(results, list)
    t.expect(
        all(isinstance(result, dict) and "role" not in result for result in results),
        "Return a flat list of `tool_result` blocks. The loop puts them in a user turn.",
    )
    verify_results(t, asked["content"], results, shop.run_tool)
    t.valid([*request()["messages"], asked, {"role": "user", "content": results}])
    advice = "Run each call once, with the `run_tool` that you are given."
    t.equal(len(tools.calls), len(results), "The number of tools run", advice)


should_return("agent_loop", HAPPY_PATH)
should_return("agent_loop", {"Another ending than end_turn": [reply("stop_sequence", "Shipped.")]})
