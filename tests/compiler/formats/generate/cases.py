"""Each fixture: a model's config, and who writes it with which settings."""

from functools import partial

import torch

from .float_writers import bitsandbytes, fbgemm_fp8, modelopt, transformers_fp8
from .integer_writers import auto_awq, auto_gptq, compressed_tensors, gptqmodel
from .squeezellm_writer import squeezellm

COMMON = {"vocab_size": 67, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": None}
LLAMA = COMMON | {
    "model_type": "llama",
    "num_hidden_layers": 1,
    "hidden_size": 96,
    "intermediate_size": 160,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
    "dtype": "float16",
}
# Its fused projections are sliced at outputs 96 and 128, and at 160.
PHI3 = LLAMA | {"model_type": "phi3", "dtype": "bfloat16"}
# No size is a multiple of anything that a kernel or a packed word likes.
ODD = LLAMA | {
    "hidden_size": 49,
    "intermediate_size": 77,
    "num_attention_heads": 7,
    "num_key_value_heads": 1,
    "head_dim": 10,
    "dtype": "bfloat16",
}
# Sliced in the middle of packed words, and of blocks of scales.
ODD_PHI3 = PHI3 | {"hidden_size": 72, "intermediate_size": 100, "num_key_value_heads": 1}
GPT2 = COMMON | {
    "model_type": "gpt2",
    "n_layer": 1,
    "n_embd": 64,
    "n_head": 4,
    "n_positions": 64,
    "dtype": "float16",
}

# Each rule but the last hides part of a later one, and sorting them would change the outcome.
DYNAMIC = {
    r"-:model\.layers\.1\.mlp\.up_proj": {},
    r"model\.layers\.0\.self_attn\.k_proj": {"bits": 8, "group_size": -1},
    r"+:.*\.0\.self_attn": {"bits": 3},
    r".*\.(gate|down)_proj$": {"bits": 2, "group_size": 16, "desc_act": True},
    "lm_head": {"bits": 8, "sym": True},
}


def weights(bits, strategy, kind="int", **settings):
    return {"weights": {"num_bits": bits, "type": kind, "strategy": strategy, **settings}}


def inputs(kind, strategy, **settings):
    args = {"num_bits": 8, "type": kind, "strategy": strategy, "dynamic": strategy == "token"}
    return {"input_activations": args | settings}


def compressed(*groups, **settings):
    return partial(compressed_tensors, groups=groups, **settings)


CASES = {
    "gptq-v2-act-order": (
        PHI3,
        partial(gptqmodel, bits=4, group_size=32, sym=False, desc_act=True, format="gptq_v2"),
    ),
    "gptq-dynamic": (
        LLAMA | {"num_hidden_layers": 2},
        partial(
            gptqmodel,
            bits=4,
            group_size=64,
            sym=False,
            desc_act=False,
            lm_head=True,
            dynamic=DYNAMIC,
        ),
    ),
    "gptq-groups-of-48": (
        LLAMA,
        partial(auto_gptq, bits=3, group_size=48, sym=False, desc_act=True),
    ),
    "gptq-no-g-idx": (GPT2, partial(auto_gptq, bits=4, group_size=16, sym=True)),
    "awq": (PHI3, partial(auto_awq, group_size=32)),
    "squeezellm-full-rows": (PHI3, partial(squeezellm, bits=3, outliers=True)),
    "squeezellm-dense": (LLAMA, partial(squeezellm, bits=4, outliers=False)),
    "ct-w4a16": (LLAMA, compressed(weights(4, "group", group_size=32))),
    "ct-w4a16-asymmetric": (ODD_PHI3, compressed(weights(4, "channel", symmetric=False))),
    "ct-w8a16": (ODD, compressed(weights(8, "channel"))),
    "ct-w8a8": (
        ODD,
        compressed(
            weights(8, "tensor", symmetric=False) | inputs("int", "tensor", symmetric=False)
        ),
    ),
    "ct-fp8": (
        ODD,
        compressed(
            weights(8, "channel", "float") | inputs("float", "token"),
            kv_cache_scheme={"num_bits": 8, "type": "float", "strategy": "tensor"},
        ),
    ),
    "ct-fp8-block": (
        ODD_PHI3,
        compressed(
            weights(8, "block", "float", block_structure=[32, 64]) | inputs("float", "token")
        ),
    ),
    "ct-mixed": (
        LLAMA | {"num_hidden_layers": 2},
        compressed(
            weights(4, "group", group_size=16, symmetric=False),
            weights(3, "group", group_size=32) | {"targets": [r"re:.*self_attn\.[qk]_proj"]},
            weights(2, "channel") | {"targets": ["model.layers.0.self_attn.k_proj"]},
            weights(8, "tensor", "float") | inputs("float", "tensor") | {"targets": ["re:.*down"]},
            weights(4, "group", group_size=32)
            | inputs("float", "token")
            | {"targets": ["re:.*o_p"]},
            ignore=[r"re:.*1\.self_attn\.v_proj"],
        ),
    ),
    "fp8-block": (PHI3, partial(transformers_fp8, weight_block_size=(32, 32))),
    "fp8-ue8m0": (LLAMA, partial(transformers_fp8, weight_block_size=(16, 32), scale_fmt="ue8m0")),
    "fp8-tensor": (ODD, partial(transformers_fp8, weight_block_size=None)),
    "fp8-fbgemm": (ODD, fbgemm_fp8),
    "fp8-modelopt": (ODD, modelopt),
    "bnb-nf4-double": (
        PHI3,
        partial(bitsandbytes, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True),
    ),
    "bnb-nf4-odd": (ODD, partial(bitsandbytes, bnb_4bit_quant_type="nf4")),
    "bnb-fp4": (
        GPT2,
        partial(bitsandbytes, bnb_4bit_quant_type="fp4", bnb_4bit_quant_storage=torch.float16),
    ),
}

# Later releases of compressed-tensors no longer write these.
OLD_CASES = {
    "ct-act-order": (
        LLAMA,
        compressed(weights(4, "group", group_size=32, actorder="group")),
    ),
}
