from looplab import shop
from looplab.exercises.loops import A100, verify_results
from looplab.exercises.trial import Tools, Trial, message, scenarios, shown
from looplab.rules import Json, plain
from looplab.simulator import reply


@scenarios(
    "try_call",
    {
        "The tool raises": (shop.ServiceDown("The order archive did not answer."),),
        "The tool works": (None,),
        "A bug in the tool": (ZeroDivisionError("division by zero"),),
        "An exception with no message": (TimeoutError(),),
    },
)
def _(t: Trial, error: Exception | None) -> None:
    def run_tool(name: str, input: Json) -> str:
        if error:
            raise error.with_traceback(None)
        return shop.run_tool(name, input)

    given, tools = message(reply("tool_use", A100)), Tools(run_tool)
    result = t.call(given.content[0], tools)
    t.is_a(result, dict)
    t.valid([asked := plain(given.to_param()), {"role": "user", "content": [result]}])
    verify_results(t, asked["content"], [result], run_tool)
    t.equal(len(tools.calls), 1, "The number of times that the tool ran")
    t.expect(
        str(error or "") in str(result["content"]),
        f"The content {shown(result['content'])} leaves out the exception's own message.",
    )


class SlowService(shop.ServiceDown):
    pass


@scenarios(
    "describe_failure",
    {
        "A system is down": (shop.ServiceDown("The archive did not answer."), "transient"),
        "A wrong order id": (shop.BadInput("There is no order A999."), "validation"),
        "Too late for a refund": (shop.AgainstPolicy("It is past 30 days."), "business"),
        "A refund for a manager": (shop.NotAllowed("This needs a manager."), "permission"),
        "A subclass of ServiceDown": (SlowService("Too slow."), "transient"),
    },
)
def _(t: Trial, error: Exception, category: str) -> None:
    failure = t.call(error)
    t.is_a(failure, dict)
    t.equal(sorted(failure), ["errorCategory", "isRetryable", "message"], "The keys")
    t.equal(failure["errorCategory"], category, f"The category of a `{type(error).__name__}`")
    advice = "It is true only when the same call, unchanged, may work next time."
    t.equal(failure["isRetryable"], category == "transient", "`isRetryable`", advice)
    t.equal(failure["message"], str(error), "The message")


@scenarios(
    "get_orders",
    {
        "The middle one fails": (["A100", "A105", "A101"], ["A105"]),
        "All are found": (["A101", "A100"], []),
        "All fail, in different ways": (["A999", "A105"], ["A999", "A105"]),
        "Nothing to look up": ([], []),
    },
)
def _(t: Trial, order_ids: list[str], failing: list[str]) -> None:
    messages = {"A105": "The order archive did not answer.", "A999": "There is no order A999."}
    report = t.call(list(order_ids), shop.get_order)
    t.is_a(report, dict)
    t.equal(sorted(report), ["failed", "found"], "The keys", "Give both, even when one is empty.")
    found = [shop.get_order(order_id) for order_id in order_ids if order_id not in failing]
    t.equal(report["found"], found, "`found`", "One failure should not cost the other orders.")
    failed = {order_id: messages[order_id] for order_id in failing}
    t.equal(report["failed"], failed, "`failed`", "Say which could not be looked up, and why.")
