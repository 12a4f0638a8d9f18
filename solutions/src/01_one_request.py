# %% [markdown]
# # 01 One request
#
# *About {minutes} minutes.*
#
# Many programs read a reply with `reply.content[0].text`. Is that safe? To find out, look at
# what a reply really is.

# %%
from looplab import MODEL, ask, check, connect, show

client = connect()

# %% [markdown]
# ## A reply
#
# A request names a model, sets the most tokens that the reply may use, and holds the conversation
# so far as a list of turns. `MODEL` names one of Claude's models, which come in families (Haiku,
# Sonnet, Opus, Fable) and versions. The course uses Opus 5.5.

# %%
messages = [{"role": "user", "content": "When are you open?"}]
reply = client.messages.create(model=MODEL, max_tokens=1024, messages=messages)

reply.content

# %% [markdown]
# The reply is the SDK's `Message` object. Its `content` is not a string: it is a list of **blocks**,
# each with a `type`. Here there is one, of type `text`.
#
# Three more fields matter to a loop. The **stop reason** says why the model stopped writing.
# `end_turn` means that it finished.

# %%
reply.stop_reason

# %% [markdown]
# `usage` is what you pay for: the tokens that you sent, and the tokens that came back.

# %%
reply.usage.input_tokens, reply.usage.output_tokens

# %% [markdown]
# The request id is what you quote when you report a problem. Despite its underscore, it is public.

# %%
reply._request_id

# %% [markdown]
# ## A harder question
#
# Current models decide for themselves whether to think before they answer.

# %%
ask("01-first-block")

# %% [markdown]
# This cell fails on purpose.

# %% tags=["raises-exception"]
messages = [{"role": "user", "content": "What should I read next?"}]
advice = client.messages.create(model=MODEL, max_tokens=1024, messages=messages)

advice.content[0].text

# %% [markdown]
# ## The first block is not always text

# %%
[block.type for block in advice.content]

# %% [markdown]
# The model thought first, and that came back as a `thinking` block. By default its text is empty. It
# carries a `signature`, from which the API restores the thought when you send the block back.
#
# A reply can also hold several text blocks, or no blocks at all. So choose blocks by `type`, never
# by position.

# %% [markdown] exercise="text_of"
# Write `text_of(reply)`. It returns the `.text` of every block whose `.type` is `"text"`, joined in
# order with nothing added and nothing stripped. With no text block, it returns `""`.


# %% answer="text_of"
def text_of(reply):
    ### BEGIN SOLUTION
    return "".join(block.text for block in reply.content if block.type == "text")
    ### END SOLUTION


check("text_of", text_of)

# %% [markdown] help="text_of"
# Hint: Go through `reply.content`, and look at each block's `.type` before you touch its `.text`.
#
# Hint: What does `"".join(...)` give for an empty list?
#
# Why: Filtering by type copes with thinking, with block types that do not exist yet, and with an
# empty list, and needs no special case for any of them.

# %% [markdown]
# ## A second request
#
# You have just asked what to read next. Now send a second request, on the same client.

# %%
ask("01-memory")

# %%
question = {"role": "user", "content": "What did I just ask?"}

show(client.messages.create(model=MODEL, max_tokens=1024, messages=[question]))

# %% [markdown]
# ## The API keeps no state
#
# Each request stands alone. The model's only memory is the `messages` list, which this course calls
# the **history**. You keep it, and you send all of it every time. The model's own replies go in under
# the role `assistant`.

# %%
history = [
    {"role": "user", "content": "What should I read next?"},
    {"role": "assistant", "content": advice.content},
    {"role": "user", "content": "What did I just ask?"},
]
show(history)

# %%
show(client.messages.create(model=MODEL, max_tokens=1024, messages=history))

# %% [markdown]
# A turn's content is a string or a list of blocks, so a reply's content goes back in as it came.
# Standing instructions for the model, called the **system prompt**, are not a turn: they go in the
# request's `system` argument. (The stand-in ignores them.)

# %% [markdown] exercise="follow_up"
# Write `follow_up(messages, reply, question)`. `messages` is the history that got `reply`. Return a
# **new** list that holds:
#
# 1. all of `messages`;
# 2. an assistant turn with all of the reply's blocks, thinking too;
# 3. a user turn with `question`, which is a string.
#
# Leave `messages` itself unchanged.


# %% answer="follow_up"
def follow_up(messages, reply, question):
    ### BEGIN SOLUTION
    return [
        *messages,
        {"role": "assistant", "content": reply.content},
        {"role": "user", "content": question},
    ]
    ### END SOLUTION


check("follow_up", follow_up)

# %% [markdown] help="follow_up"
# Hint: A turn has only a `role` and a `content`. The reply itself has more, such as `id` and
# `usage`, which the API does not take back.
#
# Hint: `append` and `+=` change a list. `+` makes a new one.
#
# Why: Sending back every block keeps the model's reasoning. Returning a new list means that the
# caller can still retry from the old one.

# %% [markdown]
# ## Recap
#
# - A reply is a list of blocks and a stop reason. Choose blocks by type.
# - The API remembers nothing. You send the whole history, and pay for it, on every request. (The
#   API's prompt caching can make the repeated part much cheaper. It is not covered here.)
# - A reply goes back into the history whole, as an assistant turn.
#
# Next: [02 One tool call](02_one_tool_call.ipynb)
