"""Records what `tokenizers` and transformers do with small tokenizers that this script trains.

With no arguments it rewrites the fixtures beside it. docs/tokenizers.md shows a wider sweep.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoTokenizer

Json = dict[str, Any]

TEXTS = [
    "",
    " ",
    "The kiln's door isn't open; THEY'LL pour at 1085 degrees.",
    "  two spaces,   three,\ttab\n\n12\r\n  3456789 ",
    "for (i = 0; i < 12; ++i) { pour(i); }\n",
    "-pour--the - kiln-door---",
    "caf\u00e9 cafe\u0301 \u212b \ufb01n \u2460\u00bd q\u0307\u0323 \u0958",
    "\uac00\u11a7 \u1100\u1161\u11a8 \u7089\u306e\u6249 \u043f\u0435\u0447\u044c \u0663\u0664",
    "\U0001f525\U0001f469\u200d\U0001f3ed\x00\x7f\u00ad\u00a0\u0085\u2028\ufffd",
    "<s>pour</s> <s <s>> <|end|><|end|>x<|end of|>",
    "a \u3000<left> b <right> \n c <both> <both>  <right>\t\t<left>",
    "ore ore_ more ore. \u00e9ore ore\u0301 \u24b6ore (ore) ore",
    "<new> [pad] <extra> <role> qqzz zq\u00ffz",
]
FRAGMENTS = [
    *("<s>", "</s>", "<|end|>", "<left>", "<right>", "<both>", "<new>", "ore", "\t\t", "\ufb01n"),
    *("<|endoftext|>", "<|im_start|>", "'s", "'LL", "'\u017f", " ", "  ", "\n", "\r\n", "-", "--"),
    *" ".join(TEXTS).split(" "),
]
# Latin, marks, Greek, Cyrillic, Arabic, Devanagari, Thai, jamo, punctuation, kana, Han, emoji.
SCRIPTS = [
    *((0x00, 0x7F), (0x80, 0x24F), (0x300, 0x36F), (0x391, 0x3A1), (0x400, 0x4FF), (0x621, 0x669)),
    *((0x900, 0x97F), (0xE01, 0xE3A), (0x1100, 0x11FF), (0x2000, 0x2064), (0x3041, 0x30FF)),
    *((0x4E00, 0x9FA5), (0xAC00, 0xD7A3), (0x1F600, 0x1F64F)),
]


def random_text(rng: random.Random) -> str:
    def fragment() -> str:
        if rng.random() < 0.7:
            return rng.choice(FRAGMENTS) * rng.choice([1, 1, 1, 2, 5])
        first, last = rng.choice(SCRIPTS)
        return "".join(chr(rng.randint(first, last)) for _ in range(rng.randint(1, 4)))

    return "".join(fragment() for _ in range(rng.randint(1, 8)))


def train() -> Json:
    """Training on whole lines gives merges across word boundaries, so each split changes ids."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = trainers.BpeTrainer(
        vocab_size=440,
        max_token_length=4,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        special_tokens=["<s>", "</s>"],
        show_progress=False,
    )
    tokenizer.train_from_iterator([*TEXTS, *TEXTS[2:6] * 3, "a" * 16], trainer)
    model: Json = json.loads(tokenizer.to_str())["model"]
    return model


def byte_level(prefix_space: bool = False, regex: bool = True) -> Json:
    options = {"add_prefix_space": prefix_space, "trim_offsets": True, "use_regex": regex}
    return {"type": "ByteLevel", **options}


def split(pattern: Json, behavior: str = "Isolated", invert: bool = False) -> Json:
    return {"type": "Split", "pattern": pattern, "behavior": behavior, "invert": invert}


def steps(*components: Json) -> Json:
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": components}}


def flagged(content: str, *flags: str) -> Json:
    names = ("single_word", "lstrip", "rstrip", "normalized", "special")
    return {"content": content, **{name: name in flags for name in names}}


def template() -> Json:
    def special(name: str) -> Json:
        return {"SpecialToken": {"id": name, "type_id": 0}}

    text_a, text_b = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    return {
        "type": "TemplateProcessing",
        "single": [special("open"), text_a, special("close")],
        "pair": [text_a, text_b],
        "special_tokens": {
            "open": {"id": "open", "ids": [0], "tokens": ["<s>"]},
            "close": {"id": "close", "ids": [1, 0], "tokens": ["</s>", "<s>"]},
        },
    }


def added_tokens(model: Json, *tokens: Json) -> list[Json]:
    ids = dict(model["vocab"])
    listed = (flagged("<s>", "special"), flagged("</s>", "special"), *tokens)
    return [{"id": ids.setdefault(token["content"], len(ids)), **token} for token in listed]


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


def merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7386, which the test applies too."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        result[key] = merge_patch(result.get(key), value)
    return {key: value for key, value in result.items() if value is not None}


def record(tokenizer: Any, texts: list[str]) -> Json:
    """Each decoding is [ids, text, text without special tokens]."""
    rng = random.Random(1)
    size = max(tokenizer.get_vocab().values()) + 1
    encoded = [tokenizer.encode(text).ids for text in texts]
    added = sorted(tokenizer.get_added_tokens_decoder())
    noise = [
        [rng.choice(added) if rng.random() < 0.2 else rng.randrange(size + 2) for _ in range(12)]
        for _ in range(len(texts) // 8)
    ]
    return {
        "size": size,
        "ids": [tokenizer.encode(text, add_special_tokens=False).ids for text in texts],
        "wrapped_a": tokenizer.encode("a").ids,
        "decodings": [
            [ids, tokenizer.decode(ids, False), tokenizer.decode(ids, True)]
            for ids in [added, *encoded[7::8], *noise]
        ],
    }


def load(files: Json) -> Any:
    if len(files) == 1:
        return Tokenizer.from_str(json.dumps(files["tokenizer.json"]))
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_text(json.dumps(content))
        tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    tokenizer.no_padding()
    return tokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("fixtures.jsonl"))
    parser.add_argument("--random", type=int, default=3, help="how many random texts to add")
    parser.add_argument("--model", type=Path, nargs="*", default=[], help="real models' folders")
    options = parser.parse_args()

    rng = random.Random(0)
    texts = TEXTS + [random_text(rng) for _ in range(options.random)]
    model = train()
    base = {
        "tokenizer.json": {
            "added_tokens": added_tokens(model),
            "pre_tokenizer": byte_level(),
            "decoder": byte_level(),
            "model": model,
        }
    }
    patches = [*pipeline_patches(), *model_patches(model)]
    cases = [(name, {"tokenizer.json": patch}) for name, patch in patches] + [*side_files(model)]

    lines: list[Json] = [{"files": base, "texts": texts}]
    for name, patch in cases:
        expected = record(load(merge_patch(base, patch)), texts)
        for earlier in lines[1:]:
            if all(earlier[key] == value for key, value in expected.items()):
                raise SystemExit(f"no text tells {name} from {earlier['name']}")
        lines.append({"name": name, "patch": patch, **expected})
    for index, folder in enumerate(options.model):
        expected = record(Tokenizer.from_file(str(folder / "tokenizer.json")), texts)
        lines.append({"name": f"model_{index}", "folder": str(folder.absolute()), **expected})
    options.output.write_text("".join(json.dumps(x, separators=(",", ":")) + "\n" for x in lines))


if __name__ == "__main__":
    main()
