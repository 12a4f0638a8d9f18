"""Reading a request: its faults, its turns, its size and its checksums.

A loop sends its whole history on every call. So the reader remembers the start of the last valid
request, and when the next one begins the same way it reads only the rest.
"""

from dataclasses import dataclass, replace
from typing import Any

from looplab.rules import Finding, Json, examine
from looplab.rules.pairing import open_server_calls
from looplab.rules.shape import listed
from looplab.rules.thinking import checksum, history_text, setup_text
from looplab.rules.turns import Turn, merge

CHARACTERS_PER_TOKEN = 4


def tokens_in(characters: int) -> int:
    return -(-characters // CHARACTERS_PER_TOKEN)


@dataclass(frozen=True)
class Prompt:
    turns: list[Turn]
    characters: int
    setup_checksum: int
    history_checksum: int = 0

    def then(self, turns: list[Turn]) -> "Prompt":
        text = history_text(turns)
        return replace(
            self,
            turns=self.turns + turns,
            characters=self.characters + len(text),
            history_checksum=checksum(text, self.history_checksum),
        )


class Reader:
    def __init__(self) -> None:
        self._setup: list[Any] = []
        self._settled: list[Any] = []  # messages known to be valid, up to an assistant turn
        self._prompt = Prompt([], 0, 0)  # of those messages

    def read(self, request: Json) -> Prompt | Finding:
        """The request's prompt, or its first error."""
        messages, known = listed(request, "messages"), len(self._settled)
        setup = [request.get(field) for field in ("model", "system", "tools")]
        is_known = setup == self._setup and messages[:known] == self._settled
        if not (is_known and (known == 0 or _opens_with_assistant(messages[known:]))):
            text, known = setup_text(request), 0
            self._setup, self._settled = setup, []
            self._prompt = Prompt([], len(text), checksum(text))

        rest = {**request, "messages": messages[known:]} if known else request
        turns = merge(messages[known:])
        findings = examine(rest, turns, self._prompt.history_checksum)
        if findings and findings[0].severity == "error":
            self._setup = []
            return self.read(request) if known else findings[0]  # paths count from the start

        last = next((turn for turn in reversed(turns) if turn.role == "assistant"), None)
        if last and not open_server_calls(turns[: last.index]):
            self._settled = messages[: known + last.place().message]
            self._prompt = self._prompt.then(turns[: last.index])
            turns = turns[last.index :]
        return self._prompt.then(turns)


def _opens_with_assistant(messages: list[Any]) -> bool:
    return (
        bool(messages) and isinstance(messages[0], dict) and messages[0].get("role") == "assistant"
    )
