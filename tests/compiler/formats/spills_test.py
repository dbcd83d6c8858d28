"""Five published models at full size, compiled for a GPU of each vendor. Slow."""

import itertools

from gpu_budget_test import assembly_of_kernels, spilled_bytes
from gpu_harness import CUDA, EACH_VENDOR, GpuTest, compile_for, main
from harness import new_folder

from tools.compare.published_models import MODELS, write_config


class Spills(GpuTest):
    def test_no_kernel_spills(self):
        for name, target in itertools.product(MODELS, EACH_VENDOR):
            with self.subTest(name=name, target=target):
                model = write_config(name, new_folder())
                plan = compile_for(target, model, "--synthetic-weights", cubin=target == CUDA)
                spills = spilled_bytes(plan)
                self.assertCountEqual(spills, assembly_of_kernels(plan, "matmul", "attention", ""))
                self.assertEqual({name: each for name, each in spills.items() if any(each)}, {})


if __name__ == "__main__":
    main()
