"""What differs between models, as far as the rules and the simulator care."""

import os
from dataclasses import dataclass

DEFAULT_MODEL = "claude-opus-5-5"
MODEL = os.environ.get("LOOPLAB_MODEL", "").strip() or DEFAULT_MODEL


@dataclass(frozen=True)
class Traits:
    window: int = 1_000_000
    max_output: int = 128_000
    prefill: bool = False
    system_role: bool = True
    forced_tool: bool = True
    thinks: bool = True  # without being asked to
    binds_thinking: bool = False


_FAMILIES = {
    "opus-5-6 sonnet-5-6 fable-5-2 opus-5-5 sonnet-5-5 fable-5-1": Traits(
        forced_tool=False, binds_thinking=True
    ),
    "haiku-5-5": Traits(binds_thinking=True),
    "opus-5 sonnet-5 fable-5 mythos-5 mythos-5-1 mythos-5-2": Traits(),
    "opus-4-8": Traits(thinks=False),
    "opus-4-7 opus-4-6 sonnet-4-6": Traits(thinks=False, system_role=False),
    "haiku-4-5 haiku-4-5-20251001 opus-4-5 opus-4-5-20251101": Traits(
        window=200_000, max_output=64_000, prefill=True, system_role=False, thinks=False
    ),
}
MODELS = {f"claude-{name}": traits for names, traits in _FAMILIES.items() for name in names.split()}
