# %% [markdown]
# # 07 The silent None
#
# *About {minutes} minutes.*
#
# This loop has served customers for months. Its requests are all valid, and its tests all pass.

# %%
from itertools import repeat

from looplab import Simulator, ask, check, shop
from looplab.simulator import reply as scripted

client = shop.simulator().client

# %% include="text_of tool_result answer_calls try_call"


# %%
def support_loop(client, request, run_tool):
    messages = list(request["messages"])
    reply = client.messages.create(**request)
    while reply.stop_reason == "tool_use":
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": answer_calls(reply, run_tool)})
        reply = client.messages.create(**{**request, "messages": messages})
    if reply.stop_reason == "end_turn":
        return text_of(reply)


# %% [markdown]
# Today, for the first time, a reply is cut off at `max_tokens`.

# %%
ask("07-fall-through")

# %%
request = shop.request("How do I return a book?", max_tokens=60)
outbox = [support_loop(client, request, shop.run_tool)]

# %% [markdown]
# No error. The answer waits in the outbox until another part of the program sends it. This cell fails
# on purpose.

# %% tags=["raises-exception"]
for answer in outbox:
    print("Dear customer,", answer.strip())

# %% [markdown]
# ## The fall-through
#
# No branch matched `max_tokens`, so the function ran off its end, and Python returned `None`. The error
# points at code that has no bug. It names neither the loop nor the stop reason, and the reply that would
# explain it is gone.
#
# Lesson 04's loop does have a branch for `max_tokens`. Is it safe from this bug?

# %% include="four_branch_loop" shown=true

# %% [markdown]
# To test it on a stop reason that is hard to provoke, give a `Simulator` a **script**: the replies to
# send, in order. `scripted(stop_reason, *content)` builds one reply. In this script the model declines
# to answer, with the stop reason `refusal`, every time.

# %%
ask("07-while-true")

# %% [markdown]
# This cell fails on purpose.

# %% tags=["raises-exception"]
sim = Simulator(repeat(scripted("refusal", "I can start on that, but")))

four_branch_loop(sim.client, shop.request("Where is order A100?"), shop.run_tool)

# %% [markdown]
# ## The twin that never stops
#
# Under `while True`, a missing branch does not return `None`. It goes round, with nothing appended, and
# sends the same request again. Only the simulator's budget ended it. The real API has no such budget.

# %%
tokens = sum(exchange.tokens("input") for exchange in sim.exchanges)
are_same = all(sent == sim.requests[0] for sent in sim.requests)

print(f"{len(sim.requests)} requests, all the same: {are_same}, {tokens:,} input tokens")

# %% [markdown]
# That was a tiny request. With a 50,000-token history at \$4 a million, each pass costs 20 cents. One
# [public report](https://github.com/Yeachan-Heo/gajae-code/issues/1655) of refusals retried without limit
# puts the bill at about \$521.
#
# ## Eight stop reasons, and the next one
#
# That loop handles `tool_use`, `end_turn`, `max_tokens` and `stop_sequence`, an ending that the caller
# asked for. The SDK lists four more.
#
# | Stop reason | It means |
# |---|---|
# | `refusal` | The request was declined on safety grounds. Any output so far is not to be used. |
# | `pause_turn` | The API paused a long run of **server tools**, which it runs itself, such as web search. |
# | `model_context_window_exceeded` | The history and the reply together filled the context window. |
# | `schema_enforcement_failed` | You marked a tool as `strict`, or asked for JSON of a set shape, and the output did not match. |
#
# The list has grown before, and the SDK passes on a value that it does not know. So four more branches
# are not the cure. The cure is a last branch that raises for **anything else**, and names it.

# %% [markdown] exercise="mend_none"
# This loop can return `None` in two ways. Delete the first line of its body, and mend both.
#
# - On any stop reason but `tool_use`, `end_turn` and `stop_sequence`, run no tool, and raise a
#   `RuntimeError` that names the reason.
# - `max_turns` caps the model's turns, and so the requests. If that many bring no answer, raise a
#   `RuntimeError`.


# %% answer="mend_none"
def mend_none(client, request, run_tool, max_turns=10):
    ### BEGIN SOLUTION
    # | raise NotImplementedError  # delete this line
    # | messages = list(request["messages"])
    # | for _ in range(max_turns):
    # |     reply = client.messages.create(**{**request, "messages": messages})
    # |     if reply.stop_reason in ("end_turn", "stop_sequence"):
    # |         return text_of(reply)
    # |     if reply.stop_reason != "tool_use":
    # |         break
    # |     messages.append({"role": "assistant", "content": reply.content})
    # |     messages.append({"role": "user", "content": answer_calls(reply, run_tool)})
    messages = list(request["messages"])
    for _ in range(max_turns):
        reply = client.messages.create(**{**request, "messages": messages})
        if reply.stop_reason in ("end_turn", "stop_sequence"):
            return text_of(reply)
        if reply.stop_reason != "tool_use":
            raise RuntimeError(f"Unexpected stop reason: {reply.stop_reason}")
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": answer_calls(reply, run_tool)})
    raise RuntimeError(f"No answer after {max_turns} turns")
    ### END SOLUTION


check("mend_none", mend_none)

# %% [markdown] help="mend_none"
# Hint: Find each way in which the `for` can end without a `return`.
#
# Hint: What runs after the `break`? What runs after the last pass?
#
# Why: Every way out is now a `return` with text or a `raise` with a cause. The error comes from the
# place that knows what happened. One flaw is left, for `safe_loop`: on its last turn, this loop runs
# tools whose results it never sends.

