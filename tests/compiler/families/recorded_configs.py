"""The configs that record_transformers.py gives to transformers."""

from typing import Any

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
YARN: Config = {"rope_type": "yarn", "factor": 4.0, ORIGINAL: 32768}
FACTORS: Config = {
    "short_factor": [1 + pair / 7 for pair in range(6)],
    "long_factor": [1.1 * (pair + 1) ** 2 for pair in range(6)],
}
SLIDING, FULL = "sliding_attention", "full_attention"


def small(model_type: str, **keys: Any) -> Config:
    sizes = {"num_hidden_layers": 3, "num_key_value_heads": 1, "pad_token_id": None}
    return {**LLAMA, **sizes, "model_type": model_type, **keys}


def phi3(**keys: Any) -> Config:
    return small("phi3", **{"hidden_size": 24, "max_position_embeddings": 131072, **keys})


GEMMA3: Config = small("gemma3_text", head_dim=8, num_hidden_layers=7, sliding_window=9)
GPTJ: Config = {**GPT2, "model_type": "gptj", "n_embd": 16, "rotary_dim": 4}
DEFAULTS = (
    "mistral",
    "qwen2",
    "qwen3",
    "gemma2",
    "gemma3_text",
    "gemma3",
    "phi3",
    "granite",
    "gptj",
)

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
    **{f"{family}-defaults": {"model_type": family} for family in DEFAULTS},
    "yarn-v4": {
        **LONG,
        "rope_theta": 1e6,
        "rope_scaling": {"type": "yarn", "factor": 4, ORIGINAL: 32768},
    },
    "yarn-no-factor": {**LONG, "rope_parameters": {**YARN, "factor": None, ORIGINAL: 5000}},
    "yarn-betas": {**LONG, "rope_parameters": {**YARN, "beta_fast": 9, "beta_slow": 2.5}},
    "yarn-untruncated": {**LONG, "rope_parameters": {**YARN, "truncate": False, "beta_fast": 0}},
    "yarn-no-ramp": {**LONG, "rope_parameters": {**YARN, "truncate": False, "beta_fast": 1}},
    "yarn-magnitude": {**LONG, "rope_parameters": {**YARN, "attention_factor": 0.8, "mscale": 2}},
    "yarn-mscales": {**LONG, "rope_parameters": {**YARN, "mscale": 1.3, "mscale_all_dim": 0.6}},
    "yarn-one-mscale": {**LONG, "rope_parameters": {**YARN, "mscale": 1.3, "mscale_all_dim": 0}},
    "yarn-shrinking": {**LONG, "rope_parameters": {**YARN, "factor": 0.5}},
    "longrope-v4": phi3(rope_scaling={"type": "longrope", **FACTORS}),
    "longrope-as-su": phi3(rope_scaling={"type": "su", ORIGINAL: 4096, **FACTORS}),
    "longrope-as-yarn": phi3(
        rope_scaling={"type": "yarn", ORIGINAL: 7, **FACTORS}, **{ORIGINAL: 99}
    ),
    "longrope-factor": phi3(rope_parameters={"rope_type": "longrope", "factor": 3, **FACTORS}),
    "longrope-magnitude": phi3(
        rope_scaling={"type": "longrope", "attention_factor": 1.5, **FACTORS}
    ),
    "longrope-partial": phi3(
        hidden_size=32, partial_rotary_factor=0.75, rope_scaling={"type": "longrope", **FACTORS}
    ),
    "longrope-llama": {
        **LONG,
        "head_dim": 12,
        "rope_scaling": {"rope_type": "longrope", ORIGINAL: 512, **FACTORS},
    },
    "phi3": phi3(sliding_window=2047),
    "phi3-partial": phi3(partial_rotary_factor=0.5, rope_parameters={"partial_rotary_factor": 0.7}),
    "phi3-wide-window": phi3(sliding_window=262144),
    "mistral": small("mistral", head_dim=6),
    "mistral-nulls": small("mistral", sliding_window=None, num_key_value_heads=2, head_dim=None),
    "ministral": small("ministral", head_dim=4, layer_types=[SLIDING, FULL, SLIDING]),
    "qwen2": small("qwen2", sliding_window=5, max_window_layers=1, num_key_value_heads=None),
    "qwen2-windows": small("qwen2", sliding_window=5, max_window_layers=1, use_sliding_window=True),
    "qwen2-listed": small("qwen2", use_sliding_window=True, layer_types=[SLIDING, FULL, FULL]),
    "qwen3": small("qwen3", attention_bias=True, use_sliding_window=True, max_window_layers=2),
    "gemma2": small("gemma2", head_dim=6, query_pre_attn_scalar=144, hidden_act="gelu"),
    "gemma2-uncapped": small(
        "gemma2", head_dim=6, attn_logit_softcapping=None, final_logit_softcapping=None
    ),
    "gemma3-v4": {
        **GEMMA3,
        "rope_local_base_freq": 50,
        "rope_scaling": {"rope_type": "linear", "factor": 8},
    },
    "gemma3-pattern": {**GEMMA3, "sliding_window_pattern": 3, "rope_theta": 700},
    "gemma3-v5": {
        **GEMMA3,
        "rope_parameters": {FULL: {**YARN, "rope_theta": 3e5}, SLIDING: {"rope_theta": 20.0}},
    },
    "gemma3-mixed": {
        **GEMMA3,
        "rope_parameters": {FULL: {"rope_theta": 3e5, "rope_type": "default"}, SLIDING: None},
        "rope_scaling": {"rope_type": "linear", "factor": 2},
    },
    "gemma3-multimodal": {
        "model_type": "gemma3",
        "text_config": GEMMA3,
        "vision_config": {
            "hidden_size": 4,
            "intermediate_size": 4,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "image_size": 32,
        },
    },
    "granite": small("granite", attention_multiplier=0.3, mlp_bias=True, tie_word_embeddings=True),
    "gptj": GPTJ,
    "gptj-tied": {**GPTJ, "tie_word_embeddings": True, "n_inner": 5, "rotary_dim": 8},
}
