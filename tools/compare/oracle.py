"""The reference: transformers in f32 with eager attention."""

from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers

from tools.compare.metrics import Logits


class Oracle:
    def __init__(self, model: str | Path, revision: str | None = None) -> None:
        """`model` is a folder or a hub name."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._source, self._revision = model, revision
        self.model, loading = transformers.AutoModelForCausalLM.from_pretrained(
            model,
            revision=revision,
            dtype=torch.float32,
            attn_implementation="eager",
            output_loading_info=True,
        )
        if missing := sorted(loading["missing_keys"]):
            raise ValueError(f"{model} lacks {missing[0]}, which transformers fills at random")
        # A quantized checkpoint's other tensors load as they were stored, whatever is asked.
        for parameter in self.model.parameters():
            if parameter.dtype in (torch.float16, torch.bfloat16):
                parameter.data = parameter.data.float()
        stops = self.model.generation_config.eos_token_id
        self.stop_ids: list[int] = [stops] if isinstance(stops, int) else list(stops or [])
        # Drops the checkpoint's stop tokens and penalties, so that greedy means argmax.
        self.model.generation_config = transformers.GenerationConfig()

    @cached_property
    def tokenizer(self) -> Any:
        return transformers.AutoTokenizer.from_pretrained(self._source, revision=self._revision)

    @property
    def context(self) -> int:
        return int(self.model.config.max_position_embeddings)

    def encode(self, text: str) -> list[int]:
        """With the special tokens that the tokenizer adds by itself."""
        return list(self.tokenizer.encode(text))

    def decode(self, ids: list[int]) -> str:
        return str(
            self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        )

    def logits(self, ids: list[int]) -> Logits:
        with torch.inference_mode():
            logits: Logits = self.model(torch.tensor([ids]), use_cache=False).logits[0].numpy()
        return logits

    def greedy(self, prompt: list[int], count: int) -> list[int]:
        """Exactly `count` tokens: it goes on past a stop token."""
        output = self.model.generate(torch.tensor([prompt]), max_new_tokens=count, do_sample=False)
        return list(output[0, len(prompt) :].tolist())
