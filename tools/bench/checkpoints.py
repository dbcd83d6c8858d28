"""Where the benchmark's weights come from: a folder, the hub or a random generator."""

from pathlib import Path
from typing import Any

import huggingface_hub
import torch
from safetensors.torch import save_file

from tools.bench.shape import Shape, write_config


def locate(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    files = ["*.json", "merges.txt", "model*.safetensors"]
    return Path(huggingface_hub.snapshot_download(model, allow_patterns=files))


def write_random(name: str, folder: Path) -> Path:
    """A seeded bf16 checkpoint of one of SHAPES, with no tokenizer."""
    shape = Shape.read(write_config(name, folder))
    generator = torch.Generator().manual_seed(0)

    def matrix(size: tuple[int, int]) -> Any:
        return torch.randn(size, generator=generator).mul_(0.02).bfloat16()

    def gain() -> Any:
        return torch.ones(shape.hidden).bfloat16()

    tensors = {
        "model.embed_tokens.weight": matrix((shape.vocabulary, shape.hidden)),
        "model.norm.weight": gain(),
    }
    if not shape.tied:
        tensors["lm_head.weight"] = matrix((shape.vocabulary, shape.hidden))
    for layer in range(shape.layers):
        for norm in ("input_layernorm", "post_attention_layernorm"):
            tensors[f"model.layers.{layer}.{norm}.weight"] = gain()
        for projection, size in shape.projections.items():
            tensors[f"model.layers.{layer}.{projection}.weight"] = matrix(size)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder
