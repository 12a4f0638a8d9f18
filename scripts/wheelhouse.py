"""Fill wheelhouse/ with everything that start.py installs, for machines with no network."""

import argparse
import subprocess
import sys
from itertools import product
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
# For each system: sys_platform, platform_system, platform_machine, and pip's platform tags.
SYSTEMS = {
    "windows": ("win32", "Windows", "AMD64", ["win_amd64"]),
    "mac-arm": ("darwin", "Darwin", "arm64", ["macosx_14_0_arm64"]),
    "mac-intel": ("darwin", "Darwin", "x86_64", ["macosx_14_0_x86_64"]),
    "linux": ("linux", "Linux", "x86_64", [f"manylinux_2_{n}_x86_64" for n in range(5, 29)]),
}
VERSIONS = ["3.11", "3.12", "3.13", "3.14"]


def pins(system: str, version: str) -> list[str]:
    """The lock's lines for that machine. pip would pick them for the machine that it runs on."""
    platform, name, machine, _ = SYSTEMS[system]
    environment = {
        "sys_platform": platform,
        "platform_system": name,
        "platform_machine": machine,
        "os_name": "nt" if system == "windows" else "posix",
        "python_version": ".".join(version.split(".")[:2]),
        "python_full_version": version,
    }
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    wanted = [Requirement(line) for line in lines if line[:1].isalnum()]
    return [
        f"{r.name}{r.specifier}" for r in wanted if not r.marker or r.marker.evaluate(environment)
    ]


def fetch(system: str, version: str, wanted: list[str]) -> bool:
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    command += ["--only-binary=:all:", "--dest=wheelhouse", f"--python-version={version}"]
    command += [f"--platform={tag}" for tag in SYSTEMS[system][3]]
    return not wanted or subprocess.run([*command, *wanted], cwd=ROOT).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--python", nargs="+", default=VERSIONS, metavar="3.X")
    options = parser.parse_args()
    failed = []
    for system, version in product(options.system, options.python):
        print(f"{system}, Python {version}", flush=True)
        # The lock tells some early patch releases from later ones.
        early, late = f"{version}.0", f"{version}.99"
        only_early = sorted(set(pins(system, early)) - set(pins(system, late)))
        if not (fetch(system, late, pins(system, late)) and fetch(system, early, only_early)):
            failed.append(f"{system} {version}")
    if failed:
        sys.exit(f"The wheelhouse is incomplete for: {', '.join(failed)}. The reason is above.")


if __name__ == "__main__":
    main()
