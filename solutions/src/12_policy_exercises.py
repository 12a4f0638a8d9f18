# %% [markdown]
# # 12 Policy exercises
#
# *About {minutes} minutes, in two sittings: four questions, and then the capstone.*
#
# The policy from lesson 09 is about to ship. Review has sent it back with four questions, and a demand for
# tests.

# %%
from collections import Counter
from itertools import repeat

from looplab import Simulator, ask, check, kit, shop
from looplab.kit import Outcome
from looplab.simulator import call
from looplab.simulator import reply as scripted

# %% include="text_of classify own_copy"

# %% include="LIMITS" shown=true

# %% include="run_with_policy"

# %% [markdown]
# ## Is an empty stop_sequence complete?
#
# A test of the policy has three steps: script the replies, run the policy, and assert. This one takes the
# policy as an argument, so that it can be tried on broken policies too.


# %%
def test_empty_reply(policy):
    sim = Simulator([scripted("end_turn"), scripted("end_turn", "Hello.")])
    outcome, text = policy(sim.client, shop.request("Hello?"), Counter())
    assert (outcome, text) == (Outcome.complete, "Hello.")
    assert sim.requests[1]["messages"][-1] == {"role": "user", "content": "Please continue."}


test_empty_reply(run_with_policy)

# %% [markdown]
# No output means that it passed. A test fails when it raises: through an `assert`, or because the policy asks
# for a reply after the script has ended.

# %% [markdown] exercise="test_empty_stop"
# An empty `end_turn` gets a nudge. An empty `stop_sequence` must not, since the caller asked for that ending.
#
# Write `test_empty_stop(policy)`. It must pass a policy that answers an empty `stop_sequence` reply with
# `(Outcome.complete, "")` after one request. It must fail one that does anything else with that reply.


# %% answer="test_empty_stop"
def test_empty_stop(policy):
    ### BEGIN SOLUTION
    sim = Simulator([scripted("stop_sequence")])
    request = shop.request("Hello?", stop_sequences=["Hello"])
    assert policy(sim.client, request, Counter()) == (Outcome.complete, "")
    assert len(sim.requests) == 1
    ### END SOLUTION


check("test_empty_stop", test_empty_stop)

# %% [markdown] help="test_empty_stop"
# Hint: A scripted reply with no content is empty. Call `policy`, not `run_with_policy`.
#
# Hint: A policy that nudges can still end on `complete`. What else would give it away?
#
# Why: The test pins down the one case in which "no text" is not a problem. Without it, someone will one day
# move the emptiness check to the top, and tidy that case away.

# %% [markdown]
# ## How high can the limit go?
#
# The policy multiplies `max_tokens` by four. A caller starts at 8,000, and the reply is cut off.

# %%
ask("12-guard")

# %%
sim = Simulator([scripted("max_tokens", "Chapter 1"), scripted("end_turn", "The whole book.")])

try:
    run_with_policy(sim.client, shop.request("Summarise Emma.", max_tokens=8_000), Counter())
except ValueError as error:
    print(f"After {len(sim.requests)} request: ValueError: {error}")

# %% [markdown]
# That error comes from the SDK, before the second request is sent. Above 21,333 tokens, it reckons that a reply could
# take over ten minutes, and a connection that is silent for so long may be dropped. There are two ways past:
#
# ```python
# reply = client.messages.create(**request, timeout=900)  # wait up to 900 seconds, at your own risk
#
# with client.messages.stream(**request) as stream:  # or keep the connection busy
#     reply = stream.get_final_message()
# ```

# %% [markdown] exercise="capped_policy"
# Below is the same policy under a new name. Delete the first line of its body, and change it so that:
#
# - an escalation asks for four times the limit, but at most 32,000;
# - if the limit is already 32,000 or more, it returns `(Outcome.truncated, "")` without asking again;
# - a request above 21,333 is sent, as a stream or with a timeout of at least 600 seconds. That includes the caller's first request.
#
# Everything else stays as it is.


