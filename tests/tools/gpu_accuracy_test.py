"""Every fixture at every precision on simulated GPUs. Slow."""

import itertools

from gpu_harness import ALL_TARGETS, INT4, INT8, MAIN_TARGETS, GpuTest, gpu_logits, gpu_plan, main
from harness import FIXTURES, ids_file


class Accuracy(GpuTest):
    def test_every_fixture_and_precision_in_prefill_and_decode(self):
        for target, fixture, flags in itertools.product(MAIN_TARGETS, FIXTURES, ((), INT8, INT4)):
            with self.subTest(target=target, fixture=fixture, flags=flags):
                self.assert_accurate(target, fixture, flags)
                plan = gpu_plan(target, fixture, *flags)
                decoded = plan.score(ids_file(fixture), "--chunk", 1, simulator=("--seed", 1))
                self.assert_same_bits(decoded, gpu_logits(target, fixture, *flags))

    def test_every_target(self):
        for target in ALL_TARGETS:
            with self.subTest(target):
                self.assert_accurate(target, "llama")


if __name__ == "__main__":
    main()
