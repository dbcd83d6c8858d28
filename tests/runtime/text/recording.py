"""Records what `tokenizers` and transformers do, in the lines that text_test reads."""

import itertools
import json
import random
import re
import tempfile
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer
from transformers import AutoTokenizer

from tests.runtime.text import byte_level_cases, sentencepiece_cases
from tests.runtime.text.components import Case, Json
from tests.runtime.text.texts import TRAINING_TEXTS


def build_cases(more_texts: list[str], more_tokens: int) -> tuple[Json, list[Case]]:
    corpus = [*TRAINING_TEXTS, *TRAINING_TEXTS[2:6] * 3, "a" * 16, *more_texts]
    byte_bases, byte_cases = byte_level_cases.build(corpus, 440 + more_tokens)
    piece_bases, piece_cases = sentencepiece_cases.build(corpus, 160 + more_tokens)
    return byte_bases | piece_bases, byte_cases + piece_cases


def merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7386, which the test applies too."""
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        result[key] = merge_patch(result.get(key), value)
    return {key: value for key, value in result.items() if value is not None}


def load(bases: Json, case: Case) -> Any:
    files = merge_patch(bases[case.base], case.patch)
    if list(files) == ["tokenizer.json"]:
        return Tokenizer.from_str(json.dumps(files["tokenizer.json"]))
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            text = content if isinstance(content, str) else json.dumps(content)
            data = bytes.fromhex(text) if name.endswith(".model") else text.encode()
            Path(folder, name).write_bytes(data)
        return load_folder(Path(folder))


def load_folder(folder: Path) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    tokenizer.no_padding()
    return tokenizer


def loses_a_character(tokenizer: Any, ids: list[int]) -> bool:
    """Whether a broken run of byte tokens holds a whole character, which only Ingot keeps."""
    tokens = [tokenizer.id_to_token(id) for id in ids]
    visible = [token for id, token in zip(ids, tokens, strict=True) if tokenizer.decode([id, id])]
    for sequence in filter(None, tokens), visible:
        for is_byte, run in itertools.groupby(sequence, lambda t: bool(re.fullmatch("<0x..>", t))):
            data = bytes(int(token[3:5], 16) for token in run) if is_byte else b""
            if data.decode(errors="ignore").encode() not in (b"", data):
                return True
    return False


def record(tokenizer: Any, texts: list[str], decode_every: int) -> Json:
    """Each decoding is [ids, text, text without special tokens]."""
    rng = random.Random(1)
    size = max(tokenizer.get_vocab().values()) + 1
    added = sorted(tokenizer.get_added_tokens_decoder())
    noise = [
        [rng.choice(added) if rng.random() < 0.2 else rng.randrange(size + 2) for _ in range(12)]
        for _ in range(len(texts) // 4)
    ]
    wrapped = [tokenizer.encode(text).ids for text in texts[decode_every - 1 :: decode_every]]
    decodable = [ids for ids in noise if not loses_a_character(tokenizer, ids)][: len(texts) // 8]
    return {
        "size": size,
        "ids": [tokenizer.encode(text, add_special_tokens=False).ids for text in texts],
        "wrapped_a": tokenizer.encode("a").ids,
        "decodings": [
            [ids, tokenizer.decode(ids, False), tokenizer.decode(ids, True)]
            for ids in [added, *wrapped, *decodable]
        ],
    }


def write_lines(path: Path, lines: list[Json]) -> None:
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
