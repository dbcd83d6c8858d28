"""Measures of logits, which are [positions, vocabulary]."""

import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]


def worst_relative_error(got: Logits, want: Logits) -> float:
    """The largest |got - want| / |want| of any position; NaN if either holds a NaN."""
    _require_same_shape(got, want)
    return float(np.max(np.linalg.norm(got - want, axis=1) / np.linalg.norm(want, axis=1)))


def mean_kl_divergence(got: Logits, want: Logits) -> float:
    """KL(softmax(want) || softmax(got)) in nats, averaged over positions."""
    _require_same_shape(got, want)
    total = 0.0
    for got_row, want_row in zip(got, want, strict=True):
        log_want = _log_softmax(want_row)
        total += float(np.sum(np.exp(log_want) * (log_want - _log_softmax(got_row))))
    return total / len(want)


def perplexity(logits: Logits, ids: list[int]) -> float:
    """Of every id but the first, each under the logits of the position before it."""
    pairs = zip(logits[:-1], ids[1:], strict=True)
    return float(np.exp(-np.mean([_log_softmax(row)[token] for row, token in pairs])))


def _log_softmax(row: Logits) -> NDArray[np.float64]:
    shifted: NDArray[np.float64] = row.astype(np.float64) - float(row.max())
    return shifted - float(np.log(np.exp(shifted).sum()))


def _require_same_shape(got: Logits, want: Logits) -> None:
    if got.shape != want.shape:
        raise ValueError(f"logits have shape {got.shape}, but the reference has {want.shape}")
