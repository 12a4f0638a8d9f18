"""The record of one request, which the simulator writes and the views draw."""

import json
from dataclasses import dataclass
from functools import cached_property

from looplab.rules.findings import Json
from looplab.rules.shape import listed


@dataclass(frozen=True)
class Exchange:
    body: bytes
    answer: Json  # a message, or {"status", "error"} with the "finding" if a rule was broken

    @cached_property
    def request(self) -> Json:
        return dict(json.loads(self.body))

    @property
    def is_reply(self) -> bool:
        return "content" in self.answer

    @property
    def ending(self) -> str:
        """The stop reason, or what came in place of a reply."""
        if "error" in self.answer:
            return f"error {self.answer['status']}"
        return str(self.answer.get("unprocessed") or self.answer["stop_reason"])

    @property
    def messages(self) -> list[Json]:
        return listed(self.request, "messages")

    def tokens(self, kind: str) -> int:
        return int(self.answer["usage"][f"{kind}_tokens"]) if self.is_reply else 0
