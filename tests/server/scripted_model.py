"""Writes a Llama checkpoint that says chosen text, so that tests need mock nothing.

Its layer adds nothing, so each token depends on the one before alone. A script is a list of tokens,
each of which leads to the next; no token may lead two ways. A prompt picks a script by ending with
its cue, `<cue:NAME>`. Off the scripts the model would rather end, and else close what is open,
which keeps constrained answers short.
"""

import array
import itertools
import json
import struct

from harness import compile_model, new_folder

BEGIN, END = "<|begin|>", "<|end|>"
WIDTH = 128
CONTEXT = 1 << 18
FALLBACKS = [END, '"', "}", "]", ",", ":", "7", "{", "["]

# A request that runs until it is stopped, on a model of this kind.
ENDLESS = {"prompt": "Go on", "max_tokens": CONTEXT - 100, "ignore_eos": True, "temperature": 0}


def byte_alphabet():
    """The character that stands for each byte in a byte-level vocabulary."""
    visible = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    spare = itertools.count(0x100)
    return [chr(byte if byte in visible else next(spare)) for byte in range(0x100)]


def as_bytes(token):
    return token if isinstance(token, bytes) else token.encode()


def tokenizer_json(tokens, added, special):
    alphabet = byte_alphabet()
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    text = {"Sequence": {"id": "A", "type_id": 0}}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": tokens.index(name.encode()), "content": name, "special": name in special} | flags
            for name in added
        ],
        "pre_tokenizer": byte_level | {"use_regex": True},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [{"SpecialToken": {"id": BEGIN, "type_id": 0}}, text],
            "pair": [text, {"Sequence": {"id": "B", "type_id": 1}}],
            "special_tokens": {BEGIN: {"id": BEGIN, "ids": [0], "tokens": [BEGIN]}},
        },
        "decoder": byte_level | {"use_regex": True},
        # With no merges, text becomes single bytes, and only the model says the longer tokens.
        "model": {
            "type": "BPE",
            "vocab": {"".join(alphabet[b] for b in token): id_ for id_, token in enumerate(tokens)},
            "merges": [],
        },
    }


def weights(tokens, successors):
    """Column 0 is always on, and carries the fallbacks. Each scripted token has a column too."""
    embedding = array.array("f", bytes(4 * WIDTH * len(tokens)))
    head = array.array("f", embedding)
    columns = {token: column for column, token in enumerate(successors, start=2)}
    assert len(columns) + 2 <= WIDTH, "the scripts are too long"
    for row, token in enumerate(tokens):
        embedding[row * WIDTH] = embedding[row * WIDTH + columns.get(token, 1)] = 1
        head[row * WIDTH] = -1 if len(token) > 1 or token <= b" " else 0
    for rank, token in enumerate(FALLBACKS):
        head[tokens.index(token.encode()) * WIDTH] = 1 - rank / 16
    for token, successor in successors.items():
        head[tokens.index(successor) * WIDTH + columns[token]] = 6

    ones = ([WIDTH], array.array("f", [1] * WIDTH))
    zeros = ([WIDTH, WIDTH], array.array("f", bytes(4 * WIDTH * WIDTH)))
    layer = {f"self_attn.{name}_proj": zeros for name in "qkvo"}
    layer |= {f"mlp.{name}_proj": zeros for name in ("gate", "up", "down")}
    layer |= {"input_layernorm": ones, "post_attention_layernorm": ones}
    return {f"model.layers.0.{name}.weight": tensor for name, tensor in layer.items()} | {
        "model.embed_tokens.weight": ([len(tokens), WIDTH], embedding),
        "model.norm.weight": ones,
        "lm_head.weight": ([len(tokens), WIDTH], head),
    }


def safetensors(tensors):
    entries, data = {}, b""
    for name, (shape, values) in tensors.items():
        span = [len(data), len(data) + 4 * len(values)]
        entries[name] = {"dtype": "F32", "shape": shape, "data_offsets": span}
        data += values.tobytes()
    header = json.dumps(entries).encode()
    header += b" " * (-len(header) % 8)
    return struct.pack("<Q", len(header)) + header + data


def write_model(scripts, template=None, special=(), plain=()):
    """`special` and `plain` are added tokens, which decoding skips and keeps."""
    cues = [f"<cue:{name}>" for name in scripts]
    special = [BEGIN, END, *special]
    successors = {}
    for cue, script in zip(cues, scripts.values(), strict=True):
        for token, successor in itertools.pairwise(map(as_bytes, [cue, *script, END])):
            assert successors.setdefault(token, successor) == successor, f"{token} leads two ways"
    added = [*special, *plain, *cues]
    single_bytes = (bytes([byte]) for byte in range(0x100))
    tokens = list(dict.fromkeys([*map(as_bytes, added), *single_bytes, *successors]))

    config = {"model_type": "llama", "num_hidden_layers": 1, "num_attention_heads": 4}
    config |= {"hidden_size": WIDTH, "intermediate_size": WIDTH, "vocab_size": len(tokens)}
    config |= {"max_position_embeddings": CONTEXT, "tie_word_embeddings": False}
    files = {
        "config.json": config | {"bos_token_id": 0, "eos_token_id": 1},
        "tokenizer.json": tokenizer_json(tokens, added, special),
        "tokenizer_config.json": {"bos_token": BEGIN, "eos_token": END},
    }
    folder = new_folder()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    if template:
        (folder / "chat_template.jinja").write_text(template)
    (folder / "model.safetensors").write_bytes(safetensors(weights(tokens, successors)))
    return folder


def scripted_plan(*arguments, **options):
    return compile_model(write_model(*arguments, **options), "--max-batch", 8)
