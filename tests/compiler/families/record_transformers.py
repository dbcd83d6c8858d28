"""Records what transformers makes of each of CONFIGS, in transformers.jsonl beside this file."""

import copy
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.activations import ACT2FN
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from tests.compiler.families.recorded_configs import CONFIGS, Config

FUNCTIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "Silu": lambda x: x * torch.sigmoid(x),
    "Gelu": lambda x: x * (1 + torch.erf(x / 2**0.5)) / 2,
    "GeluTanh": lambda x: torch.nn.functional.gelu(x, approximate="tanh"),
    "QuickGelu": lambda x: x * torch.sigmoid(1.702 * x),
    "Relu": lambda x: x.clamp(min=0),
    "ReluSquared": lambda x: x.clamp(min=0) ** 2,
}


def function_of(activation: str) -> str | None:
    """Which of FUNCTIONS transformers computes under this name, if any."""
    x = torch.linspace(-20, 20, 401)
    y = ACT2FN[activation](x).float()
    return next((name for name, f in FUNCTIONS.items() if torch.allclose(y, f(x), atol=1e-5)), None)


def rope_of(text: Any, layer: int) -> Config | None:
    config = text.config
    if config.model_type in ("gpt2", "gptj"):  # GPT-J keeps no frequencies, only their sines.
        return None
    rotary = type(text.rotary_emb)(config)
    prefix = "" if hasattr(rotary, "inv_freq") else f"{config.layer_types[layer]}_"
    rope = {
        "frequencies": [getattr(rotary, f"{prefix}inv_freq").tolist()],
        "magnitude": getattr(rotary, f"{prefix}attention_scaling"),
    }
    if rotary.rope_type == "longrope":
        rope["after"] = config.rope_parameters["original_max_position_embeddings"]
        long, _ = ROPE_INIT_FUNCTIONS["longrope"](config, seq_len=rope["after"] + 1)
        rope["frequencies"].append(long.tolist())
    return rope


def attention_of(module: Any, config: Any) -> Config:
    window = getattr(module, "sliding_window", getattr(config, "sliding_window", None))
    return {
        "scale": module.scaling if hasattr(module, "scaling") else 1 / module.scale_attn,
        "window": window or 0,
        "cap": getattr(module, "attn_logit_softcapping", None) or 0,
    }


def first_of(source: Any, *names: str) -> Any:
    return next(getattr(source, name) for name in names if hasattr(source, name))


def record(name: str, written: Config) -> Config:
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**copy.deepcopy(written)))
    text = getattr(model.base_model, "language_model", model.base_model)
    config = text.config
    parameters = {id(p): p.numel() for part in (text, model.lm_head) for p in part.parameters()}
    attentions = [m for m in text.modules() if type(m).__name__.endswith("Attention")]
    layers = [
        attention_of(module, config) | {"rope": rope_of(text, layer)}
        for layer, module in enumerate(attentions)
    ]
    distinct = [layer for i, layer in enumerate(layers) if layer not in layers[:i]]
    facts: Config = {
        "name": name,
        "config": written,
        "parameters": sum(parameters.values()),
        "context": config.max_position_embeddings,
        "epsilon": first_of(first_of(text, "norm", "ln_f"), "variance_epsilon", "eps"),
        "function": function_of(
            first_of(config, "hidden_activation", "hidden_act", "activation_function")
        ),
        "logit_cap": getattr(config, "final_logit_softcapping", None) or 0,
        "attentions": distinct,
        "layers": [distinct.index(layer) for layer in layers],
    }
    if not name.endswith("-defaults"):
        facts["tensors"] = {key: list(tensor.shape) for key, tensor in model.named_parameters()}
    return facts


def main() -> None:
    # The vectorised powf is off by a bit for some inputs, and which ones depends on the CPU.
    if torch.backends.cpu.get_cpu_capability() != "DEFAULT":
        raise SystemExit("Run this with ATEN_CPU_CAPABILITY=default.")
    lines = [record(name, config) for name, config in CONFIGS.items()]
    lines.append({"name": "activations", "functions": {key: function_of(key) for key in ACT2FN}})
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    Path(__file__).with_name("transformers.jsonl").write_text(text)


if __name__ == "__main__":
    main()
