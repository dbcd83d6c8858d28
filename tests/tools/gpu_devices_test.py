"""Which device runs a plan, what `doctor` says of it, and what stops it."""

import functools
import re

from gpu_harness import (
    ALL_TARGETS,
    CUDA,
    EACH_VENDOR,
    HIP,
    GpuTest,
    Statistics,
    compile_for,
    first_ids,
    gpu_plan,
    main,
    target_flags,
    vendor_of,
)
from harness import (
    DOES_NOT_FIT,
    FLOAT_WEIGHTS,
    MACHINE_FAILED,
    MODELS,
    REFUSED,
    WRONG_USAGE,
    copy_of,
    edit_config,
    expected_logits,
    ingot,
    new_folder,
)

TOKENS = 4
# One bucket, so that there is little to compile.
SMALL = ("--max-step-tokens", 8)


def small_plan(target, cubin=False):
    return gpu_plan(target, "llama", *SMALL, cubin=cubin)


@functools.cache
def plan_for_all_kinds():
    return compile_for(CUDA, MODELS / "llama", *SMALL, *target_flags(HIP, "hip:gfx942", "host"))


def scoring(plan):
    return ("score", plan.path, "--ids", first_ids(TOKENS))


class DeviceTest(GpuTest):
    def assert_runs(self, plan, *flags, simulator=(), gpu=None):
        """Gives the simulator's statistics."""
        stats = Statistics()
        logits = plan.score(
            first_ids(TOKENS), *flags, simulator=(*simulator, *stats.flags), gpu=gpu
        )
        self.assert_close(logits, expected_logits("llama")[:TOKENS], FLOAT_WEIGHTS)
        return stats.read()


class Compiling(GpuTest):
    def assert_not_compiled(self, status, named, model, *flags):
        output = new_folder() / "model.plan"
        self.assert_fails(status, named, "compile", model, "-o", output, *flags)
        self.assertFalse(output.exists())

    def test_an_unknown_target_is_refused_with_the_list(self):
        for name in ("gaudi", "cuda:sm_75", "hip:gfx906", "cuda", "cuda:gfx90a"):
            with self.subTest(name):
                named = [f"'{name}'", *ALL_TARGETS, "rtx3090"]
                self.assert_not_compiled(REFUSED, named, MODELS / "llama", "--target", name)

    def test_f32_arithmetic_is_for_cpus(self):
        for flags in (["--exact"], ["--dtype", "f32"]):
            with self.subTest(flags):
                flags = (*flags, *target_flags("host", HIP))
                self.assert_not_compiled(WRONG_USAGE, [flags[0], HIP], MODELS / "llama", *flags)

    def test_heads_over_256_are_refused(self):
        model = copy_of("llama")
        edit_config(model, head_dim=272)
        flags = ("--target", CUDA, "--synthetic-weights")
        self.assert_not_compiled(REFUSED, [272, 256, CUDA], model, *flags)

    def test_every_target_is_listed_with_a_card(self):
        rows = [line.split() for line in ingot("compile", "--list-gpus").stdout.splitlines()[1:]]
        self.assertEqual({row[0] for row in rows}, set(ALL_TARGETS))
        self.assertIn([CUDA, "rtx3090", "82", "24", "936"], [row[:5] for row in rows])

    def test_two_compiles_give_the_same_bytes(self):
        for target, cubin in ((CUDA, False), (CUDA, True), (HIP, False)):
            with self.subTest(target=target, cubin=cubin):
                again = compile_for(target, copy_of("llama"), *SMALL, cubin=cubin)
                self.assertEqual(
                    again.path.read_bytes(), small_plan(target, cubin).path.read_bytes()
                )


