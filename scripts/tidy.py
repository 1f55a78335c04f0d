"""Runs clang-tidy on each of our source files, unless it has passed with the same inputs."""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PASSED = Path(os.environ["FIRN_CACHE"]) / "tidy"


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=True).stdout


def fingerprint(source: Path, command: str, version: str) -> str:
    """Covers the command, the settings, and each file of ours that the compiler read."""
    words = command.split()
    listing = output_of("ninja", "-t", "deps", words[words.index("-o") + 1])
    read = {(BUILD / line.strip()).resolve() for line in listing.splitlines()[1:] if line.strip()}
    settings = {folder / ".clang-tidy" for folder in source.parents}
    digest = hashlib.sha256((version + command.replace(str(ROOT), "")).encode())
    for path in sorted(read | settings | {source}):
        if path.is_relative_to(ROOT) and path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()


def check(source: Path, command: str, version: str) -> bool:
    stamp = PASSED / fingerprint(source, command, version)
    if stamp.exists():
        return True
    tidy = [TIDY, "--quiet", "-p", str(BUILD), str(source)]
    result = subprocess.run(tidy, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = output_of(TIDY, "--version")
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    ours = [source for source in commands if not source.is_relative_to(BUILD)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: check(source, commands[source], version), ours))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
