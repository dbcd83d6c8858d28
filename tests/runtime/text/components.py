"""Writes the components of tokenizer.json."""

from typing import Any, NamedTuple

Json = dict[str, Any]

MARKER = "\u2581"


class Case(NamedTuple):
    """A tokenizer: a JSON merge patch over the {file name: content} of a base."""

    name: str
    base: str
    patch: Json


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


def metaspace(scheme: str, splits: bool = False) -> Json:
    return {"type": "Metaspace", "replacement": MARKER, "prepend_scheme": scheme, "split": splits}


def replace(pattern: Json, content: str) -> Json:
    return {"type": "Replace", "pattern": pattern, "content": content}


def normalizers(*components: Json) -> Json:
    return {"normalizer": {"type": "Sequence", "normalizers": components}}


def decoders(*components: Json) -> Json:
    return {"decoder": {"type": "Sequence", "decoders": components}}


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