class Choice(DeviceTest):
    def test_a_card_names_its_architecture(self):
        self.assert_runs(compile_for("mi210", MODELS / "llama", *SMALL), gpu=HIP)

    def test_the_default_is_the_gpu_that_is_present(self):
        ingot("verify", plan_for_all_kinds().path)
        for gpu in (CUDA, HIP, "hip:gfx942"):
            with self.subTest(gpu):
                stats = self.assert_runs(plan_for_all_kinds(), gpu=gpu)
                self.assertEqual(stats["graph_launches"], 1)

    def test_the_cpu_runs_when_asked_or_when_no_gpu_will_do(self):
        for flags, gpu in ((("--device", "cpu"), HIP), ((), "hip:gfx1100")):
            with self.subTest(gpu):
                stats = self.assert_runs(plan_for_all_kinds(), *flags, gpu=gpu)
                self.assertEqual(stats["allocations"], [])

    def test_falling_back_to_the_cpu_warns(self):
        plan = plan_for_all_kinds()
        log = ingot(*scoring(plan), "-q", launcher=plan.simulator(gpu="hip:gfx1100")).stderr
        self.assertRegex(log, "on the CPU.*--target hip:gfx1100")

    def test_a_device_is_chosen_by_number(self):
        for target in EACH_VENDOR:
            with self.subTest(target):
                flags = ("--device", f"{vendor_of(target)}:1")
                stats = self.assert_runs(small_plan(target), *flags, simulator=("--devices", 2))
                self.assertEqual({launch["device"] for launch in stats["launches"]}, {1})

    def test_unified_memory(self):
        for target in EACH_VENDOR:
            with self.subTest(target):
                self.assert_runs(small_plan(target), simulator=("--unified", "--memory", "8MiB"))


class Ptx(DeviceTest):
    def images_loaded(self, **options):
        return self.assert_runs(small_plan(CUDA, cubin=True), **options)["calls"][
            "cuModuleLoadDataEx"
        ]

    def test_a_current_driver_takes_the_cubin(self):
        self.assertEqual(self.images_loaded(), 1)

    def test_cuda_12_0_refuses_the_cubin_and_takes_the_ptx(self):
        self.assertEqual(self.images_loaded(simulator=("--driver-version", "12.0")), 2)

    def test_a_later_architecture_takes_the_ptx(self):
        self.assertEqual(self.images_loaded(gpu="cuda:sm_120"), 1)


class Doctor(GpuTest):
    def test_lists_each_device_with_its_target(self):
        for target, driver in ((CUDA, "CUDA 12.4"), (HIP, "ROCm 6.2")):
            with self.subTest(target):
                flags = ("--devices", 2, "--unified", "--driver-version", driver.split()[1])
                text = ingot("doctor", launcher=small_plan(target).simulator(*flags)).stdout
                self.assertIn(f"{driver}, 2 devices", text)
                self.assertEqual(text.count(f"--target {target}"), 2)
                self.assertEqual(text.count("shared with the host"), 2)

    def test_says_that_a_plan_runs_without_loading_it(self):
        for target in EACH_VENDOR:
            with self.subTest(target):
                plan, stats = small_plan(target), Statistics()
                text = ingot("doctor", plan.path, launcher=plan.simulator(*stats.flags)).stdout
                self.assertIn(f"plan runs: target {target}", text)
                self.assertEqual(stats.read()["allocations"], [])

    def test_says_why_a_plan_does_not_run(self):
        plan = small_plan(HIP)
        for simulator, reason in (
            (plan.simulator(gpu="hip:gfx942"), "Recompile with --target hip:gfx942"),
            (plan.simulator("--memory", "128KiB"), "free of 128"),
        ):
            with self.subTest(reason):
                text = ingot("doctor", plan.path, launcher=simulator, status=REFUSED).stdout
                self.assertRegex(text, f"plan does not run: .*{reason}")


