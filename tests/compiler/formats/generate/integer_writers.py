"""GPTQ by GPTQModel and AutoGPTQ, AWQ by AutoAWQ, and compressed-tensors by itself."""

import importlib.metadata

import torch

from tools.compare.quantizers import save_compressed_tensors

from .common import import_bare, projections, weight_of, write_checkpoint, write_json


def round_to_groups(module, bits, group, symmetric, act_order=False, lopsided=False):
    """Rounds the module's weights to nearest. Returns scales and zeros, both [outputs, groups],
    and each input's group. `lopsided` gives some outputs zero points of 0."""
    weight = weight_of(module).float()
    inputs, top = weight.shape[1], 2**bits - 1
    place = torch.randperm(inputs) if act_order else torch.arange(inputs)
    g_idx = place // (inputs if group == -1 else group)
    if lopsided:
        weight[3::11] = weight[3::11].abs()
    groups = [weight[:, g_idx == each] for each in g_idx.unique()]
    low = torch.stack([each.amin(1).clamp(max=0) for each in groups], 1)
    high = torch.stack([each.amax(1).clamp(min=0) for each in groups], 1)
    scales = ((2 * torch.maximum(-low, high) if symmetric else high - low) / top).half().float()
    zeros = torch.full_like(scales, 2 ** (bits - 1)) if symmetric else (-low / scales).round()
    zeros = zeros.clamp(0 if lopsided else 1, top)
    codes = ((weight / scales[:, g_idx]).round() + zeros[:, g_idx]).clamp(0, top)
    module.float()
    weight_of(module).copy_((codes - zeros[:, g_idx]) * scales[:, g_idx])
    return scales, zeros, g_idx.int()


def gptqmodel(model, folder, **settings):
    from gptqmodel.nn_modules.qlinear.torch import TorchLinear
    from gptqmodel.quantization import QuantizeConfig
    from gptqmodel.utils.model import (
        convert_gptq_v1_to_v2_format_module,
        convert_gptq_v2_to_v1_format_module,
    )

    config = QuantizeConfig(**settings, offload_to_disk=False)
    config.meta_set_versionable(
        "quantizer", [f"gptqmodel:{importlib.metadata.version('gptqmodel')}"]
    )
    parts, weights = {}, {}
    for name, module in projections(model, config.lm_head).items():
        if config.dynamic_get(name) is False:
            continue
        keys = ("bits", "group_size", "sym", "desc_act")
        own = {key: config.dynamic_get(name, key, getattr(config, key)) for key in keys}
        outputs, inputs = weight_of(module).shape
        layer = TorchLinear(**own, in_features=inputs, out_features=outputs)
        layer.pack_original(module, *round_to_groups(module, *own.values(), not own["sym"]))
        if config.format == "gptq":
            convert_gptq_v2_to_v1_format_module(layer, config)
        parts[name] = {part: tensor.clone() for part, tensor in layer.state_dict().items()}
        if config.format == "gptq":
            convert_gptq_v1_to_v2_format_module(layer, own["bits"], torch.int32)
        weights[name] = layer.float().dequantize_weight().T
    write_checkpoint(model, folder, parts, config.to_dict())
    config.save_pretrained(str(folder))
    return weights


def auto_gptq(model, folder, bits, group_size, sym, desc_act=None):
    """Without `desc_act`, as the oldest files are: they have no g_idx either."""
    import_bare("auto_gptq", "auto_gptq.nn_modules")
    from auto_gptq.nn_modules.qlinear.qlinear_cuda import QuantLinear

    parts, weights = {}, {}
    for name, module in projections(model).items():
        outputs, inputs = weight_of(module).shape
        layer = QuantLinear(bits, group_size, inputs, outputs, bias=True)
        layer.pack(module, *round_to_groups(module, bits, group_size, sym, desc_act))
        parts[name] = layer.half().state_dict()
        if desc_act is None:
            del parts[name]["g_idx"]
        layer.bias = None
        weights[name] = layer.float()(torch.eye(inputs)).T
    write_checkpoint(model, folder, parts)
    settings = {"bits": bits, "group_size": group_size, "sym": sym, "desc_act": desc_act}
    write_json(
        folder / "quantize_config.json", {k: v for k, v in settings.items() if v is not None}
    )
    return weights


def auto_awq(model, folder, group_size):
    import_bare("awq", "awq.modules", "awq.modules.linear")
    from awq.modules.linear.gemm import WQLinear_GEMM
    from awq.utils.packing_utils import dequantize_gemm

    parts, weights = {}, {}
    for name, module in projections(model).items():
        scales, zeros, _ = round_to_groups(module, 4, group_size, False, lopsided=True)
        layer = WQLinear_GEMM.from_linear(module, 4, group_size, scales=scales.T, zeros=zeros.T)
        parts[name] = layer.state_dict()
        scales = layer.scales.float()
        weights[name] = dequantize_gemm(layer.qweight, layer.qzeros, scales, 4, group_size).T
    settings = {"bits": 4, "group_size": group_size, "version": "gemm", "zero_point": True}
    write_checkpoint(model, folder, parts, {"quant_method": "awq", **settings})
    return weights


def compressed_tensors(model, folder, groups, ignore=("lm_head",), **settings):
    groups = {f"group_{i}": {"targets": ["Linear"], **group} for i, group in enumerate(groups)}
    settings |= {"config_groups": groups, "ignore": list(ignore)}
    compressor = save_compressed_tensors(model, folder, settings)
    quantized = {
        name: each for name, each in model.named_modules() if hasattr(each, "weight_scale")
    }
    for module in quantized.values():
        module.weight_scale.data = module.weight_scale.data.float()
    compressor.decompress_model(model)
    return {name: module.weight.data for name, module in quantized.items()}
