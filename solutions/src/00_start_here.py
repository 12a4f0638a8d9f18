# %% [markdown]
# # 00 Start here
#
# An agent is a model, some tools, and a loop that you write between them. In this course you build
# that loop, break it on purpose, and end with one that you can ship.
#
# Click the next cell and press **Shift+Enter** to run it. Then do the same for the one after.

# %%
from looplab import ask, check, connect, shop, show
from looplab.kit import run_agent

client = connect()

# %%
run = run_agent(client, shop.run_tool, **shop.request("Where is order A100?"))
show(run.messages)

# %% [markdown]
# That was a whole agent run, at the support desk of a small bookshop. The model could not know where
# the order was, so in its first message, marked `[1]`, it asked for a tool. The loop ran the tool and
# sent back the result in `[2]`. The model answered in `[3]`.
#
# Change the question to `"Do you have Dracula?"` and run the cell again.
#
# ## What is simulated
#
# You need no API key, and nothing leaves your machine.
#
# | Part | Here |
# |---|---|
# | The `anthropic` SDK, its objects and its errors | Real. The code that you write is the code that you would ship. |
# | The API | Simulated. It rejects a malformed conversation with the real API's words. |
# | The model | A stand-in made of a few rules. It is not Claude. It goes by keywords, and knows about orders A100 to A105, refunds, stock, opening hours, returns and what to read. |
# | Tokens, the units in which text is measured and billed | Estimated, at four characters each. |
#
# The simulator reacts to what you send, so change things and see. If a loop of yours never ends, it
# is stopped after 50 requests.
#
# ## How a lesson works
#
# Before a cell that may surprise you, you are asked to predict. Choose an answer first: a wrong
# guess that gets corrected is remembered well.

# %%
ask("00-who-runs")

# %% [markdown]
# Some cells fail on purpose. The text above them says so, and **Run All** goes on past them.
# A folded cell that says "Run me" brings in finished code from earlier lessons: click it to read it.
#
# Each exercise is a function to finish. The `check` on the cell's last line runs your function
# through several scenarios, and tells you what happened in each.

# %% [markdown] exercise="user_turn"
# A conversation is a list of **turns**. Finish `user_turn(text)` so that it returns a dict with two
# keys: `"role"`, which is `"user"`, and `"content"`, which is `text`.
#
# Get it wrong once, with the role `"customer"`, to see what the check says.


# %% answer="user_turn"
def user_turn(text):
    ### BEGIN SOLUTION
    return {"role": "user", "content": text}
    ### END SOLUTION


check("user_turn", user_turn)

# %% [markdown] help="user_turn"
# Hint: Replace the line that raises with a line that returns.
#
# Hint: A dict with two keys looks like `{"a": 1, "b": 2}`.
#
# Why: Every turn that you send has these two keys, whoever is speaking.

# %% [markdown]
# ## The map
#
# | Part | Lessons |
# |---|---|
# | **Build** | [01 One request](01_one_request.ipynb), [02 One tool call](02_one_tool_call.ipynb), [03 The loop](03_the_loop.ipynb), [04 Four stop reasons](04_four_stop_reasons.ipynb), [05 Tools that fail](05_tools_that_fail.ipynb) |
# | **Break** | [06 The wrong role](06_wrong_role.ipynb), [07 The silent None](07_silent_none.ipynb) |
# | **Policy** | [08 A policy table](08_a_policy_table.ipynb), [09 Bounded recovery](09_bounded_recovery.ipynb), [10 Measure it](10_measure_it.ipynb), [11 One policy everywhere](11_policy_everywhere.ipynb), [12 Policy exercises](12_policy_exercises.ipynb) |
# | **Appendices** | [A Exam practice](A_exam_practice.ipynb), [B Playground](B_playground.ipynb) |
#
# Each lesson takes 15 to 25 minutes; 09, 11 and 12 take two such sittings. Each stands alone: what it
# needs from an earlier one, it brings in finished. Choose a route:
#
# - **Self-paced:** take them in order. It is a little over five hours in all.
# - **For the Claude Certified Architect exam, in two hours:** [03](03_the_loop.ipynb), [05](05_tools_that_fail.ipynb)
#   and [07](07_silent_none.ipynb), skipping the last exercise of 05 and of 07. Then take a timed set in
#   [A](A_exam_practice.ipynb), and review it. This covers the loop and tool errors, **not the whole exam**: two
#   of its 30 objectives in full. Allow 35 minutes more for 01 and 02 if you have never called a model with tools.
# - **In a workshop:** your instructor names the lessons. Ninety minutes covers 00, 02, 03 and 06.
#
# ## Your progress
#
# Run this cell whenever you come back. Until you do, it shows how things stood when you last ran it.

# %%
from looplab import status

status()

# %% [markdown]
# Your work is in these notebooks, so save as you go (**Ctrl+S**, or **Cmd+S** on a Mac). Your results
# are in `progress.jsonl` beside them. That file holds ids, results and times, and is sent nowhere.
#
# **In the browser edition**, both are kept in this browser's storage for this site. They survive a
# reload, but not a private window or clearing site data. (Results are kept only if the site's address starts
# with `https://` or is `localhost`.) To keep a copy, right-click a file in the
# list on the left and choose **Download**.
#
# After a break or a kernel restart, Python has forgotten everything: choose **Run > Run All Above
# Selected Cell** and go on.
#
# Next: [01 One request](01_one_request.ipynb), or [03](03_the_loop.ipynb) on the exam route.
