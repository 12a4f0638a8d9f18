"""The progress file: one line for each check and each answer. It stays on the learner's machine."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

FORMAT = 1
NAME = "progress.jsonl"
LARGEST = 20_000_000  # bytes: over 100,000 entries
# A kernel starts in its notebook's folder. Taken now, since a cell may change it.
FILE = Path(NAME).absolute()
NOT_KEPT = "This result is not kept: progress needs an https:// or localhost address."


@dataclass(frozen=True)
class Entry:
    kind: str  # "check" or "answer"
    id: str  # of the exercise or the question
    passed: bool
    missed: list[str]  # the scenarios that failed, or the keys of the wrong options chosen
    at: str


@dataclass(frozen=True)
class Progress:
    entries: list[Entry]
    skipped: int = 0  # lines that are torn, or from a later format

    def passed(self) -> set[str]:
        """The exercises that have ever passed. Tinkering afterwards does not undo that."""
        return {entry.id for entry in self.entries if entry.kind == "check" and entry.passed}

    def last_answers(self) -> dict[str, bool]:
        return {entry.id: entry.passed for entry in self.entries if entry.kind == "answer"}

    def marks(self, ids: Iterable[str]) -> list[bool]:
        """Whether the last answer was right, for each of these questions that has one."""
        last = self.last_answers()
        return [last[id] for id in ids if id in last]


def is_recording() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    is_off = os.environ.get("LOOPLAB_PROGRESS") == "0" or FILE.parent.name == "solutions"
    return hasattr(shell, "kernel") and not is_off


def record(kind: str, id: str, passed: bool, missed: list[str]) -> None:
    if is_recording():
        # JupyterLite mounts the browser's storage on /drive, if it can start a service worker.
        if sys.platform == "emscripten" and not FILE.is_relative_to("/drive"):
            print(NOT_KEPT, file=sys.stderr)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        with suppress(OSError):  # a read-only folder must not break a check
            append(FILE, Entry(kind, id, passed, missed, now))


def append(path: Path, entry: Entry) -> None:
    line = json.dumps({"format": FORMAT, **asdict(entry)}).encode() + b"\n"
    # One unbuffered write in append mode, so that two kernels cannot interleave.
    with path.open("a+b", buffering=0) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        is_torn = file.read(1) not in (b"", b"\n")
        file.write(b"\n" + line if is_torn else line)


def read(path: Path) -> Progress:
    """Raises OSError or ValueError for a file that cannot be read as progress at all."""
    if path.stat().st_size > LARGEST:
        raise ValueError(f"it is over {LARGEST // 1_000_000} MB, too large for a progress file")
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), errors="replace")
    parsed = [_parse(line) for line in text.splitlines() if line.strip()]
    entries = [entry for entry in parsed if entry]
    if parsed and not entries:
        raise ValueError(f"no line of it is a progress entry of format {FORMAT}")
    return Progress(entries, len(parsed) - len(entries))


def own() -> Progress:
    """The progress beside the running notebook."""
    with suppress(OSError, ValueError):
        if is_recording():
            return read(FILE)
    return Progress([])


def _parse(line: str) -> Entry | None:
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {
                "format": 1,
                "kind": str(kind),
                "id": str(id),
                "passed": bool(passed),
                "missed": list(missed),
                "at": str(at),
            }:
                return Entry(kind, id, passed, [str(item) for item in missed], at)
    return None
