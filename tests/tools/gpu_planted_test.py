"""Mistakes planted in the saved IR of generated kernels, which the simulator must expose."""

import dataclasses
import functools
import re
import shutil

from gpu_harness import (
    EACH_MATRIX_UNIT,
    EACH_VENDOR,
    HIP,
    KV_POOL,
    SIMULATOR_FINDING,
    GpuTest,
    Statistics,
    first_ids,
    gpu_plan,
    main,
)
from harness import FLOAT_WEIGHTS, expected_logits, ingot, new_folder, relative_errors

TOKENS = 16  # One full page of the KV cache.
KERNELS = ("matmul", "attention")

BARRIER = r"^.*call void @llvm\.(nvvm\.barrier|amdgcn\.s\.barrier).*\n"
THREAD_ID = r"^  (%\w+) = (.*@llvm\.(?:nvvm\.read\.ptx\.sreg\.tid|amdgcn\.workitem\.id)\.x\(\).*)"


def sound_plan(target):
    return gpu_plan(target, "llama", "--max-step-tokens", TOKENS)


@functools.cache
def first_launch(target, kind):
    stats = Statistics()
    sound_plan(target).score(first_ids(TOKENS), simulator=stats.flags)
    return next(each for each in stats.read()["launches"] if each["kernel"].startswith(kind))


def edited(target, kind, edit):
    """The plan, with a copy of its IR in which `edit` has rewritten one kernel."""
    plan, name = sound_plan(target), first_launch(target, kind)["kernel"]
    temps = shutil.copytree(plan.temps, new_folder() / "temps")
    (image,) = (temps / "images").iterdir()
    module = image.read_text()
    kernel = re.search(rf"^define [^\n]* @{name}\(.*?^}}", module, re.MULTILINE | re.DOTALL)[0]
    image.write_text(module.replace(kernel, edit(kernel)))
    return dataclasses.replace(plan, temps=temps)


def replacing(pattern, replacement):
    """An edit of the first match, which must exist."""

    def edit(kernel):
        result, count = re.subn(pattern, replacement, kernel, count=1, flags=re.MULTILINE)
        assert count == 1, f"the kernel has no {pattern}"
        return result

    return edit


def moving_parameter(number, distance):
    def edit(kernel):
        header, body = kernel.split("\n", 1)
        moved = f"  %moved = getelementptr i8, ptr addrspace(1) %{number}, i64 {distance}"
        return "\n".join([header, moved, re.sub(rf"%{number}\b", "%moved", body)])

    return edit


def exchanging_lanes(mask):
    """Each lane does the work of another, so it gives the matrix unit the other's elements."""
    return replacing(THREAD_ID, rf"  %thread = \2\n  \1 = xor i32 %thread, {mask}")


class Planted(GpuTest):
    def assert_caught(self, target, kind, edit, finding):
        plan = edited(target, kind, edit)
        words = ("score", plan.path, "--ids", first_ids(TOKENS))
        log = ingot(*words, launcher=plan.simulator(), status=SIMULATOR_FINDING).stderr
        self.assertRegex(log, f"ingot-sim: .*{first_launch(target, kind)['kernel']}.*{finding}")

    def worst_error(self, target, kind, edit):
        logits = edited(target, kind, edit).score(first_ids(TOKENS))
        self.assert_finite(logits)
        return max(relative_errors(logits, expected_logits("llama")[:TOKENS]))

    def test_the_same_edits_pass_when_they_change_nothing(self):
        for target in EACH_MATRIX_UNIT:
            for kind, edit in zip(
                KERNELS, (exchanging_lanes(0), moving_parameter(0, 0)), strict=True
            ):
                with self.subTest(target=target, kernel=kind):
                    self.assertLessEqual(self.worst_error(target, kind, edit), FLOAT_WEIGHTS)

    def test_a_missing_barrier(self):
        for target in EACH_VENDOR:
            for kind in KERNELS:
                with self.subTest(target=target, kernel=kind):
                    self.assert_caught(target, kind, replacing(BARRIER, ""), "no barrier lies")

    def test_a_missing_fence(self):
        for target in (HIP, "hip:gfx1100"):
            for kind, ordering in zip(KERNELS, ("release", "acquire"), strict=True):
                with self.subTest(target=target, fence=ordering):
                    edit = replacing(rf"^  fence .* {ordering}.*\n", "")
                    self.assert_caught(target, kind, edit, f"{ordering} fence")

    def test_an_overrun_of_the_kv_pool_by_one_load(self):
        for target in EACH_VENDOR:
            with self.subTest(target):
                arguments = first_launch(target, "attention")["arguments"]
                cache = [argument["allocation"] for argument in arguments].index(KV_POOL)
                self.assert_caught(
                    target, "attention", moving_parameter(cache, 16), "out of bounds"
                )

    def test_an_overrun_of_shared_memory(self):
        for target in EACH_VENDOR:
            with self.subTest(target):
                late = r"getelementptr (i8, ptr addrspace(3) \1, i64 1024)"
                edit = replacing(r"(@\w+_shared0)", late)
                self.assert_caught(target, "matmul", edit, "shared .* out of bounds")

    def test_a_wrong_lane_map_gives_wrong_logits(self):
        for target in EACH_MATRIX_UNIT:
            with self.subTest(target):
                error = self.worst_error(target, "matmul", exchanging_lanes(1))
                self.assertGreater(error, 4 * FLOAT_WEIGHTS)


if __name__ == "__main__":
    main()
