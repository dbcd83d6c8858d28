"""Records what transformers makes of each config below, in transformers.jsonl beside this file."""

import copy
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.activations import ACT2FN

Config = dict[str, Any]

LLAMA: Config = {
    "model_type": "llama",
    "vocab_size": 11,
    "hidden_size": 8,
    "intermediate_size": 12,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
GPT2: Config = {
    "model_type": "gpt2",
    "vocab_size": 11,
    "n_embd": 8,
    "n_head": 2,
    "n_layer": 3,
    "n_positions": 6,
}
LONG: Config = {**LLAMA, "num_hidden_layers": 1, "head_dim": 128, "max_position_embeddings": 131072}
LLAMA3: Config = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
ORIGINAL = "original_max_position_embeddings"

CONFIGS: dict[str, Config] = {
    "llama-defaults": {"model_type": "llama"},
    "llama": LLAMA,
    "llama-tied": {**LLAMA, "tie_word_embeddings": True},
    "llama-grouped": {**LLAMA, "num_key_value_heads": 1, "head_dim": 6, "attention_bias": True},
    "llama-mlp-bias": {**LLAMA, "mlp_bias": True, "rms_norm_eps": 1e-5},
    "rope-v4": {**LONG, "head_dim": 64, "rope_theta": 100000, "rope_scaling": None},
    "rope-v5": {**LONG, "head_dim": 96, "rope_parameters": {"rope_theta": 1e6}},
    "rope-inner-base-wins": {**LONG, "rope_theta": 5e3, "rope_parameters": {"rope_theta": 7e4}},
    "linear-v4": {**LONG, "rope_scaling": {"type": "linear", "factor": 3}},
    "linear-v5": {**LONG, "rope_parameters": {"rope_type": "linear", "factor": 1.7}},
    "llama3-v4": {**LONG, "rope_theta": 5e5, "rope_scaling": {**LLAMA3, ORIGINAL: 8192}},
    "llama3-v5": {
        **LONG,
        "head_dim": 64,
        "rope_parameters": {**LLAMA3, "factor": 32, "rope_theta": 5e5, ORIGINAL: 8192},
    },
    "llama3-uneven": {
        **LONG,
        "rope_scaling": {**LLAMA3, "factor": 3.3, "low_freq_factor": 0.7, ORIGINAL: 300},
    },
    "llama3-no-original": {**LONG, "max_position_embeddings": 512, "rope_scaling": LLAMA3},
    "llama3-outer-original": {**LONG, ORIGINAL: 256, "rope_scaling": {**LLAMA3, ORIGINAL: 8192}},
    "gpt2-defaults": {"model_type": "gpt2"},
    "gpt2": GPT2,
    "gpt2-untied": {**GPT2, "tie_word_embeddings": False, "n_inner": 5, "layer_norm_epsilon": 1e-3},
    "gpt2-inverse-layer": {**GPT2, "scale_attn_by_inverse_layer_idx": True},
    "gpt2-unscaled": {**GPT2, "scale_attn_weights": False, "reorder_and_upcast_attn": True},
    "gpt2-aliases": {
        "model_type": "gpt2",
        "vocab_size": 11,
        "hidden_size": 12,
        "num_attention_heads": 3,
        "num_hidden_layers": 1,
        "max_position_embeddings": 7,
    },
}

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


def record(name: str, written: Config) -> Config:
    config = AutoConfig.for_model(**copy.deepcopy(written))
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config)
    base = model.base_model
    facts: Config = {
        "name": name,
        "config": written,
        "parameters": model.num_parameters(),
        "context": config.max_position_embeddings,
        "scales": [module.scaling for module in base.modules() if hasattr(module, "scaling")],
    }
    if config.model_type == "llama":
        facts["epsilon"] = base.norm.variance_epsilon
        facts["function"] = function_of(config.hidden_act)
        facts["frequencies"] = type(base.rotary_emb)(config).inv_freq.tolist()
    else:
        facts["epsilon"] = base.ln_f.eps
        facts["function"] = function_of(config.activation_function)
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