class RefusedBeforeUpload(GpuTest):
    def assert_refused(self, status, named, plan, *flags, simulator=(), gpu=None):
        stats = Statistics()
        launcher = plan.simulator(*simulator, *stats.flags, gpu=gpu)
        self.assert_fails(status, named, *scoring(plan), *flags, launcher=launcher)
        counts = stats.read()
        self.assertEqual((counts["bytes_uploaded"], counts["allocations"]), (0, []))

    def test_another_architecture(self):
        for target, gpu in ((HIP, "hip:gfx942"), (HIP, "hip:gfx1100"), (CUDA, "cuda:sm_80")):
            with self.subTest(gpu):
                named = [target, f"Recompile with --target {gpu}"]
                self.assert_refused(REFUSED, named, small_plan(target), gpu=gpu)

    def test_the_other_vendor(self):
        for target, gpu in ((CUDA, HIP), (HIP, CUDA)):
            with self.subTest(gpu):
                self.assert_refused(REFUSED, [target, "--target"], small_plan(target), gpu=gpu)

    def test_a_device_that_is_absent_or_has_no_code(self):
        for device, named in (("hip:1", "hip:0"), ("cuda", "--target cuda"), ("cpu", "--target")):
            with self.subTest(device):
                self.assert_refused(REFUSED, [named], small_plan(HIP), "--device", device)

    def test_an_old_driver(self):
        for target, found, needed in (
            (CUDA, "11.8", "CUDA 12.0"),
            ("cuda:sm_120", "12.4", "CUDA 12.8"),
            (HIP, "5.7", "ROCm 6.0"),
        ):
            with self.subTest(target):
                named, flags = [found, needed, "Upgrade"], ("--driver-version", found)
                self.assert_refused(REFUSED, named, small_plan(target), simulator=flags)

    def test_too_little_memory(self):
        for target in EACH_VENDOR:
            with self.subTest(target):
                plan, flags = small_plan(target), ("--memory", "128KiB")
                self.assert_refused(DOES_NOT_FIT, ["128", "--quantize"], plan, simulator=flags)
                self.assert_refused(DOES_NOT_FIT, ["128", "--memory"], plan, *flags)


class DriverErrors(DeviceTest):
    """The simulator would change the exit status if anything leaked."""

    UNKNOWN_ERROR = 999
    CLEAN_UP = re.compile("Destroy|Free|Unload|Release")

    def failing(self, plan, call, *words, code=UNKNOWN_ERROR, status=MACHINE_FAILED):
        """Gives the log."""
        launcher = plan.simulator("--fail", call, "--fail-code", code)
        return ingot(*(words or scoring(plan)), launcher=launcher, status=status).stderr

    def test_each_call_is_named(self):
        for target in EACH_VENDOR:
            with self.subTest(target):
                plan = small_plan(target)
                calls = self.assert_runs(plan)["calls"]
                self.assertGreater(len(calls), 20)
                for call in calls:
                    with self.subTest(call):
                        # Clean-up logs its errors and goes on, and the version is first probed.
                        status = 0 if self.CLEAN_UP.search(call) else MACHINE_FAILED
                        failure = f"{call}:{2 if call == 'cuDriverGetVersion' else 1}"
                        log = self.failing(plan, failure, *scoring(plan), "-v", status=status)
                        self.assertIn(f"{call} failed", log)

    def test_nothing_leaks_when_the_first_or_last_call_of_any_function_fails(self):
        for target in EACH_VENDOR:
            with self.subTest(target):
                plan = small_plan(target)
                log = ingot(*scoring(plan), launcher=plan.simulator("--sweep", "ends")).stderr
                self.assertRegex(log, r"failed \d\d+ calls in turn with no finding")

    def third_kernel(self, plan):
        return self.assert_runs(plan, "--eager")["launches"][2]["kernel"]

    def test_no_kernel_for_the_device_names_the_kernel(self):
        plan = small_plan(HIP)
        log = self.failing(plan, "hipGraphAddKernelNode:3", code=98)
        self.assertRegex(log, f"kernel {self.third_kernel(plan)} .*hipErrorInvalidDeviceFunction")

    def test_eager_names_the_kernel(self):
        for target, call in ((CUDA, "cuLaunchKernel"), (HIP, "hipModuleLaunchKernel")):
            with self.subTest(target):
                plan = small_plan(target)
                log = self.failing(plan, f"{call}:3", *scoring(plan), "--eager")
                self.assertRegex(log, f"kernel {self.third_kernel(plan)} .*{call} failed")

    def test_an_error_fails_the_request_in_flight(self):
        for target, call in ((CUDA, "cuGraphLaunch"), (HIP, "hipGraphLaunch")):
            with self.subTest(target):
                plan = small_plan(target)
                words = ("run", plan.path, "--prompt", "a", "--max-tokens", 8)
                self.assertRegex(self.failing(plan, f"{call}:3", *words), f"{call} failed.*--eager")

    def test_memory_that_vanishes_after_the_check_does_not_fit(self):
        for target, call in ((CUDA, "cuMemAlloc"), (HIP, "hipMalloc")):
            with self.subTest(target):
                log = self.failing(small_plan(target), f"{call}:4", code=2, status=DOES_NOT_FIT)
                self.assertRegex(log, f"KV pool: {call} failed")


if __name__ == "__main__":
    main()
