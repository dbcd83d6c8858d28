"""Quantizes a model with public quantizers, and compares the perplexity of Ingot's plans with what
transformers gives the same checkpoints in f32. Exits with 1 if any differs by more than 1%.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

from tools.compare.metrics import perplexity
from tools.compare.oracle import Oracle
from tools.compare.programs import Plan
from tools.compare.quantizers import save_bitsandbytes, save_compressed_tensors
from tools.compare.text import english_text

TOLERANCE = 0.01


def nf4(source: str, folder: Path) -> None:
    save_bitsandbytes(
        source,
        folder,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=torch.float32,
    )


def compressed(**weights: Any) -> Callable[[str, Path], None]:
    """Only the weights, so that transformers rounds no activations either."""

    def save(source: str, folder: Path) -> None:
        groups = {"group_0": {"targets": ["Linear"], "weights": weights}}
        model = transformers.AutoModelForCausalLM.from_pretrained(source)
        save_compressed_tensors(model, folder, {"config_groups": groups, "ignore": ["lm_head"]})

    return save


QUANTIZERS = {
    "bitsandbytes-nf4": nf4,
    "compressed-w4a16": compressed(num_bits=4, strategy="group", group_size=64, symmetric=False),
    "compressed-fp8": compressed(num_bits=8, type="float", strategy="channel"),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/formats perplexity", description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--only", choices=QUANTIZERS, help="one quantizer")
    parser.add_argument("--tokens", type=int, default=1024, help="of English to score (1024)")
    options = parser.parse_args()
    if options.tokens < 2:
        parser.error("--tokens must be at least 2")

    original = Oracle(options.model)
    ids = original.encode(english_text())[: min(options.tokens, original.context)]
    print(f"{len(ids)} tokens; unquantized {perplexity(original.logits(ids), ids):.3f}", flush=True)
    del original

    failed = False
    for name in [options.only] if options.only else QUANTIZERS:
        with tempfile.TemporaryDirectory(prefix="ingot-perplexity-") as scratch:
            folder = Path(scratch) / name
            QUANTIZERS[name](options.model, folder)
            want = perplexity(Oracle(folder).logits(ids), ids)
            for flags in ([], ["--exact"]):
                plan = Plan(folder, Path(scratch) / "model.plan", ["--tokenizer", "none", *flags])
                got = perplexity(plan.logits(ids), ids)
                passed = abs(got / want - 1) <= TOLERANCE
                failed |= not passed
                print(
                    f"{'ok' if passed else 'FAIL':6}{' '.join([name, *flags]):26}"
                    f"{got:.3f}, transformers {want:.3f}: {got / want - 1:+.3%}",
                    flush=True,
                )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
