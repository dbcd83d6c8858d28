"""The PyTorch model that gpu-check times, on the CPU. Needs the oracle's Python."""

import dataclasses
import math
import unittest

import torch
from harness import EXACT, MODELS, CommandTest, expected_logits, ids_file
from safetensors.torch import load_file

from tools.bench.shape import Shape
from tools.gpu_check import speed, torch_peer
from tools.gpu_check.bundle import Workload

SHAPE = dataclasses.asdict(Shape.read(MODELS / "llama"))

MODULES = {
    "attention_gain": ["input_layernorm"],
    "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "output": ["self_attn.o_proj"],
    "mlp_gain": ["post_attention_layernorm"],
    "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
    "down": ["mlp.down_proj"],
}


def fixture_model(context):
    model = torch_peer.Llama(SHAPE, context, "cpu", torch.float32)
    stored = load_file(MODELS / "llama" / "model.safetensors")
    model.embedding.copy_(stored["model.embed_tokens.weight"])
    model.final_gain.copy_(stored["model.norm.weight"])
    for number, layer in enumerate(model.layers):
        for name, modules in MODULES.items():
            parts = [stored[f"model.layers.{number}.{module}.weight"] for module in modules]
            layer[name].copy_(torch.cat(parts))
    return model


class TorchPeer(CommandTest):
    def test_a_prompt_and_then_single_tokens_give_the_logits_of_transformers(self):
        ids = torch.tensor([int(word) for word in ids_file("llama").read_text().split()])
        positions, prompt = torch.arange(len(ids)), 100
        steps = [slice(prompt), *(slice(at, at + 1) for at in range(prompt, len(ids)))]
        model = fixture_model(len(ids))
        logits = [model.last_logits(ids[step], positions[step]).tolist() for step in steps]
        self.assert_close(logits, expected_logits("llama")[prompt - 1 :], EXACT)

    def test_it_reports_each_run_of_both_phases(self):
        timing = speed.Timing("cpu", prefill=8, decode=4, repeat=3)
        rates = speed.time_torch(Workload("llama", SHAPE, quantized=False), timing)
        for phase in ("prefill", "decode"):
            self.assertEqual(len(rates[f"{phase}_samples"]), 3)
            self.assertTrue(0 < rates[f"{phase}_tokens_per_s"] < math.inf, rates)

    @unittest.skipIf(torch.cuda.is_available(), "this PyTorch has a GPU")
    def test_a_build_for_the_cpu_is_not_timed(self):
        self.assertEqual(speed.torch_obstacle("cuda:0"), "it has no cuda device")


if __name__ == "__main__":
    unittest.main()
