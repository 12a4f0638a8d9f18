# %% [markdown]
# # 08 A policy table
#
# *About {minutes} minutes.*
#
# A year on, the shop calls the model from three places. Each was written on a different day, and each
# checks the stop reason in its own way.

# %%
from looplab import Simulator, ask, check, shop
from looplab.kit import Outcome
from looplab.simulator import reply as scripted
from looplab.views import table

# %% include="text_of"


# %%
def chat_accepts(reply):
    return reply.stop_reason != "max_tokens"


def email_accepts(reply):
    return reply.stop_reason == "end_turn"


def report_accepts(reply):
    return text_of(reply) != ""


# %% [markdown]
# ## What scattered checks cost
#
# Each check looks reasonable alone. Give all three the same six replies, none of them with a call.

# %%
ask("08-scattered")

# %%
script = [
    scripted("end_turn", "It has shipped."),
    scripted("stop_sequence", "It has shipped."),
    scripted("end_turn"),
    scripted("max_tokens", "It has"),
    scripted("refusal", "First, take"),
    scripted("model_context_window_exceeded", "It has"),
]
client = Simulator(script).client
replies = [client.messages.create(**shop.request("Where is order A100?")) for _ in script]

table(
    {
        "stop reason": reply.stop_reason,
        "text": repr(text_of(reply)),
        "chat": "sends it" if chat_accepts(reply) else "-",
        "email": "sends it" if email_accepts(reply) else "-",
        "report": "sends it" if report_accepts(reply) else "-",
    }
    for reply in replies
)

# %% [markdown]
# Only the first two replies are answers, and no column says so. Two of the three checks send a refused reply,
# and the email goes out blank. When a ninth stop reason arrives, there are three places to find and mend.
#
# ## Four properties
#
# A **policy** is one function that every request goes through, and that decides what each stop reason
# leads to. A good one is:
#
# - **Centralised.** The decision is made in one place.
# - **Bounded.** Each recovery has a limit, so you know the worst that a request can cost.
# - **Observable.** Every reply is counted, and the odd ones are logged.
# - **Testable.** Each branch can be reached with a scripted reply.
#
# ## The table
#
# Write the policy as a table before you write it as code. A table shows at a glance whether a case is
# missing, and each row becomes a test.
#
# | Stop reason | Recovery | Limit on tries | Outcome, if that is the last reply |
# |---|---|---|---|
# | `end_turn` with text | none needed | | `complete` |
# | `end_turn` with no text, or only whitespace | ask the model to continue | 1 | `empty` |
# | `stop_sequence`, with or without text | none needed | | `complete` |
# | `tool_use` with a call | hand over to the tool loop | | `needs_tools` |
# | `max_tokens` | ask again with four times `max_tokens` | 1 | `truncated` |
# | `model_context_window_exceeded` | none: more `max_tokens` cannot help | | `truncated` |
# | `refusal` | ask another model | 1 | `declined` |
# | `pause_turn` | send the reply back, to resume | 3 | `incomplete` |
# | `schema_enforcement_failed` | discard it and ask again | 1 | `incomplete` |
# | anything else, `None`, or `tool_use` with no call | none | | `incomplete` |
#
# The limits are this course's choices, not rules of the API. Lesson 09 builds the two middle columns.
# This lesson builds the last.
#
# ## Six outcomes
#
# A stop reason says what happened to the model. An **outcome** says what the caller has in hand.

# %%
[outcome.value for outcome in Outcome]

# %% [markdown]
# `Outcome` is an enum whose members are also strings. A misspelt member fails at once, where a misspelt
# string would only never match.

# %%
Outcome.complete == "complete"

# %%
ask("08-empty-refusal")

# %% [markdown] exercise="classify"
# Write `classify(reply)`. It returns the `Outcome` in the table's last column for this reply, and sends
# no request. Cover every row. `text_of` is defined above.


# %% answer="classify"
def classify(reply):
    ### BEGIN SOLUTION
    if reply.stop_reason == "end_turn":
        return Outcome.complete if text_of(reply).strip() else Outcome.empty
    if reply.stop_reason == "tool_use":
        has_call = any(block.type == "tool_use" for block in reply.content)
        return Outcome.needs_tools if has_call else Outcome.incomplete
    outcomes = {
        "stop_sequence": Outcome.complete,
        "max_tokens": Outcome.truncated,
        "model_context_window_exceeded": Outcome.truncated,
        "refusal": Outcome.declined,
    }
    return outcomes.get(reply.stop_reason, Outcome.incomplete)
    ### END SOLUTION


check("classify", classify)

# %% [markdown] help="classify"
# Hint: Only two stop reasons need a look at the content. For the others, the reason alone decides.
#
# Hint: Three rows share an outcome with "anything else". A default can cover them all.
#
# Why: The default is `incomplete`, so a stop reason that is invented next year cannot pass for an
# answer. And since the function only reads a reply, it will serve streams and batches unchanged.

# %% [markdown]
# ## Acting on an outcome
#
# The chat, the email and the report now need to know nothing about stop reasons. What remains for each
# is a product decision: who gets to see what.

# %% [markdown] exercise="route"
# Write the support desk's decision, `route(outcome, text)`. It returns a pair, `(to, text)`, where `to`
# is `"customer"`, `"tools"` or `"colleague"`.
#
# - Only a complete answer goes to the customer, with its text.
# - A reply that needs tools goes to the tools, with `""`.
# - Everything else goes to a colleague, who gets the text as a draft. But declined output is shown to
#   nobody: give `""` for it.
#
# An outcome that is added later must also go to a colleague.


# %% answer="route"
def route(outcome, text):
    ### BEGIN SOLUTION
    if outcome == Outcome.complete:
        return "customer", text
    if outcome == Outcome.needs_tools:
        return "tools", ""
    return "colleague", "" if outcome == Outcome.declined else text
    ### END SOLUTION


check("route", route)

# %% [markdown] help="route"
# Hint: Test for the outcomes that are special, and let the rest fall to the last line.
#
# Hint: Which of the three destinations is safe as a default?
#
# Why: Reaching the customer takes a positive match. Whatever you forgot to think of ends with a person.

# %% [markdown]
# ## Recap
#
# - Decide what a stop reason means in one place, and write it as a table first.
# - Callers act on six outcomes. Only `complete` is an answer.
# - Read the stop reason before the content.
#
# Next: [09 Bounded recovery](09_bounded_recovery.ipynb)
