"""Writes the folder torch/, beside this file, with torch.save.

expected.safetensors holds the same tensors, as torch lays them out contiguously.
"""

import zipfile
from collections import OrderedDict
from pathlib import Path
from unittest import mock

import torch
from safetensors.torch import save_file

from tests.compiler.checkpoint.generate_every_type import TYPES

FOLDER = Path(__file__).with_name("torch")


def state_dict() -> OrderedDict[str, object]:
    block = torch.arange(60.0).reshape(3, 4, 5)
    state = torch.nn.Linear(3, 2).state_dict(keep_vars=True)  # Parameters, and _metadata.
    state.update({name: (block[0] + 1).to(dtype) for name, dtype in TYPES.items()})
    state.update(
        block=block,
        tied=block,
        offset=block[1:],
        permuted=block.permute(2, 0, 1),
        stepped=block[1:, ::2, 1::3],
        expanded=block[2, 1].expand(2, 5),
        unit_axis=block[1, 2].unsqueeze(0).t(),
        scalar=block[1, 1, 1],
        empty=block[:, :0],
        transposed_e4m3=state["e4m3"].t(),
        offset_u16=state["u16"][1:],
    )
    state["sparse_threshold.layer"] = 70_000
    state["notes"] = [None, True, -1, 2**40, 2**80, 0.5, "text", {"key": ()}]
    return state


def repack(source: Path, target: Path, compression: int) -> None:
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", compression) as new:
        for name in old.namelist():
            new.writestr(zipfile.ZipInfo(name), old.read(name), compression)


def main() -> None:
    torch.manual_seed(0)
    FOLDER.mkdir(exist_ok=True)
    state = state_dict()
    tensors = {name: value for name, value in state.items() if isinstance(value, torch.Tensor)}
    save_file(
        {n: t.detach().clone(memory_format=torch.contiguous_format) for n, t in tensors.items()},
        FOLDER / "expected.safetensors",
    )
    wrapped = {"optimizer": {0: torch.ones(3).double()}, "model": {"state_dict": state}, "step": 9}
    legacy = {"_use_new_zipfile_serialization": False}
    torch.save(state, FOLDER / "zip.pt")
    torch.save(state, FOLDER / "legacy.pt", **legacy)
    torch.save(wrapped, FOLDER / "zip_wrapped_protocol4.pt", pickle_protocol=4)
    torch.save(wrapped, FOLDER / "legacy_wrapped_protocol5.pt", pickle_protocol=5, **legacy)
    # With no room in the 32-bit fields, sizes and offsets are written as in a file above 4 GiB.
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):
        repack(FOLDER / "zip.pt", FOLDER / "zip64.pt", zipfile.ZIP_STORED)

    torch.save({"a": torch.ones(1), "b": torch.ones(1)}, FOLDER / "shard1.bin")
    torch.save({"b": torch.zeros(2), "c": torch.zeros(2)}, FOLDER / "shard2.bin", **legacy)
    repack(FOLDER / "shard1.bin", FOLDER / "deflated.pt", zipfile.ZIP_DEFLATED)
    torch.save(torch.nn.Identity(), FOLDER / "module.pt")
    torch.save({"a": torch.ones(1).expand(2**20, 2**20)}, FOLDER / "expanded.pt")
    torch.save({"a": torch.ones(2)._neg_view()}, FOLDER / "negated.pt")


if __name__ == "__main__":
    main()
