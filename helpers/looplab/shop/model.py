"""The stand-in for the model: a few rules that read a request and choose a reply.

It knows nothing of the shop's orders. What it says about one comes from the tool results that it
was sent, so a loop that sends the wrong thing gets a wrong answer.
"""

import re
from collections.abc import Iterator
from itertools import tee

from looplab.rules import Json
from looplab.rules.models import MODELS, Traits
from looplab.rules.turns import Turn, blocks_of, merge
from looplab.shop.tools import DATA
from looplab.shop.wording import TASKS, Finished, describe
from looplab.simulator import call, reply, thinking

Want = tuple[str, str]  # a tool's name, and its one argument

ORDER_ID = re.compile(r"\b[a-z]\d{2,}\b|(?<=order )\d+\b|(?<=#)\d+\b", re.IGNORECASE)
EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
TITLES = re.compile("|".join(rf"\b{title}\b" for title in DATA["stock"]), re.IGNORECASE)
ASKS_STOCK = re.compile(
    r"\b(?:is|are) (.{1,80}?) in stock|\bdo you (?:have|stock) ([^.?!]{1,80})", re.I
)
# "Refund" counts only as an order, and only for the ids straight after it: it moves money.
ASKS_REFUND = re.compile(
    r"\brefund((?:\s*(?:\b(?:me|for|on|my|the|both|orders?|and|it|that|them|[a-z]?\d+)\b|[,#]))+)",
    re.I,
)
HEDGES = re.compile(
    r"n['\u2019]t\b|\b(not|no|dont|never|already|got|if|whether|(can|could|may|am) i)\b", re.I
)
BEYOND_IT = re.compile(
    r"\b(cancel|change|exchange|return|price|cost|how much|when will|why)\b", re.I
)
REFERS_BACK = re.compile(r"\b(it|that|them|my order|the order|my parcel)\b", re.IGNORECASE)
GO_ON = re.compile(r"\s*(please )?(continue|go on)\W*", re.IGNORECASE)
OUT_OF_SCOPE = (
    "I am looplab's simulator, not Claude, and that is outside what I know. Ask about an order "
    "(A100 to A105), a refund, a book's stock, opening hours, returns or what to read."
)


def stand_in(request: Json) -> Json:
    messages = request["messages"]
    at = next((i for i in reversed(range(len(messages))) if _question(messages[i])), 0)
    question, since = _question(messages[at]), merge(messages[at + 1 :])
    # Earlier questions, newest first, and read only if needed.
    earlier, for_ids = tee(filter(None, map(_question, reversed(messages[:at]))))
    setting = (request.get("thinking") or {}).get("type")
    thinks = setting != "disabled" if setting else MODELS.get(request["model"], Traits()).thinks
    thought = [thinking()] if thinks else []

    finished = _finished_calls(since)
    wants = list(dict.fromkeys(_wants(question, for_ids, finished)))
    if due := [want for want in wants if want not in finished or finished[want].wants_retry]:
        choice = request.get("tool_choice") or {}
        offered = [] if choice.get("type") == "none" else request.get("tools") or []
        for name, value in due:
            if name not in [tool.get("name") for tool in offered]:
                note = f" (The simulator goes by name, and looks for {name}.)" if offered else ""
                return reply("end_turn", f"I have no way to {TASKS[name].format(value)}.{note}")
        due = due[:1] if choice.get("disable_parallel_tool_use") else due
        calls = [call(name, **{DATA["tools"][name]["argument"]: value}) for name, value in due]
        if finished:
            return reply("tool_use", *calls)
        is_hard = len(calls) > 1 or "refund" in question.lower()
        return reply("tool_use", *(thought if is_hard else []), "Let me look that up.", *calls)

    if wants:
        text, is_hard = " ".join(describe(*want, finished[want]) for want in wants), False
        is_unmet = "refund" in question.lower() and all(name != "refund_order" for name, _ in wants)
        if BEYOND_IT.search(question) or (is_unmet and not finished[wants[0]].is_error):
            text += " (The simulator goes by keywords, and may have missed part of your question.)"
    else:
        text, is_hard = _without_tools(question, earlier)
    # After a cut-off reply or a prefill, say only the rest.
    said = "".join(b["text"] for t in since if t.role == "assistant" for b in t.of_kind("text"))
    if said and text.startswith(said):
        return reply("end_turn", text.removeprefix(said).rstrip() or "That is all.")
    return reply("end_turn", *(thought if is_hard else []), text)


