"""Each quantized checkpoint on each kind of matrix unit, simulated. Slow."""

import itertools

from gpu_harness import EACH_MATRIX_UNIT, GpuTest, compile_for, main, need_simulator
from harness import FLOAT_WEIGHTS
from quantized_models import MODELS, NAMES, NO_TOKENIZER, ids_of, logits_of_transformers


class Logits(GpuTest):
    def test_each_format(self):
        for name, target in itertools.product(NAMES, EACH_MATRIX_UNIT):
            with self.subTest(name=name, target=target):
                need_simulator(target)
                plan = compile_for(target, MODELS / name, *NO_TOKENIZER)
                logits = plan.score(ids_of(name))
                # Activations are 16-bit floats whatever the weights are.
                self.assert_close(logits, logits_of_transformers(name), FLOAT_WEIGHTS)
                self.assert_same_bits(plan.score(ids_of(name), "--chunk", 7), logits)


if __name__ == "__main__":
    main()
