# %% [markdown]
# # 11 One policy everywhere
#
# *About {minutes} minutes, in two sittings.*
#
# The chat window now streams its answers, and the nightly report goes through a batch. Neither waits on
# a plain `create` any more. Where did the stop reason go?

# %%
from itertools import repeat

import anthropic

from looplab import Simulator, ask, check, kit, shop
from looplab.kit import Outcome
from looplab.simulator import broken_stream, call, http_error, unprocessed
from looplab.simulator import reply as scripted
from looplab.views import table

request = shop.request("Where is order A100?")

# %% include="text_of classify"

# %% [markdown]
# ## Streams
#
# A **stream** delivers a reply as a series of events, so that you can show text as it is written.

# %%
client = Simulator([scripted("end_turn", "It has shipped and is due on Monday.")]).client

[event.type for event in client.messages.create(**request, stream=True)]

# %% [markdown]
# The text comes in the `content_block_delta` events. The stop reason comes in `message_delta`, after all of
# it. So you show the text before you know whether it is any good.
#
# The SDK's `messages.stream` helper puts the events together for you. In the next cell, the connection
# closes cleanly half-way through.

# %%
ask("11-closed-stream")

# %%
client = Simulator([broken_stream("Your refund is not")]).client

with client.messages.stream(**request) as stream:
    reply = stream.get_final_message()

text_of(reply), reply.stop_reason

# %% [markdown]
# There is no exception, and the only sign is a stop reason of `None`. That is why the table has a row for
# it. A stream can also end in an error event, and then the SDK does raise. This cell fails on purpose.

# %% tags=["raises-exception"]
client = Simulator([broken_stream("Your refund is not", error=True)]).client

with client.messages.stream(**request) as stream:
    stream.get_final_message()

# %% [markdown]
# It is a plain `anthropic.APIStatusError`, the parent of the SDK's errors for each HTTP status. There is no
# status to go by, because 200 had already been sent.

# %% [markdown] exercise="classify_stream"
# Write `classify_stream(stream)`. `stream` is open, like the one in the `with` blocks above. Read it to its
# end, and return the reply's `Outcome` by lesson 08's table. If it closes early or ends in an error event,
# return `Outcome.incomplete`. Do not catch other exceptions, such as a broken connection's. `classify` is defined above.


# %% answer="classify_stream"
def classify_stream(stream):
    ### BEGIN SOLUTION
    try:
        return classify(stream.get_final_message())
    except anthropic.APIStatusError:
        return Outcome.incomplete
    ### END SOLUTION


check("classify_stream", classify_stream)

# %% [markdown] help="classify_stream"
# Hint: You need no second table. What does `classify` give for a stop reason of `None`?
#
# Hint: Only one of the two bad endings raises. Catch that exception, and no other.
#
# Why: A stream is another way to get a reply, not another kind of reply. Only the fetching is new.

# %% [markdown]
# When a recovery discards a reply, the customer has already seen its text. The kit's streaming driver tells
# you when to take text back.

# %%
client = Simulator(
    [scripted("max_tokens", "It has"), scripted("end_turn", "It has shipped.")]
).client

kit.stream_with_policy(
    client,
    on_text=lambda piece: print("show", repr(piece)),
    on_reset=lambda text: print("reset the window to", repr(text)),
    **request,
).outcome

# %% [markdown]
# ## Batches
#
# A **batch** is many requests sent at once, at half the price. It may take up to 24 hours, so it suits work
# that nobody is waiting for. You give each request a `custom_id`, and ask now and then whether the batch
# has ended. In this script, the fourth request meets status 529, an overloaded API, and the fifth expires.

# %%
script = [scripted("end_turn", "Shipped."), scripted("refusal"), scripted("max_tokens", "It is")]
batches = Simulator([*script, http_error(529), unprocessed("expired")]).client.messages.batches

entries = [{"custom_id": f"q{number}", "params": request} for number in range(1, 6)]
batch = batches.create(requests=entries)
batches.retrieve(batch.id).processing_status

# %%
ask("11-succeeded")

# %%
table(
    {
        "custom_id": entry.custom_id,
        "result.type": entry.result.type,
        "stop reason": entry.result.message.stop_reason if entry.result.type == "succeeded" else "",
        "error": entry.result.error.error.type if entry.result.type == "errored" else "",
    }
    for entry in batches.results(batch.id)
)

# %% [markdown]
# `succeeded` only means that there is a reply. It still has a stop reason, and needs the policy. And the
# results come in any order, so match them by `custom_id`.
#
# A batch cannot stop for your tools in the middle of a request. A `tool_use` reply, like any recovery, leads
# to a new entry in the next batch.

# %% [markdown] exercise="triage"
# Write `triage(results)`. `results` yields entries like those above, and can be read only once. Return a dict
# from each `custom_id` to a verdict:
#
# | `entry.result.type` | Verdict |
# |---|---|
# | `succeeded` | the reply's `Outcome` |
# | `errored`, with the error type `overloaded_error`, `api_error`, `rate_limit_error` or `timeout_error` | `"resend"` |
# | `errored`, with any other error type | `"failed"` |
# | `expired`: the 24 hours ran out | `"resend"` |
# | `canceled`: someone stopped it | `"failed"` |


