"""The course's running example: the support desk of a small bookshop."""

from copy import deepcopy
from typing import Any

from looplab.rules import Json
from looplab.rules.models import MODEL
from looplab.shop.model import stand_in
from looplab.shop.tools import (
    FUNCTIONS,
    TOOLS,
    AgainstPolicy,
    BadInput,
    NotAllowed,
    ServiceDown,
    ShopError,
    check_stock,
    find_orders,
    flaky,
    get_order,
    refund_order,
    run_tool,
)
from looplab.simulator import Simulator

__all__ = [
    "FUNCTIONS",
    "TOOLS",
    "AgainstPolicy",
    "BadInput",
    "NotAllowed",
    "ServiceDown",
    "ShopError",
    "check_stock",
    "find_orders",
    "flaky",
    "get_order",
    "refund_order",
    "request",
    "run_tool",
    "simulator",
    "stand_in",
]


def request(question: str, **changes: Any) -> Json:
    """The arguments of `messages.create` for one customer's question."""
    return {
        "model": MODEL,
        "max_tokens": 1024,
        "tools": deepcopy(TOOLS),
        "messages": [{"role": "user", "content": question}],
        **changes,
    }


def simulator(max_requests: int = 50) -> Simulator:
    """A simulator whose replies come from the shop's stand-in model."""
    return Simulator(stand_in, max_requests)
