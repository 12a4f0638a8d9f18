from looplab.exercises.trial import Trial, scenarios


@scenarios("user_turn", {"A question": ("Where is A100?",), "Another question": ("Hello?",)})
def _(t: Trial, text: str) -> None:
    turn = t.call(text)
    t.is_a(turn, dict)
    t.equal(sorted(turn), ["content", "role"], "The list of keys")
    t.equal(turn["role"], "user", "The role")
    t.equal(turn["content"], text, "The content", "Use the argument `text`.")