def _question(message: Json) -> str:
    """What the user asks here. Text beside tool results is a remark, not a question."""
    blocks = blocks_of(message["content"]) if message["role"] == "user" else []
    if not blocks or blocks[0]["type"] == "tool_result":
        return ""
    text = " ".join(block["text"] for block in blocks if block["type"] == "text")
    return "" if GO_ON.fullmatch(text) else text


def _order_ids(text: str) -> list[str]:
    return [found.upper() for found in ORDER_ID.findall(EMAIL.sub("", text))]


def _titles(question: str) -> list[str]:
    listed = [" ".join(found) for found in ASKS_STOCK.findall(question)]
    names = [name.strip() for part in listed for name in re.split(r",| or | and |in stock", part)]
    others = [name for name in names if name[:1].isupper() and not TITLES.search(name)]
    return [*TITLES.findall(question), *(name for name in others if not _order_ids(name))]


def _refunds(question: str, order_ids: list[str]) -> list[str]:
    if HEDGES.search(question) or not (asked := ASKS_REFUND.search(question)):
        return []
    return _order_ids(asked[1]) or (order_ids if REFERS_BACK.search(asked[1]) else [])


def _wants(question: str, earlier: Iterator[str], finished: dict[Want, Finished]) -> Iterator[Want]:
    """The calls that the question needs, as far as the results so far allow."""
    order_ids = _order_ids(question)
    titles = _titles(question)
    emails = EMAIL.findall(question)
    if not (order_ids or titles or emails) and REFERS_BACK.search(question):
        order_ids = next(filter(None, map(_order_ids, earlier)), [])
    yield from (("get_order", order_id) for order_id in order_ids)
    yield from (("check_stock", title) for title in titles)
    yield from (("find_orders", email) for email in emails)
    for order_id in order_ids:
        if (lookup := finished.get(("get_order", order_id))) and (title := lookup.field("title")):
            if order_id in _refunds(question, order_ids):
                yield "refund_order", order_id
            if not titles and re.search("stock|another copy", question, re.IGNORECASE):
                yield "check_stock", str(title)


def _finished_calls(turns: list[Turn]) -> dict[Want, Finished]:
    calls = {block["id"]: block for turn in turns for block in turn.of_kind("tool_use")}
    finished: dict[Want, Finished] = {}
    for result in (block for turn in turns for block in turn.of_kind("tool_result")):
        if made := calls.get(result["tool_use_id"]):
            want = (made["name"], str(next(iter(made["input"].values()), "")))
            finished[want] = Finished.read(result, is_retry=want in finished)
    return finished


def _without_tools(question: str, earlier: Iterator[str]) -> tuple[str, bool]:
    """An answer that needs no tool, and whether it takes thought."""
    if re.search("(what|which).{0,20}(did i|i just|have i) (just )?(ask|say|said)", question, re.I):
        if previous := next(earlier, None):
            return f'You asked: "{previous}"', False
        return "This is the first message that I have from you.", False
    for answer in DATA["answers"]:
        if re.search(answer["asks"], question, re.IGNORECASE):
            return answer["text"], answer.get("thinks", False)
    if re.search(r"\b(order|refund|parcel)\b|where is it", question, re.IGNORECASE):
        return "Which order do you mean? Its id looks like A100.", False
    return OUT_OF_SCOPE, False
