# %% [markdown]
# # 06 The wrong role
#
# *About {minutes} minutes.*
#
# Here you take four shortcuts with the history, each of which looks harmless. Where an example ends in a
# red error, it fails on purpose.

# %%
from looplab import ask, check, shop, show

client = shop.simulator().client

# %% include="text_of tool_result answer_calls"

# %% [markdown]
# These are the three pieces of a round trip: a question, a reply with two calls, and their results.

# %%
request = shop.request("Where are orders A100 and A101?")


def send(messages):
    return client.messages.create(**{**request, "messages": messages})


question = request["messages"][0]
reply = send([question])
calls = {"role": "assistant", "content": reply.content}
results = answer_calls(reply, shop.run_tool)

# %% [markdown]
# ## Results as the assistant
#
# The customer did not write those results. The agent did the work, so `assistant` looks like the
# natural role for them.

# %%
ask("06-wrong-role")

# %% tags=["raises-exception"]
broken = [question, calls, {"role": "assistant", "content": results}]
send(broken)

# %% [markdown]
# Read the error piece by piece.
#
# | Piece | It tells you |
# |---|---|
# | `BadRequestError: 400` | The request is at fault. The model never saw it, and sending it again cannot help. |
# | `messages.1` | Where: the turn at index 1. |
# | `can only be in user messages` | Which rule it broke. |
# | `request_id` | What to quote when you ask for help. |
#
# But you put the results at index 2. `show` marks the block at fault:

# %%
show(broken)

# %% [markdown]
# The API merges neighbouring turns of one role before it counts, so your `[1]` and `[2]` are its
# `messages.1`. When an index looks one too low, look for two turns of the same role.
#
# (`broken` also ends on the assistant, which current models reject as well. We infer, and have not seen,
# that the real API reports the role first.)
#
# The roles do not mean "customer" and "agent". `assistant` is **what the model wrote**, and `user` is
# **everything that is sent to it**. The model wrote the calls. It did not write the results.

# %%
text_of(send([question, calls, {"role": "user", "content": results}]))

# %% [markdown]
# ## A dropped assistant turn
#
# The model made those calls itself a moment ago, so why send them back?

# %%
ask("06-dropped-turn")

# %% tags=["raises-exception"]
send([question, {"role": "user", "content": results}])

# %% [markdown]
# The API keeps no state, so these results answer calls that were never made. The path is
# `messages.0.content.1` because the two user turns were merged: the question is block 0, and the first
# result is block 1.
#
# ## A missed call
#
# A loop that answers only the first call passes every test that asks about one order. Then a customer
# asks about two.

# %% tags=["raises-exception"]
send([question, calls, {"role": "user", "content": results[:1]}])

# %% [markdown]
# The same error comes when a result arrives a turn late, or when text comes before it in the turn.
#
# All three errors are one rule: **every call in an assistant turn is answered at the start of the next
# user turn, and nothing else is answered there.**

# %% [markdown] exercise="mend_turns"
# This loop has two bugs. Delete the first line of its body, run the cell, and use the check's report to
# find them.
#
# The mended loop does what lesson 03's does. On `tool_use` it appends the whole reply and one user turn
# with all the results, and asks again. Otherwise it returns the text. It leaves `request` unchanged.


# %% answer="mend_turns"
def mend_turns(client, request, run_tool):
    ### BEGIN SOLUTION
    # | raise NotImplementedError  # delete this line
    # | messages = list(request["messages"])
    # | while True:
    # |     reply = client.messages.create(**{**request, "messages": messages})
    # |     if reply.stop_reason != "tool_use":
    # |         return text_of(reply)
    # |     messages.append({"role": "assistant", "content": text_of(reply)})
    # |     messages.append({"role": "assistant", "content": answer_calls(reply, run_tool)})
    messages = list(request["messages"])
    while True:
        reply = client.messages.create(**{**request, "messages": messages})
        if reply.stop_reason != "tool_use":
            return text_of(reply)
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": answer_calls(reply, run_tool)})
    ### END SOLUTION


check("mend_turns", mend_turns)

# %% [markdown] help="mend_turns"
# Hint: The API reports one fault at a time. Mend the one that is marked, and run the cell again.
#
# Hint: Look at the assistant turn in the report. Where is the call?
#
# Why: The results were under the wrong role, and `text_of` had stripped the calls from the reply. The
# first bug hid the second.

# %% [markdown] exercise="mend_results"
# This loop should do the same, and it works for one order. It has two bugs that show only with parallel
# calls. Delete the first line of its body, and mend them.


