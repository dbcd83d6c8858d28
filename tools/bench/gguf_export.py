"""Writes a Llama-family checkpoint as a 16-bit GGUF file, with no tokenizer."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors
from numpy.typing import NDArray

from tools.bench.shape import Shape

Floats = NDArray[np.float32]


def read_tensors(folder: Path) -> Iterator[tuple[str, Floats]]:
    index = folder / "model.safetensors.index.json"
    files = {"model.safetensors"}
    if index.exists():
        files = set(json.loads(index.read_text("utf-8"))["weight_map"].values())
    for file in sorted(files):
        # The library's NumPy reader has no bf16, so take raw bytes.
        for name, tensor in sorted(safetensors.deserialize((folder / file).read_bytes())):
            stored = gguf.GGMLQuantizationType[tensor["dtype"]]
            values = gguf.quants.dequantize(np.frombuffer(tensor["data"], np.uint8), stored)
            yield name, values.reshape(tensor["shape"])


def pair_rotated_rows(values: Floats, head_size: int) -> Floats:
    """transformers rotates rows i and i + d/2 of a head together; llama.cpp, 2i and 2i + 1."""
    within_head = np.arange(head_size).reshape(2, -1).T.ravel()
    heads = np.arange(0, len(values), head_size)
    paired: Floats = values[np.add.outer(heads, within_head).ravel()]
    return paired


def llama3_divisors(shape: Shape) -> Floats:
    """llama.cpp takes this scaling as a tensor that divides each frequency."""
    rope = shape.rope
    frequencies = rope["rope_theta"] ** (-np.arange(0, shape.head_size, 2) / shape.head_size)
    turns = rope["original_max_position_embeddings"] * frequencies / (2 * np.pi)
    unscaled = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return np.asarray(1 / (unscaled + (1 - unscaled) / rope["factor"]), np.float32)


def describe(writer: Any, shape: Shape) -> None:
    writer.add_block_count(shape.layers)
    writer.add_context_length(shape.context)
    writer.add_embedding_length(shape.hidden)
    writer.add_feed_forward_length(shape.intermediate)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_key_length(shape.head_size)
    writer.add_value_length(shape.head_size)
    writer.add_layer_norm_rms_eps(shape.epsilon)
    writer.add_vocab_size(shape.vocabulary)
    writer.add_tokenizer_model("none")
    writer.add_rope_dimension_count(shape.head_size)
    writer.add_rope_freq_base(shape.rope["rope_theta"])
    match shape.rope["rope_type"]:
        case "default":
            pass
        case "linear":
            writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
            writer.add_rope_scaling_factor(shape.rope["factor"])
        case "llama3":
            writer.add_tensor("rope_freqs.weight", llama3_divisors(shape))
        case other:
            raise SystemExit(f"rope_type is {other!r}; the benchmark knows linear and llama3")


def export(folder: Path, output: Path, storage: str) -> None:
    """`storage` is F16 or BF16. Vectors stay f32, as llama.cpp requires."""
    shape = Shape.read(folder)
    writer = gguf.GGUFWriter(output, "llama", use_temp_file=False)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{storage}"])
    describe(writer, shape)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.layers)
    for source, values in read_tensors(folder):
        if source.endswith("rotary_emb.inv_freq") or (shape.tied and source == "lm_head.weight"):
            continue
        name = names.get_name(source, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise SystemExit(f"{folder}: llama.cpp has no place for the tensor {source!r}")
        if ".q_proj." in source or ".k_proj." in source:
            values = pair_rotated_rows(values, shape.head_size)
        kind = gguf.GGMLQuantizationType[storage if values.ndim == 2 else "F32"]
        writer.add_tensor(name, gguf.quants.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
