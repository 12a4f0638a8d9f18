"""Write requirements.txt from pyproject.toml: exact versions for every OS. Needs the dev extra.

Options go to uv. For example: python scripts/lock.py --upgrade
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOCK = ROOT / "requirements.txt"
HEADER = "# Written by scripts/lock.py.\n-e .\n"

if __name__ == "__main__":
    command = "pip compile pyproject.toml --extra test --universal --python-version 3.11"
    quiet = "--no-header --no-annotate --quiet --output-file requirements.txt"
    uv = [sys.executable, "-m", "uv", *command.split(), *quiet.split(), *sys.argv[1:]]
    subprocess.run(uv, cwd=ROOT, check=True)
    LOCK.write_text(HEADER + LOCK.read_text(encoding="utf-8"), encoding="utf-8", newline="\n")
