"""Times a Llama of a given shape in plain PyTorch, each step replayed as one CUDA graph.

It does the work of `ingot bench`: a prompt with logits for its last token only, single steps from
an empty context, and each step's likeliest token read back. Weights are random bf16. Projections
are merged, attention is PyTorch's fused kernel, and nothing is compiled.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

Tensor = Any


class Llama:
    """One sequence, with a KV cache of fixed size."""

    def __init__(self, shape: dict[str, Any], context: int, device: str, dtype: Any) -> None:
        def matrix(*size: int) -> Tensor:
            return torch.empty(size, device=device, dtype=dtype).normal_(std=0.02)

        hidden, wide = shape["hidden"], shape["intermediate"]
        self._heads, self._kv_heads = shape["heads"], shape["kv_heads"]
        self._head_size, self._epsilon = shape["head_size"], shape["epsilon"]
        self.embedding = matrix(shape["vocabulary"], hidden)
        self.head = self.embedding if shape["tied"] else matrix(shape["vocabulary"], hidden)
        self.final_gain = matrix(hidden) + 1
        self.layers = [
            {
                "attention_gain": matrix(hidden) + 1,
                "qkv": matrix((self._heads + 2 * self._kv_heads) * self._head_size, hidden),
                "output": matrix(hidden, self._heads * self._head_size),
                "mlp_gain": matrix(hidden) + 1,
                "gate_up": matrix(2 * wide, hidden),
                "down": matrix(hidden, wide),
                "keys": matrix(1, self._kv_heads, context, self._head_size),
                "values": matrix(1, self._kv_heads, context, self._head_size),
            }
            for _ in range(shape["layers"])
        ]
        # Scaled RoPE has other angles, at the same cost.
        self._slots = torch.arange(context, device=device)
        exponents = torch.arange(0, self._head_size, 2, device=device) / self._head_size
        angles = self._slots[:, None] * shape["rope"]["rope_theta"] ** -exponents
        self._cos = torch.cat([angles.cos(), angles.cos()], -1).to(dtype)
        self._sin = torch.cat([-angles.sin(), angles.sin()], -1).to(dtype)

    def last_logits(self, ids: Tensor, positions: Tensor) -> Tensor:
        """Takes a whole prompt, or one token at any position."""
        x = self.embedding[ids]
        cos, sin = self._cos[positions], self._sin[positions]
        hidden_keys = self._slots > positions[-1:, None]
        mask = torch.zeros_like(hidden_keys, dtype=x.dtype).masked_fill(hidden_keys, -torch.inf)
        for layer in self.layers:
            qkv = functional.linear(self._norm(x, layer["attention_gain"]), layer["qkv"])
            heads = qkv.view(1, len(ids), -1, self._head_size).transpose(1, 2)
            rotary, values = heads.split([self._heads + self._kv_heads, self._kv_heads], 1)
            rotary = torch.addcmul(rotary * cos, rotary.roll(self._head_size // 2, -1), sin)
            queries, keys = rotary.split([self._heads, self._kv_heads], 1)
            layer["keys"].index_copy_(2, positions, keys)
            layer["values"].index_copy_(2, positions, values)
            if len(ids) == 1:
                attended = self._attend_to_cache(queries, layer, mask)
            else:
                attended = self._attend_to_prompt(queries, keys, values)
            x = torch.addmm(x, attended, layer["output"].T)
            gate_up = functional.linear(self._norm(x, layer["mlp_gain"]), layer["gate_up"])
            gate, up = gate_up.chunk(2, -1)
            x = torch.addmm(x, functional.silu(gate) * up, layer["down"].T)
        return functional.linear(self._norm(x[-1:], self.final_gain), self.head)[0]

    def _norm(self, x: Tensor, gain: Tensor) -> Tensor:
        return functional.rms_norm(x, gain.shape, gain, self._epsilon)

    def _attend_to_cache(self, queries: Tensor, layer: dict[str, Tensor], mask: Tensor) -> Tensor:
        """A group's heads act as the queries of one head, so the cache is read once."""
        grouped = queries.reshape(1, self._kv_heads, -1, self._head_size)
        attend = functional.scaled_dot_product_attention
        return attend(grouped, layer["keys"], layer["values"], mask).reshape(1, -1)

    def _attend_to_prompt(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        attend = functional.scaled_dot_product_attention
        attended = attend(queries, keys, values, is_causal=True, enable_gqa=True)
        return attended[0].transpose(0, 1).flatten(1)


def replayable(step: Callable[[], Tensor], device: str) -> Callable[[], Tensor]:
    """The step as a graph. A CPU has none, and runs the step itself."""
    if device == "cpu":
        return step
    # Libraries set themselves up in their first calls, which a graph cannot hold.
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = step()

    def replay() -> Tensor:
        graph.replay()
        return output

    return replay


def measure(model: Llama, tokens: int, steps: int, options: argparse.Namespace) -> list[float]:
    """Tokens per second in each repeat, after one that warms up."""
    ids = torch.randint(len(model.embedding), (tokens,), device=options.device)
    positions = torch.arange(tokens, device=options.device)
    step = replayable(lambda: model.last_logits(ids, positions).argmax(), options.device)
    rates = []
    for _ in range(1 + options.repeat):
        start = time.perf_counter()
        for position in range(steps):
            positions[:1].fill_(position)
            step().item()
        rates.append(tokens * steps / (time.perf_counter() - start))
    return rates[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", type=json.loads)
    parser.add_argument("--device", required=True)
    for name in ("--prefill", "--decode", "--repeat"):
        parser.add_argument(name, type=int, required=True)
    options = parser.parse_args()
    if options.device != "cpu":
        torch.cuda.set_device(options.device)

    report: dict[str, Any] = {"version": torch.__version__}
    phases = {"prefill": (options.prefill, 1), "decode": (1, options.decode)}
    for phase, (tokens, steps) in phases.items():
        # A cache of just this length, since a step reads all of it.
        model = Llama(options.shape, tokens * steps, options.device, torch.bfloat16)
        rates = measure(model, tokens, steps, options)
        del model
        report |= {f"{phase}_samples": rates, f"{phase}_tokens_per_s": statistics.median(rates)}
    print(json.dumps(report))


if __name__ == "__main__":
    main()
