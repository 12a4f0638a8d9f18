"""Settings for every test, and what nbval alone does not check in a notebook."""

import json
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from loopback import loopback, point_environment_at

ROOT = Path(__file__).parent
TRAP = pytest.StashKey()

# Kernels inherit these. Tests never reach the real API, and never count as progress.
for setting in ("LOOPLAB_LIVE", "LOOPLAB_MODEL"):
    os.environ.pop(setting, None)
os.environ["LOOPLAB_PROGRESS"] = "0"


def pytest_configure(config):
    config.add_cleanup((stack := ExitStack()).close)
    config.stash[TRAP] = stack.enter_context(loopback(lambda body: (500, {})))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """Start every kernel with a key, a base URL and proxies that all lead to our own server."""
    with pytest.MonkeyPatch.context() as patch:
        if item.path.suffix == ".ipynb":
            point_environment_at(item.config.stash[TRAP][0], patch)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    assert item.config.stash[TRAP][1] == [], "a notebook used the network"
    # nbval passes any output of a cell that was saved unrun, as all of a learner's cells are.
    if item.path.suffix == ".ipynb" and item.path.parent == ROOT / "notebooks":
        expect_untouched(item.cell, item.test_outputs or [], item.path.name)
    return result


def expect_untouched(cell, outputs, name):
    if cell.source.splitlines()[-1].startswith("check("):
        assert outputs[-1]["data"]["text/plain"].startswith("Not attempted.")
    solved = json.loads((ROOT / "solutions" / name).read_text(encoding="utf-8"))
    saved = next(twin for twin in solved["cells"] if twin["id"] == cell.id)
    assert errors_in(outputs) == errors_in(saved["outputs"])


def errors_in(outputs):
    return [(out["ename"], out["evalue"]) for out in outputs if out["output_type"] == "error"]