# %% [markdown]
# ## Three wrong ways to stop
#
# Some loops avoid the stop reason altogether. Look at what a reply with a call says:

# %%
reply = client.messages.create(**shop.request("Where is order A100?"))

reply.stop_reason, text_of(reply)

# %% [markdown]
# | The loop stops | What goes wrong |
# |---|---|
# | on any text | It gives the customer "Let me look that up." |
# | on words such as "done" | The model says "done" half-way, or finishes without saying it. |
# | only at a cap on turns | It goes on after the answer, or ends in mid-task and reports success. |
#
# > **Exam says, production does** (January 2027). The exam guide names two stop reasons, and counts a
# > cap on turns as a mistake when it is the *main* way to stop. In production, handle all eight and the
# > unknown, and keep a cap as a backstop that reports failure.

# %% [markdown] exercise="mend_stop"
# This loop reads the model's words to decide when to stop. Delete the first line of its body, and make
# it decide on the stop reason alone:
#
# - `end_turn` and `stop_sequence`: return the text, even if it is empty.
# - `tool_use`: answer the calls and ask again.
# - Anything else: run no tool, and raise a `RuntimeError` that names the reason.


# %% answer="mend_stop"
def mend_stop(client, request, run_tool):
    ### BEGIN SOLUTION
    # | raise NotImplementedError  # delete this line
    # | messages = list(request["messages"])
    # | while True:
    # |     reply = client.messages.create(**{**request, "messages": messages})
    # |     text = text_of(reply)
    # |     if text and "let me" not in text.lower():
    # |         return text
    # |     if reply.stop_reason == "tool_use":
    # |         messages.append({"role": "assistant", "content": reply.content})
    # |         messages.append({"role": "user", "content": answer_calls(reply, run_tool)})
    messages = list(request["messages"])
    while True:
        reply = client.messages.create(**{**request, "messages": messages})
        if reply.stop_reason in ("end_turn", "stop_sequence"):
            return text_of(reply)
        if reply.stop_reason != "tool_use":
            raise RuntimeError(f"Unexpected stop reason: {reply.stop_reason}")
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": answer_calls(reply, run_tool)})
    ### END SOLUTION


check("mend_stop", mend_stop)

# %% [markdown] help="mend_stop"
# Hint: No `if` should look at the text.
#
# Hint: When neither `if` is true, what does the loop do next?
#
# Why: The loop goes round only after it has added to the history, so it can never send the same request
# twice.

# %% [markdown] exercise="safe_loop"
# Put it all together. `request` holds the arguments of `messages.create`: send them all each time, and
# leave `request` unchanged. `run_tool(name, input)` returns a string or raises an `Exception`.
#
# - `end_turn`, `stop_sequence`: return that reply's text blocks, joined and not stripped.
# - `tool_use`: append an assistant turn with all of the reply's content. Run each call once, and answer
#   them in call order in one user turn. A tool that raises gets an `is_error` result with a message that
#   is not empty, and the loop goes on. If the reply holds no call, raise `RuntimeError`.
# - Any other stop reason, known or not: run no tool, and raise a `RuntimeError` that names it.
# - Send at most `max_turns` requests. If the last reply still asks for tools, raise `RuntimeError`
#   **without running them**.
# - Do not catch errors of the API: let them pass through to the caller.
#
# You can use `text_of` and `try_call`, from the top of this notebook.


# %% answer="safe_loop"
def safe_loop(client, request, run_tool, max_turns=10):
    ### BEGIN SOLUTION
    messages = list(request["messages"])
    for turn in range(1, max_turns + 1):
        reply = client.messages.create(**{**request, "messages": messages})
        if reply.stop_reason in ("end_turn", "stop_sequence"):
            return text_of(reply)
        if reply.stop_reason != "tool_use":
            raise RuntimeError(f"Unexpected stop reason: {reply.stop_reason}")
        calls = [block for block in reply.content if block.type == "tool_use"]
        if not calls:
            raise RuntimeError("The stop reason is tool_use, but the reply holds no call")
        if turn < max_turns:
            messages.append({"role": "assistant", "content": reply.content})
            messages.append({"role": "user", "content": [try_call(c, run_tool) for c in calls]})
    raise RuntimeError(f"No answer after {max_turns} turns")
    ### END SOLUTION


check("safe_loop", safe_loop)

# %% [markdown] help="safe_loop"
# Hint: Start from your `mend_none`. Three things are new: tools that raise, a reply with no call, and
# the last turn.
#
# Hint: Collect the calls in a list before you run any. Then you can see whether there are none.
#
# Hint: To know that this is the last turn, you need the loop's counter.
#
# Why: A tool that runs on the last turn has its effect, and nobody hears of it: the refund is paid, and
# the customer is told that the request failed.

# %% [markdown]
# ## Recap
#
# - A missing branch returns `None` if the loop ends, and repeats a paid request if it does not.
# - Stop on the stop reason, never on the text. Keep a cap as a backstop that raises.
# - An unknown stop reason is never a success.
#
# `safe_loop` fails loudly. But many of these replies can be recovered from, and that is next.
#
# Next: [08 A policy table](08_a_policy_table.ipynb), or [A](A_exam_practice.ipynb) on the exam route.
