"""The peer benchmark's arithmetic, which decides the published ratios and shares."""

import math
import unittest
from dataclasses import replace

from harness import MODELS, safetensors_header

from tools.bench.race import Race, Setting
from tools.bench.shape import Shape

ON, OFF = Setting("Q4_0", flash_attention=True), Setting("Q4_0", flash_attention=False)


class Races(unittest.TestCase):
    def test_ratios_pair_rounds_against_the_setting_with_the_best_median(self):
        race = Race(ingot=[200, 100, 300], peer={ON: [190, 40, 50], OFF: [160, 50, 100]})
        self.assertEqual(race.best_setting(), OFF)
        self.assertEqual(race.ratios(), [1.25, 2, 3])

    def test_one_bad_round_drops_no_setting(self):
        self.assertEqual(Race(peer={ON: [10], OFF: [100]}).contenders(), [ON, OFF])
        self.assertEqual(Race(peer={ON: [10, 90], OFF: [100, 100]}).contenders(), [ON, OFF])

    def test_a_dropped_setting_cannot_win_when_the_machine_slows_down(self):
        race = Race(ingot=[1] * 5, peer={ON: [50, 50], OFF: [100, 100, 20, 20, 20]})
        self.assertEqual(race.contenders(), [OFF])
        self.assertEqual(race.best_setting(), OFF)


class Shapes(unittest.TestCase):
    def test_projections_are_those_of_the_checkpoint(self):
        for fixture in ("llama", "llama-biases"):
            entries, _ = safetensors_header(MODELS / fixture / "model.safetensors")
            for name, size in Shape.read(MODELS / fixture).projections.items():
                self.assertEqual(entries[f"model.layers.1.{name}.weight"]["shape"], list(size))

    def test_one_token_multiplies_every_matrix_once_and_attends_to_itself(self):
        entries, _ = safetensors_header(MODELS / "llama" / "model.safetensors")
        weights = sum(math.prod(e["shape"]) for e in entries.values() if len(e["shape"]) == 2)
        scores_and_values = 2 * 2 * 6 * 16  # Two layers of six heads.
        operations = Shape.read(MODELS / "llama").prefill_operations(1)
        self.assertEqual(operations, 2 * (weights + scores_and_values))

    def test_decode_reads_the_cache_but_not_an_untied_embedding(self):
        tied = Shape.read(MODELS / "llama")
        self.assertEqual(tied.decode_bytes(1000, keys=0), 1000)
        self.assertEqual(tied.decode_bytes(1000, keys=10), 1000 + 10 * 256)
        headless = replace(tied, tied=False, layers=0)
        self.assertEqual(headless.decode_bytes(1000, keys=0), 500)

    def test_other_families_are_refused(self):
        with self.assertRaisesRegex(SystemExit, "model_type is 'gpt2'"):
            Shape.read(MODELS / "gpt2")


if __name__ == "__main__":
    unittest.main()
