"""The models of tests/fixtures/families. They have no tokenizers."""

import functools
from dataclasses import dataclass

from harness import ROOT, compile_model, ingot, new_folder, read_logits

FAMILIES = ROOT / "tests" / "fixtures" / "families"


@dataclass(frozen=True)
class FamilyFixture:
    name: str

    @property
    def folder(self):
        return FAMILIES / self.name

    @property
    def flags(self):
        """A family that is not built in is described among the manual's examples."""
        example = ROOT / "docs" / "examples" / f"{self.name}.json"
        return ("--tokenizer", "none", *(("--family", example) if example.exists() else ()))

    def plan(self, *flags):
        """One step can take all of its ids. Compiled once, so tests must not change it."""
        limits = ("--max-batch", 160, "--max-step-tokens", 160)
        return _shared_plan(self.folder, *self.flags, *limits, *flags)

    def ids(self, tokens=None):
        """A file with the first `tokens` ids, or with all."""
        path = new_folder() / "ids.txt"
        ids = (self.folder / "expected" / "ids.txt").read_text().split()
        path.write_text(" ".join(ids[:tokens]))
        return path

    def expected(self, file="logits.npy"):
        return read_logits(self.folder / "expected" / file)

    def score(self, plan, *flags, tokens=None):
        output = new_folder() / "logits.npy"
        ingot("score", plan, "--ids", self.ids(tokens), "--logits", output, *flags)
        return read_logits(output)


_shared_plan = functools.cache(compile_model)

FAMILY_FIXTURES = tuple(
    FamilyFixture(name)
    for name in (
        *("mistral", "qwen2-yarn", "qwen3-yarn", "gemma2", "gemma3-text", "gemma3-multimodal"),
        *("phi3-longrope", "phi4-mini", "granite", "gptj", "olmo2", "cohere"),
    )
)
