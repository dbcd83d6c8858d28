"""Times Ingot and PyTorch on one workload."""

import importlib.util
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.gpu_check.bundle import Bundle, CheckError, Workload, output_of

Rates = dict[str, Any]  # As `ingot bench --json` prints them.


@dataclass(frozen=True)
class Timing:
    device: str
    prefill: int
    decode: int
    repeat: int

    @property
    def flags(self) -> tuple[object, ...]:
        return ("--prefill", self.prefill, "--decode", self.decode, "--repeat", self.repeat)


def time_ingot(bundle: Bundle, name: str, timing: Timing) -> Rates:
    words = ("bench", bundle.file(name, "plan"), "--device", timing.device, *timing.flags, "--json")
    rates: Rates = json.loads(bundle.ingot(*words))
    return rates


def torch_obstacle(device: str) -> str | None:
    """Why this Python's PyTorch cannot be timed on the device, if it cannot."""
    vendor = device.partition(":")[0]
    probe = f"import torch; print(bool(torch.version.{vendor} and torch.cuda.is_available()))"
    if not importlib.util.find_spec("torch"):
        return f"{sys.executable} does not have it"
    try:
        usable = output_of(sys.executable, "-c", probe).split()[-1] == "True"
    except CheckError:
        return f"{sys.executable} cannot import it"
    return None if usable else f"it has no {vendor} device"


def time_torch(workload: Workload, timing: Timing) -> Rates:
    """In a process of its own, which gives the GPU's memory back."""
    # PyTorch calls AMD's devices "cuda" too.
    device = timing.device.replace("hip", "cuda")
    script = Path(__file__).with_name("torch_peer.py")
    words = (script, json.dumps(workload.shape), "--device", device, *timing.flags)
    output = output_of(sys.executable, *words)
    rates: Rates = json.loads(output.splitlines()[-1])
    return rates


def describe_rates(rates: Rates) -> str:
    return ", ".join(
        f"{phase} {rates[f'{phase}_tokens_per_s']:.1f} tokens/s "
        f"({min(rates[f'{phase}_samples']):.1f} to {max(rates[f'{phase}_samples']):.1f})"
        for phase in ("prefill", "decode")
    )


def describe_bandwidth(rates: Rates, peak_bytes_per_s: float | None) -> str:
    """The peak defaults to the driver's figure."""
    reached = rates["decode_bytes_per_step"] * rates["decode_tokens_per_s"]
    peak = peak_bytes_per_s or rates["peak_bytes_per_s"]
    share = f"{reached / peak:.0%} of {peak / 1e9:.0f} GB/s" if peak else "peak unknown"
    return f"decode reads {reached / 1e9:.0f} GB/s, {share}"


def describe_ratios(ingot: Rates, torch: Rates) -> str:
    return ", ".join(
        f"{ingot[f'{phase}_tokens_per_s'] / torch[f'{phase}_tokens_per_s']:.2f}x in {phase}"
        for phase in ("prefill", "decode")
    )
