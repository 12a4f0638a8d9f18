# %% [markdown]
# # 04 Four stop reasons
#
# *About {minutes} minutes.*
#
# A customer asks how to return a book, and someone has lowered `max_tokens` to save money. The loop is
# the one from lesson 03.

# %%
from looplab import ask, check, connect, shop, show

client = connect()

# %% include="text_of tool_result answer_calls"

# %% include="agent_loop" shown=true

# %%
ask("04-low-limit")

# %%
request = shop.request("How do I return a book?", max_tokens=68)

print(agent_loop(client, request, shop.run_tool))

# %% [markdown]
# ## max_tokens
#
# The customer never hears about the 30 days, and nothing tells your program that anything is missing.
# The reply did say so, in the field that the loop passed over.

# %%
reply = client.messages.create(**request)

reply.stop_reason, reply.usage.output_tokens

# %% [markdown]
# `max_tokens` is not a length that the model aims for. It is where the API cuts the reply, even in
# the middle of a word. Change 68 to 200, run that cell and the next again, and the answer is whole.
#
# Now lower the limit further.

# %%
ask("04-thinking-limit")

# %%
show(client.messages.create(**shop.request("How do I return a book?", max_tokens=30)))

# %% [markdown]
# Thinking counts toward the limit too. All 30 tokens went on it, and there is no text at all. The cut can also fall inside a call.

# %%
reply = client.messages.create(**shop.request("Where is order A100?", max_tokens=10))

print(reply.stop_reason)
show(reply)

# %% [markdown]
# The call looks well formed, but its argument is missing. A tool with optional arguments would run,
# and do the wrong thing. So read the stop reason first, and run calls only when it is `tool_use`.
#
# (This shape for a cut call is inferred from bug reports. The documentation says only that the call is
# incomplete.)
#
# ## stop_sequence
#
# You can also ask for a cut. Give the request `stop_sequences`, and the reply ends where the model
# would write one of them. Here you want only the first two steps.

# %%
ask("04-stop-sequence")

# %%
reply = client.messages.create(**shop.request("How do I return a book?", stop_sequences=["3."]))

reply.stop_reason, reply.stop_sequence, text_of(reply)

# %% [markdown]
# The sequence is left out of the text, and `reply.stop_sequence` says which one matched. You chose
# this ending, so it is a success. That holds even when the sequence comes first and no text is left.

# %%
reply = client.messages.create(**shop.request("When are you open?", stop_sequences=["We"]))

reply.stop_reason, reply.content

# %% [markdown]
# ## Four branches
#
# | Stop reason | It means | Your loop |
# |---|---|---|
# | `tool_use` | The model is waiting for results | runs the calls and asks again |
# | `end_turn` | The model finished | returns the text |
# | `stop_sequence` | The reply ended where you asked | returns the text |
# | `max_tokens` | The reply was cut off | raises, so that half an answer cannot pass for a whole one |

# %% [markdown] exercise="final_text"
# `final_text(reply)` handles a reply that ends the loop. Add its two new branches:
#
# - On `stop_sequence`, return the reply's text, which is `""` if there is none.
# - On `max_tokens`, raise a `RuntimeError` whose message holds the reply's number of output tokens.


# %% answer="final_text"
def final_text(reply):
    if reply.stop_reason == "end_turn":
        return text_of(reply)
    ### BEGIN SOLUTION
    if reply.stop_reason == "stop_sequence":
        return text_of(reply)
    if reply.stop_reason == "max_tokens":
        raise RuntimeError(f"Cut off after {reply.usage.output_tokens} output tokens")
    ### END SOLUTION


check("final_text", final_text)

# %% [markdown] help="final_text"
# Hint: One of the two branches does what `end_turn` does.
#
# Hint: The token counts are in `reply.usage`.
#
# Why: The count tells whoever reads the error how far the reply got, and so what limit to try next.

# %% [markdown] exercise="four_branch_loop"
# Write the whole loop from a blank page, with a branch for each row of the table.
#
# - `tool_use`: append the whole reply and one user turn with all the results, then ask again.
# - `end_turn` and `stop_sequence`: return the reply's text, which is `""` if there is none.
# - `max_tokens`: run no tool, and raise a `RuntimeError` that holds the number of output tokens.
#
# Send all the arguments in `request` each time, and leave `request` unchanged. You can use `text_of`
# and `answer_calls`.


# %% answer="four_branch_loop"
def four_branch_loop(client, request, run_tool):
    ### BEGIN SOLUTION
    messages = list(request["messages"])
    while True:
        reply = client.messages.create(**{**request, "messages": messages})
        if reply.stop_reason == "tool_use":
            messages.append({"role": "assistant", "content": reply.content})
            messages.append({"role": "user", "content": answer_calls(reply, run_tool)})
        elif reply.stop_reason in ("end_turn", "stop_sequence"):
            return text_of(reply)
        elif reply.stop_reason == "max_tokens":
            raise RuntimeError(f"Cut off after {reply.usage.output_tokens} output tokens")
    ### END SOLUTION


check("four_branch_loop", four_branch_loop)

# %% [markdown] help="four_branch_loop"
# Hint: Start with a copy of the history. Then loop: send, and branch on the stop reason.
#
# Hint: On `tool_use`, two turns are appended. Which roles do they have, and which comes first?
#
# Hint: Branch on `reply.stop_reason`, not on whether the reply holds a call. A cut-off reply can hold
# one.
#
# Why: Each stop reason now has a branch that says what it means, and a cut-off call is never run.

# %% [markdown]
# ## Recap
#
# - A reply that was cut off is not an error to the API. Only its stop reason tells you.
# - `max_tokens` can cut text, thinking or a call. Run nothing from such a reply.
# - `stop_sequence` is an ending that you asked for, with or without text.
#
# Most tutorials end with this loop. Do not ship it yet: the next three lessons break it.
#
# Next: [05 Tools that fail](05_tools_that_fail.ipynb)
