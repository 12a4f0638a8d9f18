"""Rules on a request's arguments other than its messages."""

from collections.abc import Iterator

from looplab.rules.findings import Finding, Json, found
from looplab.rules.models import Traits
from looplab.rules.shape import listed
from looplab.rules.turns import Turn


def settings_faults(request: Json, turns: list[Turn], traits: Traits | None) -> Iterator[Finding]:
    model, limit, choice = (request.get(key) for key in ("model", "max_tokens", "tool_choice"))
    if traits is None and isinstance(model, str):
        yield found("unlisted_model", "model")
    if isinstance(limit, int) and limit < 0:
        yield found("max_tokens_negative", "max_tokens")
    if traits and isinstance(limit, int) and limit > traits.max_output:
        yield found("max_tokens", "max_tokens", asked=limit, most=traits.max_output, model=model)
    is_forced = isinstance(choice, dict) and choice.get("type") in ("any", "tool")
    if traits and is_forced and not traits.forced_tool:
        yield found("forced_tool", "tool_choice")
    if any(isinstance(s, str) and not s.strip() for s in listed(request, "stop_sequences")):
        yield found("blank_stop_sequence", "stop_sequences")

    tools = [tool for tool in listed(request, "tools") if isinstance(tool, dict)]
    names = [tool["name"] for tool in tools if isinstance(tool.get("name"), str)]
    if len(set(names)) < len(names):
        yield found("duplicate_tool", "tools")
    if not tools and "thread" not in request:
        for turn in turns:
            if "tool_use" in turn.kinds:
                yield found("no_tools", "tools", turn.place(turn.kinds.index("tool_use")))
                break
