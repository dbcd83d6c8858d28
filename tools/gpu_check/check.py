"""Checks Ingot's results on this machine's GPU, then times it. Exits with 1 if anything fails."""

import argparse
import os
import re
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tools.gpu_check import speed
from tools.gpu_check.bundle import Bundle, CheckError, DoesNotFitError, Workload
from tools.gpu_check.results import check_case

SIMULATOR_VARIABLE = "INGOT_SIM"  # ingot-sim sets it for its command.


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", help="cuda[:N] or hip[:N] (the first GPU)")
    add("--sanitize", action="store_true", help="also run the checks under compute-sanitizer")
    add("--no-timing", action="store_true", help="check results only")
    add("--prefill", type=positive, default=512, help="prompt tokens (%(default)s)")
    add("--decode", type=positive, default=128, help="generated tokens (%(default)s)")
    add("--repeat", type=positive, default=5, help="timed runs (%(default)s)")
    add("--bandwidth", type=positive, metavar="GB/S", help="the card's peak (the driver's figure)")
    options = parser.parse_args()
    if options.device and not re.fullmatch(r"(cuda|hip)(:\d+)?", options.device):
        parser.error(f"--device is {options.device!r}. Write cuda[:N] or hip[:N].")
    if options.sanitize and not shutil.which("compute-sanitizer"):
        parser.error("--sanitize needs the CUDA Toolkit's compute-sanitizer on the path")
    return options


def say(line: str = "") -> None:
    print(line, flush=True)


def attempt(name: str, check: Callable[[], str], must_fit: bool = True) -> bool:
    try:
        say(f"ok    {name}: {check()}")
    except CheckError as error:
        skipped = isinstance(error, DoesNotFitError) and not must_fit
        say(f"{'skip' if skipped else 'FAIL'}  {name}: {error}")
        return skipped
    return True


def choose_device(bundle: Bundle, wanted: str | None) -> str:
    """With its number, so that Ingot and PyTorch take the same one."""
    report = bundle.ingot("doctor", bundle.file(bundle.cases[0].name, "plan"))
    say(report)
    for device in re.findall(r"^ +((?:cuda|hip):\d+):", report, re.MULTILINE):
        if wanted in (None, device, device.partition(":")[0]):
            return str(device)
    raise CheckError(f"there is no device {wanted}")


def time_workloads(bundle: Bundle, options: argparse.Namespace, device: str) -> bool:
    timing = speed.Timing(device, options.prefill, options.decode, options.repeat)
    peak = options.bandwidth and options.bandwidth * 1e9
    say(f"\nMedians of {timing.repeat} runs: {timing.prefill} tokens in, {timing.decode} out.")
    if obstacle := speed.torch_obstacle(device):
        say(f"PyTorch is not timed: {obstacle}.")

    def measure(workload: Workload) -> str:
        ours = speed.time_ingot(bundle, workload.name, timing)
        text = f"{speed.describe_rates(ours)}; {speed.describe_bandwidth(ours, peak)}"
        if obstacle or workload.quantized:
            return text
        try:
            theirs = speed.time_torch(workload, timing)
        except CheckError as error:
            return f"{text}\n      PyTorch failed: {str(error).splitlines()[-1]}"
        peer = f"PyTorch {theirs['version']} with CUDA graphs: {speed.describe_rates(theirs)}"
        return f"{text}\n      {peer}; Ingot is {speed.describe_ratios(ours, theirs)}"

    passed = True
    for workload in bundle.workloads:
        passed &= attempt(workload.name, partial(measure, workload), must_fit=False)
    return passed


def main() -> None:
    options = parse_options()
    bundle = Bundle.read(Path(__file__).resolve().parents[2])
    simulated = SIMULATOR_VARIABLE in os.environ
    try:
        say(f"{bundle.ingot('--version').strip()}, with plans for {', '.join(bundle.targets)}")
        device = choose_device(bundle, options.device)
    except CheckError as error:
        raise SystemExit(f"error: {error}") from None

    say(f"Results on {device}{', which is simulated' if simulated else ''}:")
    passed = True
    for case in bundle.cases:
        passed &= attempt(case.name, partial(check_case, bundle, case, device, options.sanitize))

    if simulated:
        say("\nThis ran under ingot-sim. It says nothing of real hardware, so nothing is timed.")
    elif not passed:
        say("\nThe results are wrong, so nothing is timed.")
    elif bundle.workloads and not options.no_timing:
        passed = time_workloads(bundle, options, device)
    sys.exit(0 if passed else 1)