# %% answer="mend_results"
def mend_results(client, request, run_tool):
    ### BEGIN SOLUTION
    # | raise NotImplementedError  # delete this line
    # | messages = list(request["messages"])
    # | while True:
    # |     reply = client.messages.create(**{**request, "messages": messages})
    # |     if reply.stop_reason != "tool_use":
    # |         return text_of(reply)
    # |     calls = [block for block in reply.content if block.type == "tool_use"]
    # |     for call in calls:
    # |         result = tool_result(calls[0], run_tool(call.name, call.input))
    # |         messages.append({"role": "assistant", "content": reply.content})
    # |         messages.append({"role": "user", "content": [result]})
    messages = list(request["messages"])
    while True:
        reply = client.messages.create(**{**request, "messages": messages})
        if reply.stop_reason != "tool_use":
            return text_of(reply)
        calls = [block for block in reply.content if block.type == "tool_use"]
        results = [tool_result(call, run_tool(call.name, call.input)) for call in calls]
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": results})
    ### END SOLUTION


check("mend_results", mend_results)

# %% [markdown] help="mend_results"
# Hint: With two calls, how many turns does this loop append? How many should it?
#
# Hint: Whose id does the second result carry?
#
# Why: The appends belong to the reply, not to each call, so they go after the `for`. Each result takes
# the id of its own call.

# %% [markdown]
# ## Trimming through a pair
#
# A long history costs money, and in the end it outgrows the model's **context window**, the most tokens
# that it can take in at once. The obvious cure is to keep only the last few messages.

# %%
history = shop.history("Where is order A100?", "Where are orders A101 and A102?")
history.append({"role": "user", "content": "When are you open?"})
show(history)

# %% tags=["raises-exception"]
send(history[-3:])

# %% [markdown]
# The cut fell between the calls in `[5]` and their results in `[6]`. So cut at a customer's question
# instead, such as `[4]`.

# %%
ask("06-trim")

# %% tags=["raises-exception"]
send(history[4:])

# %% [markdown]
# A thinking block is bound to everything that came before it: the system prompt, the tools and the
# earlier turns. Change any of those, and its signature no longer fits. When you trim, drop the thinking
# blocks too.
#
# (This holds from the 5.5 models and Fable 5.1. Accounts made before 31 August 2026 may not get the
# error, so the same code can work for you and fail for a colleague.)

# %% [markdown] exercise="trim"
# Write `trim(messages, keep)`, which returns a shorter history that the API will take.
#
# - A **question** is a user turn that holds no `tool_result` block. `messages` starts with one.
# - Return the longest tail of `messages` that starts at a question and has at most `keep` messages. If
#   no such tail is short enough, start at the last question.
# - Drop every block of the type `thinking` or `redacted_thinking`, its encrypted twin, and no other. No turn
#   holds only those.
# - Leave `messages`, and the dicts in it, unchanged.
#
# This history is plain data, as one that you load from a file would be. Each turn's content is a string
# or a list of dicts, so write `block["type"]`, not `block.type`. To keep your own histories in that form,
# append `reply.to_dict()["content"]`.


# %% answer="trim"
def is_question(message):
    content = message["content"]
    has_result = isinstance(content, list) and any(b["type"] == "tool_result" for b in content)
    return message["role"] == "user" and not has_result


def trim(messages, keep):
    ### BEGIN SOLUTION
    questions = [index for index, message in enumerate(messages) if is_question(message)]
    fitting = [index for index in questions if len(messages) - index <= keep]
    start = fitting[0] if fitting else questions[-1]
    thoughts, trimmed = ("thinking", "redacted_thinking"), []
    for message in messages[start:]:
        content = message["content"]
        if isinstance(content, list):
            content = [block for block in content if block["type"] not in thoughts]
        trimmed.append({"role": message["role"], "content": content})
    return trimmed
    ### END SOLUTION


check("trim", trim)

# %% [markdown] help="trim"
# Hint: Work in two steps. Find the index to start at, then copy from there.
#
# Hint: List the indices of the questions. How many messages does the tail from index `i` hold?
#
# Hint: Build a new dict for each message. Filter its content only when that is a list.
#
# Why: A call and its result always lie between two questions, so a cut at a question cannot part them.

# %% [markdown]
# ## Recap
#
# - `assistant` is what the model wrote. Everything else, results too, is `user`.
# - Every call is answered at the start of the next turn.
# - The API counts turns after it has merged them.
# - Trim at a question, and drop the thinking blocks.
#
# These bugs were loud: the API told you. The next ones are not.
#
# Next: [07 The silent None](07_silent_none.ipynb)
