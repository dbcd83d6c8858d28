"""`bench --profile` and its trace. Nothing here depends on how long anything takes."""

import functools
import itertools
import json

from gpu_harness import EACH_VENDOR, gpu_plan, main
from harness import (
    MACHINE_FAILED,
    WRONG_USAGE,
    CommandTest,
    described,
    ingot,
    new_folder,
    shared_plan,
)

LAYERS, HIDDEN = 2, 96
PREFILL, DECODE, DEPTH, BATCH, REPEAT = 20, 3, 130, 2, 2
FLAGS = ("--prefill", PREFILL, "--decode", DECODE, "--depth", DEPTH, "--batch", BATCH)


@functools.cache
def profiled():
    trace = new_folder() / "trace.json"
    flags = (*FLAGS, "--repeat", REPEAT, "--threads", 2, "--json", "--trace", trace)
    report = json.loads(ingot("bench", shared_plan("llama"), *flags).stdout)
    return report, json.loads(trace.read_text())["traceEvents"]


def by_name(phase):
    return {kernel["name"]: kernel for kernel in phase["kernels"]}


class Profile(CommandTest):
    def test_it_counts_the_steps_of_the_phase_alone(self):
        profile = profiled()[0]["profile"]
        keys = {"prefill": range(1, PREFILL + 1), "decode": range(DEPTH + 1, DEPTH + DECODE + 1)}
        for name, steps in (("prefill", REPEAT), ("decode", REPEAT * DECODE)):
            attention = by_name(profile[name])["attention"]
            self.assertEqual((profile[name]["steps"], attention["runs"]), (steps, steps * LAYERS))
            pairs = sum(keys[name]) * BATCH * REPEAT
            self.assertEqual(attention["flops"], 4 * HIDDEN * LAYERS * pairs)
            self.assertEqual(attention["flops_per_s"], attention["flops"] / attention["seconds"])
        # Only decoding splits attention.
        self.assertIn("merge_attention", by_name(profile["decode"]))
        self.assertNotIn("merge_attention", by_name(profile["prefill"]))

    def test_its_bytes_are_the_weights_and_the_cache_and_a_little_more(self):
        report = profiled()[0]
        decode = report["profile"]["decode"]
        each_step = sum(kernel["bytes"] for kernel in decode["kernels"]) / decode["steps"]
        self.assertTrue(1 < each_step / report["decode_bytes_per_step"] < 1.1, each_step)

    def test_it_is_off_unless_asked_for(self):
        words = ("bench", shared_plan("llama"), "--prefill", 0, "--decode", 2, "--threads", 1)
        self.assertNotIn("profile", json.loads(ingot(*words, "--json").stdout))
        text = ingot(*words, "--profile").stdout
        self.assertRegex(text, r"(?s)^decode .*tokens/s.*GB/s +GFLOP/s.*\n  all ")
        self.assertNotIn("prefill", text)

    def test_a_gpu_times_every_launch(self):
        for target in EACH_VENDOR:
            with self.subTest(target=target):
                plan = gpu_plan(target)
                words = ("bench", plan.path, "--prefill", 0, "--decode", 1, "--repeat", 1)
                output = ingot(*words, "--profile", "--json", launcher=plan.simulator())
                timed = by_name(json.loads(output.stdout)["profile"]["decode"])
                kernels = described(plan.path)["programs"][0]["kernels"]
                self.assertEqual(
                    {name: kernel["runs"] for name, kernel in timed.items()},
                    {kernel["name"]: kernel["dispatches"] for kernel in kernels},
                )


class Trace(CommandTest):
    def test_slices_add_up_to_the_profile(self):
        report, events = profiled()
        tracks = {e["args"]["name"]: e["tid"] for e in events if e["name"] == "thread_name"}
        for phase, profile in report["profile"].items():
            for kernel in profile["kernels"]:
                key = (tracks[phase], kernel["name"])
                durations = [e["dur"] for e in events if (e["tid"], e["name"]) == key]
                self.assertEqual(len(durations), kernel["runs"])
                self.assertAlmostEqual(sum(durations), kernel["seconds"] * 1e6, places=3)

    def test_slices_nest_as_the_format_requires(self):
        slices = [event for event in profiled()[1] if event["ph"] == "X"]
        kernels = [event for event in slices if event["cat"] == "kernel"]
        self.assertGreater(len(kernels), 50)
        for earlier, later in itertools.pairwise(kernels):
            self.assertLess(earlier["ts"] + earlier["dur"], later["ts"] + 1e-4)
        for event in slices:
            if event["cat"] == "step":
                step = event
            self.assertEqual((event["pid"], event["tid"]), (step["pid"], step["tid"]))
            self.assertLessEqual(step["ts"], event["ts"])
            self.assertLess(event["ts"] + event["dur"], step["ts"] + step["dur"] + 1e-4)

    def test_a_bad_path_fails_before_anything_runs(self):
        plan = shared_plan("llama")
        self.assert_fails(WRONG_USAGE, ["overwrite the plan"], "bench", plan, "--trace", plan)
        absent = new_folder() / "absent" / "trace.json"
        self.assert_fails(MACHINE_FAILED, ["absent"], "bench", plan, "--trace", absent)


if __name__ == "__main__":
    main()
