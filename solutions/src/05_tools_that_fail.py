# %% [markdown]
# # 05 Tools that fail
#
# *About {minutes} minutes.*
#
# Order A105 is kept in the shop's archive, and the archive is down.

# %%
import json

from looplab import ask, check, connect, shop, show
from looplab.views import side_by_side

client = connect()

# %% include="tool_result"

# %% [markdown]
# `converse` is the loop again. It returns the whole history, so that you can look at it, and you give
# it the function that answers one call.


# %%
def converse(question, answer):
    """Run the loop, with answer(call) giving each result. Return the history."""
    messages = [{"role": "user", "content": question}]
    while True:
        reply = client.messages.create(**shop.request(question, messages=messages))
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason != "tool_use":
            return messages
        calls = [block for block in reply.content if block.type == "tool_use"]
        messages.append({"role": "user", "content": [answer(call) for call in calls]})


def run_call(call):
    return tool_result(call, shop.run_tool(call.name, call.input))


# %% [markdown]
# This cell fails on purpose.

# %% tags=["raises-exception"]
converse("Where is order A105?", run_call)

# %% [markdown]
# One tool raised, and the whole conversation was lost. The customer got no answer, and the model
# never learned that anything had gone wrong.

# %%
ask("05-what-to-send")


# %%
def report_outage(call):
    return {**tool_result(call, "The order archive did not answer."), "is_error": True}


side_by_side(
    success=converse("Where is order A100?", run_call),
    failure=converse("Where is order A105?", report_outage),
)

# %% [markdown]
# ## An error is a result
#
# The two histories have the same shape. The failure differs only in `[2]`, where the result has
# `"is_error": True` and says what went wrong. The loop goes on, and the model tells the customer.
#
# The API rejects an error result whose content is empty.

# %% [markdown] exercise="try_call"
# Write `try_call(call, run_tool)`. Run the call once, with `run_tool(name, input)`, and return its
# result block.
#
# If the tool raises any `Exception`, return an error result instead. Its content must hold the
# exception's message, and must not be empty even when the exception has no message. Catch `Exception` and no
# more, so that a `KeyboardInterrupt` still stops the program.


# %% answer="try_call"
def try_call(call, run_tool):
    ### BEGIN SOLUTION
    try:
        return tool_result(call, run_tool(call.name, call.input))
    except Exception as error:
        return {**tool_result(call, f"{type(error).__name__}: {error}"), "is_error": True}
    ### END SOLUTION


check("try_call", try_call)

# %% [markdown] help="try_call"
# Hint: Put the line that runs the tool in a `try`. Both paths return a result with the call's id.
#
# Hint: Try `str(TimeoutError())`. What else do you know about an exception, apart from its message?
#
# Why: The exception's type is never empty, and often says as much as its message. Send the model no
# more than you would show the customer: it may repeat what it reads.

# %% [markdown]
# ## Four kinds of failure
#
# "It failed" leaves the model to guess what to do next. The right next step depends on why.
#
# | Category | The shop raises | Example | Might the same call work next time? | Next step |
# |---|---|---|---|---|
# | `transient` | `shop.ServiceDown` | a timeout | yes | try again |
# | `validation` | `shop.BadInput` | no such order id | no | correct the input |
# | `business` | `shop.AgainstPolicy` | too late for a refund | no | explain the rule |
# | `permission` | `shop.NotAllowed` | the refund needs a manager | no | hand over to a person |
#
# So put that in the result. In this run the order system times out once, and then recovers.

# %%
run_flaky_tool = shop.flaky(failures=1)


def say_why(call):
    try:
        return tool_result(call, run_flaky_tool(call.name, call.input))
    except shop.ServiceDown as error:
        failure = {"errorCategory": "transient", "isRetryable": True, "message": str(error)}
        return {**tool_result(call, json.dumps(failure)), "is_error": True}


show(converse("Where is order A100?", say_why))

# %% [markdown]
# The model read that the failure was retryable, and called again. Change `True` to `False` after
# `"isRetryable"`, and it gives up. (The stand-in always retries once. A real model uses its judgement.)
#
# Take care with a tool that changes something. A refund that timed out may have been paid. Call it
# retryable only if running it twice is harmless, and otherwise say that its outcome is unknown.
#
# > **Exam says, production does** (January 2027). The exam guide writes `isError`, which is the flag's
# > name in the Model Context Protocol (MCP). In the Messages API it is `is_error`. `errorCategory` and
# > `isRetryable` are fields of neither: they are a convention inside your own content.