# %% answer="triage"
def triage(results):
    ### BEGIN SOLUTION
    passing = {"expired", "overloaded_error", "api_error", "rate_limit_error", "timeout_error"}
    verdicts = {}
    for entry in results:
        result = entry.result
        if result.type == "succeeded":
            verdicts[entry.custom_id] = classify(result.message)
        else:
            why = result.error.error.type if result.type == "errored" else result.type
            verdicts[entry.custom_id] = "resend" if why in passing else "failed"
    return verdicts
    ### END SOLUTION


check("triage", triage)

# %% [markdown] help="triage"
# Hint: Go through the entries once, and branch on `entry.result.type`. Only a succeeded result has a
# `.message`.
#
# Hint: The cell that drew the table shows where an error's type is. It is one level deeper than you expect.
#
# Why: You resend only what may work next time, and pay for nothing twice. `kit.BatchPolicy` goes one step
# further: it builds the next batch, and keeps the limits across batches.

# %% [markdown]
# ## Whose retry is it?
#
# This is a good place for a break. When you come back, choose **Run > Run All Above Selected Cell**.
#
# Status 429 (too many requests) and 529 (overloaded) bring no reply, so there is no stop reason. The SDK
# retries those itself, twice by default, and waits as long as the `retry-after` header asks. The simulator's
# client has that turned off, so turn it on.

# %%
busy = [http_error(429, retry_after=0.01), http_error(529, retry_after=0.01)]
sim = Simulator([*busy, scripted("max_tokens", "It has"), scripted("end_turn", "It has shipped.")])
result = kit.run_with_policy(sim.client.with_options(max_retries=2), **request)

[exchange.ending for exchange in sim.exchanges], result.attempts

# %% [markdown]
# There were four requests, and the policy saw two. The SDK retries when there is no reply. The policy retries
# when the reply will not do. Do not wrap one more retry loop around both: the limits multiply.
#
# ## Beside the SDK's tool runner
#
# `kit.run_agent` is the tool loop with the policy under it, called once a turn. The SDK has a loop of its own,
# the **tool runner**, in beta. Give both the same scripts.


# %%
@anthropic.beta_tool
def get_order(order_id: str) -> str:
    """Look up one order by its id."""
    return shop.run_tool("get_order", {"order_id": order_id})


def by_runner(sim):
    # By default the runner keeps the history on the server, which is not simulated.
    arguments = {**request, "tools": [get_order], "thread": False, "max_iterations": 5}
    reply = sim.client.beta.messages.tool_runner(**arguments).until_done()
    return f"returns {reply.stop_reason} after {len(sim.requests)}"


def by_kit(sim):
    result = kit.run_agent(sim.client, shop.run_tool, max_turns=5, **request)
    return f"{result.outcome} after {len(sim.requests)}"


# %%
lookup, done = (
    scripted("tool_use", call("get_order", order_id="A100")),
    scripted("end_turn", "Shipped."),
)
scripts = {
    "a call": [lookup, done],
    "a pause": [scripted("pause_turn"), done],
    "cut off once": [scripted("max_tokens", "It"), done],
    "refused once": [scripted("refusal"), done],
    "empty once": [scripted("end_turn"), done],
    "an unknown reason": [scripted("budget_exhausted", "It")],
    "calls without end": repeat(lookup),
}
table(
    {"script": name, "tool runner": by_runner(Simulator(s)), "run_agent": by_kit(Simulator(s))}
    for name, s in scripts.items()
)

# %% [markdown]
# The numbers are requests. The runner handles calls and pauses, turns a tool's exception into an error
# result, and writes the schema from your function. On every other stop reason it hands you the reply, and
# reading the stop reason is still your job.
#
# | Choose | When |
# |---|---|
# | The tool runner | A beta API suits you, and you want the least code. Set `max_iterations`, which has no default limit, and `classify` what it returns. At the limit it still runs that turn's tools. |
# | `BetaAutoResumeMiddleware`, an add-on for the client | Replies are long. On `client.beta.messages`, it continues a cut-off reply, where the policy pays to start again. |
# | `fallbacks=`, or `BetaRefusalFallbackMiddleware` | You want refusals retried for you, on `client.beta.messages`. Each has limits when it is combined with auto-resume: read their docstrings first. |
# | Your own loop | You need the stable API, one policy for streams and batches too, or limits and counts of your own. |
#
# The simulator does not run auto-resume or server-side fallbacks: those rows come from the SDK's source.
#
# ## Recap
#
# - A stream's stop reason comes last. A stream that was cut short has none.
# - In a batch, `succeeded` does not mean answered. Match results by `custom_id`.
# - The SDK retries when there is no reply. The policy deals with the replies.
#
# Next: [12 Policy exercises](12_policy_exercises.ipynb)
