# %% [markdown]
# # 02 One tool call
#
# *About {minutes} minutes.*
#
# A customer asks where their order is. The answer is in the shop's database, which the model has
# never seen.

# %%
import json

from looplab import MODEL, ask, check, connect, shop, show

client = connect()
question = {"role": "user", "content": "Where is order A100?"}

show(client.messages.create(model=MODEL, max_tokens=1024, messages=[question]))

# %% [markdown]
# ## Describe a tool
#
# Your program can look it up. That takes an ordinary Python function.

# %%
shop.get_order(order_id="A100")

# %% [markdown]
# To offer the function to the model as a **tool**, you describe it: a name, a description, and a
# **schema** that lists its arguments and their types, in the standard JSON Schema format. The model never sees your code. It chooses between tools by their
# descriptions, so say what each is for and what it returns. (The stand-in goes by name alone.)

# %%
get_order_tool = {
    "name": "get_order",
    "description": "Look up one order by its id. Returns its title, status and total.",
    "input_schema": {
        "type": "object",
        "properties": {"order_id": {"type": "string", "description": "Such as A100."}},
        "required": ["order_id"],
    },
}


def send(messages):
    """Ask the model, and offer it the tool."""
    return client.messages.create(
        model=MODEL, max_tokens=1024, tools=[get_order_tool], messages=messages
    )


# %%
ask("02-first-reply")

# %%
reply = send([question])
show(reply)

# %%
reply.stop_reason

# %% [markdown]
# ## The round trip
#
# The stop reason `tool_use` means "I am waiting for you". Nothing has run. The `tool_use` block is a
# **call**: the model's request that you run a tool.
#
# ```mermaid
# sequenceDiagram
#     participant T as Your tool
#     participant Y as Your code
#     participant M as The model
#     Y->>M: question
#     M->>Y: call (tool_use)
#     Y->>T: run it
#     T->>Y: output
#     Y->>M: question, call, result
#     M->>Y: answer (end_turn)
# ```
#
# A call has an id, the tool's name, and its arguments as a dict.

# %%
call = next(block for block in reply.content if block.type == "tool_use")

call.id, call.name, call.input

# %% [markdown]
# Run the function yourself. The API does not take a dict as a tool's output, so turn it into a string.

# %%
output = json.dumps(shop.get_order(**call.input))
output

# %% [markdown]
# The output goes back as a **result**: a `tool_result` block in a user turn. Its `tool_use_id` says
# which call it answers. The API remembers nothing, so the question and the call go back too.

# %%
result = {"type": "tool_result", "tool_use_id": call.id, "content": output}
messages = [
    question,
    {"role": "assistant", "content": reply.content},
    {"role": "user", "content": [result]},
]
show(messages)

# %%
show(send(messages))

# %% [markdown]
# ## The call's id
#
# There is only one call here, so it may seem that the id could be anything.

# %%
ask("02-wrong-id")

# %% [markdown]
# This cell fails on purpose.

# %% tags=["raises-exception"]
mislabelled = {"type": "tool_result", "tool_use_id": "my_own_id", "content": output}

send([*messages[:2], {"role": "user", "content": [mislabelled]}])

# %% [markdown]
# The id is the only link between a result and its call. Copy it from the call, every time.

# %% [markdown] exercise="tool_result"
# Write `tool_result(call, output)`. `call` is a `tool_use` block and `output` is a string. Return the
# result block, as a dict, that answers this call with this output. Try it without looking back.


# %% answer="tool_result"
def tool_result(call, output):
    ### BEGIN SOLUTION
    return {"type": "tool_result", "tool_use_id": call.id, "content": output}
    ### END SOLUTION


check("tool_result", tool_result)

# %% [markdown] help="tool_result"
# Hint: The block has three keys. One says what kind of block it is, one points at the call, and one
# holds the output.
#
# Hint: The call's own field is named `id`. The result's key has a longer name.
#
# Why: A result names no tool and repeats no arguments. The id says all of that.

# %% [markdown]
# ## More than one tool
#
# The shop has four tools. The model names one in each call, and your code has to find the function.

# %%
list(shop.FUNCTIONS)

# %%
shop.FUNCTIONS["check_stock"](title="Emma")

# %% [markdown]
# The model chooses whether to call a tool, and which. If a step must always happen, such as checking
# who the customer is before a refund, enforce it in your own code. A prompt can only ask.
#
# > **Exam says, production does** (January 2027). The Claude Certified Architect exam guide forces a
# > call with the `tool_choice` argument, set to `any` or to a tool's name. Opus and Sonnet from 5.5,
# > and Fable from 5.1, reject both with an error.

# %% [markdown] exercise="dispatch"
# Write `dispatch(functions, name, arguments)`. `functions` is a dict from names to functions, like
# `shop.FUNCTIONS`. Call the function with this name, pass it the `arguments` dict as keyword
# arguments, and return its value as a JSON string.


# %% answer="dispatch"
def dispatch(functions, name, arguments):
    ### BEGIN SOLUTION
    return json.dumps(functions[name](**arguments))
    ### END SOLUTION


check("dispatch", dispatch)

# %% [markdown] help="dispatch"
# Hint: There are three steps: find the function, call it, and encode what it returns.
#
# Hint: `f(**{"a": 1})` is the same as `f(a=1)`.
#
# Why: With a dict, a new tool is one more entry, and the model can reach only the functions that you
# listed. Never look its names up with `eval` or `globals()`.

# %% [markdown]
# From here on the course uses `shop.run_tool(name, input)`, which is your `dispatch` on the shop's
# functions.

# %%
shop.run_tool(call.name, call.input)

# %% [markdown]
# ## Recap
#
# - The model asks for a tool. Your code runs it.
# - One call costs two requests: one that gets the call, and one that delivers the result.
# - A result goes in a user turn, straight after the call, with the call's id.
#
# Next: [03 The loop](03_the_loop.ipynb)
