"""SqueezeLLM, packed here: it is not on PyPI, and its own packer never writes `full_rows`."""

import numpy as np
import torch

from .common import projections, tensors_with, write_config, write_json


def pack_columns(codes, bits):
    """[outputs, inputs] to words that run down each column, lowest bits first."""
    stream = (codes.numpy()[:, :, None] >> np.arange(bits)) & 1
    packed = np.packbits(stream.reshape(len(codes), -1).astype(np.uint8), 1, bitorder="little")
    return torch.from_numpy(packed.view("<i4").T.copy())


def take_outliers(residue):
    """The parts that hold the largest errors, and those errors as a matrix."""
    outputs, inputs = residue.shape
    # One output twice, in halves, and an unused column as the authors' loader leaves it.
    receivers = torch.tensor([5, outputs - 1, 5, 0])
    dense = residue[receivers].T.clone()
    dense[: inputs // 2, 0] = dense[inputs // 2 :, 2] = dense[:, 3] = 0
    sparse = residue * (residue.abs() > residue.abs().quantile(0.99))
    sparse[receivers[:3]] = 0
    csr = sparse.to_sparse_csr()
    parts = {
        "rows": csr.crow_indices().int(),
        "cols": csr.col_indices().int(),
        "vals": csr.values(),
        "full_rows": dense,
        "full_row_indices": receivers.int(),
    }
    return parts, sparse.index_add(0, receivers, dense.T)


def squeezellm(model, folder, bits, outliers):
    """With outliers it has no quant_config.json, like the published 3-bit models."""
    parts, weights = {}, {}
    for name, module in projections(model).items():
        weight = module.weight.data.float()
        shares = (torch.randperm(2**bits) + 0.5) / 2**bits
        table = weight.quantile(shares, dim=1).T
        codes = (weight[:, :, None] - table[:, None, :]).abs().argmin(2)
        parts[name] = {"qweight": pack_columns(codes, bits), "lookup_table": table}
        weights[name] = table.gather(1, codes)
        if outliers:
            own, addends = take_outliers(weight - weights[name])
            parts[name] |= own
            weights[name] += addends
    write_config(model, folder)
    tensors = tensors_with(model, parts)
    if outliers:
        tensors |= {f"sparse_threshold.{name}": len(own["vals"]) for name, own in parts.items()}
    else:
        write_json(folder / "quant_config.json", {"wbits": bits})
    torch.save(tensors, folder / f"{folder.name}.pt")
    return weights
