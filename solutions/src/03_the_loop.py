# %% [markdown]
# # 03 The loop
#
# *About {minutes} minutes.*
#
# One round trip answered "Where is my order?". Is one always enough?

# %%
from looplab import ask, check, connect, shop, show, step

client = connect()

# %% include="text_of tool_result"

# %% [markdown]
# ## A refund
#
# `shop.request` puts the arguments of `messages.create` in a dict: the model, `max_tokens`, the shop's
# four tools, and a history that holds one question.

# %%
request = shop.request("Please refund order A102.")
list(request)

# %% [markdown]
# Here is a round trip as a function. It sends the request with your history in place of the original
# one, and if the model made a call, it appends the call and its result. `{**request, "messages": messages}`
# is a copy of the dict with one key replaced, and the `**` before it passes that as keyword arguments.


# %%
def round_trip(client, request, messages):
    """Send the history once, and answer the first call in the reply."""
    reply = client.messages.create(**{**request, "messages": messages})
    if reply.stop_reason == "tool_use":
        call = next(block for block in reply.content if block.type == "tool_use")
        result = tool_result(call, shop.run_tool(call.name, call.input))
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": [result]})
    return reply


# %%
ask("03-second-reply")

# %%
sim = shop.simulator()  # like connect(), and it records each request
messages = list(request["messages"])

first = round_trip(sim.client, request, messages)
second = round_trip(sim.client, request, messages)
first.stop_reason, second.stop_reason

# %% [markdown]
# ## One round trip is not enough
#
# The model looked at the order, and only then asked for the refund. You cannot know beforehand how
# many steps a question takes. So keep going for as long as the stop reason is `tool_use`.

# %%
sim = shop.simulator()
messages = list(request["messages"])

reply = round_trip(sim.client, request, messages)
while reply.stop_reason == "tool_use":
    reply = round_trip(sim.client, request, messages)

text_of(reply)

# %% [markdown]
# That is the agent loop. The model chooses each step, and the stop reason tells your code what to do.
#
# ```mermaid
# flowchart LR
#     S["Send the history"] --> R{"Stop reason"}
#     R -- anything else --> A["Return the text"]
#     R -- tool_use --> T["Run the calls; append the reply, then the results"]
#     T --> S
# ```
#
# ## The history grows
#
# Press **Next** to go through that run, one request at a time.

# %%
step(sim)

# %% [markdown]
# Each pass adds two turns, and each request sends everything again: 1 message, then 3, then 5. A
# bulky result is paid for on every later request, so have your tools return only what is needed.
#
# ## Two orders
#
# The next question is about two orders, and neither lookup depends on the other.

# %%
ask("03-two-orders")

# %%
show(client.messages.create(**shop.request("Where are orders A100 and A101?")))

# %% [markdown]
# ## Parallel calls
#
# One reply can hold several calls, so `round_trip`, which answers only the first, is not good enough.
# Every call needs a result, and all the results go in one user turn.

# %% [markdown] exercise="answer_calls"
# Finish `answer_calls(reply, run_tool)`. Run each `tool_use` block of the reply once, with
# `run_tool(name, input)`, which returns a string. Return a list with one result block for each call,
# in call order. Skip the reply's other blocks. `tool_result(call, output)`, from lesson 02, builds one result.


# %% answer="answer_calls"
def answer_calls(reply, run_tool):
    results = []
    for block in reply.content:
        ### BEGIN SOLUTION
        if block.type == "tool_use":
            results.append(tool_result(block, run_tool(block.name, block.input)))
        ### END SOLUTION
    return results


check("answer_calls", answer_calls)

# %% [markdown] help="answer_calls"
# Hint: Text and thinking blocks have no `.name`. Look at the type first.
#
# Hint: `round_trip` has a line that runs one call and builds its result.
#
# Why: A reply with one call is only a short list, so one piece of code serves both cases.

# %% [markdown] exercise="agent_loop"
# Finish `agent_loop(client, request, run_tool)`.
#
# - Send all the arguments in `request` each time, with the history so far as `messages`.
# - On `tool_use`, append an assistant turn with all of the reply's content. Then append one user turn
#   with a result for every call, and ask again.
# - On any other stop reason, the model has stopped asking for tools: return the text of that reply.
# - Use the `client` and `run_tool` that are passed in, and leave `request` unchanged.
#
# You can use `text_of` and your `answer_calls`.


# %% answer="agent_loop"
def agent_loop(client, request, run_tool):
    messages = list(request["messages"])  # a copy, which is yours to append to
    ### BEGIN SOLUTION
    while True:
        reply = client.messages.create(**{**request, "messages": messages})
        if reply.stop_reason != "tool_use":
            return text_of(reply)
        messages.append({"role": "assistant", "content": reply.content})
        messages.append({"role": "user", "content": answer_calls(reply, run_tool)})
    ### END SOLUTION


check("agent_loop", agent_loop)

# %% [markdown] help="agent_loop"
# Hint: Follow the diagram. The request is sent inside the loop, and the way out is a `return`.
#
# Hint: `round_trip` has the line that sends, and the two appends. Which of its lines assume a single
# call?
#
# Hint: Append twice for each reply, however many calls it holds.
#
# Why: The loop never reads the model's words and never plans the steps. It looks at one field, and
# keeps the history in order.

# %% [markdown]
# When it passes, add a cell and try a question of your own:
#
# ```python
# agent_loop(client, shop.request("Is the book in order A101 in stock?"), shop.run_tool)
# ```
#
# If a tool raises, as it does for an order that does not exist, your loop ends. Lesson 05 mends that.
#
# ## Recap
#
# - Go round while the stop reason is `tool_use`. When it is not, return the text.
# - Each pass appends two turns: the whole reply, then all the results.
# - One reply may hold several calls.
#
# Next: [04 Four stop reasons](04_four_stop_reasons.ipynb), or [05](05_tools_that_fail.ipynb) on the exam route.
