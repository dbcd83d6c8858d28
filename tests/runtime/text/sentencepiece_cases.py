"""Tokenizers that mark spaces and fall back to bytes, as tokenizer.json and as tokenizer.model."""

import io
import json
from collections.abc import Iterator
from typing import Any

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from tests.runtime.text.components import (
    MARKER,
    Case,
    Json,
    added_tokens,
    decoders,
    flagged,
    metaspace,
    normalizers,
    replace,
    split,
    steps,
    template,
)

BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
UNMARK = replace({"String": MARKER}, " ")
FALLBACK = ({"type": "ByteFallback"}, {"type": "Fuse"})


def train_json(corpus: list[str], size: int) -> Json:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(split=False)
    trainer = trainers.BpeTrainer(
        vocab_size=259 + size,
        max_token_length=5,
        limit_alphabet=size // 3,
        special_tokens=["<s>", "</s>", "<unk>", *BYTES],
        show_progress=False,
    )
    tokenizer.train_from_iterator(corpus, trainer)
    model: Json = json.loads(tokenizer.to_str())["model"]
    return model


def train_model(corpus: list[str], size: int, **options: Any) -> str:
    """The file, in hexadecimal."""
    output = io.BytesIO()
    settings = {"byte_fallback": True, "remove_extra_whitespaces": False, **options}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus),
        model_writer=output,
        model_type="bpe",
        vocab_size=size + 256 * settings["byte_fallback"],
        hard_vocab_limit=False,
        character_coverage=0.98,
        normalization_rule_name="identity",
        allow_whitespace_only_pieces=True,
        split_digits=True,
        num_threads=1,
        minloglevel=2,
        **settings,
    )
    proto = ModelProto.FromString(output.getvalue())
    # Llama's and Mistral's files score runs of spaces last, so scores and ids disagree.
    for piece in proto.pieces:
        if not piece.piece.strip(MARKER):
            piece.score = -1e9
    return bytes(proto.SerializeToString()).hex()


def strip(count: int) -> Json:
    return {"type": "Strip", "content": " ", "start": count, "stop": 0}


def json_patches(model: Json) -> Iterator[tuple[str, Json]]:
    mark = replace({"String": " "}, MARKER)
    prepended = normalizers({"type": "Prepend", "prepend": MARKER}, mark)
    strips = decoders(UNMARK, *FALLBACK, strip(1))
    bos = {"post_processor": template()}
    yield "llama2", {**prepended, **strips, **bos}
    old = [{**token, "normalized": True} for token in added_tokens(model)]
    yield "llama2_normalized_tokens", {**prepended, **strips, "added_tokens": old}
    turns = [flagged(token, "special", "rstrip") for token in ("<|end|>", "<|user|>")]
    yield "phi3", {**prepended, **strips, "added_tokens": added_tokens(model, *turns)}
    tokens = added_tokens(model, flagged("[INST]", "special"), flagged("<td>", "normalized"))
    yield "mistral", {**steps(metaspace("first")), **strips, **bos, "added_tokens": tokens}
    tokens = added_tokens(model, *map(flagged, ("\n", "\n\n", "<end_of_turn>", MARKER * 2)))
    gemma = {**normalizers(mark), **steps(split({"String": " "}, "MergedWithPrevious")), **bos}
    yield "gemma", {**gemma, **decoders(UNMARK, *FALLBACK), "added_tokens": tokens}

    for scheme in "always", "first", "never":
        stage = metaspace(scheme, splits=True)
        yield f"metaspace_{scheme}", {"pre_tokenizer": stage, "decoder": stage}
    older = {"type": "Metaspace", "replacement": MARKER, "add_prefix_space": True}
    yield "metaspace_older", {"pre_tokenizer": older, **decoders(older, *FALLBACK)}
    first = steps(split({"Regex": "[-\t]"}, "Removed"), metaspace("first"))
    yield "first_after_split", {**first, **decoders(UNMARK, *FALLBACK, strip(2))}
    for name, left in ("strip_left", True), ("strip_right", False):
        step = {"type": "Strip", "strip_left": left, "strip_right": not left}
        yield name, {**normalizers(step), **steps(metaspace("first")), **strips}
    rewrites = replace({"Regex": r"\s{2,}|<"}, "o"), replace({"String": "-"}, "")
    yield "replace_pattern", {**normalizers(*rewrites), **steps(metaspace("first")), **strips}
    gaps = {"vocab": {"<0xE1>": None, "<0x9F>": None}}
    yield "missing_fallback", {**prepended, **strips, "model": gaps}
    yield "no_fallback", {**prepended, **strips, "model": {"byte_fallback": False}}


