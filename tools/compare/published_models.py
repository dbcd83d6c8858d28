"""The shapes and storage of five published models. Needs only the standard library."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_GEMMA_GPTQ: Json = {
    "quant_method": "gptq",
    "checkpoint_format": "gptq",
    "bits": 4,
    "group_size": 128,
    "desc_act": True,
    "sym": True,
    "meta": {"quantizer": "gptqmodel:0.9.2"},
}

# Each one's files, by name.
MODELS: dict[str, dict[str, Json]] = {
    "squeezellm-7b": {
        "config.json": {
            "model_type": "llama",
            "torch_dtype": "float16",
            "num_hidden_layers": 32,
            "hidden_size": 4096,
            "intermediate_size": 11008,
            "num_attention_heads": 32,
            "vocab_size": 32000,
            "max_position_embeddings": 2048,
            "rms_norm_eps": 1e-5,
        },
        "quant_config.json": {"wbits": 4},
    },
    "gemma-2-9b-gptq": {
        "config.json": {
            "model_type": "gemma2",
            "torch_dtype": "float16",
            "num_hidden_layers": 42,
            "hidden_size": 3584,
            "intermediate_size": 14336,
            "num_attention_heads": 16,
            "num_key_value_heads": 8,
            "head_dim": 256,
            "vocab_size": 256000,
            "max_position_embeddings": 8192,
            "sliding_window": 4096,
            "query_pre_attn_scalar": 256,
            "attn_logit_softcapping": 50.0,
            "final_logit_softcapping": 30.0,
            "hidden_activation": "gelu_pytorch_tanh",
            "quantization_config": _GEMMA_GPTQ,
        },
        "quantize_config.json": _GEMMA_GPTQ,
    },
    "phi-3-mini-128k": {
        "config.json": {
            "model_type": "phi3",
            "torch_dtype": "bfloat16",
            "num_hidden_layers": 32,
            "hidden_size": 3072,
            "intermediate_size": 8192,
            "num_attention_heads": 32,
            "vocab_size": 32064,
            "max_position_embeddings": 131072,
            "original_max_position_embeddings": 4096,
            "sliding_window": 262144,
            # Made up: the factors change no kernel.
            "rope_scaling": {
                "type": "su",
                "short_factor": [1 + pair / 24 for pair in range(48)],
                "long_factor": [1.0 + pair for pair in range(48)],
            },
        }
    },
    "granite-8b": {
        "config.json": {
            "model_type": "granite",
            "torch_dtype": "float32",
            "num_hidden_layers": 40,
            "hidden_size": 4096,
            "intermediate_size": 12800,
            "num_attention_heads": 32,
            "num_key_value_heads": 8,
            "vocab_size": 49155,
            "max_position_embeddings": 4096,
            "tie_word_embeddings": True,
            "embedding_multiplier": 12.0,
            "attention_multiplier": 1 / 128,
            "residual_multiplier": 0.22,
            "logits_scaling": 16.0,
        }
    },
    "gpt-j-6b": {
        "config.json": {
            "model_type": "gptj",
            "n_layer": 28,
            "n_embd": 4096,
            "n_head": 16,
            "rotary_dim": 64,
            "vocab_size": 50400,
            "n_positions": 2048,
        }
    },
}


def write_config(name: str, folder: Path, **changes: Any) -> Path:
    """One of MODELS as a folder, which is all that --synthetic-weights needs."""
    for file, content in MODELS[name].items():
        (folder / file).write_text(json.dumps(content | (changes if file == "config.json" else {})))
    return folder
