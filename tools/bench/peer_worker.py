"""Drives llama.cpp's C API, in the peer's own Python environment.

Takes a job's name and its arguments as JSON, and prints the answer. Each job gets a process, as
each `ingot bench` does, so that no idle thread pool spins while the other engine is timed.
"""

import ctypes
import itertools
import json
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from llama_cpp._logger import set_verbose

from tools.bench import gguf_export


def require(succeeded: object, action: str) -> None:
    if not succeeded:
        raise SystemExit(f"llama.cpp failed to {action}")


class Context:
    """Streams of tokens through a model, with llama.cpp's defaults but for those given."""

    def __init__(
        self, file: str, capacity: int, threads: int, flash_attention: bool, streams: int = 1
    ) -> None:
        model_settings = llama_cpp.llama_model_default_params()
        model_settings.n_gpu_layers = 0
        model = llama_cpp.llama_model_load_from_file(file.encode(), model_settings)
        require(model, f"load {file}")
        self.vocabulary = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))

        settings = llama_cpp.llama_context_default_params()
        settings.n_ctx = settings.n_batch = capacity * streams
        settings.n_seq_max = streams
        settings.n_threads = settings.n_threads_batch = threads
        settings.flash_attn_type = (
            llama_cpp.LLAMA_FLASH_ATTN_TYPE_ENABLED
            if flash_attention
            else llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED
        )
        self._context = llama_cpp.llama_init_from_model(model, settings)
        require(self._context, f"make a context for {file}")

    def clear(self) -> None:
        llama_cpp.llama_memory_clear(llama_cpp.llama_get_memory(self._context), False)

    def seconds_for(self, steps: list[int]) -> float:
        """Appends random tokens, so many a step, with logits for the last of each step."""
        ids = [self._array(random.choices(range(self.vocabulary), k=size)) for size in steps]
        batches = [llama_cpp.llama_batch_get_one(step, len(step)) for step in ids]
        return self._seconds_to_decode(batches)

    def seconds_for_all(self, streams: int, steps: list[range]) -> float:
        """Likewise for all streams in one batch. A step gives the positions of its tokens."""
        batches = []
        for positions in steps:
            batch = llama_cpp.llama_batch_init(streams * len(positions), 0, 1)
            batch.n_tokens = streams * len(positions)
            for row, (stream, position) in enumerate(itertools.product(range(streams), positions)):
                batch.token[row], batch.pos[row] = random.randrange(self.vocabulary), position
                batch.n_seq_id[row], batch.seq_id[row][0] = 1, stream
                batch.logits[row] = position == positions[-1]
            batches.append(batch)
        return self._seconds_to_decode(batches)

    def logits(self, ids: list[int]) -> Any:
        tokens = self._array(ids)
        batch = llama_cpp.llama_batch_get_one(tokens, len(ids))
        batch.logits = (ctypes.c_int8 * len(ids))(*[1] * len(ids))
        self._decode(batch)
        rows = llama_cpp.llama_get_logits(self._context)
        return np.ctypeslib.as_array(rows, (len(ids), self.vocabulary))

    def _seconds_to_decode(self, batches: list[Any]) -> float:
        start = time.perf_counter()
        for batch in batches:
            self._decode(batch)
        return time.perf_counter() - start

    def _decode(self, batch: Any) -> None:
        require(llama_cpp.llama_decode(self._context, batch) == 0, "decode")
        llama_cpp.llama_synchronize(self._context)

    @staticmethod
    def _array(ids: list[int]) -> Any:
        return (llama_cpp.llama_token * len(ids))(*ids)


def describe() -> dict[str, str]:
    return {
        "binding": llama_cpp.__version__,
        "library": llama_cpp.llama_version().decode(),
        "system": llama_cpp.llama_print_system_info().decode().strip(" |"),
    }


def export(folder: str, output: str, storage: str) -> None:
    gguf_export.export(Path(folder), Path(output), storage)


def quantize(source: str, output: str, storage: str) -> None:
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{storage}")
    status = llama_cpp.llama_model_quantize(
        source.encode(), output.encode(), ctypes.byref(settings)
    )
    require(status == 0, f"quantize {source} to {storage}")


def score(file: str, ids: list[int], output: str, threads: int) -> None:
    np.save(output, Context(file, len(ids), threads, flash_attention=False).logits(ids))


def prefill(file: str, tokens: int, threads: int, flash_attention: bool) -> float:
    context = Context(file, tokens, threads, flash_attention)
    context.seconds_for([tokens])
    context.clear()
    return tokens / context.seconds_for([tokens])


def decode(file: str, tokens: int, depth: int, threads: int, flash_attention: bool) -> float:
    context = Context(file, depth + tokens, threads, flash_attention)
    context.seconds_for([1] * min(tokens, 8))
    context.clear()
    if depth:
        context.seconds_for([depth])
    return tokens / context.seconds_for([1] * tokens)


def decode_many(
    file: str, tokens: int, depth: int, streams: int, threads: int, flash_attention: bool
) -> float:
    context = Context(file, depth + tokens, threads, flash_attention, streams)
    steps = [range(position, position + 1) for position in range(depth, depth + tokens)]
    context.seconds_for_all(streams, [range(depth), *steps[:8]])
    context.clear()
    context.seconds_for_all(streams, [range(depth)])
    return streams * tokens / context.seconds_for_all(streams, steps)


def main() -> None:
    jobs: list[Callable[..., object]] = [describe, export, quantize, score]
    jobs += [prefill, decode, decode_many]
    name, arguments = sys.argv[1], json.loads(sys.argv[2])
    random.seed(0)
    set_verbose(False)
    llama_cpp.llama_backend_init()
    print(json.dumps({job.__name__: job for job in jobs}[name](**arguments)))


if __name__ == "__main__":
    main()
