from copy import deepcopy

from looplab.exercises.policies import ROWS, should_follow
from looplab.exercises.trial import Trial, request, scenarios
from looplab.rules import Json


@scenarios(
    "own_copy",
    {
        "A shop request": ({},),
        "A request with more arguments": ({"system": "Be brief.", "stop_sequences": ["3."]},),
    },
)
def _(t: Trial, changes: Json) -> None:
    given = request(**changes)
    before, copy = deepcopy(given), t.call(given)
    t.is_a(copy, dict)
    t.equal(sorted(copy), sorted(before), "The copy's list of keys")
    t.equal(copy, before, "The copy")
    copy["max_tokens"] = 1
    t.expect(given == before, "Setting a key on the copy changed `request`: they are one dict.")
    copy["messages"].append({"role": "user", "content": "Please continue."})
    t.expect(
        given == before, "Appending to the copy's `messages` changed `request`: they share a list."
    )


should_follow("run_with_policy", ROWS)