# %% answer="capped_policy"
def capped_policy(client, request, counts):
    ### BEGIN SOLUTION
    # | raise NotImplementedError  # delete this line
    ### END SOLUTION
    request = own_copy(request)
    tried, kept = Counter(), ""
    while True:
        ### BEGIN SOLUTION
        # | reply = client.messages.create(**request)
        with client.messages.stream(**request) as stream:
            reply = stream.get_final_message()
        ### END SOLUTION
        reason, outcome = reply.stop_reason, classify(reply)
        counts[reason] += 1
        if outcome == Outcome.complete:
            return outcome, kept + text_of(reply)
        if tried[reason] >= LIMITS.get(reason, 0):
            return outcome, ""
        tried[reason] += 1
        if reason == "max_tokens":
            ### BEGIN SOLUTION
            # | request["max_tokens"] *= 4
            if request["max_tokens"] >= 32_000:
                return outcome, ""
            request["max_tokens"] = min(request["max_tokens"] * 4, 32_000)
            ### END SOLUTION
        elif reason == "refusal":
            if request["model"] == FALLBACK:
                return outcome, ""
            request["model"] = FALLBACK
        elif reason == "end_turn":
            request["messages"].append({"role": "user", "content": "Please continue."})
        elif reason == "pause_turn":
            request["messages"].append({"role": "assistant", "content": reply.content})
            kept += text_of(reply)


check("capped_policy", capped_policy)

# %% [markdown] help="capped_policy"
# Hint: Two places change: the line that sends, and the `max_tokens` branch.
#
# Hint: Suppose that the caller starts at 50,000. What would `min(4 * 50_000, 32_000)` do to the limit?
#
# Why: A cap alone would answer a cut-off at 50,000 by asking for less. A recovery that cannot help is skipped.

# %% [markdown]
# ## What is the rate?
#
# To alert on new stop reasons, the kit counts an unknown one twice: under its own name, and under `"unknown"`.

# %%
metrics = kit.Metrics()
sim = Simulator([scripted("end_turn", "Hello."), scripted("budget_exhausted")])
for _ in range(2):
    kit.run_with_policy(sim.client, metrics=metrics, **shop.request("Hello?"))

metrics.counts

# %% [markdown] exercise="rate"
# Write `rate(counts, reason)`. `counts` is a dict like the one above, where two replies made three counts.
# Return the share of **replies** that were counted under `reason`, which may be `"unknown"`. Return `0.0` for a
# reason that was never seen, and when there are no replies. Leave `counts` unchanged.


# %% answer="rate"
def rate(counts, reason):
    ### BEGIN SOLUTION
    replies = sum(counts.values()) - counts.get("unknown", 0)
    return counts.get(reason, 0) / replies if replies else 0.0
    ### END SOLUTION


check("rate", rate)

# %% [markdown] help="rate"
# Hint: In the output above, the rate of `end_turn` is one half. What does the sum of the counts give?
#
# Hint: A dashboard asks for rates before the first reply has come.
#
# Why: If unknown replies counted twice in the total, every rate would sink just when something new was going
# wrong.

# %% [markdown]
# ## Why do a pause and an empty reply differ?
#
# After `pause_turn`, the policy appends only an assistant turn. After an empty `end_turn`, it appends only a user
# turn. Why? And what would happen if you swapped them?
#
# Double-click the next cell, and answer in three or four sentences of your own. Then compare.

# %% [markdown]
# *Your answer.*

# %% [markdown]
# <details><summary>A model answer</summary>
#
# A paused turn is not over. The API was in the middle of its own tool call, and it needs only its unfinished
# turn back to go on. A user turn would close that turn with a server tool call still unanswered, and the API
# rejects that with a 400.
#
# An empty `end_turn` is over: the model has decided that it has nothing to add. If you send the empty turn back
# alone, the API ignores it, so you have repeated the request and will probably get the same reply. If it holds
# blank text, the request is rejected. Only a new user turn gives the model something new to answer.
#
# Did your answer say whose turn it is in each case, and what goes wrong in each swap?
#
# </details>
#
# ## Capstone
#
# This is a good place for a break. When you come back, choose **Run > Run All Above Selected Cell**.
#
# A test suite is as good as the bugs that it catches. The check holds one right policy and ten broken ones, each
# with a single mistake from this course. This is the right one's specification:
#
# | Reply | The policy | At the limit |
# |---|---|---|
# | `end_turn` with text; `stop_sequence` with or without | returns `complete`, and the text | |
# | `end_turn` with no text, or only whitespace | appends the user turn "Please continue.", once | `empty` |
# | `max_tokens` | asks again once with four times the limit, at most 32,000; not at all from 32,000 up | `truncated` |
# | `model_context_window_exceeded` | does not ask again | `truncated` |
# | `refusal` | asks `FALLBACK` once, unless that is the model which refused | `declined` |
# | `pause_turn` | appends the reply, up to 3 times; its text starts the answer | `incomplete` |
# | `schema_enforcement_failed` | asks again once | `incomplete` |
# | `tool_use` with a call | does not ask again | `needs_tools` |
# | anything else | does not ask again | `incomplete` |
#
# It returns `(outcome, text)`, and the text is `""` unless the outcome is `complete`. It adds every reply to
# `counts`, and leaves the caller's request unchanged.

