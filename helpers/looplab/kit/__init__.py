"""A bounded stop-reason policy and a tool loop. Copy this folder into your project.

Read `outcomes`, `policy` and `run`, in that order. `aio`, `streaming` and `batch` drive the same
policy in other ways, and can be ignored until you need them.
"""

from .aio import run_with_policy_async
from .batch import BatchPolicy, Triage
from .metrics import Metrics
from .outcomes import Outcome, classify
from .policy import Limits, Result
from .run import run_agent, run_with_policy
from .streaming import stream_with_policy

__all__ = [
    "BatchPolicy",
    "Limits",
    "Metrics",
    "Outcome",
    "Result",
    "Triage",
    "classify",
    "run_agent",
    "run_with_policy",
    "run_with_policy_async",
    "stream_with_policy",
]
