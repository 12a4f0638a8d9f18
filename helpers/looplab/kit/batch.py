"""The policy on Message Batches, where each recovery is an entry in the next batch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from anthropic.types import Message
from anthropic.types.messages import MessageBatchIndividualResponse
from anthropic.types.messages.batch_create_params import Request

from .metrics import Metrics, observe
from .policy import Attempt, Limits, Result, begin, decide

# Failures that say nothing against the request. A cancelled entry was stopped on purpose.
WORTH_RESENDING = {"expired", "api_error", "overloaded_error", "rate_limit_error", "timeout_error"}


@dataclass(frozen=True)
class Triage:
    finished: dict[str, Result] = field(default_factory=dict)  # read each one's outcome
    resubmit: list[Request] = field(default_factory=list)  # ready for batches.create
    failed: dict[str, str] = field(default_factory=dict)  # why there was no reply


class BatchPolicy:
    """Follows requests through their batches, so that limits hold across resubmissions.

    `resends` bounds how often an entry that got no reply is sent again. The object can be pickled
    while a batch runs.
    """

    def __init__(
        self, requests: Iterable[Mapping[str, Any]], *, limits: Limits = Limits(), resends: int = 2
    ) -> None:
        self._limits = limits
        self._seen: set[str] = set()
        self._pending: dict[str, tuple[Attempt, int]] = {}
        for request in requests:
            if request["custom_id"] in self._pending:
                raise ValueError(f"The custom_id {request['custom_id']!r} is used twice.")
            self._pending[request["custom_id"]] = (begin(request["params"]), resends)

    @property
    def pending(self) -> list[Request]:
        """The requests for the next batch. Empty when all are finished or failed."""
        return [
            cast(Request, {"custom_id": custom_id, "params": attempt.arguments})
            for custom_id, (attempt, _) in self._pending.items()
        ]

    def triage(
        self, results: Iterable[MessageBatchIndividualResponse], metrics: Metrics | None = None
    ) -> Triage:
        """Sort the pending batch's results, one at a time. If reading breaks off, call it again."""
        triage, waiting = Triage(), dict(self._pending)
        pending: dict[str, tuple[Attempt, int]] = {}
        replies: dict[str, Message] = {}
        for entry in results:
            custom_id, result = entry.custom_id, entry.result
            if custom_id not in waiting:
                raise ValueError(f"No result is due for {custom_id!r}. Is this the right batch?")
            attempt, resends = waiting.pop(custom_id)
            if result.type == "succeeded":  # which only means that there is a reply
                if result.message.id in self._seen:
                    raise ValueError(f"{custom_id!r} has had this reply. Is this the right batch?")
                replies[custom_id] = result.message
                step = decide(attempt, result.message, self._limits)
                if isinstance(step, Result):
                    triage.finished[custom_id] = step
                else:
                    pending[custom_id] = (step, resends)
                continue
            why = result.error.error.type if result.type == "errored" else result.type
            if why in WORTH_RESENDING and resends > 0:
                pending[custom_id] = (attempt, resends - 1)
            else:
                triage.failed[custom_id] = why
        triage.failed.update(dict.fromkeys(waiting, "missing"))
        self._pending = pending
        for custom_id, message in replies.items():  # only now, so that reading again adds nothing
            self._seen.add(message.id)
            observe(message, metrics, custom_id, label="custom_id")
        triage.resubmit.extend(self.pending)
        return triage