# %% [markdown] exercise="test_policy"
# Write `test_policy(policy)`. It must return for the right policy, and raise for each broken one. The helper
# `run` saves you some typing: `result, requests = run(policy, [done], max_tokens=9)` runs a script
# with one argument of the request changed.
# A reply with a call is `scripted("tool_use", call("get_order", order_id="A100"))`.
#
# Begin with one test, run the check, and add tests until all ten are caught.


# %% answer="test_policy"
def run(policy, replies, **changes):
    """Run a policy on a script. Return its (outcome, text), and the requests that it sent."""
    sim = Simulator(replies)
    result = policy(sim.client, shop.request("Hello?", **changes), Counter())
    return result, sim.requests


def test_policy(policy):
    done = scripted("end_turn", "Done.")
    ### BEGIN SOLUTION
    assert run(policy, [scripted("budget_exhausted", "So")])[0] == ("incomplete", "")
    assert run(policy, [scripted("tool_use", call("get_order"))])[0] == ("needs_tools", "")
    assert run(policy, [scripted("model_context_window_exceeded")])[0] == ("truncated", "")
    assert run(policy, [scripted("end_turn", " \n"), done])[0] == ("complete", "Done.")
    assert run(policy, [scripted("pause_turn", "So. "), done])[0] == ("complete", "So. Done.")
    assert run(policy, [scripted("refusal")], model=FALLBACK)[0] == ("declined", "")
    assert run(policy, [scripted("refusal", "So")] * 2)[0] == ("declined", "")

    result, sent = run(policy, repeat(scripted("pause_turn")))
    assert (result, len(sent)) == (("incomplete", ""), 4)
    result, sent = run(policy, [scripted("max_tokens"), done], max_tokens=10_000)
    assert [request["max_tokens"] for request in sent] == [10_000, 32_000]

    request, counts = shop.request("Hello?"), Counter()
    policy(Simulator([scripted("end_turn"), done]).client, request, counts)
    assert request == shop.request("Hello?")
    assert counts == {"end_turn": 2}
    ### END SOLUTION


check("test_policy", test_policy)

# %% [markdown] help="test_policy"
# Hint: Write a test for each row, and one for each promise below the table. The report says where to look for
# each policy that got through.
#
# Hint: The outcome is not the only thing to assert on. There is also the text, the number of requests, and what
# they held.
#
# Hint: `run` hides the request and the counter. For two of the ten, you have to hold those yourself.
#
# Why: None of the ten fails on a plain, finished answer. Each lives in a branch that seldom runs, and a scripted
# reply is the only cheap way to get there.

# %% [markdown]
# ## Take the kit with you
#
# The `kit` folder beside these notebooks is the finished policy. It needs only `anthropic`. Copy it into your
# project, under any name.
#
# ```python
# import anthropic
# from kit import Outcome, run_agent
#
# result = run_agent(anthropic.Anthropic(), run_tool, model=..., max_tokens=4096, tools=..., messages=...)
# if result.outcome == Outcome.complete:
#     print(result.text)
# ```
#
# Read `outcomes.py`, `policy.py` and `run.py`, in that order. You have written most of them. The kit adds what
# the one-function version leaves out:
#
# - It returns the history to go on from, and keeps it valid in the awkward cases, such as an empty reply straight
#   after a pause, where your version gets a 400.
# - It keeps the text of a truncated reply, for you to use as a draft.
# - It does not fall back on a refusal of the category `reasoning_extraction`, where only a new prompt helps.
# - Its decisions send nothing themselves, so plain calls, async calls, streams and batches all share them.
#
# `docs/kit.md` and `docs/testing.md` in the repository are its manual.
#
# Next: [A Exam practice](A_exam_practice.ipynb), or try things out in the [B Playground](B_playground.ipynb).
