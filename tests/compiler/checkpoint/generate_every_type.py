"""Writes every_type.safetensors, beside this file, with the safetensors library."""

from pathlib import Path

import torch
from safetensors.torch import save_file

TYPES = {
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    "e8m0": torch.float8_e8m0fnu,
    "i64": torch.int64,
    "i32": torch.int32,
    "i16": torch.int16,
    "i8": torch.int8,
    "u64": torch.uint64,
    "u32": torch.uint32,
    "u16": torch.uint16,
    "u8": torch.uint8,
    "bool": torch.bool,
}


def main() -> None:
    values = torch.tensor([[1.0, 2.0, 4.0], [8.0, 16.0, 32.0]])
    tensors = {name: values.to(dtype) for name, dtype in TYPES.items()}
    tensors["scalar"] = torch.tensor(7, dtype=torch.uint8)
    tensors["empty"] = torch.zeros(0, 3)
    save_file(tensors, Path(__file__).with_name("every_type.safetensors"), {"format": "pt"})


if __name__ == "__main__":
    main()
