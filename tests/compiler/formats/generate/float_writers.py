"""FP8 by transformers and ModelOpt, and bitsandbytes by itself."""

import tempfile
import types

import torch
import transformers
from safetensors.torch import load_file

from tools.compare.quantizers import save_bitsandbytes

from .common import projections, write_checkpoint


def transformers_fp8(model, folder, **settings):
    from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize

    config = transformers.FineGrainedFP8Config(**settings)
    owner = types.SimpleNamespace(quantization_config=config)
    parts, weights = {}, {}
    for name, module in projections(model).items():
        stored = Fp8Quantize(owner).convert({f"{name}.weight": module.weight.data})
        parts[name] = {key.removeprefix(f"{name}."): tensor for key, tensor in stored.items()}
        weights[name] = Fp8Dequantize(owner)._dequantize_one(*stored.values(), torch.float32)
    write_checkpoint(model, folder, parts, config.to_dict())
    return weights


def fbgemm_fp8(model, folder):
    """FBGEMM's quantizer needs a GPU, so torch rounds and transformers gives only the settings."""
    parts, weights = {}, {}
    for name, module in projections(model).items():
        weight = module.weight.data.float()
        scales = weight.abs().amax(1, keepdim=True) / 448
        codes = (weight / scales).to(torch.float8_e4m3fn)
        parts[name] = {"weight": codes, "weight_scale": scales}
        weights[name] = codes.float() * scales
    write_checkpoint(model, folder, parts, transformers.FbgemmFp8Config().to_dict())
    return weights


def modelopt(model, folder):
    import modelopt.torch.quantization as mtq
    from modelopt.torch.export import export_hf_checkpoint
    from modelopt.torch.export.quant_utils import from_quantized_weight

    names = list(projections(model))
    mtq.quantize(model, mtq.FP8_DEFAULT_CFG, lambda model: model(torch.arange(32)[None]))
    export_hf_checkpoint(model, export_dir=folder)
    stored = load_file(folder / "model.safetensors")
    return {
        name: from_quantized_weight(
            stored[f"{name}.weight"], stored[f"{name}.weight_scale"], "fp8", torch.float32
        )
        for name in names
    }


def bitsandbytes(model, folder, **settings):
    from bitsandbytes.functional import QuantState, dequantize_4bit

    with tempfile.TemporaryDirectory() as source:
        model.save_pretrained(source)
        save_bitsandbytes(source, folder, **settings)
    stored = load_file(folder / "model.safetensors")
    weights = {}
    for name in projections(model):
        own = {key: each for key, each in stored.items() if key.startswith(f"{name}.weight.")}
        state = QuantState.from_dict(own, "cpu")
        state.dtype = torch.float32
        weights[name] = dequantize_4bit(stored[f"{name}.weight"], state)
    return weights
