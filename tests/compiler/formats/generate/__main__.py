"""Writes tests/compiler/formats/models: tiny quantized checkpoints, checksums of the weights that
their libraries read back from them, and the logits that transformers gives those weights.

Run it through scripts/formats.
"""

import argparse
import copy
import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import torch
import transformers

from tests.fixtures.generate_models import random_weights

from .cases import CASES, OLD_CASES
from .common import weight_of

MODELS = Path(__file__).resolve().parents[1] / "models"
TOKENS = 40


def checksum(weight):
    """Of the bits of f32 values, with -0 as 0. Any change of one value or of their order shows."""
    assert weight.dtype == torch.float32, weight.dtype
    bits = (weight.contiguous().numpy() + np.float32(0)).view(np.uint32).ravel().astype(np.uint64)
    return int((bits * np.arange(1, 2 * len(bits), 2, dtype=np.uint64)).sum())


def random_model(config, seed):
    model = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(**config), attn_implementation="eager"
    )
    for name, values in random_weights(dict(config), seed).items():
        model.get_parameter(name).copy_(values)
    model.config.architectures = [type(model).__name__]
    return model.eval()


def generate(name, config, writer):
    folder = MODELS / name
    shutil.rmtree(folder, ignore_errors=True)
    expected = folder / "expected"
    expected.mkdir(parents=True)

    seed = zlib.crc32(name.encode())
    model = random_model(config, seed)
    torch.manual_seed(seed)
    weights = writer(copy.deepcopy(model), folder)
    (folder / "generation_config.json").unlink(missing_ok=True)

    # Built again, because casting a model would round its rotary frequencies.
    reference = random_model(config | {"dtype": "float32"}, seed)
    reference.load_state_dict(model.state_dict())
    lines = []
    for module, weight in weights.items():
        original = weight_of(reference.get_submodule(module))
        error = float((weight - original).norm() / original.norm())
        assert 0 < error < 0.75, f"{module} is {error} from its float weights"
        original.copy_(weight)
        entry = {"module": module, "shape": list(weight.shape), "checksum": checksum(weight)}
        lines.append(json.dumps(entry) + "\n")
    (expected / "weights.jsonl").write_text("".join(lines))

    ids = torch.randint(config["vocab_size"], (TOKENS,))
    (expected / "ids.txt").write_text(" ".join(map(str, ids.tolist())) + "\n")
    np.save(expected / "logits.npy", reference(ids[None], use_cache=False).logits[0].numpy())
    print(f"{name}: {len(weights)} matrices", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--old", action="store_true", help="the cases that need older libraries")
    parser.add_argument("names", nargs="*", help="only these cases")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for name, (config, writer) in (OLD_CASES if options.old else CASES).items():
        if name in options.names or not options.names:
            generate(name, config, writer)


if __name__ == "__main__":
    main()
