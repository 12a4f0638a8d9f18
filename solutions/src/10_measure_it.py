# %% [markdown]
# # 10 Measure it
#
# *About {minutes} minutes.*
#
# The policy has been live for a week. No customer has complained and no error has been raised, but the
# bill is up. A policy that recovers also hides what it recovered from, unless you count.

# %%
import logging
import sys

from looplab import Simulator, ask, check, kit, shop
from looplab.simulator import reply as scripted
from looplab.views import chart, table

# %% [markdown]
# ## Count every reply
#
# This lesson uses the kit's `run_with_policy`, not yours. It takes the request as keyword arguments, and
# counts into a `Metrics` object. Replay a simulated week through it.

# %%
week = {}
for day, client, requests in shop.week():
    week[day] = kit.Metrics()
    for request in requests:
        kit.run_with_policy(client, metrics=week[day], **request)

week["Mon"].counts

# %% [markdown]
# Replies are counted, not outcomes. A question that was cut off and then answered counts once as
# `max_tokens` and once as `end_turn`. Tokens are summed the same way, since discarding a reply does not
# undo its cost.

# %%
REASONS = ["max_tokens", "refusal", "pause_turn", "model_context_window_exceeded"]

table(
    {
        "day": day,
        "replies": metrics.counts.total(),
        **{reason: metrics.counts[reason] for reason in REASONS},
        "tokens out": metrics.usage["output_tokens"],
    }
    for day, metrics in week.items()
)

# %%
ask("10-saturday")

# %% [markdown]
# ## Rates, not counts
#
# A **rate** is a reason's count divided by the number of replies.

# %%
chart({reason: {day: week[day].rate(reason) for day in week} for reason in REASONS})

# %% [markdown]
# Saturday was only busy. Four other days stand out, each for one stop reason.

# %%
ask("10-wednesday")

# %% [markdown]
# ## What a rise means
#
# | A rise in | Suspect | Do |
# |---|---|---|
# | `max_tokens` | A new prompt or model writes or thinks more, and those questions are now paid for twice | Raise the starting limit, or ask for less |
# | `refusal` | A change of prompt or model, or a new kind of visitor | Read the requests, and the kind of harm named in `reply.stop_details.category`; do not add retries |
# | `pause_turn` | Server tools are being given longer jobs | Narrow the task, or limit the tool's uses |
# | `model_context_window_exceeded` | Histories or tool results have grown | Trim or summarise; a higher `max_tokens` cannot help |
# | empty replies (in `metrics.outcomes`) | A prompt or a tool result leaves the model nothing to say | Look at what came just before; send results with no text after them |
# | an unknown reason | The API has added one | Read the release notes, and add a row to the table |

# %% [markdown] exercise="biggest_rise"
# Let code read the chart. `biggest_rise(usual, today)` takes two plain dicts from stop reason to count, each with
# at least one reply. Return the reason, other than `end_turn`, whose rate rose most: today's rate minus the
# usual rate. If no such rate rose, return `None`.
#
# A reason can be missing from either dict, which means a count of 0.


# %% answer="biggest_rise"
def biggest_rise(usual, today):
    ### BEGIN SOLUTION
    def rise(reason):
        return today[reason] / sum(today.values()) - usual.get(reason, 0) / sum(usual.values())

    risen = [reason for reason in today if reason != "end_turn" and rise(reason) > 0]
    return max(risen, key=rise, default=None)
    ### END SOLUTION


check("biggest_rise", biggest_rise)

# %% [markdown] help="biggest_rise"
# Hint: Each dict has its own total. Turn counts into rates before you compare.
#
# Hint: A reason that has risen must be in `today`. It need not be in `usual`.
#
# Why: Rates take the traffic out of the comparison. Going through today's reasons also finds one that has
# never been seen before, which is the most interesting kind.

# %% [markdown]
# When it passes, add a cell and diagnose the week:
#
# ```python
# {day: biggest_rise(week["Mon"].counts, week[day].counts) for day in week}
# ```
#
# Even a quiet day has a "biggest" rise. Before you wake someone, you want a rise that is large, and enough
# replies to believe it: one refusal in two replies is a rate of 50%.

# %% [markdown] exercise="alerts"
# Write `alerts(counts, thresholds, min_replies)`. `counts` is a plain dict from stop reason to count, and
# `thresholds` is a dict from stop reason to rate. Return a sorted list of the reasons in `thresholds` whose
# rate is **above** their threshold.
#
# With fewer than `min_replies` replies in all, return `[]`. `min_replies` is at least 1. A reason that is
# missing from `counts` has a count of 0.


# %% answer="alerts"
def alerts(counts, thresholds, min_replies):
    ### BEGIN SOLUTION
    total = sum(counts.values())
    if total < min_replies:
        return []
    return sorted(r for r, most in thresholds.items() if counts.get(r, 0) / total > most)
    ### END SOLUTION


check("alerts", alerts)

# %% [markdown] help="alerts"
# Hint: Deal with too few replies first. That also saves you from dividing by zero.
#
# Hint: Go through `thresholds`, since `counts` holds reasons that have none.
#
# Why: Each reason gets its own threshold because each has its own usual rate. The minimum keeps a quiet
# night from raising an alarm.

# %% [markdown]
# ## The log line
#
# A rate says that something is wrong. To find out what, you need examples. The kit logs every reply but a
# plain answer, through Python's `logging`.

# %%
cut, refused = scripted("max_tokens", "Your card"), scripted("refusal", category="general_harms")
sim = Simulator([cut, refused, scripted("end_turn", "The one ending in 4242.")])

log, to_screen = logging.getLogger("looplab.kit"), logging.StreamHandler(sys.stdout)
log.addHandler(to_screen)
kit.run_with_policy(sim.client, **shop.request("Which card did I pay with?"))
log.removeHandler(to_screen)

# %% [markdown]
# The request id lets you, or Anthropic's support, find that one request. The customer's words and the
# model's are left out: logs are kept longer, and read by more people, than conversations should be.

# %% [markdown] exercise="log_reply"
# Write `log_reply(log, reply)`, where `log` is a `logging.Logger`. For `end_turn`, log nothing. For any
# other stop reason, call `log.warning` once, with a message that holds the stop reason and
# `reply._request_id`, and none of the reply's text.


# %% answer="log_reply"
def log_reply(log, reply):
    ### BEGIN SOLUTION
    if reply.stop_reason != "end_turn":
        log.warning("stop_reason=%s request_id=%s", reply.stop_reason, reply._request_id)
    ### END SOLUTION


check("log_reply", log_reply)

# %% [markdown] help="log_reply"
# Hint: Test for the one reason that you skip, so that a new reason is logged too.
#
# Hint: A reply has two ids. `reply.id` is the message's, not the request's.
#
# Why: `key=value` pairs are easy to search for. In an agent, `tool_use` is routine, so the kit logs it and
# `stop_sequence` at the `INFO` level and keeps `WARNING` for the rest.

# %% [markdown]
# ## Recap
#
# - Recovery hides trouble. Count every reply, and the tokens of every attempt.
# - Compare rates, not counts, and alert only on enough replies.
# - Log the stop reason and the request id. Leave the text out.
#
# Next: [11 One policy everywhere](11_policy_everywhere.ipynb)
