"""The demo's model on simulated GPUs, against the CPU. Slow, and needs the hub."""

import subprocess

from gpu_harness import EACH_VENDOR, GpuTest, main, simulator_for, target_flags, vendor_of
from harness import BIN, ingot, new_folder

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n"


class RealModel(GpuTest):
    def test_the_first_eight_greedy_tokens_are_the_cpus(self):
        folder = new_folder()
        path, temps = folder / "model.plan", folder / "temps"
        # Not through the harness, which shuts out the hub and its cache.
        words = [BIN / "ingot", "compile", MODEL, "-o", path, "--save-temps", temps]
        subprocess.run([*words, *target_flags("host", *EACH_VENDOR)], check=True)

        words = ("run", path, "--prompt", PROMPT, "--max-tokens", 8, "--device")
        on_cpu = ingot(*words, "cpu")
        self.assertIn("generated: 8 tokens", on_cpu.stderr)
        for target in EACH_VENDOR:
            with self.subTest(target):
                launcher = simulator_for(target, temps)
                on_gpu = ingot(*words, vendor_of(target), launcher=launcher)
                self.assertEqual(on_gpu.stdout, on_cpu.stdout)


if __name__ == "__main__":
    main()
