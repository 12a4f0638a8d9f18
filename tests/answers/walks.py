"""Answers found by taking the course blind: each once got the wrong verdict or poor feedback."""

import json
from contextlib import suppress
from copy import deepcopy
from functools import cache

import anthropic

from answers import RIGHT, right, wrong
from answers.common import (
    answer_calls,
    assistant,
    calls_of,
    error_result,
    send,
    text_of,
    tool_result,
    tool_turns,
    user,
)
from answers.lesson06 import drop_thinking, walks_backwards
from looplab.kit import classify


@wrong("text_of", "A block that is only a space", "add or strip nothing")
def skips_blank_blocks(reply):
    return "".join(b.text for b in reply.content if b.type == "text" and b.text.strip())


@wrong("follow_up", "A reply with thinking", "all of `reply.content`")
def keeps_only_known_blocks(messages, reply, question):
    blocks = [block for block in reply.content if block.type in ("text", "thinking")]
    return [*messages, assistant(blocks), user(question)]


@wrong("follow_up", "After one question", "is already a list")
def wraps_the_content_in_a_list(messages, reply, question):
    return [*messages, assistant([reply.content]), user(question)]


@wrong("dispatch", "A function that returns a string", "encode every value")
def passes_strings_through(functions, name, arguments):
    value = functions[name](**arguments)
    return value if isinstance(value, str) else json.dumps(value)


TWICE = "The same call twice, and a search that the API runs itself"


@wrong("answer_calls", TWICE, "no tool named web_search")
def runs_server_tools(reply, run_tool):
    calls = [block for block in reply.content if block.type.endswith("tool_use")]
    return [tool_result(call, run_tool(call.name, call.input)) for call in calls]


@wrong("answer_calls", TWICE, "Run each call once")
def caches_results(reply, run_tool):
    run = cache(lambda name, arguments: run_tool(name, json.loads(arguments)))
    return [tool_result(call, run(call.name, json.dumps(call.input))) for call in calls_of(reply)]


@wrong("agent_loop", "One order", "straight into the history")
def extends_with_the_results(client, request, run_tool):
    messages = list(request["messages"])
    while (reply := send(client, request, messages)).stop_reason == "tool_use":
        messages += [assistant(reply.content), *answer_calls(reply, run_tool)]
    return text_of(reply)


@wrong("agent_loop", "One order", "already holds `messages`")
def gives_messages_twice(client, request, run_tool):
    return client.messages.create(**request, messages=list(request["messages"]))


@wrong("four_branch_loop", "One order", "should have stopped there")
def forgets_to_return(client, request, run_tool):
    messages = list(request["messages"])
    while True:
        messages += tool_turns(send(client, request, messages), run_tool)


@wrong("try_call", "The user interrupts", "swallowed an interrupt")
def catches_base_exception(call, run_tool):
    try:
        return tool_result(call, run_tool(call.name, call.input))
    except BaseException as error:
        return error_result(call, repr(error))


@wrong("get_orders", "A bug in get_order", "no failed lookup")
def hides_bugs(order_ids, get_order):
    report = {"found": [], "failed": {}}
    for order_id in order_ids:
        try:
            report["found"].append(get_order(order_id))
        except Exception as error:
            report["failed"][order_id] = str(error)
    return report


MIXED = "An image, and several thoughts in one turn"


@wrong("trim", MIXED, "change nothing else")
def drops_images_too(messages, keep):
    return drop_thinking(walks_backwards(messages, keep), lambda block: block["type"] != "image")


@wrong("trim", MIXED, "still there")
def drops_only_a_leading_thought(messages, keep):
    tail = deepcopy(messages[-len(walks_backwards(messages, keep)) :])
    for content in (message["content"] for message in tail):
        if isinstance(content, list) and content[0]["type"] == "thinking":
            del content[0]
    return tail


@wrong("safe_loop", "Too many requests", "must pass through")
def retries_a_rate_limit(client, request, run_tool, max_turns=10):
    while True:
        with suppress(anthropic.RateLimitError):
            return RIGHT["safe_loop"][0](client, request, run_tool, max_turns=max_turns)


@right("route")
def reads_the_members_value(outcome, text):
    to = {"complete": "customer", "needs_tools": "tools"}.get(outcome.value, "colleague")
    return to, "" if outcome.value in ("needs_tools", "declined") else text


@wrong("log_reply", "A cut-off reply", "may be private")
def leaks_through_extra(log, reply):
    if reply.stop_reason != "end_turn":
        log.warning("%s %s", reply.stop_reason, reply._request_id, extra={"reply": reply.to_dict()})


@wrong("classify_stream", "Another exception", "connection broke")
def catches_every_api_error(stream):
    with suppress(anthropic.APIError):
        return classify(stream.get_final_message())
    return "incomplete"


@wrong("capped_policy", "From 8,000", "at least 600 seconds")
def waits_one_second(client, request, counts):
    client.messages.create(**request)
    client.messages.create(**{**request, "max_tokens": 32_000}, timeout=1)
    return "complete", ""


@wrong("biggest_rise", "Nothing but answers", "ValueError")
def max_of_nothing(usual, today):
    rise = {
        reason: count / sum(today.values()) - usual.get(reason, 0) / sum(usual.values())
        for reason, count in today.items()
        if reason != "end_turn"
    }
    best = max(rise, key=rise.get)
    return best if rise[best] > 0 else None


@wrong("agent_loop", "Another ending than end_turn", "should have stopped there")
def returns_only_on_end_turn(client, request, run_tool):
    messages = list(request["messages"])
    while (reply := send(client, request, messages)).stop_reason != "end_turn":
        messages += tool_turns(reply, run_tool)
    return text_of(reply)
