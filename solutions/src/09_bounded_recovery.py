# %% [markdown]
# # 09 Bounded recovery
#
# *About {minutes} minutes, in two sittings.*
#
# A reply that was cut off, refused, paused or empty can often be saved with one more request. How many
# more should you allow?

# %%
from collections import Counter
from itertools import repeat

from looplab import Simulator, ask, check, kit, shop, show
from looplab.kit import Outcome
from looplab.simulator import reply as scripted
from looplab.views import run_table

# %% include="text_of classify"

# %% [markdown]
# ## Each recovery, and its limit
#
# Watch the course's finished policy before you write your own. It is in the **kit**, the package that you
# take home at the end. It returns an object, and keeps unfinished text as a draft.


# %%
def watch(sim, **changes):
    """Run the finished policy, and list its requests."""
    result = kit.run_with_policy(sim.client, **shop.request("How do I return a book?", **changes))
    print(f"{result.outcome}: {result.text!r}")
    return run_table(sim.exchanges)


# %% [markdown]
# **Cut off: raise `max_tokens`.** Throw the reply away, and ask again with four times `max_tokens`. The kit calls this an
# *escalation*, which here has nothing to do with handing over to a person.

# %%
watch(shop.simulator(), max_tokens=30)

# %% [markdown]
# From `max_tokens=15`, one escalation is not enough. The policy stops there, and says `truncated`.

# %%
watch(shop.simulator(), max_tokens=15)

# %% [markdown]
# **Refused: fall back.** The same request to the same model is likely to be refused again. Discard the
# output, and ask one other model. If that refuses too, the outcome is `declined`, and the message
# that was refused must be reworded or removed before the conversation can go on.

# %%
watch(Simulator([scripted("refusal", "First,"), scripted("end_turn", "Post it to us.")]))

# %%
watch(Simulator(repeat(scripted("refusal", "First,"))))

# %% [markdown]
# **Paused: resume.** The API stopped in the middle of its own work, here a web search. Append the reply
# as an assistant turn and send that, with the same tools and no user turn. The next reply holds only what is new.

# %%
ask("09-pause-text")

# %%
sim = Simulator([scripted("pause_turn", "Checking the rules. "), scripted("end_turn", "Post it.")])
watch(sim)

# %% [markdown]
# This is what the second request sent. The `server_tool_use` block is the search that was waiting: the
# simulator puts one in every paused reply.

# %%
show(sim.requests[-1]["messages"])

# %% [markdown]
# **Empty: nudge.** The model ended its turn and said nothing, which happens most after tool results.
# Leave that reply out, and append a user turn, "Please continue." A second empty reply gives `empty`.

# %%
watch(Simulator([scripted("end_turn"), scripted("end_turn", "Post it to us.")]))

# %%
watch(Simulator(repeat(scripted("end_turn"))))

# %% [markdown]
# ## Recovery without a limit
#
# Each recovery is one more request, nearly always paid for, and nothing promises that it will work. This loop resumes a turn
# for as long as it is paused. The cell fails on purpose.

# %% tags=["raises-exception"]
sim = Simulator(repeat(scripted("pause_turn", "Still searching. ")))
request = shop.request("Which book fairs are on this spring?")

while (reply := sim.client.messages.create(**request)).stop_reason == "pause_turn":
    request["messages"].append({"role": "assistant", "content": reply.content})

# %% [markdown]
# The policy resumes three times, and then says `incomplete`.

# %%
watch(Simulator(repeat(scripted("pause_turn", "Still searching. "))))

# %% [markdown]
# ## The caller's request
#
# Recoveries change the request: its limit, its model, its history. This one takes a copy first.


# %%
def escalate_and_nudge(request):
    request = dict(request)
    request["max_tokens"] *= 4
    request["messages"].append({"role": "user", "content": "Please continue."})


# %%
ask("09-shallow-copy")

# %%
original = shop.request("Where is order A100?")
escalate_and_nudge(original)

original["max_tokens"], original["messages"]

# %% [markdown] exercise="own_copy"
# Write `own_copy(request)`. It returns a dict equal to `request`. Setting a key on the copy, or appending
# to the copy's `messages`, must leave `request` as it was.


# %% answer="own_copy"
def own_copy(request):
    ### BEGIN SOLUTION
    return {**request, "messages": list(request["messages"])}
    ### END SOLUTION


check("own_copy", own_copy)

# %% [markdown] help="own_copy"
# Hint: Two containers get changed, so two need copying.
#
# Hint: Keep every key of `request`, also those that you have not thought of.
#
# Why: The policy only appends, so the turns themselves can be shared. `copy.deepcopy` is right too, and
# slower on a long history.

