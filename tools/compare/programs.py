"""Runs Ingot's commands, and other programs, from Python."""

import json
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tools.compare.metrics import Logits

BIN = Path(os.environ.get("INGOT_BIN", Path(__file__).resolve().parents[2] / "build" / "bin"))


def output_of(*words: object) -> str:
    """A program's standard output. If it fails, so does this one, with its message."""
    command = [str(word) for word in words]
    try:
        # Bytes, because text mode would rewrite the carriage returns that a model generates.
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
    except OSError as error:
        raise SystemExit(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode != 0:
        message = done.stderr.decode(errors="replace").strip()
        raise SystemExit(f"{shlex.join(command)[:300]} exited with {done.returncode}:\n{message}")
    return done.stdout.decode(errors="replace")


def json_from(*words: object) -> Any:
    return json.loads(output_of(*words))


class Plan:
    """A compiled model. Its working files are written beside it."""

    def __init__(self, model: str | Path, path: Path, flags: Sequence[str]) -> None:
        self.path = path
        output_of(BIN / "ingot", "compile", model, "-o", path, *flags)

    def command(self, name: str, *flags: object) -> str:
        return output_of(BIN / "ingot", name, self.path, *flags)

    def encode(self, text: str) -> list[int]:
        return list(json.loads(self.command("tokenize", "--text", text, "--json"))["ids"])

    def logits(self, ids: list[int]) -> Logits:
        ids_file, logits_file = self.path.with_suffix(".ids"), self.path.with_suffix(".npy")
        ids_file.write_text(" ".join(map(str, ids)))
        self.command("score", "--ids", ids_file, "--logits", logits_file)
        logits: Logits = np.load(logits_file)
        logits_file.unlink()
        return logits

    def greedy_text(self, prompt: str, count: int) -> str:
        text = self.command("run", "--prompt", prompt, "--max-tokens", count, "--temperature", 0)
        return text.removesuffix("\n")
