"""What the writers share. Each takes a float model, which it may change, and a folder. It writes a
quantized checkpoint there and returns each quantized module's weights as f32 [outputs, inputs]."""

import importlib.util
import json
import sys

import torch
import transformers
from safetensors.torch import save_file


def import_bare(*packages):
    """Makes these packages' modules importable without running their __init__.py, which would
    import every model that they support, and data sets and image libraries besides."""
    for name in packages:
        if name not in sys.modules:
            sys.modules[name] = importlib.util.module_from_spec(importlib.util.find_spec(name))


def projections(model, head=False):
    kinds = (torch.nn.Linear, transformers.pytorch_utils.Conv1D)
    return {
        name: module
        for name, module in model.named_modules()
        if isinstance(module, kinds) and (head or name != "lm_head")
    }


def weight_of(module):
    weight = module.weight.data
    return weight if isinstance(module, torch.nn.Linear) else weight.T


def write_json(path, value):
    path.write_text(json.dumps(value, indent=2) + "\n")


def tensors_with(model, parts):
    """The model's tensors, with `parts[module]` in place of each such module's weight."""
    replaced = {f"{module}.weight" for module in parts}
    tensors = {name: each.data for name, each in model.named_parameters() if name not in replaced}
    for module, own in parts.items():
        tensors |= {f"{module}.{part}": tensor for part, tensor in own.items()}
    return {name: tensor.contiguous() for name, tensor in tensors.items()}


def write_config(model, folder, settings=None):
    config = json.loads(model.config.to_json_string())
    if settings:
        config["quantization_config"] = settings
    write_json(folder / "config.json", config)


def write_checkpoint(model, folder, parts, settings=None):
    write_config(model, folder, settings)
    save_file(tensors_with(model, parts), folder / "model.safetensors", {"format": "pt"})