# %% [markdown]
# ## The policy
#
# This is a good place for a break. When you come back, choose **Run > Run All Above Selected Cell**.
#
# Every row has the same shape, so one loop serves them all.
#
# ```mermaid
# flowchart LR
#     S["Send, count, classify"] --> C{"Complete?"}
#     C -- yes --> D["Return the text"]
#     C -- no --> L{"A recovery left?"}
#     L -- no --> O["Return the outcome"]
#     L -- yes --> R["Change the request"]
#     R --> S
# ```

# %% label="LIMITS"
FALLBACK = kit.Limits().fallback_model
LIMITS = {
    "max_tokens": 1,
    "schema_enforcement_failed": 1,
    "refusal": 1,
    "end_turn": 1,  # when it is empty
    "pause_turn": 3,
}

# %% [markdown] exercise="run_with_policy"
# Your `run_with_policy(client, request, counts)` is simpler than the kit's. It returns `(outcome, text)`. The text is `""` unless the outcome
# is `complete`. It adds one to `counts[stop_reason]` for every reply, and leaves `request` unchanged. It
# uses your `own_copy`, so finish that first.
#
# The loop, the limits and two recoveries are written. Add the other three, one at a time, and run the
# check after each.
#
# - `refusal`: ask again with `FALLBACK` as the model. If it was `FALLBACK` that refused, return
#   `(outcome, "")` at once.
# - `end_turn`, which gets this far only when it is empty: append the user turn `"Please continue."`, and
#   not the reply.
# - `pause_turn`: append the whole reply as an assistant turn. Its text is the start of the answer, so add
#   that to `kept`.


# %% answer="run_with_policy"
def run_with_policy(client, request, counts):
    request = own_copy(request)
    tried, kept = Counter(), ""
    while True:
        reply = client.messages.create(**request)
        reason, outcome = reply.stop_reason, classify(reply)
        counts[reason] += 1
        if outcome == Outcome.complete:
            return outcome, kept + text_of(reply)
        if tried[reason] >= LIMITS.get(reason, 0):
            return outcome, ""
        tried[reason] += 1
        if reason == "max_tokens":
            request["max_tokens"] *= 4
        elif reason == "schema_enforcement_failed":
            pass  # the same request again
        ### BEGIN SOLUTION
        # | else:
        # |     raise NotImplementedError  # add your `elif`s above; then delete this `else`
        elif reason == "refusal":
            if request["model"] == FALLBACK:
                return outcome, ""
            request["model"] = FALLBACK
        elif reason == "end_turn":
            request["messages"].append({"role": "user", "content": "Please continue."})
        elif reason == "pause_turn":
            request["messages"].append({"role": "assistant", "content": reply.content})
            kept += text_of(reply)
        ### END SOLUTION


check("run_with_policy", run_with_policy)

# %% [markdown] help="run_with_policy"
# Hint: Each recovery is one more `elif`. It changes `request`, and the loop sends it.
#
# Hint: The limits are dealt with above your code, so your branches need no counting.
#
# Hint: A turn can pause more than once. Does your `kept` hold all the parts?
#
# Why: A reason that is not in `LIMITS` has a limit of 0, so the unknown ends at once. The limits add up to
# 7, so no call can send more than 8 requests.

# %% [markdown]
# ## Test every branch
#
# In development nearly every reply is `end_turn`, so recoveries first run in production unless you test
# them. The usual tool is a fake client. This one takes ten lines.

# %%
from types import SimpleNamespace as Fake


class FakeClient:
    def __init__(self, *replies):
        self.replies = iter(replies)
        self.messages = self

    def create(self, **request):
        reason, text = next(self.replies)
        return Fake(stop_reason=reason, content=[Fake(type="text", text=text)])


# %% [markdown]
# Here is a nudge that someone wrote, and its test.


# %%
def ask_with_nudge(client, request):
    reply = client.messages.create(**request)
    if classify(reply) == Outcome.empty:
        said = {"role": "assistant", "content": reply.content}
        nudge = {"role": "user", "content": "Please continue."}
        reply = client.messages.create(
            **{**request, "messages": [*request["messages"], said, nudge]}
        )
    return text_of(reply)


ask_with_nudge(FakeClient(("end_turn", "\n"), ("end_turn", "Post it.")), shop.request("Hello?"))

# %% [markdown]
# It passes. Now the same two replies from the simulator. This cell fails on purpose.

# %% tags=["raises-exception"]
sim = Simulator([scripted("end_turn", "\n"), scripted("end_turn", "Post it.")])

ask_with_nudge(sim.client, shop.request("Hello?"))

# %% [markdown]
# The function sends the blank reply back, and the API rejects that. A fake tests what you do with replies.
# It cannot test whether your requests are valid, because it accepts anything.
#
# ## Recap
#
# - Each recovery has a limit, and an honest outcome when the limit is reached.
# - Work on your own copy of the request, and of its history.
# - Test every row, against something that rejects what the API rejects.
#
# Next: [10 Measure it](10_measure_it.ipynb)
