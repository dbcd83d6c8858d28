"""The tiny quantized checkpoints that generate/ writes."""

import functools
from pathlib import Path

from harness import compile_model, ingot, new_folder, read_logits

MODELS = Path(__file__).resolve().parent / "models"
NAMES = sorted(folder.name for folder in MODELS.iterdir())
NO_TOKENIZER = ("--tokenizer", "none")


def ids_of(name):
    return MODELS / name / "expected" / "ids.txt"


def logits_of_transformers(name):
    return read_logits(MODELS / name / "expected" / "logits.npy")


@functools.cache
def cpu_plan(name, *flags):
    return compile_model(MODELS / name, *NO_TOKENIZER, *flags)


def cpu_logits(plan, name, *flags):
    output = new_folder() / "logits.npy"
    ingot("score", plan, "--ids", ids_of(name), "--logits", output, *flags)
    return read_logits(output)
