"""What a notebook gives the learner, and a way to make many wrong answers from one function."""

from functools import partial

from answers import wrong

ANSWERS = ("end_turn", "stop_sequence")


def variant(function, bug):
    """`function` with its `bug` switch set, and named for it."""
    answer = partial(function, bug=bug)
    answer.__name__ = bug
    return answer


def mistakes(exercise, function, **bugs):
    """Add a wrong answer for each bug, given as `bug=(scenario, says)`."""
    for bug, (scenario, says) in bugs.items():
        wrong(exercise, scenario, says)(variant(function, bug))


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def send(client, request, messages):
    return client.messages.create(**{**request, "messages": messages})


def text_of(reply):
    return "".join(block.text for block in reply.content if block.type == "text")


def calls_of(reply):
    return [block for block in reply.content if block.type == "tool_use"]


def tool_result(call, output):
    return {"type": "tool_result", "tool_use_id": call.id, "content": output}


def error_result(call, message):
    return {**tool_result(call, message), "is_error": True}


def answer_calls(reply, run_tool):
    return [tool_result(call, run_tool(call.name, call.input)) for call in calls_of(reply)]


def try_call(call, run_tool):
    try:
        return tool_result(call, run_tool(call.name, call.input))
    except Exception as error:
        return error_result(call, f"{type(error).__name__}: {error}")


def tool_turns(reply, run_tool):
    return [assistant(reply.content), user(answer_calls(reply, run_tool))]
