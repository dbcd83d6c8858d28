"""The whole bundle of scripts/gpu-check: every target, and the large shapes. Slow."""

from gpu_check_test import check, simulator, unpacked_bundle
from gpu_harness import ALL_TARGETS, EACH_MATRIX_UNIT, GpuTest, main
from harness import run


class WholeBundle(GpuTest):
    @classmethod
    def setUpClass(cls):
        cls.bundle = unpacked_bundle()

    def test_it_is_under_30_mib(self):
        self.assertLess((self.bundle.parent / "bundle.tar.gz").stat().st_size, 30 << 20)

    def test_it_passes_on_each_matrix_unit(self):
        for target in EACH_MATRIX_UNIT:
            with self.subTest(target):
                self.assertEqual(check(self.bundle, target).stdout.count("\nok "), 4)

    def test_each_target_would_run_both_shapes_at_both_widths(self):
        plans = list(self.bundle.glob("plans/llama-3.*.plan"))
        self.assertEqual(len(plans), 4)
        for target in ALL_TARGETS:
            with self.subTest(target):
                for plan in plans:
                    words = (self.bundle / "bin" / "ingot", "doctor", plan)
                    text = run(*simulator(self.bundle, target), *words).stdout
                    self.assertIn(f"plan runs: target {target}", text)


if __name__ == "__main__":
    main()
