"""Runs clang-tidy in parallel, skipping files that have passed before with the same inputs.

A pass is recorded under a hash of the source, every header that it includes, the flags, the
configuration and clang-tidy's version. The checkout's own path is left out, so clones share passes.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

TIDY = "clang-tidy-22"
SCANNER = "clang-scan-deps-22"

Command = dict[str, Any]  # An entry of a compilation database.


def without_precompiled_header(words: list[str]) -> list[str]:
    """A precompiled header may not be built yet, and would hide headers from the hash."""
    kept: list[str] = []
    for word in words:
        if "cmake_pch." in word and kept[-3:-2] == ["-Xclang"]:
            del kept[-3:]  # -Xclang -include[-pch] -Xclang FILE
        else:
            kept.append(word)
    return kept


def read_commands(build: Path, sources: list[Path]) -> list[Command]:
    database = build / "compile_commands.json"
    known = {Path(entry["file"]).resolve(): entry for entry in json.loads(database.read_text())}
    if unbuilt := [str(source) for source in sources if source not in known]:
        raise SystemExit(f"{database} has no command for {', '.join(unbuilt)}; add to a target")
    return [
        {
            "directory": entry["directory"],
            "file": entry["file"],
            "arguments": without_precompiled_header(shlex.split(entry["command"])),
        }
        for entry in (known[source] for source in sources)
    ]


def included_files(database: Path) -> dict[str, list[str]]:
    """By source, itself included. A source that does not preprocess is absent."""
    scan = [SCANNER, f"-compilation-database={database}", "-format=experimental-full"]
    output = subprocess.run(scan, capture_output=True, check=False).stdout
    return {
        command["input-file"]: command["file-deps"]
        for unit in json.loads(output)["translation-units"]
        for command in unit["commands"]
    }


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tidy_version() -> list[str]:
    output = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    return [line for line in output.splitlines() if "version" in line]


def cache_key(command: Command, included: list[str], build: Path) -> str:
    files = {Path(command["directory"], name) for name in included}
    configurations = {folder / ".clang-tidy" for file in files for folder in file.parents}
    files |= {file for file in configurations if file.exists()}

    def portable(text: str) -> str:
        return text.replace(str(build), "<build>").replace(str(Path.cwd()), "<root>")

    inputs = [
        tidy_version(),
        content_hash(Path(__file__)),
        [portable(word) for word in command["arguments"]],
        sorted((portable(str(file)), content_hash(file)) for file in files),
    ]
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def passes(source: str, database: Path, record: Path | None) -> bool:
    command = [TIDY, "--quiet", f"-p={database.parent}", source]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, end="", flush=True)
    elif record:
        record.touch()
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="has compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="a folder; safe to delete")
    parser.add_argument("sources", type=Path, nargs="+")
    options = parser.parse_args()
    build = options.build.resolve()
    commands = read_commands(build, [source.resolve() for source in options.sources])
    options.cache.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory(prefix="ingot-tidy-") as folder:
        database = Path(folder) / "compile_commands.json"
        database.write_text(json.dumps(commands))
        included = included_files(database)
        pending: dict[str, Path | None] = {}
        for command in commands:
            source = command["file"]
            record = None
            if source in included:
                record = options.cache / cache_key(command, included[source], build)
            if not (record and record.exists()):
                pending[source] = record
        print(f"{len(pending)} to check, {len(commands) - len(pending)} unchanged", flush=True)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = list(pool.map(lambda name: passes(name, database, pending[name]), pending))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
