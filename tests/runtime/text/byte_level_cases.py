"""Byte-level tokenizers: each option alone, and the pipelines of the model families."""

import json
from collections.abc import Iterator
from typing import Any

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from tests.runtime.text.components import (
    Case,
    Json,
    added_tokens,
    byte_level,
    flagged,
    split,
    steps,
    template,
)

CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD = r"[^\r\n\p{L}\p{N}]?"
BLANKS = r"\s*[\r\n]+|\s+(?!\S)|\s+"


def train(corpus: list[str], size: int) -> Json:
    """Training on whole lines gives merges across word boundaries, so each split changes ids."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        max_token_length=4,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        special_tokens=["<s>", "</s>"],
        show_progress=False,
    )
    tokenizer.train_from_iterator(corpus, trainer)
    model: Json = json.loads(tokenizer.to_str())["model"]
    return model


def pipeline_patches() -> Iterator[tuple[str, Json]]:
    plain = byte_level(regex=False)
    yield "gpt2", {}
    yield "prefix_space", {"pre_tokenizer": byte_level(prefix_space=True)}
    for name, individual in ("each_digit", True), ("digit_runs", False):
        yield name, steps({"type": "Digits", "individual_digits": individual}, byte_level())
    words = r"(?i:'ll|'s)|[^\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|\s*[\r\n]+|\s+(?!\S)|\s+"
    yield "word_pattern", steps(split({"Regex": words}), plain)
    for behavior in "Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous":
        yield behavior, steps(split({"Regex": "[- ]"}, behavior), plain)
        yield f"{behavior}_inverted", steps(split({"Regex": "[-o]|u"}, behavior, True), plain)
    yield "empty_matches", steps(split({"Regex": r"\b|o*"}, "MergedWithNext"), plain)
    yield "literal", steps(split({"String": "++"}, "Removed"), byte_level(True, False))
    yield "split_after_bytes", steps(plain, split({"Regex": "\u0120"}))
    for form in "NFC", "NFD", "NFKC", "NFKD":
        yield form, {"normalizer": {"type": form}}
    processors = {"type": "Sequence", "processors": [byte_level(), template()]}
    yield "template", {"post_processor": processors}


def model_patches(model: Json) -> Iterator[tuple[str, Json]]:
    merges = model["merges"]
    yield "string_merges", {"model": {"merges": [" ".join(pair) for pair in merges[:40]]}}
    yield "repeated_merges", {"model": {"merges": merges[:60] + merges[30::-1]}}
    yield "ignore_merges", {"model": {"ignore_merges": True, "merges": merges[:10]}}
    # A null removes a key, which leaves a gap in the ids as well.
    kept = [pair for pair in merges if not set("qz") & set("".join(pair))]
    gaps = {"vocab": {"q": None, "z": None}, "merges": kept}
    yield "missing_bytes", {"model": gaps}
    yield "unknown", {"model": {**gaps, "unk_token": "</s>"}}
    yield "fused_unknown", {"model": {**gaps, "unk_token": "</s>", "fuse_unk": True}}
    tokens = added_tokens(
        model,
        flagged("<|end|>", "special"),
        flagged("<|end|><|end|>"),
        flagged("<|end of|>", "special", "normalized"),
        flagged("<left>", "lstrip"),
        flagged("<right>", "rstrip"),
        flagged("<both>", "lstrip", "rstrip", "special"),
        flagged("\t\t"),
        flagged("ore", "single_word"),
        flagged("\ufb01n", "normalized"),
        flagged("caf\u00e9", "normalized"),
    )
    normalizer = {"type": "Sequence", "normalizers": [{"type": "NFKD"}, {"type": "NFC"}]}
    yield "added_tokens", {"added_tokens": tokens, "normalizer": normalizer}
    yield "misnumbered", {"added_tokens": [{"id": 900, **flagged("<new>")}]}


def side_files(model: Json) -> Iterator[tuple[str, Json]]:
    """Cases for transformers, which reads these files as well."""
    size = len(model["vocab"])

    def config(**keys: Any) -> Json:
        return {"tokenizer_config.json": {"tokenizer_class": "TokenizersBackend", **keys}}

    yield (
        "config_tokens",
        config(
            added_tokens_decoder={
                "1": flagged("</s>", "special", "rstrip"),
                str(size): flagged("<new>"),
            },
            bos_token="<s>",
            add_bos_token=True,
            add_prefix_space=True,
            pad_token={"__type": "AddedToken", **flagged("[pad]", "lstrip", "special")},
            image_token="<role>",
            additional_special_tokens=["<extra>"],
        ),
    )
    yield "split_special", config(split_special_tokens=True)
    roles = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "</s>", "pad_token": "<new>"}
    yield "gpt2_class", config(tokenizer_class="GPT2Tokenizer", add_prefix_space=True, **roles)
    special = {"eos_token": flagged("<role>", "rstrip"), "additional_special_tokens": ["<extra>"]}
    legacy = {"special_tokens_map.json": special, "added_tokens.json": {"<new>": size}}
    yield "legacy_files", {**config(eos_token="</s>"), **legacy}


def plain_words(digits: str) -> Json:
    return {
        "Regex": rf"{CONTRACTION}|{LEAD}\p{{L}}+|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{BLANKS}"
    }


def cased_words(ending: str, digits: str) -> Json:
    upper, lower = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
    words = f"{LEAD}{upper}*{lower}+{ending}|{LEAD}{upper}+{lower}*{ending}"
    return {"Regex": rf"{words}|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{BLANKS}"}


def family_patches(model: Json) -> Iterator[tuple[str, Json]]:
    """GPT-J's is "gpt2", and Granite 3's is "each_digit"."""
    plain, three, one = byte_level(regex=False), r"\p{N}{1,3}", r"\p{N}"
    whole = {"model": {"ignore_merges": True}, "post_processor": template()}
    nfc = {"normalizer": {"type": "NFC"}}
    yield "llama3", {**steps(split(plain_words(three)), plain), **whole}
    yield "mistral_nemo", {**steps(split(cased_words("", one)), plain), **whole}
    yield "qwen", {**steps(split(plain_words(one)), plain), **nfc}
    yield "olmo2", steps(split(plain_words(three), "Removed", True), plain)
    turns = [flagged(token, "special", "rstrip") for token in ("<|end|>", "<|user|>")]
    words = split(cased_words(CONTRACTION + "?", three), "Removed", True)
    yield "phi4_mini", {**steps(words, plain), "added_tokens": added_tokens(model, *turns)}
    spaces = [flagged(" " * count, "normalized") for count in range(6, 1, -1)]
    yield "gpt_neox", {**nfc, "added_tokens": added_tokens(model, *spaces)}


def vocab_and_merges(model: Json) -> Iterator[tuple[str, Json]]:
    def config(**keys: Any) -> Json:
        return {"tokenizer_config.json": keys}

    yield "vocab_gptj", {"config.json": {"model_type": "gptj"}}
    options = {"add_prefix_space": True, "add_bos_token": True, "bos_token": "<s>"}
    yield "vocab_options", config(tokenizer_class="GPT2Tokenizer", **options)
    yield "vocab_neox", config(tokenizer_class="GPTNeoXTokenizer", add_eos_token=True)
    table = {str(len(model["vocab"])): flagged("<|end|>", "special")}
    yield "vocab_qwen2", config(tokenizer_class="Qwen2Tokenizer", added_tokens_decoder=table)


def build(corpus: list[str], size: int) -> tuple[Json, list[Case]]:
    """The bases and the cases."""
    model = train(corpus, size)
    stages = {"pre_tokenizer": byte_level(), "decoder": byte_level()}
    merges = "".join(f"{left} {right}\n" for left, right in model["merges"])
    bases = {
        "bytes": {
            "tokenizer.json": {"added_tokens": added_tokens(model), **stages, "model": model}
        },
        "vocab": {"vocab.json": model["vocab"], "merges.txt": "#version: 0.2\n" + merges},
    }
    patches = [*pipeline_patches(), *model_patches(model), *family_patches(model)]
    return bases, [
        *(Case(name, "bytes", {"tokenizer.json": patch}) for name, patch in patches),
        *(Case(name, "bytes", patch) for name, patch in side_files(model)),
        *(Case(name, "vocab", patch) for name, patch in vocab_and_merges(model)),
    ]
