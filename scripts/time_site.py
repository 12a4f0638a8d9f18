"""Time the way to a first agent run: in the browser edition, and with venv and pip.

Usage: python scripts/time_site.py [SITE]. It needs a built site, the `dev` extra and chromium.
"""

import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
RUNS = 3
FIRST_RUN = """
from looplab import ask, check, connect, shop, show
from looplab.kit import run_agent
show(run_agent(connect(), shop.run_tool, **shop.request("Where is order A100?")).messages)
"""


@contextmanager
def serve(folder: Path) -> Iterator[tuple[int, list[int]]]:
    """Serve a folder on loopback. Gives the port, and the size of each file sent."""
    sizes: list[int] = []

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *arguments: Any) -> None:
            with suppress(ConnectionError):  # a page may close while it loads
                super().__init__(*arguments, directory=folder)

        def send_header(self, keyword: str, value: str) -> None:
            if keyword == "Content-Length":
                sizes.append(int(value))
            super().send_header(keyword, value)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port, sizes
        finally:
            server.shutdown()


def in_browser(site: Path) -> tuple[float, int]:
    """The seconds and bytes from opening the page, in a new profile, to seeing the run."""
    with serve(site) as (port, sizes), sync_playwright() as playwright, TemporaryDirectory() as new:
        path = shutil.which("chromium") or sys.exit("This needs chromium on PATH.")
        browser = playwright.chromium.launch_persistent_context(new, executable_path=path)
        page = browser.new_page()
        page.set_default_timeout(120_000)
        start = time.perf_counter()
        page.goto(f"http://127.0.0.1:{port}/")
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.session")
        page.locator(".jp-CodeCell .cm-content").first.click()
        page.keyboard.press("Shift+Enter")  # the imports
        page.keyboard.press("Shift+Enter")  # the run
        page.wait_for_function("document.querySelector('.jp-OutputArea .jp-RenderedHTML')")
        seconds = time.perf_counter() - start
        browser.close()
        return seconds, sum(sizes)


def with_pip() -> float:
    """The seconds for a new environment, an install with no pip cache, and the same run."""
    with TemporaryDirectory() as folder:
        python = Path(folder, "Scripts" if sys.platform == "win32" else "bin", "python")
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-cache-dir", ROOT], check=True)
        subprocess.run([python, "-c", FIRST_RUN], check=True)
        return time.perf_counter() - start


def summary(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})"


def main(site: Path) -> None:
    if not (site / "jupyter-lite.json").is_file():
        sys.exit(f"{site} is not a built site. Run scripts/build_site.py first.")
    sizes = [path.stat().st_size for path in site.rglob("*") if path.is_file()]
    print(f"site: {sum(sizes) / 1e6:.1f} MB in {len(sizes)} files")
    # In turns, so that a busy machine slows both alike.
    runs = [(*in_browser(site), with_pip()) for _ in range(RUNS)]
    browser, loaded, pip = map(list, zip(*runs, strict=True))
    print(f"first visit: {statistics.median(loaded) / 1e6:.1f} MB")
    print(f"browser: {summary(browser)}\nvenv and pip: {summary(pip)}")
    print(f"ratio: {statistics.median(browser) / statistics.median(pip):.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "site")
