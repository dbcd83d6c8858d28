"""Where the benchmark's weights come from: a folder, the hub or a random generator."""

import json
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
from safetensors.torch import save_file

from tools.bench.shape import Shape

SHAPES: dict[str, dict[str, Any]] = {
    "llama-3.2-1b": {
        "model_type": "llama",
        "architectures": ["LlamaForCausalLM"],
        "num_hidden_layers": 16,
        "hidden_size": 2048,
        "intermediate_size": 8192,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 64,
        "vocab_size": 128256,
        "max_position_embeddings": 131072,
        "tie_word_embeddings": True,
        "rms_norm_eps": 1e-5,
        "rope_theta": 500000.0,
        "rope_scaling": {
            "rope_type": "llama3",
            "factor": 32.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 8192,
        },
    },
}


def locate(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    files = ["*.json", "merges.txt", "model*.safetensors"]
    return Path(huggingface_hub.snapshot_download(model, allow_patterns=files))


def write_random(name: str, folder: Path) -> Path:
    """A seeded bf16 checkpoint of one of SHAPES, with no tokenizer."""
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(SHAPES[name]))
    shape = Shape.read(folder)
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
