"""Quantizes a transformers model with compressed-tensors or bitsandbytes, on the CPU."""

from pathlib import Path
from typing import Any

import torch
import transformers


def _block_ranges(weight: Any, args: Any) -> tuple[Any, Any]:
    """The least and the greatest weight that share each scale."""
    outputs, inputs = weight.shape
    height, width = {
        "tensor": (outputs, inputs),
        "channel": (1, inputs),
        "group": (1, args.group_size),
        "block": args.block_structure,
    }[args.strategy]
    padded = torch.nn.functional.pad(weight, (0, -inputs % width, 0, -outputs % height))
    blocks = padded.reshape(len(padded) // height, height, -1, width)
    return blocks.amin((1, 3)), blocks.amax((1, 3))


def save_compressed_tensors(model: Any, folder: Path, settings: dict[str, Any]) -> Any:
    """Rounds to nearest, and compresses `model` in place. Returns the library's compressor."""
    from compressed_tensors.compressors import ModelCompressor
    from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config
    from compressed_tensors.quantization.utils import calculate_qparams

    apply_quantization_config(model, QuantizationConfig.model_validate(settings))
    for module in model.modules():
        for name, parameter in module.named_parameters(recurse=False):
            if name.endswith("_scale"):  # Those of activations would come from calibration.
                parameter.data.fill_(0.125)
        if not hasattr(module, "weight_scale"):
            continue
        weight = module.weight.data
        args = module.quantization_scheme.weights
        if hasattr(module, "weight_g_idx"):  # Any order will do for act-order.
            order = torch.randperm(weight.shape[1])
            module.weight_g_idx.data = (order.argsort() // args.group_size).int()
            weight = weight[:, order]
        scales, zeros = calculate_qparams(*_block_ranges(weight, args), args)
        module.weight_scale.data.copy_(scales.reshape(module.weight_scale.shape))
        if not args.symmetric:
            module.weight_zero_point.data.copy_(zeros.reshape(module.weight_zero_point.shape))

    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(folder)
    compressor.update_config(str(folder))
    return compressor


def save_bitsandbytes(source: str | Path, folder: Path, **settings: Any) -> Any:
    """Returns the quantized model."""
    model = transformers.AutoModelForCausalLM.from_pretrained(
        source,
        quantization_config=transformers.BitsAndBytesConfig(load_in_4bit=True, **settings),
        device_map="cpu",
    )
    model.save_pretrained(folder)
    return model