# %% [markdown] exercise="describe_failure"
# Write `describe_failure(error)`. `error` is an instance of one of the four exceptions in the table,
# or of a subclass. Return a dict with three keys:
#
# - `"errorCategory"`: its category;
# - `"isRetryable"`: `True` if the same call might work next time, else `False`;
# - `"message"`: `str(error)`.


# %% answer="describe_failure"
def describe_failure(error):
    ### BEGIN SOLUTION
    categories = {
        shop.ServiceDown: "transient",
        shop.BadInput: "validation",
        shop.AgainstPolicy: "business",
        shop.NotAllowed: "permission",
    }
    category = next(name for kind, name in categories.items() if isinstance(error, kind))
    is_retryable = category == "transient"
    return {"errorCategory": category, "isRetryable": is_retryable, "message": str(error)}
    ### END SOLUTION


check("describe_failure", describe_failure)

# %% [markdown] help="describe_failure"
# Hint: Find the category first. Whether to retry follows from it.
#
# Hint: Which built-in function tests an object's class, and accepts a subclass too?
#
# Why: Only your code knows whether a failure can pass. Without the flag, a model may retry a refund
# that the rules forbid, or give up on a timeout.

# %% [markdown]
# ## No matches, or could not look
#
# `find_orders` returns a list of a customer's order ids. It is tempting to catch its errors and return
# an empty list. This customer's orders are in the archive.

# %%
ask("05-empty-list")


# %%
def hide_failure(call):
    try:
        return run_call(call)
    except shop.ServiceDown:
        return tool_result(call, "[]")


side_by_side(
    hidden=converse("Find orders for archive@example.com", hide_failure),
    reported=converse("Find orders for archive@example.com", report_outage),
)

# %% [markdown]
# On the left, the customer is told something false, and no log shows an error. An empty list is a
# success: "I looked, and there is nothing". "I could not look" is a failure. Keep them apart.
#
# ## Partial results, and handing over
#
# A customer asks about three orders, and one is in the archive. "Two are on their way; I could not reach
# the third" is a better answer than an error, and a truer one than a list of two.
#
# So when part of a job fails, retry what is transient where it happens. Then pass up what you found, what
# failed and why, what you tried, and what else could be tried. The caller decides what to do. It may be
# the model, or another agent that gave yours the job.
#
# > **For the exam**, which calls handing over to a person *escalation*. Hand over when the customer asks,
# > when the rules do not cover the case, or when you can make no progress. An angry tone is not such a
# > reason, nor is the model's rating of its own confidence. Pass on the facts so far, so that the customer
# > need not start again. When a search finds several matches, ask which is meant.

# %% [markdown] exercise="get_orders"
# Write `get_orders(order_ids, get_order)`. Look up each id with `get_order(order_id)`, which returns
# an order or raises a `shop.ShopError`, the parent of the four exceptions. It has already
# done its own retrying, so call it once for each id. Any other exception is a bug: do not catch it. Return a dict
# that always has two keys:
#
# - `"found"`: a list of the orders that were found, in the order asked;
# - `"failed"`: a dict from each id that failed to `str(error)`.


# %% answer="get_orders"
def get_orders(order_ids, get_order):
    ### BEGIN SOLUTION
    found, failed = [], {}
    for order_id in order_ids:
        try:
            found.append(get_order(order_id))
        except shop.ShopError as error:
            failed[order_id] = str(error)
    return {"found": found, "failed": failed}
    ### END SOLUTION


check("get_orders", get_orders)

# %% [markdown] help="get_orders"
# Hint: Start with an empty list and an empty dict, and fill one or the other for each id.
#
# Hint: Should the `try` be around the loop, or inside it?
#
# Why: The caller can use what was found, and knows exactly what is missing from it.

# %% [markdown]
# ## Recap
#
# - A call that fails still gets a result, with `is_error` and a message.
# - Say what kind of failure it was, and whether trying again could help.
# - Never report a failure as an empty success.
#
# Next: [06 The wrong role](06_wrong_role.ipynb), or [07](07_silent_none.ipynb) on the exam route.
