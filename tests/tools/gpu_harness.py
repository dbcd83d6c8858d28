"""What the tests of the GPU targets share: plans with their IR, and runs under ingot-sim."""

import functools
import json
import os
import shutil
import unittest
from dataclasses import dataclass
from pathlib import Path

from harness import (
    BIN,
    FLOAT_WEIGHTS,
    INT8_WEIGHTS,
    MODELS,
    CommandTest,
    ids_file,
    ingot,
    new_folder,
    read_logits,
    score,
    shared_plan,
)

CUDA, HIP = "cuda:sm_86", "hip:gfx90a"
EACH_VENDOR = (CUDA, HIP)
EACH_MATRIX_UNIT = (CUDA, HIP, "hip:gfx1100")
MAIN_TARGETS = (*EACH_MATRIX_UNIT, "cuda:sm_90", "hip:gfx942")
ALL_TARGETS = (*MAIN_TARGETS, *(f"cuda:sm_{number}" for number in (80, 87, 89, 100, 120)))

INT8, INT4 = ("--quantize", "int8"), ("--quantize", "int4")
SIMULATOR_FINDING = 70

# The runtime's allocations, numbered as the simulator's statistics number them.
WEIGHTS, ARENA, STEP_BUFFER, KV_POOL = range(4)

_STAND_INS = {"cuda": "libcuda.so.1", "hip": "libamdhip64.so.6"}


def vendor_of(target):
    return target.partition(":")[0]


def need_simulator(target):
    """Skips the test, or the subtest, unless the target's stand-in driver is built."""
    vendor = vendor_of(target)
    if not (BIN.parent / "lib" / "ingot-sim" / vendor / _STAND_INS[vendor]).exists():
        raise unittest.SkipTest(f"the {vendor} stand-in is not built: its headers were not found")


def need_ptxas():
    folders = [f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin", *os.get_exec_path()]
    chosen = os.environ.get("INGOT_PTXAS") or "ptxas"
    if chosen == "none" or not shutil.which(chosen, path=os.pathsep.join(folders)):
        raise unittest.SkipTest("ptxas, from the CUDA Toolkit, was not found")


def target_flags(*targets):
    return [word for target in targets for word in ("--target", target)]


def simulator_for(gpu, temps, *flags):
    """The words that go before a command."""
    need_simulator(gpu)
    return (BIN / "ingot-sim", "--gpu", gpu, "--temps", temps, *flags, "--")


@dataclass(frozen=True)
class GpuPlan:
    path: Path
    temps: Path
    target: str

    def simulator(self, *flags, gpu=None):
        return simulator_for(gpu or self.target, self.temps, *flags)

    def score(self, ids, *flags, simulator=(), gpu=None):
        output = new_folder() / "logits.npy"
        words = ("score", self.path, "--ids", ids, "--logits", output, *flags)
        ingot(*words, launcher=self.simulator(*simulator, gpu=gpu))
        return read_logits(output)

    def temp(self, name):
        return (self.temps / self.target.replace(":", "-") / name).read_text()


def compile_for(target, model, *flags, cubin=False):
    """Without a cubin unless asked: ptxas is slow, and the simulator runs the same IR for both."""
    if cubin:
        need_ptxas()
    folder = new_folder()
    plan = GpuPlan(folder / "model.plan", folder / "temps", target)
    words = ("compile", model, "-o", plan.path, "--target", target, "--save-temps", plan.temps)
    ingot(*words, *flags, launcher=() if cubin else ("env", "INGOT_PTXAS=none"))
    return plan


@functools.cache
def gpu_plan(target, fixture="llama", *flags, cubin=False):
    """Compiled once for all of a module's tests, which must not change it."""
    need_simulator(target)
    return compile_for(target, MODELS / fixture, *flags, cubin=cubin)


@functools.cache
def first_ids(count, fixture="llama"):
    """A file with the start of the fixture's ids."""
    path = new_folder() / "ids.txt"
    path.write_text(" ".join(ids_file(fixture).read_text().split()[:count]))
    return path


@functools.cache
def gpu_logits(target, fixture, *flags):
    return gpu_plan(target, fixture, *flags).score(ids_file(fixture))


@functools.cache
def exact_cpu_logits(fixture, *flags):
    return score(shared_plan(fixture, "--exact", *flags), fixture)


class Statistics:
    """Give `flags` to the simulator, and `read` after the run."""

    def __init__(self):
        self._path = new_folder() / "stats.json"
        self.flags = ("--stats", self._path)

    def read(self):
        return json.loads(self._path.read_text())


class GpuTest(CommandTest):
    def assert_accurate(self, target, fixture, flags=()):
        """Four bits ruin random weights, so only the CPU's f32 arithmetic can judge int4."""
        logits = gpu_logits(target, fixture, *flags)
        if flags:
            self.assert_close(logits, exact_cpu_logits(fixture, *flags), FLOAT_WEIGHTS)
        if flags != INT4:
            tolerance = INT8_WEIGHTS if flags else FLOAT_WEIGHTS
            self.assert_matches_transformers(logits, fixture, tolerance)


def main():
    """Verbose, so that a skipped test gives its reason."""
    unittest.main(verbosity=2)
