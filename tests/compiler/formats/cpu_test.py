"""Quantized checkpoints on the CPU: their logits against transformers, and their plans' sizes."""

import json
import unittest

from harness import EXACT, INT8_WEIGHTS, CommandTest, compile_model, described, new_folder
from quantized_models import MODELS, NAMES, cpu_logits, cpu_plan, logits_of_transformers


class Logits(CommandTest):
    def check_each(self, tolerance, *flags):
        for name in NAMES:
            with self.subTest(name):
                plan = cpu_plan(name, *flags)
                logits = cpu_logits(plan, name)
                self.assert_close(logits, logits_of_transformers(name), tolerance)
                for chunk in (1, 7):
                    self.assert_same_bits(cpu_logits(plan, name, "--chunk", chunk), logits)

    def test_exact(self):
        self.check_each(EXACT, "--exact")

    def test_default(self):
        self.check_each(INT8_WEIGHTS)


HIDDEN, INTERMEDIATE = 2048, 6144
LAYER_WEIGHTS = 4 * HIDDEN * HIDDEN + 3 * HIDDEN * INTERMEDIATE
# A weight's share of one f32 entry in each output's table.
TABLE_ENTRY = 32 * (5 * HIDDEN + 2 * INTERMEDIATE) / LAYER_WEIGHTS

# A weight's code, and its share of the rest. A zero is a byte, which a CPU may pad to two.
STORED_BITS = {
    "gptq-v2-act-order": (4, (16 + 16) / 32),
    "awq": (4, (16 + 16) / 32),
    "squeezellm-dense": (4, 16 * TABLE_ENTRY),
    "ct-w4a16": (4, 16 / 32),
    "ct-w8a16": (8, 16 / 128),
    "ct-fp8": (8, 16 / 128),
    "fp8-block": (8, 32 / 32),
    "bnb-nf4-double": (4, 32 / 64),
}


def bits_per_weight(settings, target):
    """Of one layer, so large that norms and the vocabulary add under a tenth of a bit."""
    folder = new_folder()
    config = {
        "model_type": "llama",
        "dtype": "float16",
        "hidden_size": HIDDEN,
        "intermediate_size": INTERMEDIATE,
        "num_attention_heads": 16,
        "num_hidden_layers": 1,
        "vocab_size": 64,
        "max_position_embeddings": 128,
        "quantization_config": settings,
    }
    (folder / "config.json").write_text(json.dumps(config))
    plan = compile_model(folder, "--synthetic-weights", "--target", target, "--max-step-tokens", 8)
    return described(plan)["programs"][0]["memory"]["weights_bytes"] * 8 / LAYER_WEIGHTS


class Size(CommandTest):
    def assert_keeps(self, settings, bits, extra):
        for target in ("host", "hip:gfx90a"):
            with self.subTest(method=settings.get("quant_method"), bits=bits, target=target):
                found = bits_per_weight(settings, target)
                self.assertTrue(bits <= found <= bits + extra + 0.1, found)

    def test_each_format_keeps_its_bit_width(self):
        for name, (bits, extra) in STORED_BITS.items():
            side_file = MODELS / name / "quant_config.json"
            if side_file.exists():
                settings = json.loads(side_file.read_text())
            else:
                settings = json.loads((MODELS / name / "config.json").read_text())
                settings = settings["quantization_config"]
            self.assert_keeps(settings, bits, extra)

    def test_two_and_three_bits_are_not_widened(self):
        for bits in (2, 3):
            self.assert_keeps(
                {"quant_method": "gptq", "bits": bits, "group_size": 128}, bits, 1 / 8
            )
        self.assert_keeps({"quant_method": "squeezellm", "wbits": 3}, 3, 8 * TABLE_ENTRY)


if __name__ == "__main__":
    unittest.main()