def model_cases(size: int) -> Iterator[Case]:
    def files(model_type: str, **config: Any) -> Json:
        return {"config.json": {"model_type": model_type}, "tokenizer_config.json": config}

    llama = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
    yield Case("model_alone", "llama", {"config.json": {"model_type": "llama"}})
    yield Case("model_llama", "llama", files("llama", **llama))
    yield Case("model_legacy", "llama", files("llama", **llama, legacy=True, add_eos_token=True))
    yield Case("model_no_prefix", "llama", files("llama", **llama, add_prefix_space=False))
    old = {"__type": "AddedToken", **flagged("</s>", "normalized")}
    extras = {"eos_token": old, "additional_special_tokens": ["<extra>"]}
    yield Case("model_extras", "llama", files("llama", **llama, **extras))
    renamed = {"added_tokens_decoder": {"4": flagged("[/INST]", "special")}, "legacy": False}
    yield Case("model_mistral", "llama", files("mistral", **llama, **renamed))
    table = {
        "2": flagged("</s>", "rstrip"),
        str(size): flagged("<|endoftext|>"),
        str(size + 1): flagged("<|user|>", "special", "rstrip", "normalized"),
    }
    phi3 = {"added_tokens_decoder": table, "eos_token": "<|endoftext|>", "legacy": False}
    yield Case("model_phi3", "llama", files("phi3", tokenizer_class="LlamaTokenizer", **phi3))
    yield Case("model_gemma", "gemma", files("gemma2", add_bos_token=True))
    turns = {"3": flagged("<unk>", "special"), "4": flagged("<end_of_turn>", "special")}
    listed = {"added_tokens_decoder": turns, "additional_special_tokens": ["<end_of_turn>"]}
    yield Case(
        "model_gemma_it", "gemma", files("gemma2", tokenizer_class="GemmaTokenizer", **listed)
    )
    yield Case("model_squeezed", "squeezed", files("mistral", add_bos_token=True))


def build(corpus: list[str], size: int) -> tuple[Json, list[Case]]:
    """The bases and the cases."""
    model = train_json(corpus, size)
    llama = train_model(
        corpus, size, control_symbols=["[INST]", "[control]"], user_defined_symbols=["<td>", "++"]
    )
    roles = {"pad_id": 0, "eos_id": 1, "bos_id": 2, "unk_id": 3}
    gemma = train_model(
        corpus,
        size,
        add_dummy_prefix=False,
        bos_piece="<bos>",
        eos_piece="<eos>",
        user_defined_symbols=["<end_of_turn>", "<mask>", "\n", "\n\n", MARKER * 2],
        **roles,
    )
    squeezed = train_model(corpus, size, byte_fallback=False, remove_extra_whitespaces=True)
    bases = {
        "marked": {"tokenizer.json": {"added_tokens": added_tokens(model), "model": model}},
        "llama": {"tokenizer.model": llama},
        "gemma": {"tokenizer.model": gemma},
        "squeezed": {"tokenizer.model": squeezed},
    }
    cases = [Case(name, "marked", {"tokenizer.json": patch}) for name, patch in json_patches(model)]
    return bases, [*cases, *model_cases(len(ModelProto.FromString(bytes.fromhex(llama)).pieces))]
